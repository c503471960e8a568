"""A second look at a body, in the mirror."""

from dataclasses import replace

import numpy as np

from ...core.arrays import IntArray, length
from ...core.evidence import OPPOSITE_POINTS
from .detector import Detection, Detector

_AGREE = 0.05  # of the crop


def looked_again(first: Detection, detector: Detector, image: IntArray) -> Detection:
    """Points that agree are averaged. Of the others the surer stands, less sure than it was."""
    if not (
        second := detector.detect(image, replace(first.crop, mirrored=not first.crop.mirrored))
    ):
        return first
    apart, crossed = (
        length(first.pixels - second.pixels[o]) for o in (slice(None), OPPOSITE_POINTS)
    )
    if crossed.sum() < apart.sum():  # they disagree on the facing, and the network must see both
        return first
    sure = np.array([first.confidence, second.confidence]) + 1e-6
    weights = sure ** np.where(apart < _AGREE * first.crop.side, 1, 4)
    weights /= weights.sum(0)
    return replace(
        first,
        pixels=(weights[..., None] * [first.pixels, second.pixels]).sum(0),
        confidence=sure.mean(0),
        hints=(first.hints + second.hints) / 2,
    )
