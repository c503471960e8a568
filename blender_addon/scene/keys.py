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
PLACES = ("co", "handle_left", "handle_right")


class Keys:
    """One curve's, by field: (keys, 2) of `PLACES`, and (keys,) of a setting. Each is read once."""

    def __init__(self, curve: bpy.types.FCurve) -> None:
        self._curve, self._points = curve, curve.keyframe_points
        self._known: dict[str, FloatArray] = {}

    def __getitem__(self, name: str) -> FloatArray:
        if name not in self._known:
            count = len(self._points)
            values = np.empty((count, 2), "f4") if name in PLACES else np.empty(count, "i4")
            self._points.foreach_get(name, values.ravel())
            self._known[name] = values
        return self._known[name]

    def __setitem__(self, name: str, values: FloatArray) -> None:
        self._known[name] = np.ascontiguousarray(values, "f4" if name in PLACES else "i4")
        self._points.foreach_set(name, self._known[name].ravel())

    def at(self, frame: int, name: str) -> FloatArray:
        """Of the key on this frame."""
        return self[name][np.searchsorted(self["co"][:, 0], frame)]

    def fill(self, fields: dict[str, FloatArray]) -> None:
        """Of an empty curve."""
        self._points.add(len(fields["co"]))
        for name, values in fields.items():
            self[name] = values
        self._curve.update()

    def splice(self, fields: dict[str, FloatArray]) -> None:
        """Puts keys in place of those from the first one's frame to the last one's."""
        count = len(fields["co"])
        start, stop = np.searchsorted(self["co"][:, 0], fields["co"][[0, -1], 0]).tolist()
        stop += 1
        if count > stop - start:
            # Anywhere inside will do.
            spare = fields["co"][1 : 1 + count - stop + start] + np.array([0.5, 0])
            points = np.vstack([self["co"], spare])
            self._points.add(len(spare))
            self["co"] = points
            self._points.sort()
        for index in range(stop - 2, start + count - 2, -1):
            self._points.remove(self._points[index], fast=True)
        if count != stop - start:
            self._known.clear()
        for name, new in fields.items():
            # The outer handles belong to the stretches beside this one.
            part = slice(name == "handle_left", count - (name == "handle_right"))
            values = self[name].copy()
            values[start : start + count][part] = new[part]
            if (values != self[name]).any():
                self[name] = values
        if "handle_left" in fields:  # straight lines have no handles to bring up to date
            self._curve.update()
            self._known.clear()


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
        points = np.column_stack([frames, column])
        tangents = np.column_stack([0 * slope + 1, slope])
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
            Keys(curve).fill(fields)
