"""Follows the background, whose motion is the camera's."""

from collections.abc import Sequence

import cv2
import numpy as np

from ....core.geometry.arrays import BoolArray, FloatArray, IntArray, length

_SIDE = 480  # pixels that the picture's longer side is tracked at
_CORNERS, _FEWEST = 120, 12
_AT_REST = 0.35  # pixels of motion that a camera on a tripod stays under
_RESTS = 4  # frames in a row on which a camera at rest is not measured, unless its background stirs
_STIRRED, _STIR = 1.2, 0.1  # by so many times, and grey levels, more than when it was measured
_OUTLIER = 1.0  # pixels
_EDGE_SIDE = 960
_SHORTEST_EDGE = 0.03  # of the picture's longer side
_LEAST_FREE = 0.15  # of the picture; what a close-up leaves free is the performer's hair
_MOST_EDGES = 150


class BackgroundTracker:
    """Tracks the background's corners by optical flow.

    They are measured against a key frame, so that a still camera does not drift.
    """

    def __init__(self) -> None:
        self._before: IntArray | None = None
        self._measured: IntArray | None = None  # the last image that corners were tracked to
        self._rests, self._stir = 0, 0.0
        self._key = self._corners = np.zeros((0, 2), "f4")
        self._planted = 0
        self._to_key = np.eye(3)
        self.lost = False  # the last image's background could not be matched to the one before

    def follow(self, image: IntArray, performers: Sequence[FloatArray]) -> tuple[FloatArray, float]:
        """Returns the homography from this image's pixels to the last one's.

        It avoids the keypoints of the `performers`. It also
        returns how much the whole picture changed, from 0 to 1.
        """
        scale = _SIDE / max(image.shape)
        grey = _grey_at(image, scale)
        free = _background_mask(performers, scale, grey.shape)
        difference = cv2.absdiff(grey, grey if self._before is None else self._before)
        change, stir = cv2.mean(difference)[0] / 255, cv2.mean(difference, free)[0]
        self._before = grey
        if self._rests and stir <= _STIRRED * self._stir + _STIR:
            self._rests -= 1
            return np.eye(3), change
        to_key = self._measure(grey, free)
        at_rest = (
            to_key is not None and (to_key == np.eye(3)).all() and (self._to_key == to_key).all()
        )
        self._rests, self._stir = _RESTS * bool(at_rest), stir
        self.lost = to_key is None
        step = np.eye(3) if to_key is None else np.linalg.solve(self._to_key, to_key)
        if to_key is None or len(self._corners) < 0.6 * self._planted:
            corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.01, _SIDE / 30, mask=free)
            self._key = self._corners = np.zeros((0, 2), "f4") if corners is None else corners[:, 0]
            self._planted, to_key = len(self._key), np.eye(3)
        self._measured, self._to_key = grey, to_key
        zoom = np.array([scale, scale, 1])
        return step * zoom / zoom[:, None], change

    def _measure(self, grey: IntArray, free: IntArray) -> FloatArray | None:
        """Returns the homography to the key frame, or None if too few corners are tracked."""
        if self._measured is None or len(self._corners) < _FEWEST:
            return None
        moved, found, error = cv2.calcOpticalFlowPyrLK(
            self._measured, grey, self._corners, self._corners.copy(), winSize=(15, 15)
        )
        column, row = moved.round().clip(0, np.array(grey.shape[::-1]) - 1).astype(int).T
        kept = (found[:, 0] > 0) & (error[:, 0] < 15) & (free[row, column] > 0)
        self._key, self._corners = self._key[kept], moved[kept]
        if kept.sum() < max(_FEWEST, 0.3 * len(kept)):
            return None
        if np.percentile(length(self._corners - self._key), 40) < _AT_REST:
            return np.eye(3)
        to_key, inliers = cv2.findHomography(self._corners, self._key, cv2.RANSAC, _OUTLIER)
        if to_key is None or inliers.mean() < 0.4 or inliers.sum() < _FEWEST:
            return None
        self._key, self._corners = self._key[inliers[:, 0] > 0], self._corners[inliers[:, 0] > 0]
        return to_key


def _grey_at(image: IntArray, scale: float) -> IntArray:
    """Returns the image scaled and in grey.

    Averaging is quick only by a whole factor, so it is first sampled at twice the size.
    """
    size = np.maximum(np.rint(np.array(image.shape[1::-1]) * scale), 1).astype(int)
    if scale < 0.5:
        image = cv2.resize(image, (2 * size).tolist(), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.resize(
        grey, size.tolist(), interpolation=cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    )


def _background_mask(
    performers: Sequence[FloatArray], scale: float, shape: tuple[int, ...]
) -> IntArray:
    """Returns a mask of the scaled picture: 1 away from the performers and the borders."""
    free = np.zeros(shape, "u1")
    free[4:-4, 4:-4] = 1
    for performer in performers:
        outline = cv2.convexHull((performer * scale).astype("i4"))
        cv2.fillConvexPoly(free, outline, (0,))
        margin = int(0.25 * scale * np.ptp(performer, axis=0).max()) + 8
        cv2.polylines(free, [outline], True, (0,), min(margin, _SIDE))
    return free * (free.mean() > _LEAST_FREE)


def find_edges(image: IntArray, performers: Sequence[FloatArray]) -> FloatArray:
    """Returns the ends (edges, 2, 2) of the longest line segments away from `performers`."""
    scale = min(_EDGE_SIDE / max(image.shape), 1.0)
    grey = _grey_at(image, scale)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    edges = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
    column, row = edges.mean(1).clip(0, np.array(grey.shape[::-1]) - 1).astype(int).T
    lengths = (
        length(edges[:, 1] - edges[:, 0])
        * _background_mask(performers, scale, grey.shape)[row, column]
    )
    longest = np.argsort(-lengths)[:_MOST_EDGES]
    long_enough: BoolArray = lengths[longest] > _SHORTEST_EDGE * max(grey.shape)
    kept: FloatArray = edges[longest[long_enough]]
    return (kept + 0.5) / scale
