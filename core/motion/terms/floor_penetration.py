"""The term that keeps the body out of the floor."""

from ...body import CLEARANCE
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable


class FloorPenetration:
    """Pushes up any site whose flesh would be below the floor. It also bends the toes."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.sigma = sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        heights = state.positions[..., 2:] - CLEARANCE[:, None]
        weights = (heights < 0) / self.sigma
        jacobian = weights[..., None] * rot.Z
        return Residuals(Variable.POSITION, slice(None), weights * heights, jacobian)
