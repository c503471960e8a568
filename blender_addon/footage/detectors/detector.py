"""The interface of a keypoint detector, the box that it looks in, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from ....core.evidence.keypoints import KEYPOINTS, KeypointLayout
from ....core.geometry.arrays import FloatArray, IntArray, length

_AGREE = 0.05  # of the box


@dataclass(frozen=True)
class Box:
    """A square region of an image, which may be turned and mirrored."""

    centre: FloatArray  # (2,), pixels
    up: FloatArray  # (2,), pixels from the centre to the middle of the box's top edge
    mirrored: bool = False

    @property
    def side(self) -> float:
        return 2 * float(np.hypot(*self.up))

    @property
    def right(self) -> FloatArray:
        """Pixels from the centre to the middle of the box's right edge."""
        return np.array([-self.up[1], self.up[0]]) * (-1 if self.mirrored else 1)

    def to_image(self, cells: int) -> FloatArray:
        """Returns the (2, 3) affine map to image pixels from a grid of `cells` a side."""
        corner: FloatArray = self.centre + self.up - self.right
        return np.column_stack([2 * self.right / cells, -2 * self.up / cells, corner])

    def locate(self, positions: FloatArray, cells: int) -> FloatArray:
        """Returns image pixels of `positions` (..., 2) on a grid of `cells` a side."""
        affine = self.to_image(cells)
        return positions @ affine[:, :2].T + affine[:, 2]

    def crop(self, image: IntArray, cells: int) -> IntArray:
        """Returns the box as RGB bytes, black outside the image."""
        affine = self.to_image(cells)
        affine[:, 2] = self.locate(np.full(2, 0.5), cells) - 0.5  # OpenCV counts pixel centres
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, affine, (cells, cells), flags=flags)


@dataclass(frozen=True)
class Detection:
    """The keypoints of one body in one image."""

    pixels: FloatArray  # (KEYPOINTS, 2)
    confidence: FloatArray  # (KEYPOINTS,), each point's heat-map score
    visibility_depth: FloatArray  # (KEYPOINTS, VISIBILITY_DEPTH)
    box: Box  # where it was looked for
    next_box: Box  # where it is best looked for again
    # Computes (12, PEAKS, 3): x, y and score of the strongest peaks in each limb joint's heat map.
    peaks: Callable[[], FloatArray]


class Detector(Protocol):
    """A top-down pose estimator. Images are RGB bytes."""

    layout: KeypointLayout

    def people(self, image: IntArray, region: Box) -> list[Box]:
        """Returns a box for each person in the region, likeliest first."""

    def detect(self, image: IntArray, box: Box) -> Detection | None:
        """Returns the keypoints of the body in the box, or None if it holds none."""


def flip_test(first: Detection, detector: Detector, image: IntArray) -> Detection:
    """Detects again in the mirrored box, and combines the two results.

    Points that agree are averaged. Of the others the surer stands, less sure than it was.
    """
    if not (second := detector.detect(image, replace(first.box, mirrored=not first.box.mirrored))):
        return first
    apart, crossed = (
        length(first.pixels - second.pixels[o]) for o in (slice(None), KEYPOINTS.opposite)
    )
    if crossed.sum() < apart.sum():  # they disagree on the facing, and the network must see both
        return first
    sure = np.array([first.confidence, second.confidence]) + 1e-6
    weights = sure ** np.where(apart < _AGREE * first.box.side, 1, 4)
    weights /= weights.sum(0)
    return replace(
        first,
        pixels=(weights[..., None] * [first.pixels, second.pixels]).sum(0),
        confidence=sure.mean(0),
        visibility_depth=(first.visibility_depth + second.visibility_depth) / 2,
    )
