"""Small networks that refine the rotations of the head and the hands.

Their keypoints lie centimetres apart, which the proposal network hardly sees beside the whole body.
One network for each part reads them magnified, and corrects the proposal's rotation.
"""

from collections.abc import Mapping

import numpy as np

from ..body import EXTREMITIES, SKELETON
from ..evidence.keypoints import KEYPOINTS
from ..evidence.observations import Observations
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, smooth
from ..models import weights_of
from .network import Tensor

_HANDS = KEYPOINTS.paired("wrist", "pinky", "index", "thumb", "elbow").reshape(2, -1)
_KEYPOINTS = np.array([[KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("eye", "ear")], *_HANDS])
_SIZES = np.array([[0.12] * 4, *[[0.1, 0.1, 0.1, 0.5]] * 2])[..., None]  # radii, from the first
_SMOOTHING_FRAMES = (1.0, 5.0)


def extremity_features(
    camera: VirtualCamera, confidence: FloatArray, visibility_depth: FloatArray, axes: FloatArray
) -> FloatArray:
    """The networks' input (..., frames, parts, features).

    `axes` (..., frames, BONES, 2, 3) are the X and Y axes of the proposal's bones.
    """
    depths = visibility_depth[..., 1:] * (5, 3)
    points = np.concatenate([camera.points, depths], -1)[..., _KEYPOINTS, :]
    confidence, visibility = confidence[..., _KEYPOINTS], visibility_depth[..., _KEYPOINTS, 0]
    found = (confidence[..., 1:] * confidence[..., :1] > 0)[..., None]
    offsets = ((points[..., 1:, :] - points[..., :1, :]) / _SIZES).clip(-4, 4) * found
    shape = confidence.shape[:-1]
    seen = np.concatenate([offsets.reshape(*shape, -1), confidence, visibility], -1)
    bones = EXTREMITIES, SKELETON.parents[EXTREMITIES]
    posed = [axes[..., each, :, :].reshape(*shape, -1) for each in bones]
    smoothed = [smooth(seen, frames, axis=-3) for frames in _SMOOTHING_FRAMES]
    return np.concatenate([*posed, *smoothed], -1, dtype="f4")


def extremity_axes(weights: Mapping[str, Tensor], features: Tensor) -> Tensor:
    """The forward pass: X and Y axes (parts, frames, 6) from features (parts, frames, n)."""
    hidden = features
    for layer in range(2):
        hidden = (hidden @ weights[f"layer{layer}"] + weights[f"bias{layer}"]).clip(0)
    return features[..., :6] + hidden @ weights["leave"]


def refine_extremities(
    rotations: FloatArray, camera: VirtualCamera, observations: Observations
) -> FloatArray:
    """The corrected rotations (frames, EXTREMITIES, 3, 3), given those of all bones."""
    inputs = extremity_features(
        camera,
        observations.confidence,
        observations.visibility_depth,
        rot.inverse(rotations)[..., :2, :],
    )
    axes = extremity_axes(weights_of("extremities"), inputs.swapaxes(0, 1)).swapaxes(0, 1)
    return rot.frame(axes[..., :3], axes[..., 3:])
