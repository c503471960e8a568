"""Retargeted curves as values of the properties that a rig really has, in its rotation modes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length, unit
from ...core.retarget.controls import Channel, KeyReduction
from ...core.retarget.skeleton import OBJECT
from ...core.retarget.target import Target
from .compat import all_curves
from .nla import actions_of
from .rigs import metres_per_unit, own_rotation

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_AT_REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "rotation_euler": (0, 0, 0),
    "scale": (1, 1, 1),
}
_NO_SHIFT = 1e-4  # of the leg's length


@dataclass(frozen=True)
class Track:
    """The curves of one property."""

    bone: str
    name: str  # of the property
    values: FloatArray  # (frames, components)
    sparse: KeyReduction | None = None  # None keys every frame
    order: str = ""  # of Euler angles

    @property
    def path(self) -> str:
        return data_path(self.bone, self.name)


def data_path(bone: str, name: str) -> str:
    if bone == OBJECT:
        return name
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"]{"." * (name[0] != "[")}{name}'


def split_path(path: str) -> tuple[str, str]:
    """The inverse of `data_path`. A custom property's name keeps its brackets."""
    if found := re.fullmatch(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', path, re.DOTALL):
        return bpy.utils.unescape_identifier(found[1]), found[2]
    return OBJECT, path


def resting_track(bone: str, name: str) -> Track:
    """One key that holds a transform property at rest, or a custom one at 0."""
    return Track(bone, name, np.array([_AT_REST.get(name.removeprefix("delta_"), (0,))], float))


def to_tracks(
    rig: bpy.types.Object, target: Target, channels: list[Channel], facing: Sequence[float] = ()
) -> list[Track]:
    """The tracks that key these channels. A location is keyed only where it is needed.

    `facing` is the object's own rotation, as a quaternion, for travel that was keyed before.
    """
    tracks = []
    for each in channels:
        bone, rotation, location = each.bone, each.rotation, each.location
        owner, prefix, size = rig.pose.bones.get(bone), "", metres_per_unit(rig)
        if bone == OBJECT:
            # Delta transforms leave the object's placement alone. They act in its parent's axes.
            owner, prefix = rig, "delta_"
            own = rot.from_quaternion(np.array(facing or own_rotation(rig)))
            sizes = np.multiply(rig.scale, rig.delta_scale)
            own = own * np.sign(sizes)
            rotation, location = own @ rotation @ own.T, location * abs(sizes) / abs(sizes).mean()
            location, size = location @ own.T, size / abs(sizes).mean()
        mode = owner.rotation_mode
        name, values, per_radian = _rotation_values(
            rotation, "QUATERNION" if prefix and mode == "AXIS_ANGLE" else mode
        )
        tracks.append(
            Track(bone, prefix + name, values, _scaled(each.rotation_keys, per_radian), mode)
        )
        if bone not in target.controls.fixed and abs(location).max() > _NO_SHIFT * target.leg:
            tracks.append(
                Track(
                    bone,
                    prefix + "location",
                    location / size,
                    _scaled(each.location_keys, 1 / size),
                )
            )
        if (scale := each.scale) is not None:
            tracks.append(Track(bone, "scale", scale[:, None] * np.ones(3), each.rotation_keys))
    return tracks


def _scaled(sparse: KeyReduction | None, factor: float) -> KeyReduction | None:
    return None if sparse is None else KeyReduction(sparse.keys, sparse.tolerance * factor)


def _rotation_values(rotations: FloatArray, mode: str) -> tuple[str, FloatArray, float]:
    """The property, its values, and the change in them that turns a bone by a radian at most."""
    if mode not in _ROTATIONS:
        return "rotation_euler", rot.to_euler(rotations, mode), 0.57
    wxyz = rot.continuous(rot.to_quaternion(rotations))
    if mode == "QUATERNION":
        return _ROTATIONS[mode], wxyz, 0.5
    angle = 2 * np.arctan2(length(wxyz[:, 1:]), wxyz[:, 0])
    return _ROTATIONS[mode], np.column_stack([angle, unit(wxyz[:, 1:] + 1e-8 * rot.Y)]), 0.44


def resting_tracks(rig: bpy.types.Object, keyed: list[Track], whole_body: bool) -> list[Track]:
    """One key at rest wherever a pose left over, or an earlier action, would disturb the take."""
    bones = list(dict.fromkeys(track.bone for track in keyed))
    if whole_body:
        bones = _carriers_and_steerers(rig, bones)
    animated = {curve.data_path for each in actions_of(rig) for curve in all_curves(each)}
    taken, found = {track.path for track in keyed}, []
    for bone in filter(None, bones):
        owner = rig.pose.bones[bone]
        for name in ("location", _ROTATIONS.get(owner.rotation_mode, "rotation_euler"), "scale"):
            track = resting_track(bone, name)
            posed = not np.allclose(getattr(owner, name), _AT_REST[name], atol=1e-5)
            if track.path not in taken and (posed or track.path in animated):
                found.append(track)
    for name in _AT_REST:
        if f"delta_{name}" in animated - taken and name != "scale":
            found.append(resting_track(OBJECT, f"delta_{name}"))
    return found


def _carriers_and_steerers(rig: bpy.types.Object, bones: list[str]) -> list[str]:
    found = [bone for bone in bones if bone != OBJECT]
    for name in found:
        bone = rig.pose.bones[name]
        others = [getattr(held, "subtarget", "") for held in bone.constraints]
        others += [bone.parent.name] if bone.parent else []
        found += [
            other
            for other in dict.fromkeys(others)
            if other in rig.pose.bones and other not in found
        ]
    return found
