"""What one camera confuses: left with right, and a limb's depth with its opposite."""

import numpy as np

from ..body import ENDS, LIMB_JOINTS, TORSO, limb_bones
from ..evidence.keypoints import JOINT_KEYPOINTS, KEYPOINTS
from ..geometry.arrays import FloatArray, IntArray, dot, length, unit

NO_SWAP, LEGS_SWAPPED, ARMS_SWAPPED, FACING_SWAPPED = range(4)
_LEGS = KEYPOINTS.paired("knee", "ankle", "heel", "toe")
_ARMS = KEYPOINTS.paired("elbow", "wrist", "pinky", "index", "thumb")
# For each swap, the keypoint that each keypoint stands for.
ORDERS = np.tile(np.arange(len(KEYPOINTS)), (4, 1))
ORDERS[LEGS_SWAPPED, _LEGS] = KEYPOINTS.opposite[_LEGS]
ORDERS[ARMS_SWAPPED, _ARMS] = KEYPOINTS.opposite[_ARMS]
ORDERS[FACING_SWAPPED] = KEYPOINTS.opposite
JOINT_ORDERS = ORDERS[:, JOINT_KEYPOINTS]
_MARGINS = np.array([0, 0.15, 0.15, 0.3])  # metres, summed over the joints, that a swap must gain

_TWIN_ORDERS = JOINT_ORDERS[[NO_SWAP] * len(ENDS) + [LEGS_SWAPPED, ARMS_SWAPPED, FACING_SWAPPED]]
AMBIGUOUS_POSES = len(_TWIN_ORDERS)
# Signs for a limb's two bones: the lower, the upper, or both point the other way in depth.
DEPTH_FLIPS = np.ones((3, 2, 3))
DEPTH_FLIPS[..., 2] = [(1, -1), (-1, 1), (-1, -1)]
_WORTHWHILE = 0.15  # metres, that a flip should move a joint by


def find_swaps(seen: FloatArray, weights: FloatArray, expected: FloatArray) -> IntArray:
    """The swap that brings each frame's joints (..., JOINTS, 2) nearest to those expected."""
    errors = [(length(seen - expected[..., each, :]) * weights).sum(-1) for each in JOINT_ORDERS]
    return (np.stack(errors, -1) + _MARGINS).argmin(-1)


def swap(values: FloatArray, swaps: IntArray, depths: slice = slice(0)) -> FloatArray:
    """Makes, or undoes, each frame's swap in `values` (..., keypoints, channels).

    Whoever is taken to face the other way also has the channels `depths` reversed.
    """
    swapped, where = values.copy(), swaps != NO_SWAP
    orders = ORDERS[swaps[where], : values.shape[-2], None]
    swapped[where] = np.take_along_axis(values[where], orders, 1)
    swapped[swaps == FACING_SWAPPED, :, depths] *= -1
    return swapped


def ambiguous_poses(joints: FloatArray, hinges: FloatArray) -> FloatArray:
    """The poses (frames, AMBIGUOUS_POSES, JOINTS, 3) that look like `joints` from the camera.

    They are each limb flipped in depth, the legs swapped, the arms swapped, and the other facing.
    `hinges` (frames, limbs, 3) are the axes that knees and elbows would best keep bending about.
    """
    poses = joints[:, _TWIN_ORDERS]
    poses[:, -1, :, 2] = 2 * joints[..., 2].mean(1, keepdims=True) - poses[:, -1, :, 2]

    own = limb_bones(joints)[:, :, None]
    bones = own * DEPTH_FLIPS
    change = length((bones - own).cumsum(-2)).max(-1)
    bend = np.cross(unit(bones[..., 0, :]), unit(bones[..., 1, :]))
    against = (length(bend) - dot(bend, hinges[:, :, None])) / 2
    best = (against + np.maximum(change, 3 * _WORTHWHILE - 2 * change)).argmin(-1)
    for limb, ends in enumerate(LIMB_JOINTS[:, 1:]):
        flipped = bones[range(len(best)), limb, best[:, limb]]
        poses[:, limb, ends] = joints[:, TORSO[limb], None] + flipped.cumsum(1)
    return poses
