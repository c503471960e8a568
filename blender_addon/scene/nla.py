"""Which actions a rig plays: its active one, and those in its NLA.

The panel asks on every redraw, so this module does not import the solver.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import bpy

from .compat import is_bound
from .id_properties import RECORD


@dataclass(frozen=True)
class Playing:
    """An action on a rig: the active one, or one in an NLA strip."""

    rig: bpy.types.Object
    action: bpy.types.Action
    strip: bpy.types.NlaStrip | None = None
    offset: float = 0.0  # scene frame = offset + scale * action frame
    scale: float = 1.0  # negative in a reversed strip

    @property
    def extent(self) -> tuple[float, float]:
        """Its first and last frame in the scene, with a strip's trim and repeats."""
        if self.strip:
            return self.strip.frame_start, self.strip.frame_end
        return self.action.frame_range[0], self.action.frame_range[1]

    def to_scene(self, frame: float) -> float:
        return self.offset + self.scale * frame

    def to_action(self, frame: float) -> float:
        return (frame - self.offset) / self.scale


def action_strips(
    strips: Iterable[bpy.types.NlaStrip], muted: bool = False
) -> Iterator[bpy.types.NlaStrip]:
    """The strips that hold an action, including those inside meta strips."""
    for strip in strips:
        if muted or not strip.mute:
            yield from [strip] if strip.action else action_strips(strip.strips, muted)


def actions_of(rig: bpy.types.Object | None) -> list[bpy.types.Action]:
    """The rig's active action and those in its NLA, whether or not they play."""
    if not (animation := rig and rig.type == "ARMATURE" and rig.animation_data):
        return []
    strips = [each for track in animation.nla_tracks for each in action_strips(track.strips, True)]
    return list(dict.fromkeys(each.action for each in (animation, *strips) if each.action))


def _in_strip(rig: bpy.types.Object, strip: bpy.types.NlaStrip, frame: float) -> Playing:
    """A strip that repeats is mapped by the repeat that is nearest to the scene's `frame`."""
    period = (strip.frame_end - strip.frame_start) / strip.repeat
    elapsed = min(max(frame, strip.frame_start), strip.frame_end - 1e-3) - strip.frame_start
    start = strip.frame_start + (max(elapsed, 0) // period * period if period else 0)
    scale = -strip.scale if strip.use_reverse else strip.scale
    first = strip.action_frame_end if strip.use_reverse else strip.action_frame_start
    return Playing(rig, strip.action, strip, start - scale * first, scale)


def playing(rig: bpy.types.Object | None, frame: float = float("-inf")) -> list[Playing]:
    """The actions that Blender evaluates on the rig, from the top layer down.

    A soloed track plays even if it is muted, and silences the active action and all other tracks.
    In Tweak Mode the active action is the one of the strip that is being edited.
    """
    animation = rig and rig.type == "ARMATURE" and rig.animation_data
    if not animation:
        return []
    tracks = list(animation.nla_tracks) if animation.use_nla else []
    soloed = [track for track in tracks if track.is_solo]
    found = [
        _in_strip(rig, strip, frame)
        for track in soloed or [track for track in reversed(tracks) if not track.mute]
        for strip in action_strips(track.strips)
        if is_bound(strip)
    ]
    if is_bound(animation) and not (found and (soloed or animation.use_tweak_mode)):
        found.insert(0, Playing(rig, animation.action))
    return found


def playing_take(rig: bpy.types.Object | None, frame: float) -> Playing | None:
    """The take that is nearest to the scene's `frame`, and of those the top one."""
    takes = [each for each in playing(rig, frame) if RECORD in each.action]
    if takes and not takes[0].strip:
        return takes[0]  # the active action covers whatever is under it
    return min(
        takes,
        key=lambda each: max(each.extent[0] - frame, frame - each.extent[1], 0),
        default=None,
    )
