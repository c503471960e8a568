"""The poses that a frame offers, and the pick that choosing one of them makes."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..body import LIMB_NAMES, with_limb
from ..errors import SolocapError
from ..evidence.observations import observe
from ..geometry.arrays import FloatArray
from ..lifting.candidates import candidates_at
from ..lifting.selection import select_sides
from ..search.schedule import MOST_FINDS, Finds, search_frames
from ..take.edits import Pick, as_points
from ..take.take import Take
from .doubt import all_stretches
from .propagation import Propagation
from .revise import SETTLE

SPREAD_S = 2.0  # the furthest that a pick moves anything, each way


def shot_at(take: Take, frame: int) -> slice:
    if not 0 <= frame < len(take.timeline):
        raise SolocapError("this frame is outside the take")
    return next(shot.frames for shot in take.evidence.shots if frame < shot.frames.stop)


def offered_poses(take: Take, frame: int, limb: int | None) -> FloatArray:
    """A frame's candidates (n, JOINTS, 3), followed by what the search has found there."""
    lifting, finds = take.performance.lifting, take.performance.finds
    found = [with_limb(lifting.joints[frame], *each) for each in finds.at(frame, limb)[:MOST_FINDS]]
    return np.array([*candidates_at(lifting, frame, limb), *found])


def spread(take: Take, frame: int, pose: FloatArray, limb: int | None) -> tuple[int, int]:
    """The first and last frame that a pose carries to, within its shot."""
    shot, around = shot_at(take, frame), round(SPREAD_S * take.timeline.rate) - SETTLE
    first, stop = max(frame - around, shot.start), min(frame + around + 1, shot.stop)
    run = Propagation(take.performance.lifting[first:stop], frame - first, pose, limb).extent()
    return first + run.start, first + run.stop - 1


def pick_at(
    take: Take,
    frame: int,
    candidate: int,
    limb: int | None = None,
    reach: tuple[int, int] | None = None,
) -> Pick:
    """The pick of one of the `offered_poses`.

    It holds over the frames in `reach`, or else as far as the same ambiguity lasts. It stops at a
    cut. The best guess, candidate 0, covers the doubtful stretches that it is in.
    """
    shot, poses = shot_at(take, frame), offered_poses(take, frame, limb)
    if not 0 <= candidate < len(poses):
        raise SolocapError(f"this frame's candidates are 0 to {len(poses) - 1}")
    if reach:
        if not reach[0] <= frame <= reach[1]:
            raise SolocapError("the current frame must be inside the range")
        first, last = max(reach[0], shot.start), min(reach[1], shot.stop - 1)
    elif candidate:
        first, last = spread(take, frame, poses[candidate], limb)
    else:
        own = [
            s for s in all_stretches(take) if s.first <= frame <= s.last and limb in (None, s.limb)
        ]
        ends = [frame, *(end for each in own for end in (each.first, each.last))]
        first, last = min(ends), max(ends)
    start, end, time = take.timeline.seconds([first, last, frame]).tolist()
    pose, name = as_points(poses[candidate]), None if limb is None else LIMB_NAMES[limb]
    return Pick(start, end, name, time, pose if candidate else None, bool(candidate and not reach))


def with_search(take: Take, frames: ArrayLike) -> Take:
    """Searches those of the frames that have not been searched. The motion stays as it is."""
    lifting, finds = take.performance.lifting, [take.performance.finds]
    fresh = np.setdiff1d(frames, finds[0].searched).astype(int)
    for shot in take.evidence.shots:
        start, stop = shot.frames.start, shot.frames.stop
        if len(own := fresh[(fresh >= start) & (fresh < stop)]):
            observations = select_sides(observe(take.evidence, shot, take.camera.focal))
            new = search_frames(own - start, observations, lifting[shot.frames])
            finds.append(replace(new, searched=own, frames=new.frames + start))
    return take.revised(finds=Finds.joined(finds)) if len(finds) > 1 else take
