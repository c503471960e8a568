"""The term that keeps a limb's extension."""

import numpy as np

from ...body import LIMBS, SKELETON
from ...geometry.arrays import IntArray, ramp, smooth
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

_HINGES = np.flatnonzero(np.isin(SKELETON.dof_bones, LIMBS[:, 1]))
_STRAIGHT = (1.2, 0.3)  # radians of bend, from bent to straight
_PEAK = (0.05, 0.3)  # radians by which a limb is straighter than on the frames around
_AROUND_FRAMES, _JITTER_FRAMES = 4.0, 1.0


class Extension:
    """Holds a knee or an elbow to its target angle where it is straight or at its straightest.

    There a large change of the angle moves the limb's end very little, so the terms on positions
    hardly object when smoothing bends it.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        angles, pace = targets.state.angles[:, _HINGES], targets.pace
        bends = abs(angles)
        peak = ramp(smooth(bends, _AROUND_FRAMES * pace) - bends, *_PEAK)
        calmed = smooth(angles, _JITTER_FRAMES * pace)
        self.angles = calmed + peak * (angles - calmed)
        amounts = targets.smoothing[SKELETON.dof_bones[_HINGES]].clip(1)
        self.weights = (peak + ramp(bends, *_STRAIGHT) / 2) / (sigma * amounts**2)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames]
        values = weights * (state.angles[:, _HINGES] - self.angles[frames])
        return Residuals(Variable.ANGLE, _HINGES, values[..., None], weights)
