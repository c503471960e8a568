"""Which contacts are on the floor itself."""

from statistics import median  # many times quicker than numpy's, on a few values

import numpy as np

from ..arrays import FloatArray, length, ramp
from .contacts import stances

_ON_FLOOR = (0.16, 0.07)  # a contact's height, from surely not on the floor to surely on it
_ERROR = 0.04  # metres, of a contact's height
_STANCE_FRAMES = 4  # a longer stance says no more about the floor


def floor_weights(firm: FloatArray) -> FloatArray:
    """(frames, CONTACTS): 1 / the expected error of each contact's height."""
    weights = np.full(firm.shape, 1 / _ERROR)
    for frames, site in stances(firm):
        weights[frames, site] *= min(_STANCE_FRAMES / (frames.stop - frames.start), 1) ** 0.5
    return weights


def raised_misfit(firm: FloatArray, grounded: FloatArray) -> float:
    """Contacts above the floor have their price, or the best lens would be one that lifts all."""
    return 2 * ((firm - grounded) * (np.hypot(1, _ON_FLOOR[0] * floor_weights(firm)) - 1)).sum()


def first_floor(
    heights: FloatArray, spots: FloatArray, firm: FloatArray, up_error: float
) -> tuple[FloatArray, float]:
    """The floor is at the lowest contacts. Far from them its tilt makes its height less sure."""
    # Whatever has much of the body below it, like the hands of someone hanging, is no floor.
    firm = firm * (heights < heights.min(1, keepdims=True) + _ON_FLOOR[0])
    touching = firm > 0.3
    if not touching.any():
        return np.zeros_like(firm), float(np.percentile(heights.min(1), 5))
    lows = np.array([median(heights[frames, site].tolist()) for frames, site in stances(firm)])
    floor = np.median(lows[lows <= np.percentile(lows, 10) + _ON_FLOOR[1]])
    anchor = spots[touching & (heights <= floor + 1e-6)].mean(0)
    return on_floor(
        heights - floor, firm, (0.03 + up_error) * length((spots - anchor)[..., :2])
    ), floor


def on_floor(heights: FloatArray, firm: FloatArray, allowance: FloatArray | float) -> FloatArray:
    """Each stance as a whole is on the floor, or on something higher."""
    grounded, excess = np.zeros_like(firm), heights - allowance
    for frames, site in stances(firm):
        grounded[frames, site] = firm[frames, site] * ramp(
            np.array(median(excess[frames, site].tolist())), *_ON_FLOOR
        )
    return grounded
