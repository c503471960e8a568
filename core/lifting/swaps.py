"""The ways in which a detector takes left for right."""

import numpy as np

from ..evidence.keypoints import JOINT_KEYPOINTS, KEYPOINTS
from ..geometry.arrays import FloatArray, IntArray, length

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


def relabelled(joints: FloatArray) -> FloatArray:
    """The poses (..., swaps, JOINTS, 3) that look like `joints`, under each of the swaps."""
    poses = joints[..., JOINT_ORDERS, :]
    depths = poses[..., FACING_SWAPPED, :, 2]
    poses[..., FACING_SWAPPED, :, 2] = 2 * depths.mean(-1, keepdims=True) - depths
    return poses
