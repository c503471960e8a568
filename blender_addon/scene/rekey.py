"""Gives Solocap's own keys new values, around whatever the animator made of the others."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.geometry.arrays import BoolArray, FloatArray, IntArray, ease, length, runs
from .key_edits import SAME_TIME, KeyHashes, PropertyKeys, hash_keys
from .keys import POINTS, Keys, key_fields
from .tracks import Track

_BLEND_FRAMES = 10  # over which new keys leave the ones that stay
_SAME_VALUE = 2e-4  # of a key, by which rekeying a part of a clip differs from keying it all
_SHORTEST = 3  # frames between two keys that stay, for anything to change between them


@dataclass(frozen=True)
class Rewrite:
    """New values for an unbroken run of Solocap's keys of one property."""

    track: Track  # over the run, from its first key to its last
    frames: IntArray
    held: tuple[bool, bool]  # whether the first and the last key stay as they are


def plan_rewrites(track: Track, start: int, keys: PropertyKeys) -> list[Rewrite]:
    """The runs in which the track may be keyed. Its values begin on the take's frame `start`."""
    window = slice(start, start + len(track.values))
    occupied, found = np.flatnonzero(keys.keyed | keys.edited), []
    for run in runs(~keys.edited[window]):
        ends = run.start + np.flatnonzero(keys.keyed[window][run])
        if len(ends) and ends[-1] - ends[0] >= min(_SHORTEST, len(keys.keyed) - 1):
            part = slice(ends[0], ends[-1] + 1)
            frames = start + np.arange(part.start, part.stop)
            sparse = None if track.sparse is None else track.sparse[part]
            held = bool(occupied[0] < frames[0]), bool(occupied[-1] > frames[-1])
            found.append(
                Rewrite(replace(track, values=track.values[part], sparse=sparse), frames, held)
            )
    return found


def rewrite(runs_of_keys: list[Rewrite], keys: PropertyKeys, hashes: KeyHashes) -> None:
    """Keys these runs of one property, and records the new keys in `hashes`."""
    curves = [keys.curves[index] for index in sorted(keys.curves)]
    own: BoolArray = keys.keyed.copy()
    runs_of_keys = [run for run in runs_of_keys if not _is_keyed(run, keys, hashes)]
    for run in runs_of_keys:
        times = hashes.times[run.frames]
        values = _blended(run, curves, times)
        if run.track.sparse is None:
            present = keys.keyed[run.frames]
            for curve, column in zip(curves, values[present].T):
                updated = curve["co"][:, 1].copy()
                updated[_places(curve, times[present])] = column
                curve.set_values(updated)
        else:
            _replace_reduced(curves, replace(run.track, values=values), times)
            own[run.frames] = True
    if runs_of_keys:
        hash_keys(hashes, runs_of_keys[0].track.path, keys.curves, own)


def _is_keyed(run: Rewrite, keys: PropertyKeys, hashes: KeyHashes) -> bool:
    """Whether the curves have the run's values already, as most do after an edit of one limb."""
    present = keys.keyed[run.frames]
    times, curves = hashes.times[run.frames][present], (keys.curves[i] for i in sorted(keys.curves))
    now = np.array([curve["co"][_places(curve, times), 1] for curve in curves]).T
    wanted = run.track.values[present]
    scale, offset = nearest_spelling(run.track, wanted[0], now[0])
    return run.track.sparse is None and bool(abs(wanted * scale + offset - now).max() < _SAME_VALUE)


def _places(curve: Keys, times: FloatArray) -> IntArray:
    return np.searchsorted(curve.times, times - SAME_TIME)


def _replace_reduced(curves: list[Keys], track: Track, times: FloatArray) -> None:
    """Reduced keys are placed anew. They take the interpolation that the curve had there."""
    for curve, fields in zip(curves, key_fields(track, times)):
        first, last = _places(curve, times[[0, -1]])
        fields |= curve.style_at(fields["co"][:, 0])
        # The outer handles belong to the stretches beside this one.
        for side, end, old in (("handle_left", 0, first), ("handle_right", -1, last)):
            fields[side][end] = fields["co"][end] + curve[side][old] - curve["co"][old]
        index = np.arange(len(curve.times))
        curve.replace(curve.fields((index < first) | (index > last)), fields)


def _blended(run: Rewrite, curves: list[Keys], times: FloatArray) -> FloatArray:
    """The run's values, fading in from the keys that stay at its held ends."""
    track = run.track

    def at(end: int, name: str) -> FloatArray:
        return np.array([curve[name][_places(curve, times[end])] for curve in curves], float)

    def slopes(end: int, side: str) -> FloatArray | None:
        if track.sparse is None:
            return None
        across, rise = (at(end, side) - at(end, "co")).T
        return rise / abs(across).clip(1e-6) * np.diff(times)[end]

    scale, offset = nearest_spelling(track, track.values[0], at(0, "co")[:, 1])
    values = track.values * scale + offset
    scale, offset = nearest_spelling(track, at(-1, "co")[:, 1], values[-1])
    if run.held[1] and (offset.any() or (scale < 0).any()):
        for curve, factor, term in zip(curves, scale, offset):
            later = curve.times[:, None] > times[-1] - SAME_TIME
            curve.write(
                {n: np.where(later, curve[n] * (1, factor) + (0, term), curve[n]) for n in POINTS}
            )
    if run.held[0]:
        values = _leaving(values, at(0, "co")[:, 1], slopes(0, "handle_right"))
    if run.held[1]:
        values = _leaving(values[::-1], at(-1, "co")[:, 1], slopes(-1, "handle_left"))[::-1]
    return values


def _leaving(values: FloatArray, start: FloatArray, slopes: FloatArray | None) -> FloatArray:
    """`values`, made to begin at `start`. Aligned handles also need their `slopes` kept."""
    frames = np.arange(len(values))[:, None]
    fade = 1 - ease(frames / np.clip(len(values) - 2, 1, _BLEND_FRAMES))
    values = values + fade * (start - values[0])
    if slopes is not None:
        values += frames * fade**2 / fade[1] ** 2 * (slopes - (values[1] - values[0]))
    return values


def nearest_spelling(
    track: Track, values: FloatArray, like: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The scale and offset that spell the same rotation as `values`, nearest to `like`."""
    ones = np.ones(len(values))
    ways = [(ones, 0 * ones)]
    if track.name.endswith(("quaternion", "axis_angle")):
        ways.append((-ones, 0 * ones))
    elif track.name.endswith("euler"):
        ways.append((np.where(np.array(list("XYZ")) == track.order[1], -1, 1), np.pi * ones))
        ways = [
            (s, o + 2 * np.pi * np.round((like - s * values - o) / (2 * np.pi))) for s, o in ways
        ]
    return min(ways, key=lambda way: float(length(way[0] * values + way[1] - like)))
