"""The ways in which a detector takes left for right."""

import numpy as np

from ..arrays import FloatArray, IntArray, length
from ..evidence import OPPOSITE_POINTS, POINTS, points

NO_SWAP, LEGS_SWAPPED, ARMS_SWAPPED, FACING_SWAPPED = range(4)
_LEGS = points("knee", "ankle", "heel", "toe")
_ARMS = points("elbow", "wrist", "pinky", "index", "thumb")
ORDERS = np.tile(np.arange(len(POINTS)), (4, 1))  # per swap, the point that each point stands for
ORDERS[LEGS_SWAPPED, _LEGS] = OPPOSITE_POINTS[_LEGS]
ORDERS[ARMS_SWAPPED, _ARMS] = OPPOSITE_POINTS[_ARMS]
ORDERS[FACING_SWAPPED] = OPPOSITE_POINTS
_MARGINS = np.array([0, 0.15, 0.15, 0.3])  # metres, summed over the joints, that a swap must gain


def find_swaps(seen: FloatArray, weights: FloatArray, expected: FloatArray) -> IntArray:
    """Which swap brings each frame's joints (..., 12, 2), in metres, nearest to those expected."""
    errors = [
        (length(seen - expected[..., order, :]) * weights).sum(-1) for order in ORDERS[:, :12]
    ]
    return (np.stack(errors, -1) + _MARGINS).argmin(-1)


def swap(values: FloatArray, swaps: IntArray, depths: slice = slice(0)) -> FloatArray:
    """`values` (..., points, channels) with each frame's swap made, or undone.

    Whoever is taken to face the other way also has the channels `depths` reversed.
    """
    swapped, where = values.copy(), swaps != NO_SWAP
    orders = ORDERS[swaps[where], : values.shape[-2], None]
    swapped[where] = np.take_along_axis(values[where], orders, 1)
    swapped[swaps == FACING_SWAPPED, :, depths] *= -1
    return swapped
