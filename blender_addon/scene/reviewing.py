"""A take as the scene plays it: which frame is which, and the animator's changes to it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...core.body import LIMB_NAMES, OPPOSITE_LIMBS
from ...core.editing.doubt import (
    Shortfall,
    Stretch,
    doubtful_stretches,
    gaps,
    open_doubt,
    shortfall,
    unseen,
)
from ...core.editing.picks import pick_at, with_search
from ...core.editing.revise import with_edits
from ...core.editing.similar import repeats_of
from ...core.editing.touches import touch_over
from ...core.errors import NothingChanged, SolocapError
from ...core.geometry.arrays import BoolArray, FloatArray
from ...core.retarget.bone_map import LIMB_ROLES
from ...core.retarget.target import Target
from ...core.settings import START_FRAMES, Keying
from ...core.take.edits import Adjustment, Contact, Edit, Interpolation, Pick, Pin, adding
from ...core.take.take import Take
from ..system.libraries import one_blas_thread
from . import stored
from .armature import object_mode
from .compat import channels
from .key_edits import SAME_TIME, KeyEdits, Timing, find_edits
from .keys import Keys
from .nla import Playing
from .renaming import follow_renames, needs_renaming
from .rigs import read_target
from .stored import Record
from .takes import Update, scene_rate
from .variants import is_stretched_to

_MOST_SEARCHED = 24  # frames at one press, the most doubtful of the range
_MOST_NAMED = 6  # frames in a message


@dataclass(frozen=True)
class _Survey:
    """What the panel shows of a take, by solver frame."""

    stretches: list[Stretch]
    doubt: FloatArray
    unseen: BoolArray
    gaps: BoolArray
    shortfall: Shortfall | None


# The panel asks on every redraw, so the last of each is kept, by what it was made from.
_surveys: dict[str, _Survey] = {}
_timings: dict[tuple[object, ...], Timing] = {}


def catch_up(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Brings a take up to date with bones that were renamed and keys that were moved."""
    _timings.clear()
    if needs_renaming(rig, action):
        follow_renames(rig, action)
    if action.use_frame_range and stored.load_record(action).keying.loop:
        record, hashes = stored.load_keying(action)
        times = find_edits(action, hashes).timing.times
        if abs(hashes.times[[0, -1]] - action.frame_range).max() < SAME_TIME:  # as Solocap set it
            action.frame_start, action.frame_end = times[[0, -1]]
            stored.save_keying(action, record, replace(hashes, times=times))


@dataclass(frozen=True)
class Review:
    """One take on one rig. Frames are the scene's, unless they are called the solver's.

    Limbs are the rig's. A method that changes the take returns what the animator should be told.
    """

    playing: Playing

    @cached_property
    def record(self) -> Record:
        return stored.load_record(self.playing.action)

    @cached_property
    def take(self) -> Take:
        return stored.load_take(self.playing.action)

    @cached_property
    def timing(self) -> Timing:
        """Where the take's keys are now. Two curves are enough to show that they have moved."""
        action = self.playing.action
        curves = channels(action).fcurves
        probes = [curves[index] for index in {0, len(curves) // 2}] if curves else []
        made_from = (stored.stamp_of(action), *(Keys(each).times.tobytes() for each in probes))
        if made_from not in _timings:
            _timings.clear()
            _timings[made_from] = self.key_edits.timing
        return _timings[made_from]

    @cached_property
    def key_edits(self) -> KeyEdits:
        return find_edits(self.playing.action, stored.load_keying(self.playing.action)[1])

    @cached_property
    def target(self) -> Target:
        return read_target(self.playing.rig, self.record.corrections)

    @property
    def keying(self) -> Keying:
        """The options that it was keyed with, and the frame on which its keys now start."""
        start = round(np.clip(self.timing.times[0], *START_FRAMES))
        return replace(self.record.keying, start_frame=start)

    @property
    def _rate(self) -> float:
        return self.record.keying.rate or self.take.timeline.fps

    def changed_scene_rate(self, scene: bpy.types.Scene) -> float | None:
        """The scene's frame rate, if that has changed and the keys were not scaled to match."""
        rate, then = scene_rate(scene), self.record.scene_rate or self._rate
        stretch = abs(self.playing.scale) * self.timing.times
        matches = np.isclose(rate, then) or is_stretched_to(Timing(stretch), self._rate, rate)
        return None if matches else rate

    @cached_property
    def survey(self) -> _Survey:
        stamp, take = stored.stamp_of(self.playing.action), self.take
        if stamp not in _surveys:
            first, last = take.timeline.from_scene(self.record.span, self._rate).round()
            poor = shortfall(take, slice(int(first), int(last) + 1), self.record.keying.mirror)
            stretches = doubtful_stretches(take)
            _surveys.clear()
            _surveys[stamp] = _Survey(
                stretches, open_doubt(take, stretches), unseen(take), gaps(take), poor
            )
        return _surveys[stamp]

    def _keyed_frames(self, solver_frames: ArrayLike) -> FloatArray:
        return self.take.timeline.to_scene(solver_frames, self._rate) - self.record.span[0]

    def keyed_frame(self, frame: ArrayLike) -> FloatArray:
        """Which of the keyed frames, counted from 0, plays on a frame of the scene."""
        return self.timing.to_frame((np.asarray(frame) - self.playing.offset) / self.playing.scale)

    def scene_frames(self, solver_frames: ArrayLike) -> FloatArray:
        times = self.timing.to_time(self._keyed_frames(solver_frames))
        return self.playing.offset + self.playing.scale * times

    @property
    def extent(self) -> tuple[float, float]:
        """The first and last frame of the scene on which the take's keys play."""
        first, last = sorted(map(self.playing.to_scene, self.timing.times[[0, -1]].tolist()))
        if self.playing.strip:
            return max(first, self.playing.extent[0]), min(last, self.playing.extent[1])
        return first, last

    def solver_frame(self, frame: float) -> int:
        """The nearest solver frame that is keyed."""
        keyed = np.clip(self.keyed_frame(frame) + self.record.span[0], *self.record.span)
        return self.take.timeline.frame(float(keyed) / self._rate)

    def covers(self, frame: float) -> bool:
        first, last = self.extent
        return first - 0.5 <= frame <= last + 0.5

    def take_limb(self, limb: int | None) -> int | None:
        """Converts between the rig's limbs and the take's. A mirrored take's left is its right."""
        return int(OPPOSITE_LIMBS[limb]) if self.record.keying.mirror and limb is not None else limb

    def edit_frames(self, edit: Edit) -> list[float]:
        """The first and last frame of the scene that an edit covers."""
        span = self.take.timeline.span(edit.start, edit.end)
        return sorted(self.scene_frames([span.start, span.stop - 1]).round().tolist())

    def picks_at(self, frame: float) -> list[Pick]:
        """The picks that cover a frame, the nearest first."""
        now = self.take.timeline.seconds(self.solver_frame(frame))
        picks = (each for each in self.take.performance.edits if isinstance(each, Pick))
        return sorted(
            (p for p in picks if p.start <= now <= p.end), key=lambda p: abs(p.time - now)
        )

    def stretches(self) -> list[Stretch]:
        """The doubtful stretches that play in the scene."""
        worst = self.scene_frames([each.worst for each in self.survey.stretches])
        return [each for each, at in zip(self.survey.stretches, worst) if self.covers(at)]

    def state_at(self, frame: float, chosen: int | None = None) -> tuple[int | None, str]:
        """A limb of the take or None for all, and a word for its state, such as doubtful.

        What concerns the rig's `chosen` limb comes first.
        """
        at, survey = self.solver_frame(frame), self.survey
        here = [each for each in survey.stretches if each.first <= at <= each.last]
        here.sort(key=lambda each: (abs(each.worst - at), -each.total))
        states: list[tuple[int | None, str]] = [(each.limb, "doubtful") for each in here]
        states += [
            (p.limb_index, "pinned" if isinstance(p, Pin) else "picked")
            for p in self.picks_at(frame)
        ]
        states += [(limb, "unseen") for limb in np.flatnonzero(survey.unseen[at]).tolist()]
        if states:
            own = (
                each for each in states if chosen is not None and each[0] == self.take_limb(chosen)
            )
            return next(own, states[0])
        return None, "unseen" if survey.gaps[at] else "sure"

    def solver_range(self, first: float, last: float) -> tuple[int, int]:
        if first > last:
            raise SolocapError(f"the range's last frame, {last:g}, comes before its first")
        if first > self.extent[1] + 0.5 or last < self.extent[0] - 0.5:
            frames = f"frames {first:g} to {last:g} are" if last > first else f"frame {first:g} is"
            raise SolocapError(f"{frames} outside the take")
        ends = self.solver_frame(first), self.solver_frame(last)
        return min(ends), max(ends)

    def _span(self, first: float, last: float, limb: int) -> tuple[float, float, str]:
        start, end = self.take.timeline.seconds(self.solver_range(first, last)).tolist()
        return start, end, LIMB_NAMES[self.take_limb(limb) or 0]

    def pick(
        self, frame: float, candidate: int, limb: int | None, reach: tuple[float, float] | None
    ) -> str:
        at, _ = self.solver_range(frame, frame)
        frames = reach and self.solver_range(*reach)
        return self.add(pick_at(self.take, at, candidate, self.take_limb(limb), frames))

    def set_contact(self, first: float, last: float, limb: int, planted: bool) -> str:
        return self.add(Contact(*self._span(first, last, limb), planted))

    def set_touch(self, first: float, last: float, limb: int, part: str | None) -> str:
        """Has a hand touch the nearest part whose name ends in `part`, or with None lets it go."""
        return self.add(touch_over(self.take, *self._span(first, last, limb), part))

    def interpolate(self, first: float, last: float, limb: int) -> str:
        return self.add(Interpolation(*self._span(first, last, limb)))

    @one_blas_thread
    def add(self, *new: Edit) -> str:
        """Adds edits to the take, and keys what they change."""
        edits, timeline = reduce(adding, new, self.take.performance.edits), self.take.timeline
        if edits == self.take.performance.edits:
            raise NothingChanged("this is already as you chose it")
        with object_mode(bpy.context, only_from_edit=True):
            update = self._update(*with_edits(self.take, edits))

            def takes_effect(edit: Edit) -> bool:
                bones = None
                if (limb := self.take_limb(edit.limb_index)) is not None:
                    controls, mapped = update.target.controls, update.target.roles
                    bones = {b for role in LIMB_ROLES[limb][:2] for b in controls.of(mapped[role])}
                ends = self._keyed_frames([timeline.frame(edit.start), timeline.frame(edit.end)])
                return (isinstance(edit, Pick) and not edit.pose) or update.reaches(bones, *ends)

            if not any(map(takes_effect, new)):
                raise held_by_edits(update)
            return apply_update(update)

    def apply_to_similar(self, frame: float) -> str:
        """Repeats the pick or pin that covers a frame at every similar moment."""
        if not (picks := self.picks_at(frame)):
            raise NothingChanged("go to a pick or a pin first")
        repeats = repeats_of(self.take, picks[0])
        times = self.scene_frames([self.take.timeline.frame(each.time) for each in repeats])
        if not (shown := {round(t): each for t, each in zip(times, repeats) if self.covers(t)}):
            raise NothingChanged("no other moment of this take is like this one")
        note, listed = self.add(*shown.values()), ", ".join(map(str, list(shown)[:_MOST_NAMED]))
        more = f" and {len(shown) - _MOST_NAMED} more" if len(shown) > _MOST_NAMED else ""
        return "; ".join(filter(None, [f"applied it on frames {listed}{more}", note]))

    @property
    def adjustment(self) -> Adjustment:
        """The take's adjustment. Without one, all of its offsets are zero."""
        own = (each for each in self.take.performance.edits if isinstance(each, Adjustment))
        end = float(self.take.timeline.seconds(len(self.take.timeline) - 1))
        return next(own, Adjustment(0.0, end, None))

    def adjust(self, **offsets: Any) -> str:
        old, edits = self.adjustment, self.take.performance.edits
        if (new := replace(old, **offsets)) == old:
            raise NothingChanged("these are the offsets that the take already has")
        if new == Adjustment(old.start, old.end, None):
            return self.set_edits(each for each in edits if each != old)
        return self.add(new)

    @one_blas_thread
    def set_edits(self, edits: Iterable[Edit]) -> str:
        with object_mode(bpy.context, only_from_edit=True):
            return apply_update(self._update(*with_edits(self.take, edits)))

    @one_blas_thread
    def search(self, first: float, last: float) -> str:
        """Searches the most doubtful of these frames that have not been searched."""
        old, (start, end) = self.take.performance, self.solver_range(first, last)
        frames = np.setdiff1d(
            start + np.flatnonzero(~self.survey.gaps[start : end + 1]), old.finds.searched
        )
        if not len(frames):
            raise NothingChanged("there is nothing left to search here")
        worst = frames[np.argsort(-old.lifting.doubt[frames].max(1))[:_MOST_SEARCHED]]
        stored.save_take(self.playing.action, take := with_search(self.take, worst))
        count = len(set(take.performance.finds.frames) - set(old.finds.frames))
        if not count:
            raise NothingChanged("the search found no other pose that fits the footage here")
        return f"found other poses on {count} frame{'s' * (count > 1)}; they end the list"

    def _update(self, take: Take, changed: slice) -> Update:
        return Update(
            self.playing.rig, self.playing.action, take, changed, (self.key_edits, self.target)
        )


def apply_update(update: Update) -> str:
    """Writes the keys, and returns what the animator should be told."""
    update.apply()
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    count = update.kept.sum()
    return f"your edits on {count} frame{'s' * int(count > 1)} stay as they are" if count else ""


def held_by_edits(update: Update) -> NothingChanged:
    """The reason why an update would change no key."""
    if not update.kept.any():
        return NothingChanged("this action has no keys for that part of the body here")
    return NothingChanged(
        "the keys that this would change are your own edits, which stay as they are; "
        "to start afresh, re-solve with Keep Edits off"
    )
