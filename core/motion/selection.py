"""Chooses one candidate a frame by dynamic programming (equation 7 of Wang et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import IntArray, dot
from ..errors import SolocapError
from ..lifting.candidates import Candidates


@dataclass(frozen=True)
class Pick:
    """The animator's word on which candidate is right."""

    frame: int  # of the solver
    candidate: int


def select(candidates: Candidates, picks: Sequence[Pick], smoothness: float) -> IntArray:
    """The cheapest path through the candidates that passes through every pick.

    A step costs `smoothness` times the squared distance between its two poses.
    """
    costs = candidates.costs.astype(float)
    frames, kinds = costs.shape
    for pick in picks:
        if not (0 <= pick.frame < frames and 0 <= pick.candidate < kinds):
            raise SolocapError(f"a pick needs a frame below {frames} and a candidate below {kinds}")
        costs[pick.frame] = np.where(np.arange(kinds) == pick.candidate, 0, np.inf)

    poses = candidates.joints.reshape(frames, kinds, -1)
    sizes = dot(poses, poses)
    steps = sizes[1:, :, None] + sizes[:-1, None] - 2 * poses[1:] @ poses[:-1].swapaxes(1, 2)
    came_from = np.zeros((frames, kinds), int)
    for frame in range(1, frames):
        arrivals = costs[frame - 1] + smoothness * steps[frame - 1]
        came_from[frame] = arrivals.argmin(1)
        costs[frame] += arrivals.min(1)

    path = np.full(frames, costs[-1].argmin())
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path
