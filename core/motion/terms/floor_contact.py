"""The term that keeps contacts on the floor."""

from ...body import CLEARANCE, CONTACTS
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable


class FloorContact:
    """Holds each grounded contact at the height at which it rests on the floor."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.weights = targets.grounded**2 / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames, :, None]
        heights = state.positions[:, CONTACTS, 2:] - CLEARANCE[CONTACTS, None]
        return Residuals(Variable.POSITION, CONTACTS, weights * heights, weights[..., None] * rot.Z)
