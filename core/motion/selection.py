"""Carries a pick to the frames around it, by dynamic programming (equation 7 of Wang et al.)."""

import numpy as np

from ..arrays import FloatArray, IntArray, dot, length, runs, smooth
from ..lifting.candidates import Candidates
from .choices import WHOLE_BODY, Pick

_SMOOTHNESS = 3.0
_ALIKE = 0.65  # of a pick's change: a candidate further than this from it is another ambiguity
_STILL_DOUBTFUL = 0.3  # of the doubt on the picked frame


def select(poses: FloatArray, costs: FloatArray, smoothness: float) -> IntArray:
    """The cheapest path through `poses` (frames, candidates, ...).

    A step costs `smoothness` times the squared distance between its two poses.
    """
    costs, poses = costs.astype(float), poses.reshape(*costs.shape, -1)
    sizes = dot(poses, poses)
    steps = sizes[1:, :, None] + sizes[:-1, None] - 2 * poses[1:] @ poses[:-1].swapaxes(1, 2)
    came_from = np.zeros(costs.shape, int)
    for frame in range(1, len(costs)):
        arrivals = costs[frame - 1] + smoothness * steps[frame - 1]
        came_from[frame] = arrivals.argmin(1)
        costs[frame] += arrivals.min(1)

    path = np.full(len(costs), costs[-1].argmin())
    for frame in range(len(costs) - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path


def changes(joints: FloatArray, limb: int) -> FloatArray:
    """What each candidate (..., COUNT, JOINTS, 3) changes of the first: all, or one limb."""
    change = joints - joints[..., :1, :, :]
    if limb == WHOLE_BODY:
        return change
    return (change - change[..., 3 * limb, None, :]) * (np.arange(12) // 3 == limb)[:, None]


def follow(candidates: Candidates, pick: Pick) -> tuple[FloatArray, FloatArray]:
    """Over its range: the change (frames, JOINTS, 3) that goes on from it, and how unlike it is."""
    frames, at = np.arange(pick.first, pick.last + 1), pick.frame - pick.first
    offered = changes(candidates.joints[frames].astype(float), pick.limb)
    picked = offered[at, pick.candidate]
    unlike = length((offered - picked).reshape(*offered.shape[:2], -1)) / max(
        np.linalg.norm(picked), 1e-6
    )
    costs = np.where(np.isfinite(candidates.costs[frames]), unlike**2, np.inf)
    costs[at] = np.where(np.arange(costs.shape[1]) == pick.candidate, 0, np.inf)
    path = select(offered, costs, _SMOOTHNESS / max((picked**2).sum(), 1e-6))
    return offered[range(len(path)), path], unlike[range(len(path)), path]


def spread(candidates: Candidates, pick: Pick) -> Pick:
    """The pick, narrowed to the frames around its own that have the same ambiguity."""
    if not pick.candidate:
        return pick
    change, unlike = follow(candidates, pick)
    at = pick.frame - pick.first
    moved = length(change[at]).reshape(4, 3).sum(1) ** 2
    doubt = smooth(candidates.doubt[pick.first : pick.last + 1] @ moved, 1.5)
    lasting = (smooth(unlike, 1.0) < _ALIKE) & (doubt >= _STILL_DOUBTFUL * doubt[at])
    lasting[at] = True
    run = next(run for run in runs(lasting) if run.start <= at < run.stop)
    return Pick(
        pick.frame,
        pick.candidate,
        pick.first + int(run.start),
        pick.first + int(run.stop) - 1,
        pick.limb,
    )
