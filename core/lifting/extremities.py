"""A closer look at the head and hands.

Their points lie centimetres apart, which the proposal network hardly sees beside the whole body. A
small network for each part reads them magnified, and corrects the proposal's rotation.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import FloatArray, smooth
from ..body import PARENTS, sites
from ..evidence import POINTS, points
from .network import Tensor
from .view import View

TURNED = sites("Head", "LeftHand", "RightHand")
_HANDS = points("wrist", "pinky", "index", "thumb", "elbow").reshape(2, 5)
_POINTS = np.array([[POINTS.index("nose"), *points("eye", "ear")], *_HANDS])
_SIZES = np.array([[0.12] * 4, *[[0.1, 0.1, 0.1, 0.5]] * 2])[..., None]  # radii, from the first
_SMOOTHING_FRAMES = (1.0, 5.0)


def close_ups(
    view: View, confidence: FloatArray, hints: FloatArray, axes: FloatArray
) -> FloatArray:
    """(..., frames, parts, features). `axes` (..., frames, BONES, 2, 3) are the proposal's."""
    spots = np.concatenate([view.points, hints[..., 1:] * (5, 3)], -1)[..., _POINTS, :]
    sure = confidence[..., _POINTS]
    found = (sure[..., 1:] * sure[..., :1] > 0)[..., None]
    offsets = ((spots[..., 1:, :] - spots[..., :1, :]) / _SIZES).clip(-4, 4) * found
    seen = np.concatenate([offsets.reshape(*sure.shape[:-1], -1), sure, hints[..., _POINTS, 0]], -1)
    posed = [
        axes[..., bones, :, :].reshape(*seen.shape[:-1], 6) for bones in (TURNED, PARENTS[TURNED])
    ]
    steadied = [smooth(seen, frames, axis=-3) for frames in _SMOOTHING_FRAMES]
    return np.concatenate([*posed, *steadied], -1, dtype="f4")


def turned_axes(weights: Mapping[str, Tensor], features: Tensor) -> Tensor:
    """X and Y axes (parts, frames, 6) from `close_ups` as (parts, frames, features)."""
    hidden = features
    for layer in range(2):
        hidden = (hidden @ weights[f"layer{layer}"] + weights[f"bias{layer}"]).clip(0)
    return features[..., :6] + hidden @ weights["leave"]
