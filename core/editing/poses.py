"""Applies a set of edits to the poses and contacts that the solve aims at.

Picks of the whole body come first. Then come the adjustment, pins of the whole body, picks and pins
of one limb, interpolations, contacts and touches. Picks and pins that overlap are blended, and each
holds on its own frame. Of other edits, the shorter span wins.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..body import (
    ARMS,
    BONES,
    CONTACTS_OF_LIMBS,
    ENDS,
    JOINTS,
    LIMB_JOINTS,
    LIMB_NAMES,
    LIMBS,
    OPPOSITE_LIMBS,
    SITES,
    SKELETON,
    TORSO,
    limb_bones,
    reach_for,
    torso_axes,
    with_limb,
)
from ..evidence.timeline import Timeline
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, ease, interpolate, length, ramp, runs, unit
from ..lifting.contacts import STANCE, firmness
from ..lifting.posing import poles, pose_bones
from ..motion.targets import Poses
from ..solids import FORCED, PINNED, TOUCHES_OF_HANDS
from ..take.edits import Adjustment, Contact, Edit, Interpolation, Pick, Pin, Touch
from ..take.take import Performance
from .adjustments import adjusted
from .propagation import Propagation
from .touches import columns_of

FADE = 3  # frames beyond an edit's span over which it eases out
_FORCED = 1.4  # firmness of a contact that the animator asked for, against the evidence
_SAME_SPOT = (0.16, 0.08)  # metres that a hand or foot moves, from losing its contact to keeping it
_LONG_S, _TAPER_FRAMES = 1.5, 12
_PICKED = 0.02  # metres by which a pick must move a joint, to pin it
_STEP_FRAMES = (
    8  # in which a foot moves to or from a pin, if it stays planted beyond the pin's span
)


@dataclass(frozen=True)
class _Course:
    """A pick or a pin, on the frames that are being edited."""

    pick: Pick
    joints: FloatArray  # (frames, JOINTS, 3), the pose that it stands for
    shares: FloatArray  # (frames,)
    away: FloatArray  # (frames,), counted from its own

    @property
    def weights(self) -> FloatArray:
        """Its say beside others, by inverse distance weighting in time."""
        return self.shares**2 / (self.away**2 + 1e-6)


@dataclass(frozen=True)
class _Run:
    """The run of the solver's frames that is being edited."""

    performance: Performance
    timeline: Timeline
    numbers: FloatArray

    def envelope(self, edit: Edit) -> FloatArray:
        """1 over an edit's span, easing to 0 beyond it."""
        span = self.timeline.span(edit.start, edit.end)
        outside = np.maximum(span.start - self.numbers, self.numbers - (span.stop - 1))
        return ease(1 - outside / (FADE + 1))

    def course(self, pick: Pick) -> _Course:
        span, at = self.timeline.span(pick.start, pick.end), self.timeline.frame(pick.time)
        lifting, own = self.performance.lifting, np.arange(span.start, span.stop)
        joints, shares = lifting.joints[self.numbers], self.envelope(pick)
        if not pick.pose:
            return _Course(pick, joints, shares, self.numbers - at)
        pose = np.array(pick.pose)
        if not isinstance(pick, Pin):  # the torso stays where it was seen
            pose -= (pose - lifting.joints[at])[TORSO].mean(0)
        propagation = Propagation(lifting[span], at - span.start, pose, pick.limb_index)
        course = propagation.course()
        fade = propagation.shares * self._taper(span, at) if pick.fades else np.ones(len(own))
        for limb in map(LIMB_NAMES.index, pick.planted if isinstance(pick, Pin) else ()):
            self._shift_end(course, span, at, limb)
            stance = stance_at(self.performance, span, at, limb)
            fade = np.maximum(fade, (own >= stance.start) & (own < stance.stop))
        joints = joints + interpolate(self.numbers, own, course - lifting.joints[span])
        return _Course(
            pick, joints, shares * interpolate(self.numbers, own, fade), self.numbers - at
        )

    def _taper(self, span: slice, at: int) -> FloatArray:
        """Eases a pick out before the furthest that it may reach, where it can still be strong."""
        taper = np.ones(span.stop - span.start)
        for end in (span.start - 1, span.stop):
            if abs(end - at) > _LONG_S * self.timeline.rate and 0 <= end < len(self.timeline):
                taper *= ease(abs(np.arange(span.start, span.stop) - end) / _TAPER_FRAMES)
        return taper

    def _shift_end(self, course: FloatArray, span: slice, at: int, limb: int) -> None:
        """Moves a planted hand or foot by one offset in the world on all frames, in place."""
        first, axes = self.performance.lifting.joints[span], self.performance.alignment.axes[span]
        root, middle, end = LIMB_JOINTS[limb]
        offset = rot.rotate(axes, (course - first)[:, end])[at - span.start]
        sizes = length(limb_bones(first))[:, limb]
        ends = first[:, end] + offset @ axes
        pole = poles(first, self.performance.lifting.proposal[span])[:, limb]
        pole += rot.rotate(axes, (course - first)[:, middle])[at - span.start] @ axes
        course[:, [middle, end]] = reach_for(course[:, root], pole, ends, sizes)


def stance_at(performance: Performance, frames: slice, frame: int, limb: int) -> slice:
    """The part of `frames` around one frame in which a limb is in contact. It may be empty."""
    firm = firmness(performance.lifting.proposal.contacts[frames])[:, CONTACTS_OF_LIMBS[limb]]
    stances = (
        slice(frames.start + r.start, frames.start + r.stop) for r in runs(firm.max(1) > STANCE)
    )
    return next((each for each in stances if each.start <= frame < each.stop), slice(frame, frame))


def edited_poses(
    poses: Poses, edits: Iterable[Edit], performance: Performance, timeline: Timeline, frames: slice
) -> Poses:
    """The unedited `poses` of these `frames` of one shot, with that shot's edits applied."""
    run = _Run(performance, timeline, np.arange(frames.start, frames.stop))
    edits = sorted((e for e in edits if run.envelope(e).any()), key=lambda e: e.start - e.end)
    courses = [run.course(edit) for edit in edits if isinstance(edit, Pick)]
    pins = [each for each in courses if isinstance(each.pick, Pin)]
    whole = [each for each in courses if each.pick.limb is None]

    unedited, poses = poses, poses[np.arange(len(poses))]
    poses = _moved(poses, _blended([c for c in whole if type(c.pick) is Pick], poses.joints))
    for adjustment in (edit for edit in edits if isinstance(edit, Adjustment)):
        poses = adjusted(poses, adjustment, performance.lifting.proposal[frames])
    joints = _blended([c for c in whole if type(c.pick) is Pin], poses.joints)
    joints = _blended([c for c in courses if c.pick.limb is not None], joints)
    for interpolation in (edit for edit in edits if isinstance(edit, Interpolation)):
        _interpolate_limb(joints, interpolation, run)
    poses = _moved(poses, joints)

    for course in (c for c in courses if c.pick.pose and type(c.pick) is Pick):
        chosen = (course.away == 0)[:, None] & (length(joints - unedited.joints) > _PICKED)
        chosen &= course.pick.limb is None or np.isin(
            range(len(JOINTS)), LIMB_JOINTS[course.pick.limb_index, 1:]
        )
        poses.pins[:, JOINTS] = np.where(chosen[..., None], joints, poses.pins[:, JOINTS])
    _apply_pins(poses, unedited, pins, run)
    for edit in (edit for edit in edits if isinstance(edit, Contact)):
        own, share = CONTACTS_OF_LIMBS[LIMB_NAMES.index(edit.limb)], run.envelope(edit)[:, None]
        poses.firm[:, own] += share * (_FORCED * edit.planted - poses.firm[:, own])
    for touch in (edit for edit in edits if isinstance(edit, Touch)):
        columns, share = columns_of(touch), run.envelope(touch)[:, None]
        poses.touches[:, columns] += share * (FORCED * bool(touch.part) - poses.touches[:, columns])
        if touch.part:  # a hand cannot be planted somewhere else as well
            poses.firm[:, CONTACTS_OF_LIMBS[LIMB_NAMES.index(touch.limb)]] *= 1 - share
    return poses


def _blended(courses: Sequence[_Course], joints: FloatArray) -> FloatArray:
    """The poses `joints`, with one layer of picks or pins blended in."""
    total, weights = np.zeros_like(joints), np.full((*joints.shape[:2], 1), 1e-12)
    for course in courses:
        limb, wanted = course.pick.limb_index, course.joints
        covered = slice(None) if limb is None else LIMB_JOINTS[limb]
        wanted = wanted if limb is None else with_limb(joints, limb, limb_bones(wanted)[:, limb])
        weight, share = course.weights[:, None, None], course.shares[:, None, None]
        change = weight * share * (wanted - joints)
        total[:, covered] += change[:, covered]
        weights[:, covered] += weight
    # A bone that turns part of the way keeps its length.
    blended, sizes = joints + total / weights, length(limb_bones(joints))[..., None]
    for limb in range(len(LIMB_NAMES)) if courses else ():
        bones = limb_bones(blended)[:, limb]
        blended = with_limb(
            blended, limb, unit(bones) * np.maximum(length(bones)[..., None], 0.95 * sizes[:, limb])
        )
    return blended


def _interpolate_limb(joints: FloatArray, edit: Interpolation, run: _Run) -> None:
    """Turns the limb's bones evenly over the span, as the torso sees them. It works in place."""
    span, limb = run.timeline.span(edit.start, edit.end), LIMB_NAMES.index(edit.limb)
    at = np.flatnonzero((run.numbers >= span.start) & (run.numbers < span.stop))
    ends = [end for end in (at[0] - 1, at[-1] + 1) if 0 <= end < len(joints)] if len(at) else []
    if not ends:
        return
    axes = torso_axes(joints)
    bones = limb_bones(joints)[:, limb] @ axes
    share = ease((at - ends[0]) / max(int(ends[-1] - ends[0]), 1))[:, None, None]
    start, end = bones[ends[0]], bones[ends[-1]]
    turns = rot.from_vector(rot.to_vector(rot.between(start, end)) * share)
    bones = (rot.rotate(turns, unit(start)) * length(bones[at])[..., None]) @ rot.inverse(axes[at])
    joints[at] = with_limb(joints[at], limb, bones)


def _moved(poses: Poses, joints: FloatArray) -> Poses:
    """The poses with other joints. Each contact stays with the hand or foot that is now there.

    A hand that is moved far lets go of what it touched.
    """
    firm, grounded = poses.firm.copy(), poses.grounded.copy()
    for own, end, twin in zip(CONTACTS_OF_LIMBS, ENDS, OPPOSITE_LIMBS):
        moved, from_twin = length(joints[:, end, None] - poses.joints[:, [end, ENDS[twin]]]).T
        swapped, theirs = (from_twin < moved / 2)[:, None], CONTACTS_OF_LIMBS[twin]
        kept = ramp(np.where(swapped, from_twin[:, None], moved[:, None]), *_SAME_SPOT)
        firm[:, own] = kept * np.where(swapped, poses.firm[:, theirs], poses.firm[:, own])
        grounded[:, own] = np.where(swapped, poses.grounded[:, theirs], poses.grounded[:, own])
    stays = ramp(length(joints - poses.joints)[:, ENDS[ARMS]], *_SAME_SPOT)
    touches = poses.touches * np.where(TOUCHES_OF_HANDS, stays[..., None], 1).min(1)
    return replace(poses, joints=joints, firm=firm, grounded=grounded, touches=touches)


def _apply_pins(poses: Poses, unedited: Poses, courses: Sequence[_Course], run: _Run) -> None:
    """Adds the pins' positions, orientations and contacts to `poses`, in place."""
    turns, weights = np.zeros_like(poses.turns), np.full((*poses.turns.shape[:2], 1), 1e-12)
    for course in courses:
        pin, here, shares = course.pick, course.away == 0, course.shares[:, None]
        assert isinstance(pin, Pin)
        at, span = run.timeline.frame(pin.time), run.timeline.span(pin.start, pin.end)
        for goal in pin.goals:
            poses.pins[here, SITES.index(goal.site)] = goal.reachable
        [posed] = pose_bones(np.array([pin.pose]), run.performance.lifting.proposal[at : at + 1])
        for each in pin.orientations:
            bone = BONES.index(each.bone)
            turn = rot.to_vector(rot.from_quaternion(np.array(each.quaternion)) @ posed[bone].T)
            turns[:, bone] += course.weights[:, None] * shares * (turn - poses.turns[:, bone])
            weights[:, bone] += course.weights[:, None]
            poses.oriented[here, bone] = True
        for limb, own in enumerate(CONTACTS_OF_LIMBS):
            if LIMB_NAMES[limb] in pin.planted:
                _move_stance(
                    poses, unedited, pin, limb, stance_at(run.performance, span, at, limb), run
                )
            elif any(goal.site == SITES[JOINTS[ENDS[limb]]] for goal in pin.goals):
                poses.firm[:, own] *= ramp(shares, 0.7, 0.3)
        _hold_at_pin(poses.touches, pin, course.shares)
    poses.turns[:] += turns / weights


def _hold_at_pin(touches: FloatArray, pin: Pin, shares: FloatArray) -> None:
    """Writes into `touches` that a pin holds its arm, which lets go of what it touched."""
    lineages = SKELETON.lineage[[SITES.index(goal.site) for goal in pin.goals]]
    for side in np.flatnonzero(lineages[:, LIMBS[ARMS, 1]].any(0)):
        held = np.maximum(shares, touches[:, PINNED[side]])
        touches[:, TOUCHES_OF_HANDS[side]] *= 1 - shares[:, None]
        touches[:, PINNED[side]] = held


def _move_stance(
    poses: Poses, unedited: Poses, pin: Pin, limb: int, stance: slice, run: _Run
) -> None:
    """Keeps a pinned hand or foot planted at its new place, and lets it step there if it must."""
    span, own = run.timeline.span(pin.start, pin.end), CONTACTS_OF_LIMBS[limb]
    inside = (run.numbers >= stance.start - FADE) & (run.numbers < stance.stop + FADE)
    poses.firm[np.ix_(inside, own)] = unedited.firm[np.ix_(inside, own)]
    raised = LIMB_NAMES[limb] in pin.raised
    poses.grounded[np.ix_(inside, own)] = 0 if raised else unedited.grounded[np.ix_(inside, own)]
    for end in {span.start, span.stop} & {stance.start, stance.stop} - {0, len(run.timeline)}:
        poses.firm[:, own] *= ramp(abs(run.numbers - end), _STEP_FRAMES - 4, _STEP_FRAMES)[:, None]
