"""How to tell a captured action. The panel asks on every redraw, so this imports no solver."""

import bpy

TAKE, RATE = "solocap_take", "solocap_rate"  # custom properties of the action


def has_take(rig: bpy.types.Object | None) -> bool:
    action = rig and rig.type == "ARMATURE" and rig.animation_data and rig.animation_data.action
    return bool(action and TAKE in action)
