"""Finds the floor's height, and which contacts are on it rather than on something higher."""

from statistics import median  # many times quicker than numpy's, on a few values

import numpy as np

from ..body import FOOT_CONTACTS
from ..geometry.arrays import FloatArray, length, ramp, runs
from ..lifting.contacts import STANCE, stances

_ON_FLOOR = (0.16, 0.07)  # a contact's height, from surely not on the floor to surely on it
_STEEPEST = 0.03  # the slope between two footprints that an error in up explains
_STEP = (0.085, 0.1)  # metres above that slope, from surely no step to surely one
_PRINTS_AROUND = 4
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
    allowance = (0.03 + up_error) * length((points - anchor)[..., :2])
    return on_floor(heights - floor, firm * off_steps(heights, points, firm), allowance), floor


def off_steps(heights: FloatArray, points: FloatArray, firm: FloatArray) -> FloatArray:
    """0 for each contact (frames, CONTACTS) of a flat foot a step above another, and else 1.

    Seen from afar, a flight of stairs could be a tilted floor. Between two footprints it cannot.
    """
    upright = (np.delete(firm, FOOT_CONTACTS, axis=1) < STANCE).all(1)
    planted = (firm[:, FOOT_CONTACTS].min(2) > STANCE) & upright[:, None]
    flat = [(run, foot) for foot, own in zip(FOOT_CONTACTS, planted.T) for run in runs(own)]
    flat.sort(key=lambda each: each[0].start)
    prints = np.array(
        [(*points[f][:, foot, :2].mean((0, 1)), heights[f, foot].mean()) for f, foot in flat]
    )
    raised = np.zeros_like(firm)
    for index, (frames, foot) in enumerate(flat):
        around = prints[max(index - _PRINTS_AROUND, 0) : index + _PRINTS_AROUND + 1]
        away = length(around[:, :2] - prints[index, :2])
        rise = prints[index, 2] - (around[:, 2] + _STEEPEST * away).min()
        raised[frames, foot] = ramp(rise, *_STEP)
    for frames, site in stances(firm):  # a heel or a ball may stay down for longer
        raised[frames, site] = raised[frames, site].max()
    return 1 - raised


def on_floor(heights: FloatArray, firm: FloatArray, allowance: FloatArray | float) -> FloatArray:
    """How surely each contact (frames, CONTACTS) is on the floor. A stance is judged whole."""
    grounded, excess = np.zeros_like(firm), heights - allowance
    for frames, site in stances(firm):
        grounded[frames, site] = firm[frames, site] * ramp(
            np.array(median(excess[frames, site].tolist())), *_ON_FLOOR
        )
    return grounded
