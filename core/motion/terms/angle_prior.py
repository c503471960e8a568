"""The prior on the joint angles."""

import numpy as np

from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..term import Posed, Residuals, Variable


class AnglePrior:
    """Keeps every joint angle near its target."""

    def __init__(self, targets: Posed, sigma: float) -> None:
        self.angles = targets.state.angles
        self.weights = np.full(self.angles.shape, 1 / sigma)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames]
        values = weights * (state.angles - self.angles[frames])
        return Residuals(Variable.ANGLE, slice(None), values[..., None], weights)
