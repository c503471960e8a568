"""The parts of Blender's API that differ between 4.2 and 5."""

from typing import Any

import bpy

_SLOTTED = bpy.app.version >= (4, 4)


def empty_action(owner: bpy.types.ID, name: str) -> bpy.types.Action:
    """An action that is made for `owner`, and not yet assigned to it."""
    action = bpy.data.actions.new(name)
    if _SLOTTED:
        action.slots.new(owner.id_type, owner.name)
        action.layers.new("Layer").strips.new(type="KEYFRAME")
    return action


def new_action(owner: bpy.types.ID, name: str) -> bpy.types.Action:
    """An empty action, playing on `owner`."""
    assign(owner.animation_data_create(), action := empty_action(owner, name))
    return action


def assign(player: bpy.types.AnimData | bpy.types.NlaStrip, action: bpy.types.Action) -> None:
    """Plays an action from `empty_action`, or a copy of one."""
    player.action = action
    if _SLOTTED:
        player.action_slot = action.slots[0]


def is_bound(player: bpy.types.AnimData | bpy.types.NlaStrip) -> bool:
    """Whether it has an action that takes effect. From Blender 4.4 that needs a slot."""
    return bool(player.action and (not _SLOTTED or player.action_slot))


def channels(action: bpy.types.Action) -> Any:
    """What holds the `fcurves` and `groups` of an action from `empty_action`."""
    if _SLOTTED:
        return action.layers[0].strips[0].channelbag(action.slots[0], ensure=True)
    return action


def all_curves(action: bpy.types.Action) -> list[bpy.types.FCurve]:
    """Of any action."""
    if _SLOTTED:
        strips = [strip for layer in action.layers for strip in layer.strips]
        return [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]
    return list(action.fcurves)
