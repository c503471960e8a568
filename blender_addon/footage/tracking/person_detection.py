"""Detects people in an image, where none is being tracked."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ....core.evidence.keypoints import KEYPOINTS
from ....core.geometry.arrays import BoolArray, IntArray, length
from ..detectors.detector import Box, Detection, Detector

_LEAST_SCORE = 0.55  # the score that a newly found body needs; furniture reaches 0.4
_SAME_BODY = 0.07  # of its box, that two detections of a head and shoulders lie within
_BUST = KEYPOINTS.paired("shoulder", "ear")
_HEAD = [KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("eye"), *_BUST]
_HIPS = KEYPOINTS.paired("hip")
_CLOSE_UP = 0.7  # of its head's and shoulders' score, that a close-up counts
_UP = np.array([0.0, -1.0])


def body_score(body: Detection, image: IntArray) -> float:
    """Returns the mean score of the better half of the joints, so waist-up shots count in full.

    A close-up, which has the hips far outside the picture, may count by its head and shoulders.
    """
    size = np.array(image.shape[1::-1])
    close_up = (abs(body.pixels[_HIPS] - size / 2) > 0.7 * size).any(1).all()
    head = _CLOSE_UP * body.confidence[_HEAD].mean() * close_up
    return float(max(np.sort(body.confidence[:12])[6:].mean(), head))


def same_body(one: Detection, other: Detection) -> bool:
    return bool(length(one.pixels - other.pixels)[_BUST].mean() < _SAME_BODY * one.next_box.side)


def covered(body: Detection, hidden: IntArray | None) -> BoolArray:
    """Marks the keypoints that lie under a mask of the picture."""
    if hidden is None:
        return np.zeros(len(body.pixels), bool)
    columns, rows = body.pixels.astype(int).clip(0, np.array(hidden.shape[::-1]) - 1).T
    return hidden[rows, columns] > 0


def detect_refined(detector: Detector, image: IntArray, box: Box) -> Detection | None:
    """Detects in a rough box, and again in the box that this gives. None if the score is low."""
    first = detector.detect(image, box)
    second = first and detector.detect(image, replace(first.next_box, mirrored=box.mirrored))
    return second if second and body_score(second, image) > _LEAST_SCORE else None


def bodies_in(detector: Detector, image: IntArray, regions: Iterable[Box]) -> list[Detection]:
    """Returns each body in the regions once."""
    tried: list[Box] = []
    found: list[Detection] = []
    for box in (box for region in regions for box in detector.people(image, region)):
        if any(
            length(box.centre - c.centre) + length(box.up - c.up) < 0.15 * c.side for c in tried
        ):
            continue
        if body := detect_refined(detector, image, box):
            tried += [box, body.next_box]
            found += [] if any(same_body(body, other) for other in found) else [body]
    return found


def usual_regions(image: IntArray) -> list[Box]:
    """Returns the whole image, then squares along it."""
    size = np.array(image.shape[1::-1], float)
    slack = (size - size.min()) / 2
    squares = [Box(size / 2 + share * slack, _UP * size.min() / 2) for share in (0, -1, 1)]
    return [
        Box(size / 2, _UP * size.max() / 2),
        *(squares if slack.max() > size.min() / 10 else []),
    ]


def unusual_regions(image: IntArray) -> list[Box]:
    """Returns turned views for people who are not upright, and closer ones for the small."""
    size = np.array(image.shape[1::-1], float)
    turned = [Box(size / 2, np.array(way) * size.max() / 2) for way in ((0, 1), (1, 0), (-1, 0))]
    spots = [(long, short) for long in (0.5, 0.2, 0.8) for short in (0.35, 0.65)]
    return turned + [
        Box(size * spot[:: 1 if size[0] > size[1] else -1], _UP * size.max() / 4.5)
        for spot in spots
    ]
