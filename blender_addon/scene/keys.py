"""Reads and writes an action's keys in bulk."""

from collections.abc import Iterable, Sequence

import bpy
import numpy as np

from ...core.geometry.arrays import BoolArray, FloatArray, IntArray
from ...core.retarget.reduction import choose_keys, slopes_of
from .compat import channels
from .tracks import Track

# Blender's numbers for two interpolations, and for the handle types that stay where they are put.
LINEAR, BEZIER = 1, 2
FREE, ALIGNED = 0, 3
POINTS = ("co", "handle_left", "handle_right")
_ENUMS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
STYLE = (*_ENUMS, "back", "amplitude", "period")  # how a key interpolates and is drawn

# Some keys of one curve, by property of `bpy.types.Keyframe`: (keys, 2) of POINTS, else (keys,).
Fields = dict[str, FloatArray]


class Keys:
    """The keys of one F-curve as arrays. Each field is read from Blender once."""

    def __init__(self, curve: bpy.types.FCurve) -> None:
        self.curve = curve
        self._known: Fields = {}

    def __getitem__(self, name: str) -> FloatArray:
        if name not in self._known:
            count = len(self.curve.keyframe_points)
            values = np.empty((count, 2) if name in POINTS else count, _dtype(name))
            self.curve.keyframe_points.foreach_get(name, values.ravel())
            self._known[name] = values
        return self._known[name]

    @property
    def times(self) -> FloatArray:
        return self["co"][:, 0]

    def fields(self, chosen: BoolArray | IntArray, names: Sequence[str] = POINTS + STYLE) -> Fields:
        return {name: self[name][chosen] for name in names}

    def style_at(self, times: FloatArray) -> Fields:
        """The style of the key on or before each time."""
        return self.fields((np.searchsorted(self.times, times + 1e-3) - 1).clip(0), STYLE)

    def write(self, fields: Fields) -> None:
        """Sets these fields of every key, and has Blender recompute the automatic handles."""
        for name, values in fields.items():
            flat = np.ascontiguousarray(values, _dtype(name)).ravel()
            self.curve.keyframe_points.foreach_set(name, flat)
        self.curve.update()
        self._known.clear()

    def transform(self, scale: FloatArray, offset: FloatArray) -> None:
        """Scales and then shifts the time and the value of keys and handles; (2,) or (keys, 2)."""
        self.write({name: self[name] * scale + offset for name in POINTS})

    def set_values(self, values: FloatArray) -> None:
        """Moves each key up or down, with its handles if the curve has any use for them."""
        rise, points = (
            np.outer(values - self["co"][:, 1], (0, 1)),
            np.column_stack([self.times, values]),
        )
        handles = () if (self["interpolation"] == LINEAR).all() else POINTS[1:]
        self.write({name: self[name] + rise for name in handles} | {"co": points})
        self._known["co"] = points.astype(_dtype("co"))

    def replace(self, *parts: Fields) -> None:
        """Makes these the only keys. The parts have the same fields, and may come in any order."""
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = joined["co"][:, 0].argsort(kind="stable")
        self.curve.keyframe_points.clear()
        self.curve.keyframe_points.add(len(order))
        self.write({name: values[order] for name, values in joined.items()})


def _dtype(name: str) -> str:
    return "i4" if name in _ENUMS else "f4"


def keys_by_path(action: bpy.types.Action) -> dict[str, dict[int, Keys]]:
    """The curves that have keys, by data path and component."""
    found: dict[str, dict[int, Keys]] = {}
    for curve in channels(action).fcurves:
        if curve.keyframe_points:
            found.setdefault(curve.data_path, {})[curve.array_index] = Keys(curve)
    return found


def key_fields(track: Track, times: FloatArray) -> list[Fields]:
    """The track's keys for each component. `times` are the action's frames of its values."""
    if track.sparse is None:
        kinds = np.full(len(times), LINEAR)
        return [
            {"co": np.column_stack([times, column]), "interpolation": kinds}
            for column in track.values.T
        ]
    keys = choose_keys(track.values, track.sparse)
    slopes = slopes_of(track.values)[keys] / slopes_of(times)[keys, None]
    times, found = times[keys], []
    thirds = np.pad(np.diff(times), 1, constant_values=1)[:, None] / 3
    for column, slope in zip(track.values[keys].T, slopes.T):
        points = np.column_stack([times, column])
        tangents = np.column_stack([np.ones(len(times)), slope])
        found.append(
            {
                "co": points,
                "interpolation": np.full(len(times), BEZIER),
                "handle_left_type": np.full(len(times), ALIGNED),
                "handle_right_type": np.full(len(times), ALIGNED),
                "handle_left": points - thirds[:-1] * tangents,
                "handle_right": points + thirds[1:] * tangents,
            }
        )
    return found


def write_keys(
    action: bpy.types.Action, tracks: Iterable[Track], first: float | FloatArray
) -> None:
    """Keys the tracks on whole frames from `first` on, or on the frames in that array.

    A curve that exists loses its keys, and keeps its modifiers and settings.
    """
    holder = channels(action)
    existing = {(curve.data_path, curve.array_index): curve for curve in holder.fcurves}
    for track in tracks:
        count = len(track.values)
        group = track.bone or ("Face" if track.name.startswith("[") else "Object Transforms")
        times = first[:count] if isinstance(first, np.ndarray) else first + np.arange(count)
        for index, fields in enumerate(key_fields(track, times)):
            if not (curve := existing.get((track.path, index))):
                curve = holder.fcurves.new(track.path, index=index)
                curve.group = holder.groups.get(group) or holder.groups.new(group)
            Keys(curve).replace(fields)
