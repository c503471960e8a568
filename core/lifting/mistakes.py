"""Poses that look the same from the camera: a limb's depth flipped, or left taken for right."""

import numpy as np

from ..arrays import FloatArray, dot, length, unit
from .swaps import ARMS_SWAPPED, FACING_SWAPPED, LEGS_SWAPPED, NO_SWAP, ORDERS

_LABELS = ORDERS[[NO_SWAP] * 4 + [LEGS_SWAPPED, ARMS_SWAPPED, FACING_SWAPPED], :12]
MISTAKES = len(_LABELS)
_WORTHWHILE = 0.15  # metres, that a flip should move a joint by


def undone(joints: FloatArray, hinges: FloatArray) -> FloatArray:
    """(frames, MISTAKES, JOINTS, 3): each limb flipped, legs and arms swapped, the other facing.

    `hinges` (frames, limbs, 3) are the axes that knees and elbows would best keep bending about.
    """
    poses = joints[:, _LABELS]
    poses[:, -1, :, 2] = 2 * joints[..., 2].mean(1, keepdims=True) - poses[:, -1, :, 2]

    # Either bone of a limb, or both, can point the other way in depth.
    limbs = joints.reshape(-1, 4, 1, 3, 3)
    signs = np.ones((3, 2, 3))
    signs[..., 2] = [(1, -1), (-1, 1), (-1, -1)]
    bones = np.diff(limbs, axis=-2) * signs
    flipped = limbs[..., :1, :] + bones.cumsum(-2)
    change = length(flipped - limbs[..., 1:, :]).max(-1)
    bend = np.cross(unit(bones[..., 0, :]), unit(bones[..., 1, :]))
    against = (length(bend) - dot(bend, hinges[:, :, None])) / 2
    best = (against + np.maximum(change, 3 * _WORTHWHILE - 2 * change)).argmin(-1)
    for limb in range(4):
        poses[:, limb, 3 * limb + 1 : 3 * limb + 3] = flipped[range(len(best)), limb, best[:, limb]]
    return poses
