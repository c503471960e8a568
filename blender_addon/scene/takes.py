"""Keys a take onto a rig, and keeps those keys in step with it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.body import Body
from ...core.errors import SolocapError
from ...core.evidence.timeline import Timeline
from ...core.geometry.arrays import BoolArray, FloatArray
from ...core.retarget.arrange import Clip, arrange
from ...core.retarget.curves import PosedClip, curves
from ...core.retarget.target import Target
from ...core.retarget.transfer import leg_scale
from ...core.settings import Keying
from ...core.take.take import Take
from . import stored
from .armature import add_armature, object_mode
from .compat import empty_action
from .face_rig import FaceRig, left_out, plays_face
from .key_edits import EDITED, KeyEdits, KeyHashes, find_edits, hash_keys
from .keys import keys_by_path, write_keys
from .playback import check_assignable, play, playing_alone
from .rekey import Rewrite, plan_rewrites, rewrite
from .renaming import rest_bones
from .rigs import Corrections, own_rotation, read_target
from .stored import Record
from .tracks import Track, resting_tracks, to_tracks
from .verification import verify_motion

_CONTEXT_S = 0.6  # around a span that is keyed again, for its contacts to settle in


@dataclass(frozen=True)
class Keyed:
    """A take that has just become a rig's action."""

    rig: bpy.types.Object
    action: bpy.types.Action
    frames: int
    speed: float  # metres a second on this rig, from the first frame to the last
    switched_off: list[str]  # what would have kept the action from showing
    left_out: str  # a line on what was captured and the rig cannot play, or nothing


@dataclass(frozen=True)
class Retargeted:
    """A take as the tracks that one rig is keyed with."""

    rig: bpy.types.Object
    target: Target
    keying: Keying
    clip: Clip
    posed: PosedClip
    tracks: dict[str, Track]  # by data path
    face: FaceRig

    @property
    def span(self) -> tuple[int, int]:
        return self.clip.first, self.clip.first + self.clip.frames - 1

    def connect_face(self) -> None:
        """Makes the character's shape keys follow the face's tracks, if there are any."""
        if plays_face(self.clip, self.keying):
            self.face.connect()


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


@contextmanager
def rig_or_new(
    context: bpy.types.Context,
    rig: bpy.types.Object | None,
    take: Take,
    name: str,
    keying: Keying,
    standard: bool,
) -> Iterator[bpy.types.Object]:
    """The given rig, or else a new armature, which is removed again if keying it fails."""
    if rig:
        yield rig
        return
    active, made = context.view_layer.objects.active, new_rig(context, take, name, keying, standard)
    try:
        yield made
    except SolocapError:
        for each in (*made.children, made):
            bpy.data.batch_remove([each, each.data])
        context.view_layer.objects.active = active
        raise


def retarget(
    rig: bpy.types.Object,
    target: Target,
    take: Take,
    keying: Keying,
    cycle: tuple[int, int] | None = None,
) -> Retargeted:
    """All of a take's tracks. A loop uses the frames in `cycle`, or else finds the best."""
    clip, face = arrange(take, keying, cycle), FaceRig(rig, target)
    posed = PosedClip.of(clip, target, keying)
    tracks = to_tracks(rig, target, curves(posed, clip, target, keying))
    tracks += resting_tracks(rig, tracks, keying.body == "all")
    tracks += face.tracks(clip, keying)
    return Retargeted(
        rig, target, keying, clip, posed, {track.path: track for track in tracks}, face
    )


def verified_action(context: bpy.types.Context, made: Retargeted, name: str) -> bpy.types.Action:
    """A new action with these tracks, not yet assigned. Raises if the rig does not follow it."""
    check_assignable(made.rig)
    action = empty_action(made.rig, name)
    try:
        write_keys(action, made.tracks.values(), made.keying.start_frame)
        with playing_alone(made.rig, action):
            verify_motion(context, made.rig, made.target, made.clip, made.keying, made.posed)
    except BaseException:
        bpy.data.actions.remove(action)
        raise
    return action


def store_take(
    action: bpy.types.Action,
    take: Take,
    record: Record,
    made: Retargeted,
    times: FloatArray,
    edited: Mapping[str, BoolArray],
) -> None:
    """Makes an action that was keyed on `times` a take. Its `edited` frames are the animator's."""
    action.use_fake_user = True  # the take must outlive a switch to another action
    if made.keying.loop:
        action.use_frame_range = action.use_cyclic = True
        action.frame_start, action.frame_end = times[0], times[-1]
    hashes, curves_now = KeyHashes(times, {}, {}), keys_by_path(action)
    for path, track in made.tracks.items():
        hashes.values[path] = np.full(len(times), EDITED, "u4")
        if track.sparse is not None:
            hashes.handles[path] = np.zeros(len(times))
        own = ~edited[path] if path in edited else np.ones(len(times), bool)
        hash_keys(hashes, path, curves_now.get(path, {}), own)
    record = replace(
        record,
        keying=made.keying,
        roles=made.target.roles,
        span=made.span,
        in_ensemble=take.performance.others is not None,
        scene_rate=scene_rate(bpy.context.scene),
        facing=tuple(own_rotation(made.rig)),
        bones=rest_bones(made.rig),
    )
    stored.save_keying(action, record, hashes)
    stored.save_take(action, take)


def add_take(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    take: Take,
    record: Record,
    corrections: Corrections,
) -> Keyed:
    """Keys the take as a new action on the rig. The rig's earlier action is kept in the file."""
    keying = replace(record.keying, rate=record.keying.rate or scene_rate(context.scene))
    with object_mode(context):
        made = retarget(rig, read_target(rig, corrections), take, keying)
        action = verified_action(context, made, record.name)
        times = keying.start_frame + np.arange(made.clip.frames, dtype=float)
        store_take(action, take, record, made, times, {})
        made.connect_face()
        switched_off = play(rig, action)
    context.scene.frame_set(context.scene.frame_current)
    speed = made.clip.speed * leg_scale(made.clip.motion, made.target)
    note = left_out(made.face, made.target, made.clip, keying)
    return Keyed(rig, action, made.clip.frames, speed, switched_off, note)


class Update:
    """New keys for the `changed` solver frames of a take. Nothing is written until `apply`."""

    def __init__(
        self,
        rig: bpy.types.Object,
        action: bpy.types.Action,
        take: Take,
        changed: slice,
        known: tuple[KeyEdits, Target] | None = None,
    ) -> None:
        """`known` spares reading the keys and the rig again, if the caller has just read them."""
        self._rig, self._action, self._take = rig, action, take
        self._record, self._hashes = record, hashes = stored.load_keying(action)
        self.edits, self.target = known or (
            find_edits(action, hashes),
            read_target(rig, record.corrections),
        )
        whole = arrange(take, record.keying, record.span)
        clip = _around(whole, changed, take.timeline, record.keying)
        start, self._rewrites = clip.first - whole.first, dict[str, list[Rewrite]]()
        self.kept = np.zeros(whole.frames, bool)  # frames on which edits stay in the way
        keyed, found = (clip, self.target, record.keying), []
        solved_again = changed == slice(0, len(take.timeline))  # no edit changes fingers or a face
        if clip.frames > 0:
            posed = PosedClip.of(*keyed)
            found = curves(posed if solved_again else replace(posed, digits={}), *keyed)
        tracks = to_tracks(rig, self.target, found, record.facing)
        if solved_again and plays_face(clip, record.keying):
            tracks += FaceRig(rig, self.target).tracks(clip, record.keying)
        for track in tracks:
            keys = self.edits.properties.get(track.path)
            if keys and len(track.values) == clip.frames and not hashes.is_constant(track.path):
                self._rewrites[track.path] = plan_rewrites(track, start, keys)
                self.kept[start : start + clip.frames] |= keys.edited[start : start + clip.frames]

    def reaches(self, bones: Collection[str] | None, first: float, last: float) -> bool:
        """Whether it changes a key of these bones, or of any, from one keyed frame to another."""
        for run in (run for runs in self._rewrites.values() for run in runs):
            free = run.frames[run.held[0] : len(run.frames) - run.held[1]]
            inside = ((free > first - 1) & (free < last + 1)).any()
            if inside and (bones is None or run.track.bone in bones):
                return True
        return False

    def apply(self) -> None:
        """Writes the keys and stores the take."""
        self._hashes.times = self.edits.timing.times
        for path, runs in self._rewrites.items():
            rewrite(runs, self.edits.properties[path], self._hashes)
        self._action.update_tag()
        stored.save_take(self._action, self._take)
        record = replace(self._record, bones=rest_bones(self._rig))
        stored.save_keying(self._action, record, self._hashes)


def _around(clip: Clip, changed: slice, timeline: Timeline, keying: Keying) -> Clip:
    """The part of the clip to key again. A loop's ends and reduced keys depend on all of it."""
    if keying.loop or keying.tolerance:
        return clip
    margin = round(_CONTEXT_S * clip.motion.rate)
    ends = timeline.to_scene([changed.start, changed.stop], clip.motion.rate).astype(int)
    start, stop = (ends - clip.first + (-margin // 2, margin // 2)).clip(0, clip.frames).tolist()
    return clip.window(slice(start, stop), margin)
