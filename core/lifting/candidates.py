"""The alternatives for every frame: what else the same evidence could mean."""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, unit
from ..body import HINGE_AXES, JOINTS, LIMB_NAMES, LIMBS, Body
from .bases import centred, edge_lengths, shipped_bases
from .proposal import Proposal
from .sparse import Problem, Terms, lift
from .swaps import ARMS_SWAPPED, FACING_SWAPPED, LEGS_SWAPPED, NO_SWAP, ORDERS, find_swaps, swap
from .view import View

# What each candidate starts from. The numbering is the same on every frame.
KINDS = (
    "best guess",
    *(f"{limb} at another depth" for limb in LIMB_NAMES),
    "legs swapped",
    "arms swapped",
    "facing the other way",
)
_SWAPS = [NO_SWAP] * 5 + [LEGS_SWAPPED, ARMS_SWAPPED, FACING_SWAPPED]
LABELS = ORDERS[_SWAPS, : len(JOINTS)]  # (KINDS, JOINTS): the point that each joint is fitted to

_TERMS = Terms(sparsity=0.006, limbs=3.0, prior=0.003, rounding=0.03, diversity=3.0, iterations=3)
_SURPRISE = 0.03  # the weight of the prior when candidates are ranked, not fitted
_HANDICAP = 0.3  # of the alternatives: where all are doubtful, changing among them only adds jumps
_SURENESS = 6  # exponent on confidence: the network has already made the most of doubtful points
_VISIBLE_CHANGE = 0.15  # metres
_FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class Candidates:
    joints: FloatArray  # (frames, KINDS, JOINTS, 3), metres, view space, centred
    costs: FloatArray  # (frames, KINDS), metres of reprojection error; lower is likelier


def alternatives(joints: FloatArray, hinges: FloatArray) -> FloatArray:
    """(frames, KINDS, JOINTS, 3): poses that look like `joints` from the camera.

    `hinges` (frames, limbs, 3) are the axes that knees and elbows would best keep bending about.
    """
    starts = joints[:, LABELS]
    starts[:, -1, :, 2] = 2 * joints[..., 2].mean(1, keepdims=True) - starts[:, -1, :, 2]

    # Either bone of a limb, or both, can point the other way in depth.
    limbs = joints.reshape(-1, 4, 1, 3, 3)
    signs = np.ones((3, 2, 3))
    signs[..., 2] = [(1, -1), (-1, 1), (-1, -1)]
    bones = np.diff(limbs, axis=-2) * signs
    flipped = limbs[..., :1, :] + bones.cumsum(-2)
    change = length(flipped - limbs[..., 1:, :]).max(-1)
    bend = np.cross(unit(bones[..., 0, :]), unit(bones[..., 1, :]))
    against = (length(bend) - dot(bend, hinges[:, :, None])) / 2
    best = (against + np.maximum(change, 3 * _VISIBLE_CHANGE - 2 * change)).argmin(-1)
    for limb in range(4):
        starts[:, 1 + limb, 3 * limb + 1 : 3 * limb + 3] = flipped[
            range(len(best)), limb, best[:, limb]
        ]
    return starts


def find_candidates(
    proposal: Proposal, view: View, confidence: FloatArray, body: Body
) -> Candidates:
    nearness = view.size / proposal.radius
    points = view.points[:, : len(JOINTS)] * proposal.radius[:, None, None]
    seen = np.dstack([points, confidence[:, : len(JOINTS)] ** _SURENESS])
    expected = proposal.joints[..., :2] / (1 + proposal.joints[..., 2:] * nearness[:, None, None])
    seen = swap(seen, find_swaps(points, seen[..., 2] > 0, expected))[:, LABELS]

    hinges = rot.rotate(proposal.rotations[:, LIMBS[:, 0]], HINGE_AXES)
    starts = alternatives(proposal.joints, hinges)
    doubt = proposal.joint_error[:, LABELS]
    lengths = edge_lengths(body.rest[JOINTS])
    joints, costs = [], []
    for first in range(0, len(starts), _FRAMES_AT_ONCE):
        at = slice(first, first + _FRAMES_AT_ONCE)
        problem = Problem(
            seen[at, ..., :2],
            seen[at, ..., 2],
            lengths,
            starts[at],
            doubt[at],
            nearness[at, None],
        )
        lifted = lift(problem, shipped_bases(), _TERMS)
        surprise = (
            abs(lifted.joints - centred(proposal.joints[at, None])) / proposal.joint_error[at, None]
        )
        joints.append(lifted.joints)
        costs.append(
            lifted.reprojection + lifted.implausibility + _SURPRISE * surprise.sum((-1, -2))
        )
    return Candidates(
        np.concatenate(joints), np.concatenate(costs) + _HANDICAP * (np.arange(len(KINDS)) > 0)
    )
