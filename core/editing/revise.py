"""Solves a take's motion for a new set of edits, on the frames that they reach."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..body import ARMS, CONTACTS_OF_LIMBS, LIMBS, SKELETON
from ..evidence.timeline import Timeline
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, runs
from ..geometry.skeleton import State
from ..motion.objective import objective
from ..motion.optimiser import solve
from ..motion.targets import Poses, Targets
from ..solids import HAND_TO_HAND
from ..take.edits import Contact, Edit, Interpolation, Pick, Touch, in_order
from ..take.motion import Motion
from ..take.take import Take
from .poses import FADE, edited_poses
from .touches import columns_of

SETTLE = FADE + 4  # frames around an edit that are solved with it
_CONTEXT = 10  # and around those, that the targets need
_LONGEST_CHAIN = 240  # frames of edits that touch each other, which are all solved again as one


def with_edits(take: Take, edits: Iterable[Edit]) -> tuple[Take, slice]:
    """The take with these edits in place of its own, and the frames that changed.

    Edits are solved over the unedited motion, so clearing one gives back what was there.
    """
    old, edits, timeline = take.performance.edits, in_order(edits), take.timeline
    changed = reach(set(old) ^ set(edits), timeline)
    for chain in runs(reach(_moving((*old, *edits)), timeline)):
        changed[chain] |= changed[chain].any() and chain.stop - chain.start <= _LONGEST_CHAIN
    for edit in edits:  # an interpolation starts and ends on whatever is there
        if isinstance(edit, Interpolation) and (changed & (own := reach([edit], timeline))).any():
            changed |= own
    take = take.revised(edits=edits)
    frames = np.flatnonzero(changed)
    span = slice(frames[0], frames[-1] + 1) if len(frames) else slice(0, 0)
    motion = solved_on(take, changed, changed & reach(_moving(edits), timeline))
    return take.revised(motion=motion), span


def _moving(edits: Iterable[Edit]) -> list[Edit]:
    """The edits that move the body. The best guess only holds its own against other picks."""
    return [edit for edit in edits if not isinstance(edit, Pick) or edit.pose]


def reach(edits: Iterable[Edit], timeline: Timeline) -> BoolArray:
    """Marks the frames that these edits can move."""
    marked = np.zeros(len(timeline), bool)
    for span in (timeline.span(edit.start, edit.end) for edit in edits):
        marked[max(span.start - SETTLE, 0) : span.stop + SETTLE] = True
    return marked


def solved_on(take: Take, reset: BoolArray, free: BoolArray) -> Motion:
    """The motion with its `reset` frames put back to unedited, and its `free` ones solved."""
    performance = take.performance
    motion = take.motion[np.arange(len(reset))]
    motion.assign(reset, performance.unedited[reset])
    for shot in (shot.frames for shot in take.evidence.shots):
        for run in runs(free[shot]):
            own = slice(shot.start + run.start, shot.start + run.stop)
            seen = slice(max(own.start - _CONTEXT, shot.start), min(own.stop + _CONTEXT, shot.stop))
            inside = slice(own.start - seen.start, own.stop - seen.start)
            motion.assign(own, _solve_run(take, motion[seen], shot, seen, inside)[inside])
        motion.contacts[shot.start] *= not shot.start  # nothing holds across a cut
    return replace(motion, local=rot.continuous(motion.local))


def _solve_run(take: Take, motion: Motion, shot: slice, seen: slice, inside: slice) -> Motion:
    """Solves the frames `inside` a window of one shot, whose other frames hold it in place."""
    performance, timeline = take.performance, take.timeline
    lifting, alignment = performance.lifting, performance.alignment[seen]
    edits = [e for e in performance.edits if shot.start <= timeline.frame(e.end)]
    edits = [e for e in edits if timeline.frame(e.start) < shot.stop]
    unedited = Poses.unedited(lifting[seen], alignment, performance.unedited[seen].touches)
    poses = edited_poses(unedited, edits, performance, timeline, seen)
    before, targets = (
        Targets.of(each, lifting[seen], alignment, take.settings, timeline.rate)
        for each in (unedited, poses)
    )
    floor = alignment.floor[0] * rot.Z
    state = motion.scaled(1 / performance.scale).shifted(-floor).state()
    guess = state.unwrapped(targets.state)[:]
    free = np.zeros((len(guess), SKELETON.step_size), bool)
    free[inside] = _freed(take, edits, seen)[inside]
    change = _change(before.state, targets.state) * free
    guess.assign(inside, state.unwrapped(before.state).stepped(change).within_limits()[inside])
    state = solve(guess, objective(targets), free)
    solved = Motion.of(state, targets.firm, lifting.body, motion.rate, targets.touches)
    return solved.shifted(floor).scaled(performance.scale)


def _freed(take: Take, edits: Sequence[Edit], frames: slice) -> BoolArray:
    """The numbers (frames, step size) that the edits may change. With no edit, all may.

    An edit of an arm that rests on nothing moves that arm alone, which is also much quicker.
    """
    free = np.zeros((frames.stop - frames.start, SKELETON.step_size), bool)
    for edit in _moving(edits):
        if not (own := reach([edit], take.timeline))[frames].any():
            continue
        limb, moved = edit.limb_index, np.ones(SKELETON.step_size, bool)
        if limb is not None and limb in ARMS and not isinstance(edit, Contact):
            arms = ARMS if isinstance(edit, Touch) and columns_of(edit)[HAND_TO_HAND] else [limb]
            contacts = take.performance.unedited.contacts[own][
                :, [CONTACTS_OF_LIMBS[a] for a in arms]
            ]
            collar_bones = SKELETON.parents[LIMBS[arms, 0]]
            moved = SKELETON.lineage[SKELETON.step_bones][:, collar_bones].any(1) | contacts.any()
        free[own[frames]] |= moved
    return free if edits else ~free


def _change(before: State, after: State) -> FloatArray:
    """The step from one state to another. The first guess changes as its target was changed."""
    turn = rot.to_vector(after.root_rotation @ rot.inverse(before.root_rotation))
    return np.hstack([after.root - before.root, turn, after.angles - before.angles])
