"""The pin term."""

from ...body import JOINTS
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable


class Pin:
    """Holds joints at the positions that the animator chose."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.joints, self.weights = targets.joints, targets.pinned / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames]
        offsets = state.positions[:, JOINTS] - self.joints[frames]
        return Residuals(Variable.POSITION, JOINTS, weights[..., None] * offsets, weights)
