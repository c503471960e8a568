"""Finds a pick's like on other frames, by dynamic programming (equation 7 of Wang et al.)."""

import numpy as np

from ..arrays import FloatArray, IntArray, dot
from ..lifting.candidates import Candidates
from .choices import WHOLE_BODY, Pick

_SMOOTHNESS = 3.0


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


def follow(candidates: Candidates, pick: Pick) -> FloatArray:
    """Over its range: the change (frames, JOINTS, 3) that goes on from it."""
    frames, at = np.arange(pick.first, pick.last + 1), pick.frame - pick.first
    offered = changes(candidates.joints[frames].astype(float), pick.limb)
    picked = offered[at, pick.candidate]
    size = max((picked**2).sum(), 1e-6)
    unlike = ((offered - picked) ** 2).sum((2, 3)) / size
    costs = np.where(np.isfinite(candidates.costs[frames]), unlike, np.inf)
    costs[at] = np.where(np.arange(costs.shape[1]) == pick.candidate, 0, np.inf)
    path = select(offered, costs, _SMOOTHNESS / size)
    return offered[range(len(path)), path]
