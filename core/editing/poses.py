"""Applies a set of edits to the poses and contacts that the solve aims at.

Picks of the whole body come first, then picks of one limb, interpolations and contacts. Picks that
overlap are blended, and each holds on its own frame. Of other edits, the shorter span wins.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..body import (
    CONTACTS_OF_LIMBS,
    ENDS,
    LIMB_JOINTS,
    OPPOSITE_LIMBS,
    TORSO,
    limb_bones,
    torso_axes,
)
from ..evidence.timeline import Timeline
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, ease, interpolate, length, ramp, unit
from ..lifting.candidates import Candidates, with_limb
from ..motion.targets import Poses
from ..take.edits import Contact, Edit, Interpolation, Pick
from .propagation import Propagation

FADE = 3  # frames beyond an edit's span over which it eases out
_FORCED = 1.4  # firmness of a contact that the animator asked for, against the evidence
_SAME_SPOT = (0.16, 0.08)  # metres that a hand or foot moves, from losing its contact to keeping it


@dataclass(frozen=True)
class _Frames:
    """The run of the solver's frames that is being edited."""

    timeline: Timeline
    frames: slice

    @property
    def numbers(self) -> FloatArray:
        return np.arange(self.frames.start, self.frames.stop)

    def envelope(self, edit: Edit) -> FloatArray:
        """1 over an edit's span, easing to 0 beyond it."""
        span = self.timeline.span(edit.start, edit.end)
        outside = np.maximum(span.start - self.numbers, self.numbers - (span.stop - 1))
        return ease(1 - outside / (FADE + 1))


def edited_poses(
    poses: Poses, edits: Iterable[Edit], candidates: Candidates, timeline: Timeline, frames: slice
) -> Poses:
    """The unedited `poses` of these `frames` of one shot, with that shot's edits applied."""
    run = _Frames(timeline, frames)
    edits = sorted((e for e in edits if run.envelope(e).any()), key=lambda e: e.start - e.end)
    joints, pinned = poses.joints.copy(), poses.pinned.copy()
    picks = [edit for edit in edits if isinstance(edit, Pick)]
    for of_limbs in (False, True):
        layer = [pick for pick in picks if (pick.limb is not None) == of_limbs]
        joints += _blended(layer, poses.joints, joints, candidates, run)
    for pick in (pick for pick in picks if pick.pose):
        chosen = LIMB_JOINTS if pick.limb is None else LIMB_JOINTS[pick.limb_index, 1:]
        pinned[np.ix_(run.numbers == timeline.frame(pick.time), chosen.ravel())] = True
    for edit in (edit for edit in edits if isinstance(edit, Interpolation)):
        _interpolate_limb(joints, edit, run)
    joints -= (joints - poses.joints)[:, TORSO].mean(1, keepdims=True)  # the torso stays in place

    firm, grounded = _contacts_after(poses, joints)
    for edit in (edit for edit in edits if isinstance(edit, Contact)):
        own = CONTACTS_OF_LIMBS[edit.limb_index or 0]
        firm[:, own] += run.envelope(edit)[:, None] * (_FORCED * edit.planted - firm[:, own])
    return Poses(joints, firm, grounded, pinned)


def _blended(
    picks: Sequence[Pick],
    first: FloatArray,
    joints: FloatArray,
    candidates: Candidates,
    run: _Frames,
) -> FloatArray:
    """The picks' change to `joints`, by inverse distance weighting in time."""
    total, weights = np.zeros_like(joints), np.full((*joints.shape[:2], 1), 1e-12)
    for pick in picks:
        span, at = run.timeline.span(pick.start, pick.end), run.timeline.frame(pick.time)
        wanted, share, limb = first, run.envelope(pick), pick.limb_index
        if pick.pose:
            propagation = Propagation(candidates[span], at - span.start, np.array(pick.pose), limb)
            own = np.arange(span.start, span.stop)
            change, fade = (
                interpolate(run.numbers, own, a) for a in propagation.course(pick.fades)
            )
            wanted, share = first + change, share * fade
        covered = slice(None) if limb is None else LIMB_JOINTS[limb]
        wanted = wanted if limb is None else with_limb(joints, limb, wanted)
        weight = (share**2 / ((run.numbers - at) ** 2 + 1e-6))[:, None, None]
        total[:, covered] += weight * share[:, None, None] * (wanted - joints)[:, covered]
        weights[:, covered] += weight
    return total / weights


def _interpolate_limb(joints: FloatArray, edit: Interpolation, run: _Frames) -> None:
    """Turns the limb's bones evenly over the span, as the torso sees them. It works in place."""
    span, limb = run.timeline.span(edit.start, edit.end), edit.limb_index or 0
    at = np.flatnonzero((run.numbers >= span.start) & (run.numbers < span.stop))
    ends = [end for end in (at[0] - 1, at[-1] + 1) if 0 <= end < len(joints)] if len(at) else []
    if not ends:
        return
    axes = torso_axes(joints)
    bones = limb_bones(joints)[:, limb] @ axes
    share = ease((at - ends[0]) / max(ends[-1] - ends[0], 1))[:, None, None]
    start, end = bones[ends[0]], bones[ends[-1]]
    turned = rot.rotate(
        rot.from_vector(rot.to_vector(rot.between(start, end)) * share), unit(start)
    )
    bones = (turned * length(bones[at])[..., None]) @ rot.inverse(axes[at])
    joints[np.ix_(at, LIMB_JOINTS[limb, 1:])] = joints[at, TORSO[limb], None] + bones.cumsum(1)


def _contacts_after(poses: Poses, joints: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The contacts of the edited `joints`. Each stays with the hand or foot that is now there."""
    firm, grounded = poses.firm.copy(), poses.grounded.copy()
    for own, end, twin in zip(CONTACTS_OF_LIMBS, ENDS, OPPOSITE_LIMBS):
        moved, from_twin = length(joints[:, end, None] - poses.joints[:, [end, ENDS[twin]]]).T
        swapped, theirs = (from_twin < moved / 2)[:, None], CONTACTS_OF_LIMBS[twin]
        kept = ramp(np.where(swapped, from_twin[:, None], moved[:, None]), *_SAME_SPOT)
        firm[:, own] = kept * np.where(swapped, poses.firm[:, theirs], poses.firm[:, own])
        grounded[:, own] = np.where(swapped, poses.grounded[:, theirs], poses.grounded[:, own])
    return firm, grounded
