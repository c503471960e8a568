"""Exports a rig's takes in place, mirrored or as a loop, and leaves no new action behind.

For the length of the export, each take's action is exchanged for a variant that has its keys at the
same times. So NLA strips and layers need no change, and stay in step with it.
"""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.retarget.arrange import arrange
from ...core.settings import Keying
from .armature import object_mode
from .compat import assign
from .export import export
from .formats import Export
from .id_properties import RECORD
from .nla import playing, playing_take
from .playback import poses_kept
from .reviewing import Review
from .rigs import Corrections
from .sampling import exported_frames, main_action
from .variant_names import variant_name
from .variants import key_variant


@dataclass(frozen=True)
class Variant:
    """How an exported clip differs from what the rig plays."""

    in_place: bool = False
    mirror: bool = False
    loop: bool = False

    def of(self, keying: Keying) -> Keying:
        return replace(
            keying,
            root_motion="in-place" if self.in_place else keying.root_motion,
            mirror=keying.mirror != self.mirror,
            loop=keying.loop or self.loop,
        )


def clip_name(rig: bpy.types.Object, options: Export, variant: Variant) -> str:
    """The action's name, with the variant and the range, as in "walk mirrored 10-40"."""
    first = options.frames[0] if options.frames else exported_frames(rig, None)[0]
    name = variant_name(main_action(rig, first).name, Keying(), variant.of(Keying()))
    return f"{name} {first:g}-{options.frames[1]:g}" if options.frames else name


def export_variant(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    path: Path,
    options: Export,
    variant: Variant,
    corrections: Corrections,
) -> str:
    """As `export`. A loop is the best cycle of the first take within the range."""
    name = clip_name(rig, options, variant)
    if variant == Variant():
        return export(context, rig, path, options, corrections, name)
    frames = exported_frames(rig, options.frames)
    if not (main := playing_take(rig, frames[0])):
        raise SolocapError(f"In Place, Mirror and Loop need a take, and {rig.name} plays none")
    takes = {each.action: each for each in playing(rig) if RECORD in each.action}
    takes = {main.action: main} if variant.loop else takes
    with object_mode(context), poses_kept(context), ExitStack() as undo:
        for review in map(Review, takes.values()):
            keying = variant.of(review.keying)
            if keying.loop and not review.keying.loop:
                keying, frames = _loop_within(review, keying, frames)
            if keying != review.keying:
                _play_for_now(review, keying, undo)
        return export(context, rig, path, replace(options, frames=frames), corrections, name)


def _loop_within(
    review: Review, keying: Keying, frames: tuple[float, float]
) -> tuple[Keying, tuple[float, float]]:
    """The options for the best cycle in these frames, and the scene's frames that it plays on."""
    (first, _), rate = review.record.span, keying.rate or review.take.timeline.fps
    ends = np.sort(review.keyed_frame(np.clip(frames, *review.extent))) + first
    start, end = review.take.timeline.footage_seconds(ends / rate).tolist()
    keying = replace(keying, trim=(start, max(end, start + 1 / rate)))
    cycle = arrange(review.take, keying)
    times = review.timing.to_time(cycle.first - first + np.array([0, cycle.frames - 1]))
    start, end = sorted(map(review.playing.to_scene, times.tolist()))
    return keying, (start, end)


def _play_for_now(review: Review, keying: Keying, undo: ExitStack) -> None:
    shown, keyings = review.playing, (review.keying, keying)
    action, _ = key_variant(
        shown, review.take, keyings, shown.rig, review.record.own_rig, same_times=True
    )
    undo.callback(bpy.data.actions.remove, action)
    for each in (each for each in playing(shown.rig) if each.action == shown.action):
        undo.callback(assign, player := each.strip or shown.rig.animation_data, shown.action)
        assign(player, action)
