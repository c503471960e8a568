"""Filters a face's curves over the frames of one shot, and fills the gaps in them."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..geometry.arrays import BoolArray, FloatArray, ease, fill_gaps, runs
from .closures import completed_blinks, with_sealed_lips
from .curves import BLINKS, BROWS, GAZE, named
from .network import LOWER, UPPER

SEEN = 0.3  # confidence
_LIDS = named("eyeSquint", "eyeWide")
# Each group of curves, the seconds that it is smoothed over, and the change that is kept sharp.
_FILTERS = (
    (BLINKS, 0.04, 0.12),
    (GAZE, 0.07, 0.12),
    (_LIDS, 0.08, 0.3),
    (BROWS, 0.07, 0.3),
    (LOWER.curves, 0.03, 0.25),
)
_GAZE_HIDDEN = 0.7  # a lid that is closed further hides the iris
_HELD_S, _RELAXING_S = 0.2, 0.4  # that an unseen face keeps its expression, and then loses it in
_OPENING_S = 0.1  # in which unseen eyes open


def filtered(
    curves: FloatArray, confidence: FloatArray, lips: FloatArray, times: FloatArray, amount: float
) -> FloatArray:
    """The finished curves (frames, CURVES), from those of single frames and their confidence.

    `lips` (frames,) is the gap between the lips, and `amount` the setting for smoothing.
    """
    interval = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    curves, seen = curves.copy(), confidence > SEEN
    for group, seconds, edge in _FILTERS if amount else ():
        own = min(amount, 1) if group is BLINKS else amount  # any more would lose quick blinks
        steps = times / (seconds * own), int(2.5 * seconds * own / interval) + 1
        values = curves[:, group] / (scale := edge * own**0.5)
        curves[:, group] = scale * _bilateral(values, confidence[:, group[0]], *steps)
    curves = with_sealed_lips(curves, lips)
    for half in (UPPER, LOWER):
        curves[:, half.curves] = fill_gaps(curves[:, half.curves], seen[:, half.curves[0]])

    eyes_seen = seen[:, BLINKS[0]]
    blinks = _opening(completed_blinks(curves[:, BLINKS], 1 / interval), eyes_seen, times)
    curves[:, BLINKS] = blinks
    curves[:, _LIDS] *= 1 - np.tile(blinks, 2)
    if (shown := blinks.min(1) < _GAZE_HIDDEN).any():
        curves[:, GAZE] = fill_gaps(curves[:, GAZE], shown)
    for half in (UPPER, LOWER):
        unseen = _unseen_for(seen[:, half.curves[0]], times)
        curves[:, half.curves] *= 1 - ease((unseen - _HELD_S) / _RELAXING_S)
    return curves.clip(0, 1)


def _bilateral(
    values: FloatArray, confidence: FloatArray, times: FloatArray, reach: int
) -> FloatArray:
    """A bilateral filter, which averages jitter away and keeps a sudden change sudden.

    Values and times are in its standard deviations. It looks `reach` frames each way.
    """
    frames = np.arange(len(times))
    total, weights = 1e-6 * values, np.full(len(times), 1e-6)
    for step in range(-reach, reach + 1):
        other = (frames + step).clip(0, len(times) - 1)
        apart = (times[other] - times) ** 2 + abs(values[other] - values).max(1) ** 2
        weight = confidence[other] * np.exp(-apart / 2) * (other == frames + step)
        total, weights = total + weight[:, None] * values[other], weights + weight
    return total / weights[:, None]


def _unseen_for(seen: BoolArray, times: FloatArray) -> FloatArray:
    """The seconds (frames, 1) from each frame to the nearest one that is `seen`."""
    if not seen.any():
        return np.full((len(seen), 1), np.inf)
    nearest = distance_transform_edt(~seen, return_distances=False, return_indices=True)[0]
    return abs(times - times[nearest])[:, None]


def _opening(blinks: FloatArray, seen: BoolArray, times: FloatArray) -> FloatArray:
    """Opens the lids while they are not seen, unless they are closed at both ends of the gap."""
    blinks, opened = blinks.copy(), ease(_unseen_for(seen, times) / _OPENING_S)
    for gap in runs(~seen):
        kept = blinks[gap].min(0) * (gap.start > 0 and gap.stop < len(seen))
        blinks[gap] += opened[gap] * (kept - blinks[gap])
    return blinks
