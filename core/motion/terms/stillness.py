"""The term that keeps a held pose still."""

import numpy as np

from ...geometry.arrays import IntArray, length, smooth
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import VELOCITY, Residuals, Variable
from .acceleration import SMOOTHED

_SLOW = 0.003  # metres a frame, at which the weight is halved
_FRAMES = 2.0


class Stillness:
    """Pulls a site's velocity towards zero where its target hardly moves."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        pace = targets.pace
        speed = length(smooth(np.diff(targets.state.positions, axis=0), _FRAMES * pace)) * pace
        self.weights = SMOOTHED * targets.smoothing * pace / sigma / (1 + (speed / _SLOW) ** 2)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames[:-1]]
        values = weights[..., None] * np.diff(state.positions, axis=0)
        return Residuals(Variable.POSITION, slice(None), values, weights, VELOCITY)
