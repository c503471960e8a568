"""What makes twelve joints a possible body."""

import numpy as np

from ..arrays import BoolArray, FloatArray, dot, length, unit
from .bases import EDGES, TORSO, centred, torso_axes

_TIGHTEST = np.radians(155)  # a knee's or elbow's bend
_BACKWARD = 0.3  # sine of a knee's bend the wrong way
_TRUNK = 0.06  # metres around the line from hips to shoulders
_TORSO_GIVE = (0.6, 1.2)  # of a torso side's length, as the spine and shoulders move


def with_lengths(joints: FloatArray, lengths: FloatArray) -> FloatArray:
    """Poses (..., JOINTS, 3) whose hips, shoulders and limbs have the `lengths` of `EDGES`."""
    fixed = joints.copy()
    for (left, right), width in zip(EDGES[8:10], lengths[8:10]):
        middle = joints[..., [left, right], :].mean(-2)
        across = joints[..., left, :] - joints[..., right, :]
        fixed[..., left, :], fixed[..., right, :] = (
            middle + s * width / 2 * unit(across) for s in (1, -1)
        )
    upper, lower = np.moveaxis(
        unit(np.diff(joints.reshape(*joints.shape[:-2], 4, 3, 3), axis=-2)), -2, 0
    )
    along = dot(upper, lower)[..., None]
    opened = upper * np.cos(_TIGHTEST) + unit(lower - along * upper) * np.sin(_TIGHTEST)
    lower = np.where(along < np.cos(_TIGHTEST), opened, lower)
    fixed[..., TORSO + 1, :] = fixed[..., TORSO, :] + upper * lengths[0:8:2, None]
    fixed[..., TORSO + 2, :] = fixed[..., TORSO + 1, :] + lower * lengths[1:8:2, None]
    return centred(fixed)


def is_possible(joints: FloatArray, lengths: FloatArray) -> BoolArray:
    """No knee bends backward, no limb is inside the trunk, and the trunk has its length."""
    legs = unit(np.diff(joints[..., [[0, 1, 2], [6, 7, 8]], :], axis=-2))
    left = torso_axes(joints)[..., None, :, 1]
    knees = (dot(np.cross(legs[..., 0, :], legs[..., 1, :]), left) > -_BACKWARD).all(-1)
    hips, shoulders = (joints[..., pair, :].mean(-2, keepdims=True) for pair in EDGES[8:10])
    ends, trunk = joints[..., [*(TORSO + 1), *(TORSO + 2)], :] - hips, shoulders - hips
    along = (dot(ends, trunk) / dot(trunk, trunk)).clip(0, 1)[..., None]
    size = length(trunk[..., 0, :]) / lengths[10]
    clear = (length(ends - along * trunk) > _TRUNK).all(-1)
    return knees & clear & (size > _TORSO_GIVE[0]) & (size < _TORSO_GIVE[1])
