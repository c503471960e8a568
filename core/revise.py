"""Changes to a finished take. None needs the footage, and each says which frames it changed."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from . import rotations as rot
from .arrays import BoolArray, runs
from .body import JOINTS
from .errors import SolocapError
from .lens_estimate import Sight
from .lifting.bases import edge_lengths
from .motion.choices import WHOLE_BODY, Bridge, Choices, Contact, Pick
from .motion.chosen import FADE, choose
from .motion.contacts import firmness
from .motion.footing import goals_for
from .motion.spreading import spread
from .motion.whole_clip import refit
from .search.campaign import Lifting, frames_to_search, search_frames
from .settings import Settings
from .sightings import shots_of
from .solve import solve
from .take import Motion, Take
from .world import in_the_world

SPREAD_S = 2.0  # the furthest that a pick spreads, each way
_SETTLE = FADE + 5  # frames around a choice that are solved with it
_CONTEXT = 8  # and around those, that the goals need


def shot_at(take: Take, frame: int) -> slice:
    if not 0 <= frame < len(take.candidates):
        raise SolocapError("this frame is outside the take")
    return next(shot.frames for shot in shots_of(take.evidence) if frame < shot.frames.stop)


def pick_at(
    take: Take,
    frame: int,
    candidate: int,
    limb: int = WHOLE_BODY,
    reach: tuple[int, int] | None = None,
) -> Pick:
    """Over the frames in `reach`, or else as far as the same ambiguity lasts. It stops at a cut."""
    shot = shot_at(take, frame)
    count = int(np.isfinite(take.candidates.costs[frame]).sum())
    if not 0 <= candidate < count:
        raise SolocapError(f"this frame's candidates are 0 to {count - 1}")
    around = round(SPREAD_S * take.motion.rate)
    first, last = reach or (frame - around, frame + around)
    if not first <= frame <= last:
        raise SolocapError("the current frame must be inside the range")
    pick = Pick(frame, candidate, max(first, shot.start), min(last, shot.stop - 1), limb)
    if reach:
        return pick
    if not candidate:  # it takes back whatever was picked here
        over = [each for each in take.choices.picks if each.first <= frame <= each.last]
        ends = [frame, *(end for each in over for end in (each.first, each.last))]
        return replace(pick, first=min(ends), last=max(ends))
    return spread(take.candidates, pick)


def adding(choices: Choices, choice: Pick | Contact | Bridge) -> Choices:
    """A pick replaces those on its frame that it covers."""
    choices = choices.without(choice)
    if isinstance(choice, Contact):
        return replace(choices, contacts=(*choices.contacts, choice))
    if isinstance(choice, Bridge):
        return replace(choices, bridges=(*choices.bridges, choice))
    kept = [
        p
        for p in choices.picks
        if p.frame != choice.frame or choice.limb not in (WHOLE_BODY, p.limb)
    ]
    return replace(choices, picks=(*kept, choice))


def with_choices(take: Take, choices: Choices) -> tuple[Take, slice]:
    """Only the frames of the choices that were made or taken back are solved again."""
    differing = set(choices.all()) ^ set(take.choices.all())
    touched = np.zeros(len(take.candidates), bool)
    for choice in differing:
        touched[max(choice.first - _SETTLE, 0) : choice.last + _SETTLE + 1] = True
    for bridge in choices.bridges:  # it starts and ends on whatever is there
        if touched[max(bridge.first - 1, 0) : bridge.last + 2].any():
            touched[max(bridge.first - _SETTLE, 0) : bridge.last + _SETTLE + 1] = True
    return _solved_on(replace(take, choices=choices), touched)


def with_search(take: Take, first: int, last: int, most: int) -> tuple[Take, slice]:
    """Searches the `most` doubtful of these frames that have not been searched, in one shot.

    Frames that a pick covers keep their candidates.
    """
    shot = next(each for each in shots_of(take.evidence) if each.frames == shot_at(take, first))
    sight, start = Sight.of(take.evidence, shot, take.lens.focal), shot.frames.start
    up = take.footing.axes[start, 2] @ sight.view.axes[0]
    lengths = edge_lengths(take.body.rest[JOINTS])
    old = Lifting(
        sight.sightings,
        sight.view,
        up,
        lengths,
        take.proposal[shot.frames],
        take.candidates[shot.frames],
    )
    frames = [
        frame
        for frame in frames_to_search(old, "all")
        if first <= start + frame <= last and not old.candidates.searched[frame]
    ]
    frames.sort(key=lambda frame: -old.candidates.doubt[frame].max())
    new = search_frames(old, frames[:most])
    proposal = take.proposal.spliced(shot.frames, new.proposal)
    candidates = take.candidates.spliced(shot.frames, new.candidates)
    for picked in (slice(pick.first, pick.last + 1) for pick in take.choices.picks):
        proposal = proposal.spliced(picked, take.proposal[picked])
        candidates = candidates.spliced(picked, take.candidates[picked])
    moved = abs(proposal.joints - take.proposal.joints).max((1, 2)) > 0
    touched = maximum_filter1d(moved, 2 * _SETTLE + 1)
    return _solved_on(replace(take, proposal=proposal, candidates=candidates), touched)


def _solved_on(take: Take, touched: BoolArray) -> tuple[Take, slice]:
    for shot in shots_of(take.evidence):
        for run in runs(touched[shot.frames]):
            frames = slice(shot.frames.start + run.start, shot.frames.start + run.stop)
            take = replace(take, motion=_solved_again(take, frames, shot.frames))
    changed = np.flatnonzero(touched)
    return take, slice(changed[0], changed[-1] + 1) if len(changed) else slice(0, 0)


def _solved_again(take: Take, frames: slice, shot: slice) -> Motion:
    seen = slice(max(frames.start - _CONTEXT, shot.start), min(frames.stop + _CONTEXT, shot.stop))
    proposal, motion = take.proposal[seen], take.motion
    chosen = choose(take.candidates, firmness(proposal.contacts), take.choices, seen)
    goals = goals_for(chosen, proposal, take.footing[seen], take.body, take.settings.foot_lock)
    scale = float(motion.body.height / take.body.height)
    floor = take.footing.floor[shot.start] * rot.Z
    solved = motion.root[seen] / scale - floor, rot.from_quaternion(motion.local[seen])
    free = slice(frames.start - seen.start, frames.stop - seen.start)
    root, local = refit(goals, take.body, motion.rate, take.settings.smoothing, solved, free)

    new = replace(
        motion, root=motion.root.copy(), local=motion.local.copy(), contacts=motion.contacts.copy()
    )
    new.root[frames], new.local[frames] = (root + floor) * scale, rot.to_quaternion(local)
    new.contacts[frames] = goals.firm[free].clip(max=1)
    new.contacts[shot.start] = motion.contacts[shot.start]
    return replace(new, local=rot.continuous(new.local))


def with_settings(take: Take, settings: Settings) -> Take:
    """The candidates, and so the picks, stay as they are unless the lens changes."""
    if settings.focal != take.settings.focal:
        return solve(take.evidence, settings, choices=take.choices)
    if settings.search == "all" != take.settings.search:
        for frames in (shot.frames for shot in shots_of(take.evidence)):
            take, _ = with_search(take, frames.start, frames.stop - 1, frames.stop)
    return in_the_world(
        take.evidence, settings, take.lens, take.body, take.proposal, take.candidates, take.choices
    )
