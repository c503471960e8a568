"""A virtual camera that is aimed at the performer and zoomed to their size.

In it a pose looks the same wherever in the picture it was, and whatever the lens. Its camera space
is called view space: X right, Y down, and Z through the performer.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, Framewise, dot, fill_gaps, smooth, unit
from .keypoints import JOINT_KEYPOINTS, enough_joints

_AIM_FRAMES, _ZOOM_FRAMES = 2.0, 6.0


@dataclass(frozen=True)
class VirtualCamera(Framewise):
    """The virtual camera and what it sees. Leading axes are (..., frames)."""

    axes: FloatArray  # (..., 3, 3), from the rays' space to view space
    size: FloatArray  # (...), the performer's radius in radians
    elevation: FloatArray  # (...), of the aim above the real camera's axis, radians
    drift: FloatArray  # (..., 3), a frame's change of aim in radii, and of log size
    points: FloatArray  # (..., KEYPOINTS, 2), in radii from the aim

    def seeing(self, rays: FloatArray) -> "VirtualCamera":
        """The same camera's view of other rays."""
        return replace(self, points=_points(rays, self.axes, self.size))


def _points(rays: FloatArray, axes: FloatArray, size: FloatArray) -> FloatArray:
    in_view = rays @ rot.inverse(axes)
    points = in_view[..., :2] / np.maximum(in_view[..., 2:], 0.1) / size[..., None, None]
    return points.clip(-6, 6)


def aim_at(rays: FloatArray, confidence: FloatArray, rotations: FloatArray) -> VirtualCamera:
    """Aims at `rays` (..., frames, KEYPOINTS, 3), which `rotations` turn into camera space."""
    seen = enough_joints(confidence)
    weights = np.minimum(confidence[..., JOINT_KEYPOINTS], 0.2) + 1e-9
    weights = weights / weights.sum(-1, keepdims=True)
    limbs = unit(rays[..., JOINT_KEYPOINTS, :])
    centre = unit(np.einsum("...j,...ji->...i", weights, limbs))
    spokes = limbs - centre[..., None, :]
    log_size = np.log(dot(weights, dot(spokes, spokes)) + 1e-8)[..., None] / 2
    aim = unit(smooth(fill_gaps(centre, seen), _AIM_FRAMES, axis=-2))
    log_size = smooth(fill_gaps(log_size, seen), _ZOOM_FRAMES, axis=-2)
    size = np.exp(log_size)

    in_camera = rot.rotate(rotations, aim)
    axes = rot.between(in_camera, rot.Z) @ rotations
    turn = rot.rotate(axes, np.gradient(aim, axis=-2))[..., :2] / size
    drift = np.concatenate([turn, np.gradient(log_size, axis=-2)], -1)
    points = _points(rays, axes, size[..., 0])
    return VirtualCamera(axes, size[..., 0], -in_camera[..., 1], drift, points)
