"""Reads and writes an action's keys in bulk."""

from collections.abc import Iterable

import bpy
import numpy as np

from ...core.arrays import FloatArray
from ...core.retarget.reduction import choose_keys, slopes_of
from .compat import channels
from .tracks import Track

# Blender's numbers for an interpolation, and for a handle that it leaves where it is put.
LINEAR, BEZIER, _ALIGNED = 1, 2, 3


def read(curve: bpy.types.FCurve, name: str = "co") -> FloatArray:
    """(keys, 2) of a point or handle, or (keys,) of a setting."""
    placed = name in ("co", "handle_left", "handle_right")
    values = np.empty(len(curve.keyframe_points) * (1 + placed), "f4" if placed else "i4")
    curve.keyframe_points.foreach_get(name, values)
    return values.reshape(-1, 2) if placed else values


def write(curve: bpy.types.FCurve, name: str, values: FloatArray) -> None:
    kind = "i4" if values.ndim == 1 else "f4"
    curve.keyframe_points.foreach_set(name, values.astype(kind).ravel())


def key_fields(track: Track, first: int) -> list[dict[str, FloatArray]]:
    """Per component, the fields of the track's keys from frame `first` on."""
    frames = first + np.arange(len(track.values))
    if track.sparse is None:
        kinds = np.full(len(frames), LINEAR)
        return [
            {"co": np.column_stack([frames, column]), "interpolation": kinds}
            for column in track.values.T
        ]
    keys = choose_keys(track.values, track.sparse)
    frames, found = frames[keys], []
    thirds = np.pad(np.diff(frames), 1, constant_values=1)[:, None] / 3
    for column, slope in zip(track.values[keys].T, slopes_of(track.values)[keys].T):
        points, tangents = (
            np.column_stack([frames, column]),
            np.column_stack([0 * slope + 1, slope]),
        )
        found.append(
            {
                "co": points,
                "interpolation": np.full(len(frames), BEZIER),
                "handle_left_type": np.full(len(frames), _ALIGNED),
                "handle_right_type": np.full(len(frames), _ALIGNED),
                "handle_left": points - thirds[:-1] * tangents,
                "handle_right": points + thirds[1:] * tangents,
            }
        )
    return found


def write_keys(action: bpy.types.Action, tracks: Iterable[Track], first: int) -> None:
    """Into an action that has none of these curves yet."""
    holder = channels(action)
    for track in tracks:
        group = track.bone or "Object Transforms"
        for index, fields in enumerate(key_fields(track, first)):
            curve = holder.fcurves.new(track.path, index=index)
            curve.group = holder.groups.get(group) or holder.groups.new(group)
            curve.keyframe_points.add(len(fields["co"]))
            for name, values in fields.items():
                write(curve, name, values)
            curve.update()
