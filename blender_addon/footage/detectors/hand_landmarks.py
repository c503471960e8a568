"""MediaPipe's hand landmark model, with our own cropping."""

from dataclasses import dataclass

import numpy as np

from ....core.evidence.hands import KNUCKLES
from ....core.geometry.arrays import FloatArray, IntArray, centred, length, unit
from .detector import Box
from .model import Model
from .weights import HAND_MODEL

_CELLS = 224
_DEPTH = 0.4  # the scale of the model's depths against its other two axes
_METRIC = 0.65  # the share of its second, metric estimate in a depth
_MARGIN = 1.35  # of the box around the landmarks
_PALMS = 2.1  # the least side of a box, in lengths of the palm, so that a fist has room to open


@dataclass(frozen=True)
class HandDetection:
    """The landmarks of one hand in one image. Their axes are right, down and away."""

    landmarks: FloatArray  # (LANDMARK_COUNT, 3), pixels
    presence: float  # the chance that the box holds a hand
    right: float  # the chance that it is a right hand

    @property
    def wrist(self) -> FloatArray:
        return self.landmarks[0, :2]

    @property
    def palm(self) -> float:
        """The length from the wrist to the knuckles in pixels, whichever way the hand points."""
        return float(length(self.landmarks[KNUCKLES].mean(0) - self.landmarks[0]))

    def box(self, palm: float) -> Box:
        """Where the hand is best looked for again, given the usual length of its `palm`."""
        pixels = self.landmarks[:, :2]
        up = unit(pixels[KNUCKLES].mean(0) - self.wrist + 1e-6)
        axes = np.array([up, (-up[1], up[0])])
        spans = pixels @ axes.T
        side = max(_MARGIN * np.ptp(spans, axis=0).max(), _PALMS * palm)
        return Box((spans.min(0) + spans.max(0)) / 2 @ axes, up * side / 2)


class HandLandmarks:
    """Finds the landmarks of the hand in a box, whose top is towards the fingers."""

    def __init__(self, threads: int = 1) -> None:
        self._model = Model(HAND_MODEL, threads)

    def detect(self, image: IntArray, box: Box) -> HandDetection:
        crop = box.crop(image, _CELLS) * np.float32(1 / 255)
        cells, [presence], [right], metric = self._model(crop)
        cells, metric = cells.reshape(-1, 3), centred(metric.reshape(-1, 3))
        metric *= np.linalg.norm(centred(cells[:, :2])) / np.linalg.norm(metric[:, :2])
        depths = _METRIC * metric[:, 2] + (1 - _METRIC) * cells[:, 2] / _DEPTH
        return HandDetection(
            np.column_stack([box.locate(cells[:, :2], _CELLS), depths * box.side / _CELLS]),
            float(presence),
            float(1 - right if box.mirrored else right),
        )
