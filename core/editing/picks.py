"""The poses that a frame offers, and the pick that choosing one of them makes."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..body import JOINTS, LIMB_NAMES
from ..errors import SolocapError
from ..evidence.observations import observe
from ..geometry.arrays import FloatArray
from ..lifting.anatomy import edge_lengths
from ..lifting.candidates import with_limb
from ..search.schedule import Finds, search_frames
from ..take.edits import Pick, as_points
from ..take.take import Take
from .doubt import doubtful_stretches
from .propagation import Propagation

SPREAD_S = 2.0  # the furthest that a pick spreads, each way


def shot_at(take: Take, frame: int) -> slice:
    if not 0 <= frame < len(take.timeline):
        raise SolocapError("this frame is outside the take")
    return next(shot.frames for shot in take.evidence.shots if frame < shot.frames.stop)


def offered_poses(take: Take, frame: int, limb: int | None) -> FloatArray:
    """A frame's candidates (n, JOINTS, 3), followed by what the search has found there."""
    performance = take.performance
    [poses], [costs] = performance.lifting.candidates[frame : frame + 1].of(limb)
    found = performance.finds.at(frame)
    found = found if limb is None else with_limb(poses[0], limb, found)
    return np.concatenate([poses[np.isfinite(costs)], found], dtype=float)


def pick_at(
    take: Take,
    frame: int,
    candidate: int,
    limb: int | None = None,
    reach: tuple[int, int] | None = None,
) -> Pick:
    """The pick of one of the `offered_poses`.

    It holds over the frames in `reach`, or else as far as the same ambiguity lasts. It stops at a
    cut. The best guess, candidate 0, covers the doubtful stretch that it is in.
    """
    shot, timeline = shot_at(take, frame), take.timeline
    poses = offered_poses(take, frame, limb)
    if not 0 <= candidate < len(poses):
        raise SolocapError(f"this frame's candidates are 0 to {len(poses) - 1}")
    around = round(SPREAD_S * timeline.rate)
    first, last = reach or (frame - around, frame + around)
    if not first <= frame <= last:
        raise SolocapError("the current frame must be inside the range")
    if not reach and not candidate:
        stretches = [(each.first, each.last) for each in doubtful_stretches(take.revised(edits=()))]
        first, last = next((s for s in stretches if s[0] <= frame <= s[1]), (frame, frame))
    first, last = max(first, shot.start), min(last, shot.stop - 1)
    if fades := bool(not reach and candidate):
        candidates = take.performance.lifting.candidates[first : last + 1]
        run = Propagation(candidates, frame - first, poses[candidate], limb).extent()
        first, last = first + run.start, first + run.stop - 1
    start, end, time = timeline.seconds([first, last, frame]).tolist()
    pose = as_points(poses[candidate]) if candidate else None
    return Pick(start, end, None if limb is None else LIMB_NAMES[limb], time, pose, fades)


def with_search(take: Take, frames: ArrayLike) -> Take:
    """Searches those of the frames that have not been searched. The motion stays as it is."""
    lifting, finds = take.performance.lifting, [take.performance.finds]
    lengths, fresh = (
        edge_lengths(lifting.body.rest[JOINTS]),
        np.setdiff1d(frames, finds[0].searched),
    )
    for shot in take.evidence.shots:
        start, stop = shot.frames.start, shot.frames.stop
        if len(own := fresh[(fresh >= start) & (fresh < stop)].astype(int)):
            observations = observe(take.evidence, shot, take.camera.focal)
            proposal, candidates = lifting.proposal[shot.frames], lifting.candidates[shot.frames]
            new = search_frames(own - start, observations, proposal, candidates, lengths)
            finds.append(replace(new, searched=own, frames=new.frames + start))
    return take.revised(finds=Finds.joined(finds)) if len(finds) > 1 else take
