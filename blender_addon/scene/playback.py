"""Makes a rig play an action: for good, or for a moment with everything put back afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ...core.errors import SolocapError
from .compat import assign

_TRANSFORMS = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_axis_angle": 4,
    "rotation_euler": 3,
    "scale": 3,
}
_DELTAS = ("delta_location", "delta_rotation_quaternion", "delta_rotation_euler")


def check_assignable(rig: bpy.types.Object) -> None:
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise SolocapError(f"{rig.name}: an NLA strip is being edited; leave Tweak Mode first")


def keep_in_file(action: bpy.types.Action | None) -> None:
    """Gives a fake user to an action that is about to be unassigned."""
    if action and not action.library:
        action.use_fake_user = True


def play(rig: bpy.types.Object, action: bpy.types.Action) -> list[str]:
    """Makes it the active action, in full. Returns what had to be switched off for it to show."""
    animation, switched = rig.animation_data_create(), []
    keep_in_file(animation.action)
    assign(animation, action)
    animation.action_blend_type, animation.action_influence = "REPLACE", 1
    for track in animation.nla_tracks:
        if track.is_solo:
            track.is_solo = False
            switched.append(f"Solo on the NLA track {track.name!r}")
    if rig.data.pose_position != "POSE" and not rig.data.library:
        rig.data.pose_position = "POSE"
        switched.append("Rest Position")
    return switched


@contextmanager
def playing_alone(rig: bpy.types.Object, action: bpy.types.Action) -> Iterator[None]:
    """In the block the rig plays only this action. Its layers and its pose come back afterwards."""
    with ExitStack() as undo:

        def set_for_now(owner: bpy.types.bpy_struct, name: str, value: object) -> None:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        undo.callback(rig.update_tag)
        for name, size in _TRANSFORMS.items():
            rig.pose.bones.foreach_get(name, values := np.empty(len(rig.pose.bones) * size, "f4"))
            undo.callback(rig.pose.bones.foreach_set, name, values)
        for name in _DELTAS:
            undo.callback(setattr, rig, name, getattr(rig, name).copy())
        if not rig.animation_data:
            undo.callback(rig.animation_data_clear)
        animation = rig.animation_data_create()
        if animation.action and hasattr(animation, "action_slot"):
            undo.callback(setattr, animation, "action_slot", animation.action_slot)
        undo.callback(setattr, animation, "action", animation.action)
        assign(animation, action)
        set_for_now(animation, "use_nla", False)
        if not rig.data.library:
            set_for_now(rig.data, "pose_position", "POSE")
        yield


@contextmanager
def poses_kept(context: bpy.types.Context) -> Iterator[None]:
    """Keeps poses that have no keys yet. A change of scene or action plays the keys over them."""
    layer = context.view_layer
    bones = [bone for each in layer.objects if each.pose for bone in each.pose.bones]
    kept = [(bone, name, np.array(getattr(bone, name))) for bone in bones for name in _TRANSFORMS]
    try:
        yield
    finally:
        layer.update()
        for bone, name, values in kept:
            if not np.array_equal(getattr(bone, name), values):
                setattr(bone, name, values)
