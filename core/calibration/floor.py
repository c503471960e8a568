"""Finds the floor's height, and which contacts are on it rather than on something higher."""

from statistics import median  # many times quicker than numpy's, on a few values

import numpy as np

from ..geometry.arrays import FloatArray, length, ramp
from ..lifting.contacts import STANCE, stances

_ON_FLOOR = (0.16, 0.07)  # a contact's height, from surely not on the floor to surely on it
_ERROR = 0.04  # metres, of a contact's height
_STANCE_FRAMES = 4  # a longer stance says no more about the floor


def floor_weights(firm: FloatArray) -> FloatArray:
    """The inverse (frames, CONTACTS) of the expected error of each contact's height."""
    weights = np.full(firm.shape, 1 / _ERROR)
    for frames, site in stances(firm):
        weights[frames, site] *= min(_STANCE_FRAMES / (frames.stop - frames.start), 1) ** 0.5
    return weights


def raised_cost(firm: FloatArray, grounded: FloatArray) -> float:
    """The cost of contacts above the floor. Without it, the best lens would lift them all."""
    return 2 * ((firm - grounded) * (np.hypot(1, _ON_FLOOR[0] * floor_weights(firm)) - 1)).sum()


def first_floor(
    heights: FloatArray, points: FloatArray, firm: FloatArray, up_error: float
) -> tuple[FloatArray, float]:
    """A first estimate of the grounded contacts and of the floor's height.

    The floor is at the lowest contacts. Far from them its tilt makes its height less sure.
    """
    # Whatever has much of the body below it, like the hands of someone hanging, is no floor.
    firm = firm * (heights < heights.min(1, keepdims=True) + _ON_FLOOR[0])
    touching = firm > STANCE
    if not touching.any():
        return np.zeros_like(firm), float(np.percentile(heights.min(1), 5))
    lows = np.array([median(heights[frames, site].tolist()) for frames, site in stances(firm)])
    floor = np.median(lows[lows <= np.percentile(lows, 10) + _ON_FLOOR[1]])
    anchor = points[touching & (heights <= floor + 1e-6)].mean(0)
    return on_floor(
        heights - floor, firm, (0.03 + up_error) * length((points - anchor)[..., :2])
    ), floor


def on_floor(heights: FloatArray, firm: FloatArray, allowance: FloatArray | float) -> FloatArray:
    """How surely each contact (frames, CONTACTS) is on the floor. A stance is judged whole."""
    grounded, excess = np.zeros_like(firm), heights - allowance
    for frames, site in stances(firm):
        grounded[frames, site] = firm[frames, site] * ramp(
            np.array(median(excess[frames, site].tolist())), *_ON_FLOOR
        )
    return grounded
