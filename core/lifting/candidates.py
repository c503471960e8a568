"""The alternatives for every frame: what else the same evidence could mean, and the doubt."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, softmax

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, dot, length, smooth, unit
from ..body import HINGE_AXES, JOINTS, LIMBS
from ..framewise import Framewise
from ..models import weights_of
from ..sightings import Sightings
from .anatomy import is_possible, with_lengths
from .bases import centred, shipped_bases
from .mistakes import undone
from .proposal import Proposal
from .second_guess import FAR_OFF, clues, second_guess
from .sparse import Problem, Terms, lift
from .swaps import find_swaps, swap
from .view import View, features

COUNT = 8
VISIBLE = 0.1  # metres at some joint, between any two candidates
DOUBTFUL = 0.15  # a limb's doubt from which it is worth a look

_TERMS = Terms(sparsity=0.006, limbs=3.0, prior=0.003, rounding=0.03, iterations=3)
_SURENESS = 6  # exponent on confidence: the network has already made the most of doubtful points
_FROM_EVIDENCE = 0.7  # share of the doubt; the rest is the chance of the candidates that disagree
_BOLDER, _LAST_RESORT = (2.0, -1.5), 15.0  # multiples of the guesses, and their cost
_FRAMES_AT_ONCE = 256
_STEADY_FRAMES = 1.0


@dataclass(frozen=True)
class Candidates(Framewise):
    """The first is the one in use until a pick; the others follow by their cost."""

    fitted: FloatArray  # (frames, JOINTS, 3), the first before its bones get their exact lengths
    joints: FloatArray  # (frames, COUNT, JOINTS, 3), metres, view space, centred
    costs: FloatArray  # (frames, COUNT), minus the log of the chance; infinite where there is none
    doubt: FloatArray  # (frames, limbs), the chance that a bone is more than 30 degrees off
    searched: BoolArray  # (frames,)


def lifted_proposal(
    proposal: Proposal, view: View, confidence: FloatArray, lengths: FloatArray
) -> FloatArray:
    """(frames, JOINTS, 3): fitted to the points again, as a sparse pose with these bone lengths."""
    nearness = view.size / proposal.radius
    points = view.points[:, : len(JOINTS)] * proposal.radius[:, None, None]
    seen = np.dstack([points, confidence[:, : len(JOINTS)] ** _SURENESS])
    expected = proposal.joints[..., :2] / (1 + proposal.joints[..., 2:] * nearness[:, None, None])
    seen = swap(seen, find_swaps(points, seen[..., 2] > 0, expected))[:, None]
    starts, doubt = proposal.joints[:, None], proposal.joint_error[:, None]
    problem = Problem(seen[..., :2], seen[..., 2], lengths, starts, doubt, nearness[:, None])
    return lift(problem, shipped_bases(), _TERMS).joints[:, 0]


def find_candidates(
    proposal: Proposal, view: View, sightings: Sightings, up: FloatArray, lengths: FloatArray
) -> Candidates:
    """`up` is in steady space, and `lengths` are the body's `EDGES`."""
    hinges = rot.rotate(proposal.rotations[:, LIMBS[:, 0]], HINGE_AXES)
    shown = features(view, sightings.confidence, sightings.hints, up)
    inputs = clues(shown, proposal.joints, proposal.joint_error, proposal.radius, hinges)
    shifts, odds, doubt = (
        smooth(out, _STEADY_FRAMES) for out in second_guess(weights_of("second_guess"), inputs)
    )
    parts = []
    for start in range(0, len(inputs), _FRAMES_AT_ONCE):
        at = slice(start, start + _FRAMES_AT_ONCE)
        first = lifted_proposal(proposal[at], view[at], sightings.confidence[at], lengths)
        pool = np.concatenate(
            [first[:, None], first[:, None] + shifts[at], undone(first, hinges[at])], 1
        )
        joints, costs = distinct(
            with_lengths(pool, lengths).astype("f4"), -log_softmax(odds[at], 1), lengths
        )
        if (few := np.isinf(costs[:, -1])).any():  # bolder guesses fill the list
            bolder = np.concatenate([first[few, None] + by * shifts[at][few] for by in _BOLDER], 1)
            pool = np.concatenate([joints[few], with_lengths(bolder, lengths)], 1)
            padded = np.pad(
                costs[few], ((0, 0), (0, bolder.shape[1])), constant_values=_LAST_RESORT
            )
            joints[few], costs[few] = distinct(pool, padded, lengths)
        chance = _FROM_EVIDENCE * expit(doubt[at]) + (1 - _FROM_EVIDENCE) * _disagreement(
            joints, costs
        )
        parts.append(Candidates(first, joints, costs, chance, np.zeros(len(joints), bool)))
    return Candidates.joined(parts)


def distinct(
    pool: FloatArray, costs: FloatArray, lengths: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The first of each frame's poses, then the cheapest that are possible and visibly new."""
    frames, pool = np.arange(len(pool)), centred(pool)
    left = np.where(is_possible(pool, lengths), costs, np.inf)
    chosen, kept = [pool[:, 0]], [costs[:, 0]]
    for _ in range(1, COUNT):
        left[length(pool - chosen[-1][:, None]).max(-1) < 1.02 * VISIBLE] = np.inf
        best = left.argmin(1)
        kept.append(left[frames, best])
        chosen.append(
            np.where(np.isfinite(kept[-1])[:, None, None], pool[frames, best], pool[:, 0])
        )
    return np.stack(chosen, 1), np.stack(kept, 1)


def _disagreement(joints: FloatArray, costs: FloatArray) -> FloatArray:
    """(frames, limbs): the chance of the candidates in which the limb points quite another way."""
    bones = unit(np.diff(joints.reshape(len(joints), COUNT, 4, 3, 3), axis=-2))
    differs = dot(bones, bones[:, :1]).min(-1) < np.cos(FAR_OFF)
    return (softmax(-costs, 1)[..., None] * differs).sum(1)
