"""The term that keeps the distance between two hands that move as one."""

import numpy as np

from ...body import paired
from ...geometry.arrays import IntArray, length, ramp, smooth
from ...geometry.skeleton import State
from ...solids import PALMS, PINNED
from ..targets import Targets
from ..term import Couplings

_SPEED = (0.006, 0.014)  # metres a frame against the hips, from still to moving
_ALIKE = (0.7, 0.35)  # the difference of the two velocities over their mean, from unlike to alike
_LASTING = (0.5, 0.85)  # of the frames around, on which they do
_JITTER_FRAMES, _AROUND_FRAMES = 1.5, 4.0


class HandDistance:
    """Holds two hands that carry one thing, such as a bar, at their distance on the frames around.

    They are known by moving alike against the hips. Each one's depth would waver by itself.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        state, pace = targets.state, targets.pace
        wrists = (state.positions[:, paired("Hand")] - state.root[:, None]) @ state.root_rotation
        wrists = smooth(wrists, _JITTER_FRAMES * pace)
        velocities = np.gradient(wrists, axis=0) * pace
        speed, apart = length(velocities.mean(1)), length(velocities[:, 0] - velocities[:, 1])
        alike = ramp(speed, *_SPEED) * ramp(apart / speed.clip(1e-6), *_ALIKE)
        around = smooth(alike, _AROUND_FRAMES * pace)
        gaps = PALMS.gaps(state.positions)[:, 0]
        self.gaps = smooth(alike * gaps, _AROUND_FRAMES * pace) / around.clip(1e-9)
        free = 0 if targets.touches is None else 1 - targets.touches[:, PINNED].max(1)
        self.weights = free * smooth(alike, pace) * ramp(around, *_LASTING) / sigma

    def linearise(self, state: State, frames: IntArray) -> Couplings:
        rows = np.flatnonzero(self.weights[frames])
        offsets, along = (each[:, 0] for each in PALMS.offsets(state.positions[rows]))
        weights, errors = self.weights[frames[rows]], length(offsets) - PALMS.radii
        gradients = PALMS.gradients(0 * rows, offsets, along)
        values = weights * (errors - self.gaps[frames[rows]])
        return Couplings(rows, values, weights[:, None, None] * gradients)
