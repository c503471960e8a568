"""Changes a take's keys around whatever the animator made of them.

A fingerprint of each property's keys on each frame tells Solocap's own from those that were changed,
added, moved or deleted since.
"""

from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import FloatArray, IntArray, ease, length, runs
from .compat import channels
from .keys import BEZIER, key_fields, read, write
from .tracks import Track

Prints = dict[str, IntArray]  # by data path, (frames,)
_BLEND_FRAMES = 10  # over which new keys leave the ones that stay
_PLACES = ("co", "handle_left", "handle_right")
_ODD = 0x9E3779B97F4A7C15  # scatters the bits of whatever it multiplies


def _curves(action: bpy.types.Action, track: Track) -> list[bpy.types.FCurve]:
    """None of them, if the animator deleted any."""
    found = [
        channels(action).fcurves.find(track.path, index=i) for i in range(track.values.shape[1])
    ]
    return found if all(curve and curve.keyframe_points for curve in found) else []


def fingerprint(action: bpy.types.Action, track: Track, first: int, frames: int) -> IntArray:
    total = np.zeros(frames, "u8")
    for curve in _curves(action, track):
        points, kinds = read(curve), read(curve, "interpolation")
        bits = points.view("u8")[:, 0] + (kinds + 16 * curve.array_index).astype("u8")
        if (kinds == BEZIER).any():
            for side in _PLACES[1:]:  # to a precision that saving or selecting does not disturb
                run, rise = (read(curve, side) - points).T
                shape = np.rint(1e3 * np.arctan2(rise, run)) + 1e4 * np.rint(3 * run)
                bits = bits * 31 + (shape * (kinds == BEZIER)).astype("i8").view("u8")
        bits = (bits ^ (bits >> 29)) * _ODD
        at = np.rint(points[:, 0] - first).astype(int)
        inside = (at >= 0) & (at < frames)
        np.add.at(total, at[inside], ((bits ^ (bits >> 32)) * _ODD)[inside])
    return (total >> 48).astype("u2")


def rekey(
    action: bpy.types.Action, track: Track, prints: IntArray, first: int, start: int
) -> IntArray:
    """Gives the track's frames, `start` after the action's `first`, its values. Returns new prints."""
    curves, count = _curves(action, track), len(prints)
    ours = fingerprint(action, track, first, count) == prints
    if not curves:
        return prints
    keyed = np.isin(first + np.arange(count), read(curves[0])[:, 0])
    frames = start + np.arange(len(track.values))
    for run in runs(ours[frames]):
        ends = frames[run][keyed[frames[run]]]
        if len(ends) and ends[-1] - ends[0] >= min(3, count - 1):
            part = slice(ends[0] - start, ends[-1] + 1 - start)
            sparse = None if track.sparse is None else track.sparse[part]
            stretch = replace(track, values=track.values[part], sparse=sparse)
            _replace(curves, stretch, first + ends[0], (ends[0] > 0, ends[-1] < count - 1))
    return np.where(ours, fingerprint(action, track, first, count), prints)


def _replace(
    curves: list[bpy.types.FCurve], track: Track, first: int, held: tuple[bool, bool]
) -> None:
    """The keys at the `held` ends keep their values, and the new ones fade in from them."""
    last = first + len(track.values) - 1
    before, after = (np.array([curve.evaluate(end) for curve in curves]) for end in (first, last))
    scale, offset = _respelling(track, track.values[0], before)
    values = track.values * scale + offset
    scale, offset = _respelling(track, after, values[-1])
    if held[1] and (offset.any() or (scale < 0).any()):
        after = after * scale + offset
        for curve, factor, term in zip(curves, scale, offset):
            later = read(curve)[:, :1] >= last
            for name in _PLACES:
                write(
                    curve,
                    name,
                    np.where(later, read(curve, name) * (1, factor) + (0, term), read(curve, name)),
                )

    if held[0]:
        values = _leaving(values, before, _handle_slopes(curves, first, "handle_right"))
    if held[1]:
        values = _leaving(values[::-1], after, _handle_slopes(curves, last, "handle_left"))[::-1]
    for curve, fields in zip(curves, key_fields(replace(track, values=values), first)):
        _splice(curve, fields)


def _handle_slopes(curves: list[bpy.types.FCurve], frame: int, side: str) -> FloatArray | None:
    """Away from the Bezier key on this frame, or None if it is not one."""
    index = np.searchsorted(read(curves[0])[:, 0], frame)
    if curves[0].keyframe_points[int(index)].interpolation != "BEZIER":
        return None
    keys = [
        curve.keyframe_points[int(np.searchsorted(read(curve)[:, 0], frame))] for curve in curves
    ]
    run, rise = np.array([getattr(key, side) - key.co for key in keys]).T
    return rise / abs(run).clip(1e-6)


def _leaving(values: FloatArray, start: FloatArray, slopes: FloatArray | None) -> FloatArray:
    """`values`, made to begin at `start`. Aligned handles also need their `slopes` kept."""
    frames = np.arange(len(values))[:, None]
    fade = 1 - ease(frames / np.clip(len(values) - 2, 1, _BLEND_FRAMES))
    values = values + fade * (start - values[0])
    if slopes is not None and len(values) > 3:
        values += frames * fade**2 / fade[1] ** 2 * (slopes - (values[1] - values[0]))
    return values


def _respelling(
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
    return min(ways, key=lambda way: length(way[0] * values + way[1] - like))


def _splice(curve: bpy.types.FCurve, fields: dict[str, FloatArray]) -> None:
    """Puts keys in place of those from the first one's frame to the last one's."""
    keys, frames, count = curve.keyframe_points, read(curve)[:, 0], len(fields["co"])
    start, stop = np.searchsorted(frames, fields["co"][[0, -1], 0]) + (0, 1)
    for index in range(stop - 2, start + count - 2, -1):
        keys.remove(keys[index], fast=True)
    if extra := max(count - (stop - start), 0):
        spare = fields["co"][1 : 1 + extra] + (0.5, 0)  # anywhere inside, until they are sorted in
        keys.add(extra)
        write(curve, "co", np.vstack([read(curve)[:-extra], spare]))
        keys.sort()
    for name, new in fields.items():
        values = read(curve, name)
        # The outer handles belong to the stretches beside this one.
        part = slice(name == "handle_left", count - (name == "handle_right"))
        values[start : start + count][part] = new[part]
        write(curve, name, values)
    curve.update()
