"""One frame's heat maps: how well a pose lies on them, and the refinement of a pose on their peaks.

The score is equation 3 of Simo-Serra et al.
"""

from dataclasses import dataclass

import numpy as np

from ..body import JOINTS
from ..geometry.arrays import FloatArray, length
from ..lifting.anatomy import with_lengths
from ..lifting.fitting import project
from ..lifting.sparse import Problem, Weights, lift, shipped_bases

_WINDOW = 0.03  # metres: a map is read as its maximum this near to a joint
_SPREAD = 0.07  # metres, of each peak
_BACKGROUND = 0.02  # the score that is everywhere, for a joint that the detector missed
_ON_PEAK = 0.03  # the score that a peak must give at a joint, to be that joint's
_WEIGHTS = Weights(sparsity=0.03, limbs=10.0, prior=0.01, rounding=0.03, iterations=6)
_COARSE = np.array([0.08, 0.08, 0.06])  # metres, the error of the search's pose


@dataclass(frozen=True)
class HeatMaps:
    """Each joint's heat map, as a Gaussian at each of its peaks."""

    peaks: FloatArray  # (..., JOINTS, PEAKS, 2), metres across the view at the hips
    scores: FloatArray  # (..., JOINTS, PEAKS)
    distance: float  # of the hips from the camera

    def project(self, joints: FloatArray) -> FloatArray:
        return project(joints, np.array(self.distance))

    def from_peaks(self, points: FloatArray) -> FloatArray:
        """The score (..., JOINTS, PEAKS) that each peak gives at the joints' `points`."""
        away = (length(points[..., None, :] - self.peaks) - _WINDOW).clip(0)
        return self.scores * np.exp(-((away / _SPREAD) ** 2) / 2)

    def log_scores(self, points: FloatArray) -> FloatArray:
        """The log score (..., JOINTS) of each point. A pose's is their sum by the part weights."""
        return np.log(_BACKGROUND + self.from_peaks(points).max(-1))

    def refine(self, coarse: FloatArray, lengths: FloatArray) -> FloatArray:
        """Fits poses (n, JOINTS, 3) to the peaks that they lie on, by sparse lifting."""
        given = self.from_peaks(self.project(coarse))
        nearest = np.arange(len(JOINTS)), given.argmax(-1)
        weights = self.scores[nearest] * (given.max(-1) > _ON_PEAK)
        points, nearness = self.peaks[nearest], np.full((1, 1), 1 / self.distance)
        problem = Problem(
            points[:, None], weights[:, None], lengths, coarse[:, None], _COARSE, nearness
        )
        return with_lengths(lift(problem, shipped_bases(), _WEIGHTS).joints[:, 0], lengths)
