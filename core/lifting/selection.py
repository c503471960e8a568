"""Selection over time: one candidate for each frame, by dynamic programming.

This is equation 7 of Wang et al., solved by the Viterbi algorithm.
"""

import numpy as np

from ..geometry.arrays import FloatArray, IntArray, dot


def viterbi(costs: FloatArray, transitions: FloatArray) -> IntArray:
    """The cheapest path through states with `costs` (frames, states).

    `transitions` (frames - 1, to, from) are the costs of the steps between frames.
    """
    costs, came_from = costs.astype(float), np.zeros(costs.shape, int)
    for frame in range(1, len(costs)):
        arrivals = costs[frame - 1] + transitions[frame - 1]
        came_from[frame] = arrivals.argmin(1)
        costs[frame] += arrivals.min(1)

    path = np.full(len(costs), costs[-1].argmin())
    for frame in range(len(costs) - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path


def select(poses: FloatArray, costs: FloatArray, smoothness: float) -> IntArray:
    """The cheapest path through `poses` (frames, candidates, ...).

    A step costs `smoothness` times the squared distance between its two poses.
    """
    poses = poses.reshape(*costs.shape, -1)
    sizes = dot(poses, poses)
    steps = sizes[1:, :, None] + sizes[:-1, None] - 2 * poses[1:] @ poses[:-1].swapaxes(1, 2)
    return viterbi(costs, smoothness * steps)
