"""Changes a take's keys around whatever the animator made of them.

A fingerprint of each property's keys on each frame tells Solocap's own from those that were
changed, added, moved or deleted since.
"""

from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import FloatArray, IntArray, ease, length, runs
from .compat import channels
from .keys import BEZIER, PLACES, Keys, key_fields
from .tracks import Track

Prints = dict[str, IntArray]  # by data path, (frames,)
_BLEND_FRAMES = 10  # over which new keys leave the ones that stay
_SHORTEST = 3  # frames between two keys that stay, for anything to change between them
_ODD = 0x9E3779B97F4A7C15  # scatters the bits of whatever it multiplies


def keys_of(action: bpy.types.Action, track: Track) -> list[Keys]:
    """None of its curves', if the animator deleted any."""
    curves = channels(action).fcurves
    found = [curves.find(track.path, index=index) for index in range(track.values.shape[1])]
    return [Keys(curve) for curve in found] if all(c and c.keyframe_points for c in found) else []


def fingerprint(curves: list[Keys], first: int, frames: int) -> IntArray:
    insides = [
        slice(*np.searchsorted(keys["co"][:, 0], (first - 0.5, first + frames - 0.5)))
        for keys in curves
    ]

    def gathered(name: str) -> FloatArray:
        return np.concatenate([keys[name][inside] for keys, inside in zip(curves, insides)])

    points, kinds = gathered("co"), gathered("interpolation")
    components = np.repeat(np.arange(len(curves)), [each.stop - each.start for each in insides])
    bits = points.view("u8")[:, 0] + (kinds + 16 * components).astype("u8")
    if (kinds == BEZIER).any():
        for side in PLACES[1:]:  # to a precision that Blender's own tidying does not disturb
            run, rise = (gathered(side) - points).T
            shape = np.rint(1e3 * np.arctan(rise / abs(run).clip(1e-6))) + 1e4 * np.rint(3 * run)
            bits = np.where(kinds == BEZIER, bits * 31 + shape.astype("i8").view("u8"), bits)
    bits = (bits ^ (bits >> 29)) * _ODD
    hashes = (((bits ^ (bits >> 32)) * _ODD) >> 48).astype(float)
    return (
        np.bincount((points[:, 0].astype(float) - first + 0.5).astype(int), hashes, frames) % 65536
    ).astype("u2")


def rekey(
    action: bpy.types.Action, track: Track, prints: IntArray, first: int, start: int
) -> IntArray:
    """The track begins `start` frames after the action's `first`. Returns the new prints."""
    if not (curves := keys_of(action, track)):
        return prints
    count, total = len(track.values), len(prints)
    frames, window = first + start + np.arange(count), slice(start, start + count)
    ours = fingerprint(curves, frames[0], count) == prints[window]
    keyed = np.isin(frames, curves[0]["co"][:, 0])
    for run in runs(ours):
        ends = run.start + np.flatnonzero(keyed[run])
        if len(ends) and ends[-1] - ends[0] >= min(_SHORTEST, total - 1):
            part = slice(ends[0], ends[-1] + 1)
            sparse = None if track.sparse is None else track.sparse[part]
            held = start + part.start > 0, start + part.stop < total
            _replace(
                curves, replace(track, values=track.values[part], sparse=sparse), frames[part], held
            )
    prints = prints.copy()
    prints[window] = np.where(ours, fingerprint(curves, frames[0], count), prints[window])
    return prints


def _replace(curves: list[Keys], track: Track, frames: IntArray, held: tuple[bool, bool]) -> None:
    """The keys at the `held` ends keep their values, and the new ones fade in from them."""
    before, after = (
        np.array([keys.at(end, "co")[1] for keys in curves]) for end in frames[[0, -1]]
    )
    scale, offset = _respelling(track, track.values[0], before)
    values = track.values * scale + offset
    scale, offset = _respelling(track, after, values[-1])
    if held[1] and (offset.any() or (scale < 0).any()):
        after = after * scale + offset
        for keys, factor, term in zip(curves, scale, offset):
            later = keys["co"][:, :1] >= frames[-1]
            for name in PLACES:
                keys[name] = np.where(later, keys[name] * (1, factor) + (0, term), keys[name])

    def slopes(frame: int, side: str) -> FloatArray | None:
        run, rise = np.array([keys.at(frame, side) - keys.at(frame, "co") for keys in curves]).T
        return rise / abs(run).clip(1e-6)

    if held[0]:
        values = _leaving(
            values, before, None if track.sparse is None else slopes(frames[0], "handle_right")
        )
    if held[1]:
        slope = None if track.sparse is None else slopes(frames[-1], "handle_left")
        values = _leaving(values[::-1], after, slope)[::-1]
    for keys, fields in zip(curves, key_fields(replace(track, values=values), frames[0])):
        keys.splice(fields)


def _leaving(values: FloatArray, start: FloatArray, slopes: FloatArray | None) -> FloatArray:
    """`values`, made to begin at `start`. Aligned handles also need their `slopes` kept."""
    frames = np.arange(len(values))[:, None]
    fade = 1 - ease(frames / np.clip(len(values) - 2, 1, _BLEND_FRAMES))
    values = values + fade * (start - values[0])
    if slopes is not None:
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
    return min(ways, key=lambda way: float(length(way[0] * values + way[1] - like)))
