"""A take as the scene plays it: which frame is which, and the animator's changes to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import ArrayLike

from ...core import revise
from ...core.arrays import BoolArray, FloatArray
from ...core.errors import SolocapError
from ...core.lifting.candidates import DOUBTFUL
from ...core.motion.choices import WHOLE_BODY, Bridge, Choices, Contact, Pick
from ...core.review import Stretch, doubtful_stretches, gaps, open_doubt, unseen
from ...core.settings import Keying
from ...core.take import Take
from ..pipeline import one_blas_thread
from . import stored
from .armature import activate, object_mode
from .marks import Playing
from .stored import Record
from .takes import add_take, new_rig, update_take

_MOST_SEARCHED = 24  # frames at one press, the most doubtful of the range
_surveyed: dict[str, tuple[list[Stretch], FloatArray, BoolArray, BoolArray]] = {}


def _survey(stamp: str, take: Take) -> tuple[list[Stretch], FloatArray, BoolArray, BoolArray]:
    """The panel asks on every redraw, so the last one is kept."""
    if stamp not in _surveyed:
        _surveyed.clear()
        _surveyed[stamp] = doubtful_stretches(take), open_doubt(take), unseen(take), gaps(take)
    return _surveyed[stamp]


@dataclass(frozen=True)
class Review:
    """Frames are the scene's, unless they are called the solver's. Limbs are the rig's."""

    playing: Playing

    @cached_property
    def record(self) -> Record:
        return stored.load_record(self.playing.action)

    @cached_property
    def take(self) -> Take:
        return stored.load_take(self.playing.action)

    @property
    def _pace(self) -> float:
        return self.take.motion.rate / (self.record.keying.rate or self.take.evidence.fps)

    def scene_frames(self, solver_frames: ArrayLike) -> FloatArray:
        keyed = np.asarray(solver_frames) / self._pace - self.record.span[0]
        return np.asarray(self.playing.to_scene(keyed + self.record.keying.start_frame))

    def solver_frame(self, frame: float) -> int:
        """The nearest that is keyed."""
        keyed = self.playing.to_action(frame) - self.record.keying.start_frame + self.record.span[0]
        return min(
            round(np.clip(keyed, *self.record.span) * self._pace), len(self.take.candidates) - 1
        )

    def covers(self, frame: float) -> bool:
        keyed = self.playing.to_action(frame) - self.record.keying.start_frame + self.record.span[0]
        return self.record.span[0] - 0.5 <= keyed <= self.record.span[1] + 0.5

    def take_limb(self, limb: int) -> int:
        """A mirrored take's left is the rig's right, and the other way round."""
        return (limb + 2) % 4 if self.record.keying.mirror and limb != WHOLE_BODY else limb

    def stretches(self) -> list[Stretch]:
        """The doubtful ones that are keyed."""
        found = _survey(stored.stamp_of(self.playing.action), self.take)[0]
        return [each for each in found if self.covers(float(self.scene_frames(each.worst)))]

    def state_at(self, frame: float) -> tuple[int, str]:
        """A limb of the take or the whole body, and: doubtful, unseen, picked or sure."""
        at = self.solver_frame(frame)
        _, doubt, hidden, missing = _survey(stored.stamp_of(self.playing.action), self.take)
        if doubt[at].max() > DOUBTFUL:
            return int(doubt[at].argmax()), "doubtful"
        if hidden[at].any():
            return int(hidden[at].argmax()), "unseen"
        if picks := [pick for pick in self.take.choices.picks if pick.first <= at <= pick.last]:
            return picks[-1].limb, "picked"
        return WHOLE_BODY, "unseen" if missing[at] else "sure"

    def _solver_range(self, first: float, last: float) -> tuple[int, int]:
        if first > last or not (
            self.covers(first)
            or self.covers(last)
            or self.solver_frame(first) < self.solver_frame(last)
        ):
            raise SolocapError(f"frames {first:g} to {last:g} are outside the take")
        return self.solver_frame(first), self.solver_frame(last)

    def pick(
        self, frame: float, candidate: int, limb: int, reach: tuple[float, float] | None
    ) -> None:
        at, _ = self._solver_range(frame, frame)
        frames = reach and self._solver_range(*reach)
        self._add(revise.pick_at(self.take, at, candidate, self.take_limb(limb), frames))

    def set_contact(self, first: float, last: float, limb: int, planted: bool) -> None:
        self._add(Contact(*self._solver_range(first, last), self.take_limb(limb), planted))

    def bridge(self, first: float, last: float, limb: int) -> None:
        self._add(Bridge(*self._solver_range(first, last), self.take_limb(limb)))

    def _add(self, choice: Pick | Contact | Bridge) -> None:
        self.choose(revise.adding(self.take.choices, choice))

    @one_blas_thread
    def choose(self, choices: Choices) -> None:
        self._update(*revise.with_choices(self.take, choices))

    @one_blas_thread
    def search(self, first: float, last: float) -> None:
        self._update(
            *revise.with_search(self.take, *self._solver_range(first, last), _MOST_SEARCHED)
        )

    def _update(self, take: Take, changed: slice) -> None:
        with object_mode(bpy.context, only_from_edit=True):
            update_take(self.playing.rig, self.playing.action, take, changed)
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)

    @one_blas_thread
    def replace_take(
        self, take: Take, keying: Keying, rig: bpy.types.Object | None, standard: bool
    ) -> None:
        """The take changes this action. Other keys, or another rig, make a new one.

        Without a `rig`, an armature is made.
        """
        context, same_rig = bpy.context, rig == self.playing.rig
        if same_rig and keying == self.record.keying:
            # Only an armature that is this take's alone can take the performer's new height.
            resized = take.settings.height != self.take.settings.height
            if resized and self.record.own_rig and rig and not rig.children:
                with object_mode(context):
                    rig.data.transform(
                        Matrix.Scale(take.motion.body.height / self.take.motion.body.height, 4)
                    )
                    rig.data.update_tag()
            self._update(take, slice(0, len(take.candidates)))
            return
        record = replace(self.record, keying=keying, own_rig=not rig and not standard)
        rig = rig or new_rig(context, take, record.name, keying, standard)
        add_take(context, rig, take, record, self.record.corrections if same_rig else {})
        if not same_rig and rig.visible_get():
            with object_mode(context):
                activate(context, rig)
