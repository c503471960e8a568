"""One frame's heat maps, and how well poses sit on them (equation 3 of Simo-Serra et al.)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, length

_WINDOW = 0.03  # metres: a map is read as its maximum this near to a joint
_COLD = 0.02  # the heat that is everywhere, for a joint that the detector missed


@dataclass(frozen=True)
class HeatMaps:
    """Each joint's map is a Gaussian at each of its peaks. Metres across the view, at the hips."""

    peaks: FloatArray  # (..., JOINTS, PEAKS, 2)
    heat: FloatArray  # (..., JOINTS, PEAKS)
    nearness: float  # 1 / the hips' distance
    spread: float = 0.07

    def project(self, joints: FloatArray) -> FloatArray:
        return joints[..., :2] / (1 + joints[..., 2:] * self.nearness).clip(0.1)

    def from_peaks(self, points: FloatArray) -> FloatArray:
        """(..., JOINTS, PEAKS): the heat that each peak gives at the joints' `points`."""
        away = (length(points[..., None, :] - self.peaks) - _WINDOW).clip(0)
        return self.heat * np.exp(-((away / self.spread) ** 2) / 2)

    def log_heat(self, points: FloatArray) -> FloatArray:
        """(..., JOINTS). The evidence score is its sum with the part weights."""
        return np.log(_COLD + self.from_peaks(points).max(-1))
