"""Keys a take onto a rig, and keeps those keys in step with it."""

from dataclasses import dataclass, replace

import bpy

from ...core.body import Body
from ...core.retarget.arrange import Clip, arrange
from ...core.retarget.curves import curves
from ...core.retarget.transfer import leg_scale
from ...core.settings import Keying
from ...core.take import Take
from . import stored
from .armature import add_armature, object_mode
from .compat import new_action
from .keys import write_keys
from .rekey import fingerprint, keys_of, rekey
from .rigs import Corrections, read_target
from .stored import Record
from .tracks import resting_tracks, to_tracks

_CONTEXT_S = 0.6  # around a span that is keyed again, for its contacts to settle in


@dataclass(frozen=True)
class Keyed:
    rig: bpy.types.Object
    action: bpy.types.Action
    frames: int
    speed: float  # metres a second on this rig, from the first frame to the last


def scene_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def new_rig(
    context: bpy.types.Context, take: Take, name: str, keying: Keying, standard: bool
) -> bpy.types.Object:
    """The default armature: with the performer's proportions, or the standard one with a root."""
    rooted = standard or keying.root_motion.startswith("root")
    with object_mode(context):
        return add_armature(
            context, Body.standard() if standard else take.motion.body, name, rooted
        )


def add_take(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    take: Take,
    record: Record,
    corrections: Corrections,
) -> Keyed:
    """A new action on the rig. Its earlier one is kept in the file."""
    keying = replace(record.keying, rate=record.keying.rate or scene_rate(context.scene))
    with object_mode(context):
        target = read_target(rig, corrections)
        clip = arrange(take, keying)
        tracks = to_tracks(rig, target, curves(clip, target, keying))
        resting = resting_tracks(rig, tracks, keying.body == "all")
        if earlier := rig.animation_data and rig.animation_data.action:
            earlier.use_fake_user = earlier.use_fake_user or not earlier.library
        action = new_action(rig, record.name)
        if not rig.data.library:
            rig.data.pose_position = "POSE"  # or the action would show no motion
        rig.animation_data.action_blend_type, rig.animation_data.action_influence = "REPLACE", 1
        write_keys(action, tracks + resting, keying.start_frame)
    action.use_fake_user = True  # the take must outlive a switch to another action
    if keying.loop:
        action.use_frame_range = action.use_cyclic = True
        action.frame_start = keying.start_frame
        action.frame_end = keying.start_frame + clip.frames - 1
    span = (clip.first, clip.first + clip.frames - 1)
    stored.save_record(action, replace(record, keying=keying, roles=target.roles, span=span))
    stored.save_take(action, take)
    stored.save_prints(
        action,
        {
            each.path: fingerprint(keys_of(action, each), keying.start_frame, clip.frames)
            for each in tracks
        },
    )
    context.scene.frame_set(context.scene.frame_current)
    return Keyed(rig, action, clip.frames, clip.speed * leg_scale(clip.motion, target))


def update_take(
    rig: bpy.types.Object, action: bpy.types.Action, take: Take, changed: slice
) -> None:
    """Stores `take`, and keys its `changed` solver frames again around the animator's edits."""
    record, prints = stored.load_record(action), stored.load_prints(action)
    target = read_target(rig, record.corrections)
    whole = arrange(take, record.keying, record.span)
    clip = _around(whole, changed, take.motion.rate, record.keying)
    if clip.frames > 0:
        for track in to_tracks(rig, target, curves(clip, target, record.keying)):
            if track.path in prints and len(track.values) == clip.frames:
                start = clip.first - whole.first
                prints[track.path] = rekey(
                    action, track, prints[track.path], record.keying.start_frame, start
                )
    action.update_tag()
    stored.save_take(action, take)
    stored.save_prints(action, prints)


def _around(clip: Clip, changed: slice, solver_rate: float, keying: Keying) -> Clip:
    """A loop's ends and reduced keys depend on all of it."""
    if keying.loop or keying.tolerance:
        return clip
    pace, margin = clip.motion.rate / solver_rate, round(_CONTEXT_S * clip.motion.rate)
    start = min(max(int(changed.start * pace) - clip.first - margin // 2, 0), clip.frames)
    stop = min(max(int(changed.stop * pace) - clip.first + margin // 2, start), clip.frames)
    return clip.window(slice(start, stop), margin)
