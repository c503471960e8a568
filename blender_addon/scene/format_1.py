"""Converts the key hashes in an action of format 1.

Format 1 has a 16-bit hash for each property and frame, of its keys' times, values, interpolation
and Bezier handles. The animator may have moved the keys or renamed bones since it was stored, so
the keys are compared as they would be without that.
"""

import io

import bpy
import numpy as np

from ...core.geometry.arrays import BoolArray, FloatArray, IntArray
from ...core.settings import Keying
from .key_edits import EDITED, SAME_TIME, KeyHashes, Timing, hash_keys, mix
from .keys import BEZIER, LINEAR, POINTS, Keys, keys_by_path
from .tracks import split_path

PRINTS = "solocap_prints"


def key_hashes(action: bpy.types.Action, keying: Keying) -> tuple[KeyHashes, dict[str, str]]:
    """The hashes in today's format, and the new name of each bone that was renamed."""
    arrays, curves = np.load(io.BytesIO(action[PRINTS])), keys_by_path(action)
    stored = dict(zip(arrays["paths"].tolist(), arrays["prints"]))
    count = arrays["prints"].shape[1]

    def unchanged(path: str, now: str, times: FloatArray) -> BoolArray:
        reduced = bool(keying.tolerance) and count > 2 and stored[path][1:].any()
        present = _prints(curves.get(now, {}), Timing(times), keying.start_frame, reduced)
        return np.asarray(present == stored[path])

    def matches(path: str, now: str, times: FloatArray) -> int:
        return int((unchanged(path, now, times) & (stored[path] > 0)).sum())

    timings = [keying.start_frame + np.arange(count, dtype=float)]
    spans = [keys.times[[0, -1]] for each in curves.values() for keys in each.values()]
    if moving := [span for span in spans if span[1] > span[0]]:
        first, last = np.median(moving, axis=0)
        timings.append(np.linspace(first, last, count))
    times = max(timings, key=lambda times: sum(matches(path, path, times) for path in stored))

    hashes, renamed = KeyHashes(times, {}, {}), {}
    spare = [path for path in curves if path not in stored]
    for path in stored:
        now, (bone, name) = path, split_path(path)
        if path not in curves:
            alike = [each for each in spare if split_path(each)[1] == name]
            best = max(alike, key=lambda each: matches(path, each, times), default=path)
            if 2 * matches(path, best, times) > np.count_nonzero(stored[path]):
                spare.remove(now := best)
                renamed[bone] = split_path(now)[0]
        constant = not stored[path][1:].any()
        hashes.values[now] = np.full(count, EDITED, "u4")
        if keying.tolerance and not constant:
            hashes.handles[now] = np.zeros(count)
        same = unchanged(path, now, times)
        if constant and not same.all():
            hashes.values[now][1:] = 0
        else:
            hash_keys(hashes, now, curves.get(now, {}), same)
    return hashes, renamed


def _prints(curves: dict[int, Keys], timing: Timing, first: int, reduced: bool) -> IntArray:
    """Format 1's hashes of these keys, had they stayed on whole frames from `first` on."""
    total = np.zeros(len(timing.times))
    for index, keys in curves.items():
        frames = timing.nearest(keys.times)
        moved = abs(timing.times[frames] - keys.times) > SAME_TIME
        points = np.column_stack([first + frames + moved / 2, keys["co"][:, 1]]).astype("f4")
        bits = points.view("u8")[:, 0] + np.uint64((BEZIER if reduced else LINEAR) + 16 * index)
        for side in POINTS[1:] if reduced else ():
            run, rise = (keys[side] - keys["co"]).T
            shape = np.rint(1e3 * np.arctan(rise / abs(run).clip(1e-6))) + 1e4 * np.rint(3 * run)
            bits = bits * 31 + shape.astype("i8").view("u8")
        total += np.bincount(frames, (mix(bits) >> 48).astype(float), len(total))
    return (total % 65536).astype("u2")
