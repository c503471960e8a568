"""The parts of Blender's API that differ between 4.2 and 5."""

from typing import Any

import bpy

_SLOTTED = bpy.app.version >= (4, 4)


def new_action(rig: bpy.types.Object, name: str) -> bpy.types.Action:
    """An empty action, playing on `rig`."""
    action = bpy.data.actions.new(name)
    animation = rig.animation_data_create()
    animation.action = action
    if _SLOTTED:
        animation.action_slot = action.slots.new("OBJECT", rig.name)
        action.layers.new("Layer").strips.new(type="KEYFRAME")
    return action


def channels(rig: bpy.types.Object) -> Any:
    """What holds the `fcurves` and `groups` of the action that plays on `rig`."""
    animation = rig.animation_data
    if _SLOTTED:
        return animation.action.layers[0].strips[0].channelbag(animation.action_slot, ensure=True)
    return animation.action
