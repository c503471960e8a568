"""Straight edges in the background. Door frames, posts and corners show which way is up."""

import cv2
import numpy as np

from ...core.arrays import FloatArray, IntArray, length
from .background import free_of, grey_at

_SIDE = 960
_SHORTEST = 0.03  # of the picture's longer side
_MOST = 150


def find_edges(image: IntArray, performer: FloatArray | None) -> FloatArray:
    """The ends (edges, 2, 2) of the longest, in pixels. `performer` is points on them."""
    scale = min(_SIDE / max(image.shape), 1.0)
    grey = grey_at(image, scale)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    edges = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
    column, row = edges.mean(1).clip(0, np.array(grey.shape[::-1]) - 1).astype(int).T
    lengths = length(edges[:, 1] - edges[:, 0]) * free_of(performer, scale, grey.shape)[row, column]
    longest = np.argsort(-lengths)[:_MOST]
    return (edges[longest[lengths[longest] > _SHORTEST * max(grey.shape)]] + 0.5) / scale
