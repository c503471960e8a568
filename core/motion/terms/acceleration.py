"""The smoothness term."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax

from ...body import JOINTS, SITES, Body
from ...geometry.arrays import IntArray, length, smooth
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import ACCELERATION, Residuals, Variable

_TREND_FRAMES, _SUDDEN_FRAMES = 2.0, 0.9
_SUDDEN = 0.9  # an acceleration beyond this many expected errors is meant, and is smoothed less
_DETECTED = 0.015  # metres across the view, of a joint that was detected with full confidence
_REST = Body.standard().rest
# (JOINTS, SITES): each site's expected error is that of the joints nearest to it.
_NEAR_JOINTS = softmax(-length(_REST - _REST[JOINTS, None]) / 0.05, axis=0)
# Only their bone's orientation holds these sites, so full smoothing would erase a nod or a flick.
SMOOTHED = np.where([s.endswith(("Crown", "Nose", "Knuckles", "Thumb")) for s in SITES], 0.15, 1.0)


class Acceleration:
    """Pulls each site's acceleration towards the slow trend of its target's.

    A pull towards zero would flatten arcs. The weight drops where a well-seen joint accelerates
    for several frames, because jitter changes sign from frame to frame and a punch does not.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        pace, amounts = targets.pace, targets.smoothing
        accelerations = np.diff(targets.state.positions, 2, axis=0)
        self.trend = smooth(accelerations, _TREND_FRAMES * pace) / amounts.clip(1)[:, None] ** 2
        lasting = length(smooth(accelerations, _SUDDEN_FRAMES * pace)) * pace**2
        detected = (targets.image.confidence**2 / _DETECTED) ** 2
        precision = (targets.joint_error**-2).sum(-1) / 2 + detected
        error = precision[1:-1] ** -0.5 @ _NEAR_JOINTS
        sudden = maximum_filter1d(lasting, 3, axis=0) / (_SUDDEN * error * amounts.clip(1))
        self.weights = SMOOTHED * amounts * pace**2 / sigma / (1 + sudden**2)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames[:-2]]
        errors = np.diff(state.positions, 2, axis=0) - self.trend[frames[:-2]]
        values = weights[..., None] * errors
        return Residuals(Variable.POSITION, slice(None), values, weights, ACCELERATION)
