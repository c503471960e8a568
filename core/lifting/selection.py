"""Selection over time: one candidate for each frame, by dynamic programming.

This is equation 7 of Wang et al., solved by the Viterbi algorithm.
"""

from dataclasses import replace

import numpy as np

from ..evidence.observations import Observations
from ..geometry.arrays import FloatArray, IntArray, dot
from .swaps import JOINT_ORDERS, swap

_SWAP_COSTS = np.array([0, 1.0, 1.0, 1.5])  # of each swap, for each frame that it lasts
_JUMP = 0.2  # radii a frame squared, from which a keypoint's acceleration is a jump
_SURE = 0.6  # the confidence from which a keypoint counts in full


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


def select_sides(observations: Observations) -> Observations:
    """Undoes the detector's swaps of left and right, by the labelling that moves most smoothly.

    The detector's own labels are the first candidate. Legs that cross are told from legs that
    swap by acceleration, so a state of the path is the labelling of two successive frames.
    """
    count = len(JOINT_ORDERS)
    points = observations.virtual_camera().points[:, JOINT_ORDERS].astype("f4")
    sure = (observations.confidence[:, JOINT_ORDERS].min(1) / _SURE).clip(max=1)
    weights = np.minimum.reduce([sure[:-2], sure[1:-1], sure[2:]])
    transitions = np.full((len(weights), count, count, count, count), np.inf, "f4")
    for before, now in np.ndindex(count, count):
        jumps = points[2:] - (2 * points[1:-1, now] - points[:-2, before])[:, None]
        costs = np.log1p(dot(jumps, jumps) / _JUMP**2)
        transitions[:, now, :, before, now] = dot(costs, weights[:, None])
    pairs = np.tile((_SWAP_COSTS[:, None] + _SWAP_COSTS).ravel() / 2, (len(points) - 1, 1))
    path = viterbi(pairs, transitions.reshape(-1, count**2, count**2))
    swaps = np.append(path // count, path[-1] % count)

    def swapped(values: FloatArray) -> FloatArray:
        return swap(values.reshape(*values.shape[:2], -1), swaps).reshape(values.shape)

    own = ("rays", "confidence", "visibility_depth", "peak_rays", "peak_scores")
    return replace(observations, **{name: swapped(getattr(observations, name)) for name in own})
