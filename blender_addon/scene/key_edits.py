"""Tells the keys that Solocap wrote from those that the animator edited.

Solocap stores a hash of the values of each property on each frame. Time and interpolation are not
in it, so a key is still recognised after it was moved or made Bezier. Where most properties have
their keys is the take's timing. A key is an edit if its value changed, or if it left that timing.

*Frames* here count the take's keyed frames from 0, and *times* are frames of the action.
"""

from dataclasses import dataclass
from functools import cache

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...core.geometry.arrays import BoolArray, FloatArray, IntArray
from .keys import ALIGNED, FREE, Keys, keys_by_path

NO_KEY, EDITED = 0, 1  # in place of a hash: Solocap wrote no key; what is there is the animator's
SAME_TIME = 0.02  # frames; a key's time is a float32
_ODD = 0x9E3779B97F4A7C15  # scatters the bits of whatever it multiplies


@dataclass
class KeyHashes:
    """What Solocap last wrote to an action. The arrays are (frames,), and go by data path."""

    times: FloatArray
    values: dict[str, IntArray]
    handles: dict[str, FloatArray]  # how far the handles rise; only of reduced curves

    def is_constant(self, path: str) -> bool:
        """Whether one key holds this property for the whole take, as for a finger."""
        return len(self.times) > 1 and not self.values[path][1:].any()


@dataclass(frozen=True)
class Timing:
    """When each of a take's frames plays in its action. Beyond the ends it goes on evenly."""

    times: FloatArray  # (frames,), increasing

    def to_time(self, frames: ArrayLike) -> FloatArray:
        return _extrapolated(frames, np.arange(len(self.times)), self.times)

    def to_frame(self, times: ArrayLike) -> FloatArray:
        return _extrapolated(times, self.times, np.arange(len(self.times)))

    def nearest(self, times: FloatArray) -> IntArray:
        return np.rint(np.interp(times, self.times, np.arange(len(self.times)))).astype(int)

    @property
    def stretch(self) -> float:
        """The factor by which the animator has lengthened the take."""
        return float(np.ptp(self.times)) / (len(self.times) - 1) if len(self.times) > 1 else 1.0


@dataclass(frozen=True)
class PropertyKeys:
    """One keyed property as it is now. The masks are (frames,)."""

    curves: dict[int, Keys]  # by component; the animator may have deleted some
    keyed: BoolArray  # Solocap's own key is here
    edited: BoolArray  # a key here or beside it was changed, added, moved or deleted


@dataclass(frozen=True)
class KeyEdits:
    """What the animator has done to a take's keys."""

    timing: Timing
    removed: BoolArray  # (frames,): deleted from every curve, as in a trim
    properties: dict[str, PropertyKeys]  # those that Solocap keyed, by data path


def _extrapolated(at: ArrayLike, xs: FloatArray, ys: FloatArray) -> FloatArray:
    at = np.asarray(at, float)
    slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0]) if len(xs) > 1 else 1.0
    return np.asarray(np.interp(at, xs, ys) + slope * (at - at.clip(xs[0], xs[-1])))


def mix(bits: IntArray) -> IntArray:
    """A 64-bit hash of each unsigned 64-bit integer."""
    bits = (bits ^ (bits >> 29)) * _ODD
    return (bits ^ (bits >> 32)) * _ODD


def _sum_by_time(curves: dict[int, Keys], terms: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The times at which any component has a key, and the sum of those keys' `terms`."""
    times = [keys.times for keys in curves.values()]
    if not times:
        return np.zeros(0), np.zeros(0)
    if all(np.array_equal(each, times[0]) for each in times[1:]):
        return times[0].astype(float), np.sum(terms, axis=0, dtype=float)
    unique, places = np.unique(np.concatenate(times), return_inverse=True)
    return unique.astype(float), np.bincount(places, np.concatenate(terms))


def _value_hashes(curves: dict[int, Keys]) -> tuple[FloatArray, IntArray]:
    # Adding zero makes -0.0 the same as 0.0.
    terms = [
        mix((keys["co"][:, 1] + np.float32(0)).view("u4").astype("u8") + ((index + 1) << 32)) >> 32
        for index, keys in curves.items()
    ]
    times, sums = _sum_by_time(curves, terms)
    return times, (sums % 2**32).astype("u4").clip(EDITED + 1)


def _handle_rises(curves: dict[int, Keys]) -> FloatArray:
    """For each key time, a measure of the handles' shape; NaN where Blender places them."""
    terms = []
    for keys in curves.values():
        rises = [abs(keys[side] - keys["co"])[:, 1] for side in ("handle_left", "handle_right")]
        manual = np.isin(keys["handle_right_type"], (FREE, ALIGNED))
        terms.append(np.where(manual, rises[0] + rises[1], np.nan))
    return _sum_by_time(curves, terms)[1]


def hash_keys(hashes: KeyHashes, path: str, curves: dict[int, Keys], own: BoolArray) -> None:
    """Records the property's keys on the frames in `own` as Solocap's."""
    times, values = _value_hashes(curves)
    frames = Timing(hashes.times).nearest(times)
    taken = own[frames] & (abs(hashes.times[frames] - times) < SAME_TIME)
    hashes.values[path][own] = NO_KEY
    hashes.values[path][frames[taken]] = values[taken]
    if path in hashes.handles:
        hashes.handles[path][frames[taken]] = _handle_rises(curves)[taken]


def find_edits(action: bpy.types.Action, hashes: KeyHashes) -> KeyEdits:
    curves = keys_by_path(action)
    found = {path: _value_hashes(curves.get(path, {})) for path in hashes.values}
    moving = [path for path in hashes.values if not hashes.is_constant(path)]
    timing = _find_timing(hashes.times, [(hashes.values[path], *found[path]) for path in moving])
    # Nearly all properties have their keys at the same times.
    nearest = cache(lambda times: timing.nearest(np.frombuffer(times)))
    frames = {path: nearest(times.tobytes()) for path, (times, _) in found.items()}
    on_time = {path: abs(timing.times[frames[path]] - found[path][0]) < SAME_TIME for path in found}

    removed = np.zeros(len(hashes.times), bool)
    for path in moving:
        removed |= hashes.values[path] != NO_KEY
    for path in moving:
        removed[frames[path][on_time[path]]] = False

    properties = {}
    for path, (_, values) in found.items():
        written, at = hashes.values[path], frames[path]
        keyed, edited = np.zeros((2, len(written)), bool)
        if path in moving:
            own = on_time[path] & (written[at] == values)
            if path in hashes.handles and own.any():
                rises, old = _handle_rises(curves[path]), hashes.handles[path][at]
                own &= ~(abs(rises - old) > 1e-5 + 0.02 * old)
            keyed[at[own]] = edited[at[~own]] = True
            edited |= (written != NO_KEY) & ~keyed & ~(removed & (path not in hashes.handles))
        else:
            keyed[0] = values.tolist() == [written[0]]
            edited[:] = not keyed[0]
        properties[path] = PropertyKeys(curves.get(path, {}), keyed, edited)
    return KeyEdits(timing, removed, properties)


def _find_timing(
    last_times: FloatArray, properties: list[tuple[IntArray, FloatArray, IntArray]]
) -> Timing:
    """Each property (written hashes, key times, present hashes) votes for its keys' times."""
    votes = np.full((max(len(properties), 1), len(last_times)), np.nan)
    for row, (written, times, values) in zip(votes, properties):
        frames = np.flatnonzero(written != NO_KEY)
        if np.array_equal(written[frames], values):
            row[frames] = times
        else:
            old, new = _unique_places(written), _unique_places(values)
            _, i, j = np.intersect1d(written[old], values[new], True, True)
            row[old[i]] = times[new[j]]
    voters = np.isfinite(votes).sum(0)
    frames = np.flatnonzero(voters)
    times = np.sort(votes, axis=0)[(voters[frames] - 1) // 2, frames]
    # Keys that were moved past others are edits, and say nothing about the timing.
    earlier = np.maximum.accumulate(np.append(-np.inf, times))[:-1]
    later = np.minimum.accumulate(np.append(times, np.inf)[::-1])[::-1][1:]
    if not (ordered := (times > earlier) & (times < later)).any():
        return Timing(last_times)
    return Timing(_extrapolated(last_times, last_times[frames[ordered]], times[ordered]))


def _unique_places(values: IntArray) -> IntArray:
    _, places, counts = np.unique(values, return_index=True, return_counts=True)
    return places[counts == 1]
