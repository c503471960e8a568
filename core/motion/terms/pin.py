"""The pin term."""

import numpy as np

from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable


class Pin:
    """Holds sites at the positions that the animator chose."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.weights = np.isfinite(targets.pins[..., 0]) / sigma
        self.positions = np.nan_to_num(targets.pins)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames]
        values = weights[..., None] * (state.positions - self.positions[frames])
        return Residuals(Variable.POSITION, slice(None), values, weights)
