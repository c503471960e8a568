"""Follows several performers at once, so that no two of them are given the same body.

A detector takes whoever is in front. So the performers are found from the nearest to the furthest,
and each is painted out of the picture for those behind.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ....core.evidence.keypoints import KEYPOINTS
from ....core.geometry.arrays import FloatArray, IntArray, length
from ....core.lifting.anatomy import BONE_EDGES, EDGES
from ..detectors.detector import Detection, Detector
from .identities import Person
from .person_detection import covered
from .tracker import Tracker

_TRUNK = KEYPOINTS.paired("hip", "shoulder")[[0, 1, 3, 2]]
_HEAD, _ANKLES = KEYPOINTS.paired("ear"), KEYPOINTS.paired("ankle")
_WIDTHS = np.array([0.085, 0.06, 0.055, 0.05] * 2)  # of each limb's bones, in sides of the box
_TRUNK_MARGIN, _HEAD_WIDTH = 0.06, 0.135
_SURE = 0.3  # confidence of a bone that is painted
_COVERED = 0.2  # of its confidence, that a keypoint keeps under the paint
_STEADY = 0.2  # share of each frame in how near someone is
_PAINT_SIDE, _PAINT_BLUR = 80, 3.0  # pixels that the paint is mixed at, and over
_NEAR = 0.45  # of two boxes' mean side, within which one body gets into the other's crop


class GroupTracker:
    """Tracks the `people` who have these `numbers`, which count from 1."""

    def __init__(
        self, detector: Detector, people: Sequence[Person], numbers: Sequence[int]
    ) -> None:
        self._trackers = [
            Tracker(detector, people[n - 1] if people else None, [*people[: n - 1], *people[n:]])
            for n in numbers
        ]
        self._found: list[Detection | None] = [None] * len(numbers)
        self._nearness = np.zeros(len(numbers))

    def follow(self, image: IntArray, time: float) -> list[Detection | None]:
        """Returns each performer's body in the next frame, or None where it is not found."""
        last, self._found = self._found, [None] * len(self._trackers)
        order = np.argsort(-self._nearness, kind="stable").tolist()
        for rank, index in enumerate(order):
            own, before = last[index], [body for body in self._found if body]
            after = [body for later in order[rank + 1 :] if (body := last[later])]
            nearer, further = ([b for b in each if _near(b, own)] for each in (before, after))
            hidden = _hidden(image.shape, nearer, further, own)
            shown = image if hidden is None else _painted_out(image, hidden)
            taken = before if own else before + after
            if body := self._trackers[index].follow(shown, time, taken, hidden):
                sure = np.where(covered(body, hidden), _COVERED, 1)
                self._found[index] = replace(body, confidence=body.confidence * sure)
                self._nearness[index] += _STEADY * (_nearness(body) - self._nearness[index])
        return self._found


def _nearness(body: Detection) -> float:
    """Who is nearer to the camera stands lower in the picture, and is larger."""
    return float(body.pixels[_ANKLES, 1].max() + 0.1 * body.next_box.side)


def _near(body: Detection, other: Detection | None) -> bool:
    """Whether a body may get in another's way. Someone who is lost could be anywhere."""
    if not other:
        return True
    one, two = body.next_box, other.next_box
    return bool(length(one.centre - two.centre) < _NEAR * (one.side + two.side) / 2)


def _hidden(
    shape: tuple[int, ...],
    nearer: Sequence[Detection],
    further: Sequence[Detection],
    own: Detection | None,
) -> IntArray | None:
    """Returns a mask of the nearer bodies, and of what shows of further heads and trunks."""
    if not nearer and not further:
        return None
    mask = np.zeros(shape[:2], "u1")
    for body in further:
        _draw(mask, body, 1, limbs=False)
    if own and further:
        _draw(mask, own, 0)
    for body in nearer:
        _draw(mask, body, 1)
    return mask


def _draw(mask: IntArray, body: Detection, value: int, limbs: bool = True) -> None:
    def stroke(points: FloatArray, width: float) -> None:
        thickness = max(round(width * body.next_box.side), 1)
        cv2.polylines(mask, [points.astype("i4")], True, (value,), thickness)

    cv2.fillConvexPoly(mask, body.pixels[_TRUNK].astype("i4"), (value,))
    stroke(body.pixels[_TRUNK], _TRUNK_MARGIN)
    stroke(body.pixels[_HEAD].mean(0) + np.zeros((2, 2)), _HEAD_WIDTH)
    for ends, width in zip(EDGES[BONE_EDGES], _WIDTHS):
        if limbs and body.confidence[ends].min() > _SURE:
            stroke(body.pixels[ends], width)


def _painted_out(image: IntArray, hidden: IntArray) -> IntArray:
    """Returns the image with the colours from around spread over what is hidden.

    A flat colour would leave a silhouette, which a detector takes for a person.
    """
    step = max(max(image.shape) // _PAINT_SIDE, 1)
    free = 1 - cv2.dilate(hidden[::step, ::step], np.ones((3, 3)))[..., None].astype("f4")
    sums = cv2.GaussianBlur(np.dstack([image[::step, ::step] * free, free]), (0, 0), _PAINT_BLUR)
    paint = (sums[..., :3] / sums[..., 3:].clip(1e-6)).astype("u1")
    return cv2.copyTo(cv2.resize(paint, image.shape[1::-1]), hidden, image.copy())
