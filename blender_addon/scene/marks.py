"""The custom properties that Solocap leaves. The panel asks on every redraw: no solver here."""

from dataclasses import dataclass

import bpy

OURS = "solocap_armature"  # of armature data that Solocap made
FBX_SOURCE = "solocap_fbx"  # of an armature object: the axes, unit and top node of its file
BONE_MAP = "solocap_bone_map"  # of an armature object whose map the user corrected
RECORD = "solocap"  # of an action that holds a take


@dataclass(frozen=True)
class Playing:
    """An action on a rig: the active one, or one in an NLA strip."""

    rig: bpy.types.Object
    action: bpy.types.Action
    offset: float = 0.0  # scene frame = offset + scale * action frame
    scale: float = 1.0

    def to_scene(self, frame: float) -> float:
        return self.offset + self.scale * frame

    def to_action(self, frame: float) -> float:
        return (frame - self.offset) / self.scale


def playing(rig: bpy.types.Object | None) -> list[Playing]:
    """From the top layer down."""
    animation = rig and rig.type == "ARMATURE" and rig.animation_data
    if not animation:
        return []
    found = (
        [Playing(rig, animation.action)]
        if animation.action and not animation.use_tweak_mode
        else []
    )
    for track in reversed(animation.nla_tracks if animation.use_nla else []):
        for strip in track.strips:
            if strip.action and not track.mute and not strip.mute:
                offset = strip.frame_start - strip.scale * strip.action_frame_start
                found.append(Playing(rig, strip.action, offset, strip.scale))
    return found


def playing_take(rig: bpy.types.Object | None, frame: float) -> Playing | None:
    """The take that is nearest to the scene's `frame`, and of those the top one."""

    def distance(each: Playing) -> float:
        (first, last), at = each.action.frame_range, each.to_action(frame)
        return max(first - at, at - last, 0)

    found = playing(rig)
    takes = [each for each in found if RECORD in each.action]
    if takes and takes[0].action == takes[0].rig.animation_data.action:
        return takes[0]  # the active action covers whatever is under it
    return min(takes, key=distance, default=None)
