"""BlazePose through LiteRT, with our own cropping and decoding."""

from functools import partial

import cv2
import numpy as np
from scipy.special import expit

from ....core.evidence.keypoints import KEYPOINTS
from ....core.evidence.tracks import PEAKS
from ....core.geometry.arrays import FloatArray, IntArray
from .detector import Box, Detection
from .model import Model
from .weights import LANDMARK_MODEL, PERSON_MODEL

# BlazePose's index of each left point, and the step to its right twin.
_LEFT = {"eye": 2, "ear": 7, "shoulder": 11, "elbow": 13, "wrist": 15, "pinky": 17, "index": 19}
_LEFT |= {"thumb": 21, "hip": 23, "knee": 25, "ankle": 27, "heel": 29, "toe": 31}
_INDEX = {"nose": 0} | {f"left_{name}": i for name, i in _LEFT.items()}
_INDEX |= {f"right_{name}": i + (3 if name == "eye" else 1) for name, i in _LEFT.items()}
LANDMARKS = np.array([_INDEX[name] for name in KEYPOINTS.names])
_CENTRE, _TOP = 33, 34  # two more landmarks, which frame the body

_PERSON_CELLS, _LANDMARK_CELLS, _HEAT_CELLS = 224, 256, 64
_MARGIN = 1.25  # of the box around the body, as in the model's training
_PERSON_SCORE = 0.3
_PRESENT = 0.3  # presence below which the box holds no body
_FAINTEST = np.float32(-4)  # logit of a peak that is kept
# The landmark model's outputs but for its mask, which is not needed and is a third of its work.
OUTPUTS = ("Identity", "Identity_1", "Identity_3", "Identity_4")


def _peaks(logits: FloatArray, box: Box) -> FloatArray:
    """(12, PEAKS, 3): x, y and heat of the strongest peaks in each limb joint's heat map."""
    logits = logits.take(_channels(box)[:12], axis=2)
    tops = np.flatnonzero(logits >= np.maximum(cv2.dilate(logits, np.ones((5, 5))), _FAINTEST))
    tops = tops[np.lexsort((-logits.flat[tops], tops % 12))]
    rows, columns, joints = np.unravel_index(tops, logits.shape)
    ranks = np.arange(len(tops)) - np.searchsorted(joints, joints)
    rough = np.column_stack([columns, rows]) * _LANDMARK_CELLS / _HEAT_CELLS
    kept, peaks = ranks < PEAKS, np.zeros((12, PEAKS, 3))
    fine, heat = _refine(rough[kept], logits, joints[kept], 1e-3, 2)
    peaks[joints[kept], ranks[kept]] = np.column_stack([box.locate(fine, _LANDMARK_CELLS), heat])
    return peaks


def _channels(box: Box) -> IntArray:
    return LANDMARKS[KEYPOINTS.opposite] if box.mirrored else LANDMARKS


def _framing(centre: FloatArray, top: FloatArray) -> Box:
    return Box(centre, _MARGIN * (top - centre))


def _anchors() -> FloatArray:
    """Centres of the person model's anchors: per grid, its cells a side and anchors a cell."""
    grids = []
    for cells, repeats in ((28, 2), (14, 2), (7, 6)):
        rows, columns = (np.mgrid[:cells, :cells] + 0.5) * _PERSON_CELLS / cells
        grids.append(np.column_stack([columns.ravel(), rows.ravel()]).repeat(repeats, axis=0))
    return np.concatenate(grids)


class BlazePose:
    """Finds people in an image, and the points of the one in a box. Images are RGB bytes."""

    layout = KEYPOINTS

    def __init__(self, landmarks: str = LANDMARK_MODEL, threads: int = 1) -> None:
        self._person = Model(PERSON_MODEL, threads)
        self._landmarks = Model(landmarks, threads, OUTPUTS)
        self._anchors = _anchors()

    def people(self, image: IntArray, region: Box) -> list[Box]:
        """A box for each person in the region, likeliest first."""
        boxes, logits = self._person(region.crop(image, _PERSON_CELLS) * np.float32(2 / 255) - 1)
        scores = expit(logits[:, 0])
        found = []
        remaining = np.flatnonzero(scores > _PERSON_SCORE)
        while len(remaining):
            spots = boxes[remaining].reshape(-1, 6, 2) + self._anchors[remaining, None]
            best = scores[remaining].argmax()
            same = np.hypot(*(spots[:, 0] - spots[best, 0]).T) <= abs(boxes[remaining[best], 2]) / 2
            mean = np.average(spots[same], axis=0, weights=scores[remaining[same]])
            found.append(_framing(*region.locate(mean[2:4], _PERSON_CELLS)))
            remaining = remaining[~same]
        return found

    def detect(self, image: IntArray, box: Box) -> Detection | None:
        pixels = box.crop(image, _LANDMARK_CELLS) * np.float32(1 / 255)
        landmarks, presence, logits, metric = self._landmarks(pixels)
        landmarks, channels = landmarks.reshape(-1, 5), _channels(box)
        positions, confidence = _refine(landmarks[channels, :2], logits, channels, 0.5, 3)
        visibility_depth = [
            expit(landmarks[channels, 3]),
            landmarks[channels, 2] / _LANDMARK_CELLS,
            metric.reshape(-1, 3)[channels, 2],
        ]
        framing = _framing(*box.locate(landmarks[[_CENTRE, _TOP], :2], _LANDMARK_CELLS))
        if presence[0] < _PRESENT or framing.side < 8:
            return None
        return Detection(
            box.locate(positions, _LANDMARK_CELLS),
            confidence,
            np.column_stack(visibility_depth),
            box,
            framing,
            partial(_peaks, logits, box),
        )


def _refine(
    positions: FloatArray, logits: FloatArray, channels: IntArray, sure: float, reach: int
) -> tuple[FloatArray, FloatArray]:
    """Positions drawn to the centre of the heat within `reach` cells, and that heat's peak.

    They go all the way where the peak is `sure`.
    """
    scale = _LANDMARK_CELLS / _HEAT_CELLS
    cells = np.rint(positions / scale).astype(int)[..., None] + np.arange(-reach, reach + 1)
    inside = (cells >= 0) & (cells < _HEAT_CELLS)
    columns, rows = cells.clip(0, _HEAT_CELLS - 1).swapaxes(0, 1)
    heat = expit(logits[rows[:, :, None], columns[:, None, :], channels[:, None, None]])
    heat = heat * (inside[:, 1, :, None] & inside[:, 0, None, :]) + 1e-6
    centre = np.column_stack([(heat.sum(1) * columns).sum(1), (heat.sum(2) * rows).sum(1)])
    centre = scale * centre / heat.sum((1, 2))[:, None]
    peak = heat.max((1, 2))
    return positions + np.clip(peak / sure, 0, 1)[:, None] * (centre - positions), peak
