"""The term that keeps the body out of the floor."""

from ...body import CLEARANCE
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray, soft_hinge
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

_ROUNDING = 0.0015  # metres over which the penalty sets in


class FloorPenetration:
    """Pushes up any site whose flesh would be below the floor. It also bends the toes."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.sigma = sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        depths = CLEARANCE[:, None] - state.positions[..., 2:]
        values, slopes = soft_hinge(depths, _ROUNDING)
        jacobian = -slopes[..., None] / self.sigma * rot.Z
        return Residuals(Variable.POSITION, slice(None), values / self.sigma, jacobian)
