"""A virtual camera that is aimed at the performer and zoomed to their size.

In it a pose looks the same wherever in the picture it was, and whatever the lens.
"""

from dataclasses import dataclass, replace

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, fill_gaps, smooth, unit
from ..evidence import HINTS, POINTS, enough_joints
from ..framewise import Framewise

FEATURES = len(POINTS) * (4 + len(HINTS)) + 10
_AIM_FRAMES, _ZOOM_FRAMES = 2.0, 6.0


@dataclass(frozen=True)
class View(Framewise):
    """Leading axes are (..., frames). View space: X right, Y down, Z through the performer."""

    axes: FloatArray  # (..., 3, 3), from the rays' space to view space
    size: FloatArray  # (...), the performer's radius in radians
    elevation: FloatArray  # (...), of the aim above the real camera's axis, radians
    drift: FloatArray  # (..., 3), a frame's change of aim in radii, and of log size
    points: FloatArray  # (..., POINTS, 2), in radii from the aim

    def seeing(self, rays: FloatArray) -> "View":
        """The same view of other rays."""
        return replace(self, points=_points(rays, self.axes, self.size))


def _points(rays: FloatArray, axes: FloatArray, size: FloatArray) -> FloatArray:
    in_view = rays @ rot.inverse(axes)
    return (in_view[..., :2] / np.maximum(in_view[..., 2:], 0.1) / size[..., None, None]).clip(
        -6, 6
    )


def aim_at(rays: FloatArray, confidence: FloatArray, cameras: FloatArray) -> View:
    """`rays` (..., frames, POINTS, 3) share one space, which `cameras` turn into each frame's."""
    seen, weights = enough_joints(confidence), np.minimum(confidence[..., :12], 0.2) + 1e-9
    weights = weights / weights.sum(-1, keepdims=True)
    limbs = unit(rays[..., :12, :])
    centre = unit(np.einsum("...j,...ji->...i", weights, limbs))
    spokes = limbs - centre[..., None, :]
    log_size = np.log(dot(weights, dot(spokes, spokes)) + 1e-8)[..., None] / 2
    aim = unit(smooth(fill_gaps(centre, seen), _AIM_FRAMES, axis=-2))
    log_size = smooth(fill_gaps(log_size, seen), _ZOOM_FRAMES, axis=-2)
    size = np.exp(log_size)

    in_camera = rot.rotate(cameras, aim)
    axes = rot.between(in_camera, rot.Z) @ cameras
    turn = rot.rotate(axes, np.gradient(aim, axis=-2))[..., :2] / size
    drift = np.concatenate([turn, np.gradient(log_size, axis=-2)], -1)
    return View(axes, size[..., 0], -in_camera[..., 1], drift, _points(rays, axes, size[..., 0]))


def features(view: View, confidence: FloatArray, hints: FloatArray, up: FloatArray) -> FloatArray:
    """The network's input (..., frames, FEATURES).

    `up` is in the rays' space. It and `hints` are all zero where they are not known.
    """
    present = (confidence > 0)[..., None]
    hinted = (hints[..., 0] * confidence).any(-1, keepdims=True)
    each = [
        view.points,
        np.ones_like(confidence)[..., None],
        confidence[..., None],
        hints * (1, 3, 3),
    ]
    flat = (np.concatenate(each, -1, dtype="f4") * present).reshape(*confidence.shape[:-1], -1)
    up = rot.rotate(view.axes, up)
    known = up.any(-1, keepdims=True)
    whole = [
        hinted,
        np.log(view.size)[..., None] + 2,
        3 * view.elevation[..., None],
        (view.drift * (8, 8, 40)).clip(-5, 5),
        4 * (up + known * rot.Y),
        known,
    ]
    return np.concatenate([flat, *whole], -1, dtype="f4")
