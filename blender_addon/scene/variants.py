"""Keys a take again as a new action, with other options or on another rig.

The new action gets the old one's timing, edits and extra curves, and takes its place among the
rig's layers. Where an option changes a property's motion, an edit is carried as a difference.
"""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.geometry import rotations as rot
from ...core.geometry.arrays import BoolArray, FloatArray, dot, interpolate, runs, unit
from ...core.settings import Keying
from ...core.take.take import Take
from . import stored
from .compat import assign, channels
from .key_edits import SAME_TIME, KeyEdits, PropertyKeys, Timing, find_edits
from .keys import STYLE, Keys, keys_by_path, write_keys
from .nla import Playing, playing
from .playback import check_assignable, keep_in_file, play
from .pose_edits import edited_take
from .rigs import read_target
from .takes import Retargeted, Update, retarget, store_take, verified_action
from .tracks import Track, resting_track, split_path
from .variant_names import variant_name

_DIFFERS = 1e-3  # in a track's own values


@dataclass(frozen=True)
class _Retiming:
    """How the old action's frames and times relate to the new one's."""

    old: Timing
    frames: FloatArray  # the old frame, often fractional, of each new frame
    scale: float
    offset: float

    def __call__(self, old_times: FloatArray) -> FloatArray:
        return np.round(self.scale * old_times + self.offset, 3)

    @property
    def old_times(self) -> FloatArray:
        return self.old.to_time(self.frames)

    @property
    def times(self) -> FloatArray:
        return self(self.old_times)


def is_stretched_to(timing: Timing, keyed_rate: float, rate: float) -> bool:
    """Whether the keys last as long as the footage when they are played at `rate`."""
    frames = max(len(timing.times) - 1, 1)
    return abs(timing.stretch - rate / keyed_rate) * frames < 1


def _retiming(timing: Timing, old: Retargeted, new: Retargeted, same_times: bool) -> _Retiming:
    old_rate, rate = old.clip.motion.rate, new.clip.motion.rate
    frames = (new.clip.first + np.arange(new.clip.frames)) * old_rate / rate - old.clip.first
    if same_times:
        return _Retiming(timing, frames, 1.0, 0.0)
    scale = 1.0 if is_stretched_to(timing, old_rate, rate) else rate / old_rate
    moved = new.keying.start_frame != old.keying.start_frame
    start = new.keying.start_frame if moved else timing.times[0]
    return _Retiming(timing, frames, scale, start - scale * float(timing.to_time(frames[0])))


def add_variant(
    shown: Playing,
    take: Take,
    keyings: tuple[Keying, Keying],
    rig: bpy.types.Object,
    own_rig: bool,
    keep_edits: bool,
) -> tuple[bpy.types.Action, list[str]]:
    """Keys `take` on `rig`, going from the first of `keyings` to the second.

    Returns the new action, and what had to be switched off for it to show. The old one is kept.
    """
    action, retiming = key_variant(shown, take, keyings, rig, own_rig, keep_edits)
    name = variant_name(shown.action.name, *keyings) + ("" if keep_edits else " unedited")
    action.name = name if rig == shown.rig else f"{name} on {rig.name}"
    if rig != shown.rig:
        return action, play(rig, action)
    old, new = keyings
    moved = new.start_frame - old.start_frame
    _take_the_place_of(shown, action, retiming, moved, new.loop != old.loop)
    return action, []


def key_variant(
    shown: Playing,
    take: Take,
    keyings: tuple[Keying, Keying],
    rig: bpy.types.Object,
    own_rig: bool,
    keep_edits: bool = True,
    same_times: bool = False,
) -> tuple[bpy.types.Action, _Retiming]:
    """The variant's action, not yet assigned. With `same_times` its keys never move in time."""
    check_assignable(shown.rig)
    (record, hashes), old_take = stored.load_keying(shown.action), stored.load_take(shown.action)
    edits, same_rig = find_edits(shown.action, hashes), rig == shown.rig
    old_keying, keying = keyings
    old_target = read_target(shown.rig, record.corrections)
    target = old_target if same_rig else read_target(rig, {})
    same_cycle = old_keying.loop and old_keying.rate == keying.rate
    old = retarget(shown.rig, old_target, old_take, old_keying, record.span)
    detailed = old_take.revised(fingers=take.performance.fingers, face=take.performance.face)
    new = retarget(rig, target, detailed, keying, record.span if same_cycle else None)
    action = verified_action(bpy.context, new, shown.action.name)
    if not keep_edits:
        edits = replace(edits, timing=Timing(edits.timing.times[0] + np.arange(old.clip.frames)))
    retiming, edited = _retiming(edits.timing, old, new, same_times), dict[str, BoolArray]()

    if keep_edits and same_rig:
        bpy.data.actions.remove(action)
        action = _retimed_copy(shown.action, retiming, old_keying.loop)
    if keep_edits:
        posed = None
        if not same_rig or keying.mirror != old_keying.mirror:
            posed_take = edited_take(shown, old_take, old, edits, not same_rig)
            posed = retarget(rig, target, posed_take, keying, new.span)
        edited = _Carrier(action, shown.action if same_rig else None, retiming, edits).key(
            old, new, posed
        )
    else:
        write_keys(action, new.tracks.values(), retiming.times)
    if not same_times:  # which is for an export, and must leave the character as it is
        new.connect_face()
    store_take(action, old_take, replace(record, own_rig=own_rig), new, retiming.times, edited)
    if take is not old_take or any(each.any() for each in edited.values()):
        Update(rig, action, take, slice(0, len(take.motion.root))).apply()
    return action, retiming


def _retimed_copy(old: bpy.types.Action, retiming: _Retiming, was_loop: bool) -> bpy.types.Action:
    action = old.copy()
    if (retiming.scale, retiming.offset) != (1, 0):
        for keys in (keys for each in keys_by_path(action).values() for keys in each.values()):
            keys.transform(np.array([retiming.scale, 1]), np.array([retiming.offset, 0]))
        for marker in action.pose_markers:
            marker.frame = round(float(retiming(marker.frame)))
        action.frame_start, action.frame_end = retiming(np.array(old.frame_range))
    if was_loop:
        action.use_frame_range = action.use_cyclic = False
    return action


def _take_the_place_of(
    shown: Playing, action: bpy.types.Action, retiming: _Retiming, moved: int, whole: bool
) -> None:
    """Puts the action wherever the rig plays the old one. A strip keeps its trim unless `whole`."""
    keep_in_file(shown.action)
    for each in (each for each in playing(shown.rig) if each.action == shown.action):
        assign(strip := each.strip or shown.rig.animation_data, action)
        if each.strip and (whole or (retiming.scale, retiming.offset) != (1, 0)):
            trim = np.array([strip.action_frame_start, strip.action_frame_end])
            first, last = retiming.times[[0, -1]] if whole else retiming(trim)
            start = strip.frame_start + moved
            # Blender keeps the start below the end, so the order of these two matters.
            ends = {"action_frame_start": first, "action_frame_end": last}
            for name in sorted(ends, reverse=bool(first < trim[0])):
                setattr(strip, name, ends[name])
            strip.frame_start_ui = start


class _Carrier:
    """Writes a variant's keys with the animator's edits in them."""

    def __init__(
        self,
        action: bpy.types.Action,
        source: bpy.types.Action | None,
        retiming: _Retiming,
        edits: KeyEdits,
    ) -> None:
        """`action` is a retimed copy of `source`, or is new if the source is another rig's."""
        self._action, self._retiming, self._edits = action, retiming, edits
        self._source = keys_by_path(source) if source else {}
        self._keyed = edits.properties if source else {}

    def key(
        self, old: Retargeted, new: Retargeted, posed: Retargeted | None
    ) -> dict[str, BoolArray]:
        """Returns each track's edited frames. `posed`, if given, has the edits in it already.

        Tracks that the animator's own curves stand in for are taken out of `new`.
        """
        self._drop_unused(old, new)
        frames, edited = self._retiming.frames, dict[str, BoolArray]()
        removed = self._edits.removed[Timing(np.arange(old.clip.frames)).nearest(frames)]
        removed &= new.keying.loop == old.keying.loop
        for path, track in list(new.tracks.items()):
            keys, curves = self._keyed.get(path), self._source.get(path, {})
            before = old.tracks.get(path) if keys else resting_track(track.bone, track.name)
            theirs = keys.edited.any() if keys else bool(curves)
            constant = len(track.values) < len(frames)
            if theirs and not curves:  # the animator deleted the whole property
                edited[path] = np.ones(len(frames), bool)
                continue
            if theirs and (not before or (constant and len(before.values) == 1)):
                del new.tracks[path]
                continue
            values, zones, mask = track.values, [], np.zeros(len(frames), bool)
            if posed and path in posed.tracks and not constant:
                values = _like(posed.tracks[path], track.values)
                mask = abs(values - track.values).max(1) > _DIFFERS
            elif theirs and before:
                zones = _zones(keys, self._edits.timing) if keys else [(-np.inf, np.inf)]
                times = self._retiming.old_times
                for start, end in zones:
                    mask |= (times > start + SAME_TIME) & (times < end - SAME_TIME)
                base = interpolate(frames, np.arange(len(before.values)), before.values)
                whole = abs(frames - frames.round()) < 0.01
                if abs(base - values)[whole].max(initial=0) > _DIFFERS:
                    values, zones = self._shifted(track, base, curves, mask), []
                    mask &= abs(values - track.values).max(1) > 1e-5
            self._write(track, values, mask, removed, curves, bool(before and before.sparse))
            for index, fresh in keys_by_path(self._action)[path].items() if zones else ():
                self._splice(fresh, curves.get(index), zones)
            if not constant or mask.any():
                edited[path] = mask | removed
        return edited

    def _drop_unused(self, old: Retargeted, new: Retargeted) -> None:
        """Removes curves that are no longer needed. One that was edited keeps the edit alone."""
        fcurves = channels(self._action).fcurves
        for path in self._keyed.keys() - new.tracks.keys():
            if self._keyed[path].edited.any() and new.keying.body == old.keying.body:
                new.tracks[path] = resting_track(*split_path(path))
            else:
                for curve in [each for each in fcurves if each.data_path == path]:
                    fcurves.remove(curve)

    def _shifted(
        self, track: Track, base: FloatArray, curves: dict[int, Keys], mask: BoolArray
    ) -> FloatArray:
        """The track's values, changed on these frames as the old curves differ from `base`."""
        values, shown = np.broadcast_to(track.values, base.shape).copy(), base[mask]
        for index, keys in curves.items():
            shown[:, index] = [keys.curve.evaluate(t) for t in self._retiming.old_times[mask]]
        if not track.name.endswith("quaternion"):
            values[mask] += shown - base[mask]
        elif mask.any():
            now, was, edit = (
                rot.from_quaternion(unit(q)) for q in (values[mask], base[mask], shown)
            )
            turned = rot.to_quaternion(now @ rot.inverse(was) @ edit)
            values[mask] = turned * np.sign(dot(turned, values[mask]))[:, None]
        return values

    def _write(
        self,
        track: Track,
        values: FloatArray,
        edited: BoolArray,
        removed: BoolArray,
        curves: dict[int, Keys],
        was_reduced: bool,
    ) -> None:
        """Keys one track in the old curves' style, without the frames that were removed."""
        times, sparse = self._retiming.times, track.sparse
        if sparse is not None:
            beside = np.convolve(removed | edited, np.ones(3), "same")[: len(times)] > 0
            sparse = replace(sparse, keys=sparse.keys | beside)
        write_keys(self._action, [replace(track, values=values, sparse=sparse)], times)
        fcurves = channels(self._action).fcurves
        for index in range(values.shape[1]):
            keys = Keys(fcurves.find(track.path, index=index))
            if index in curves and was_reduced == (sparse is not None):
                old_times = (keys.times - self._retiming.offset) / self._retiming.scale
                keys.write(curves[index].style_at(old_times))
            if len(values) > 1 and removed.any():
                keys.replace(keys.fields(~removed[Timing(times).nearest(keys.times)]))

    def _splice(self, keys: Keys, old: Keys | None, zones: list[tuple[float, float]]) -> None:
        """Puts the old curve's own keys in place of the new ones within each zone."""
        if old is None:
            channels(self._action).fcurves.remove(keys.curve)
            return
        theirs, ours = np.zeros(len(old.times), bool), np.ones(len(keys.times), bool)
        for start, end in np.add(zones, (-SAME_TIME, SAME_TIME)):
            theirs |= (old.times > start) & (old.times < end)
            ours &= (keys.times < self._retiming(start)) | (keys.times > self._retiming(end))
        fields = old.fields(theirs)
        ends = np.isclose(fields["co"][:, :1], [end for _, end in zones], 0, SAME_TIME).any(1)
        for name in fields.keys() - STYLE:
            fields[name][:, 0] = self._retiming.scale * fields[name][:, 0] + self._retiming.offset
        # A zone's last key starts a stretch of Solocap's, which keeps its own interpolation.
        fields["interpolation"][ends] = keys.style_at(fields["co"][ends, 0])["interpolation"]
        keys.replace(keys.fields(ours), fields)


def _zones(keys: PropertyKeys, timing: Timing) -> list[tuple[float, float]]:
    """The times of Solocap's two keys around each stretch that holds edits."""
    own = keys.keyed & ~keys.edited
    bounds = np.concatenate([[-np.inf], timing.times, [np.inf]])
    return [
        (bounds[run.start], bounds[run.stop + 1]) for run in runs(~own) if keys.edited[run].any()
    ]


def _like(track: Track, values: FloatArray) -> FloatArray:
    """The track's values, with each quaternion signed as those in `values` are."""
    if not track.name.endswith("quaternion"):
        return track.values
    return track.values * np.where(dot(track.values, values) < 0, -1, 1)[:, None]
