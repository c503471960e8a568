"""The candidates of every frame: the other poses that the same evidence allows, and the doubt."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, softmax

from ..body import TORSO, from_limb_bones, limb_bones
from ..evidence.keypoints import JOINT_KEYPOINTS
from ..evidence.observations import Observations
from ..evidence.virtual_camera import VirtualCamera
from ..geometry.arrays import FloatArray, Framewise, centred, dot, length, smooth, unit
from ..models import weights_of
from .ambiguities import ambiguous_poses, find_swaps, swap
from .anatomy import is_possible, with_lengths
from .hypotheses import FAR_OFF, hypothesis_features, hypothesise
from .network import Proposal, features
from .posing import hinge_axes
from .sparse import Problem, Weights, lift, shipped_bases

COUNT = 8
DISTINCT = 0.1  # metres at some joint, between any two candidates
DOUBTFUL = 0.15  # a limb's doubt from which it is worth a look

_WEIGHTS = Weights(sparsity=0.006, limbs=3.0, prior=0.003, rounding=0.03, iterations=3)
_SURENESS = 6  # exponent on confidence: the network has already made the most of doubtful points
_FROM_EVIDENCE = 0.7  # share of the doubt; the rest is the probability of candidates that disagree
_BOLDER, _LAST_RESORT = (2.0, -1.5), 15.0  # multiples of the hypotheses, and their cost
_FRAMES_AT_ONCE = 256
_STEADY_FRAMES = 1.0


@dataclass(frozen=True)
class ImagePoints(Framewise):
    """Where the joints were detected, with left and right as the proposal has them."""

    points: FloatArray  # (frames, JOINTS, 2), from the view's axis, metres at the hips' distance
    confidence: FloatArray  # (frames, JOINTS)
    distance: FloatArray  # (frames,), from the camera to the hips, metres

    @classmethod
    def of(cls, proposal: Proposal, camera: VirtualCamera, confidence: FloatArray) -> "ImagePoints":
        distance = proposal.radius / camera.size
        points = camera.points[:, JOINT_KEYPOINTS] * proposal.radius[:, None, None]
        confidence = confidence[:, JOINT_KEYPOINTS]
        expected = project(proposal.joints, distance[:, None])
        seen = swap(np.dstack([points, confidence]), find_swaps(points, confidence > 0, expected))
        return cls(seen[..., :2], seen[..., 2], distance)


def project(points: FloatArray, distance: FloatArray) -> FloatArray:
    """Projects view-space points (..., 3) onto the hips' plane, `distance` (...) away."""
    return points[..., :2] / (1 + points[..., 2] / distance).clip(0.1)[..., None]


@dataclass(frozen=True)
class Candidates(Framewise):
    """Each frame's candidates. The first is in use until a pick; the others follow by cost."""

    fitted: FloatArray  # (frames, JOINTS, 3), the first before its bones get their exact lengths
    joints: FloatArray  # (frames, COUNT, JOINTS, 3), metres, view space, centred
    costs: FloatArray  # (frames, COUNT), negative log probabilities; infinite where there is none
    doubt: FloatArray  # (frames, limbs), the probability that a bone is more than 30 degrees off

    def of(self, limb: int | None) -> tuple[FloatArray, FloatArray]:
        """The poses and costs for the whole body, or those that differ in one limb alone."""
        if limb is None:
            return self.joints, self.costs
        return with_limb(self.joints[:, :1], limb, self.joints), self.costs


def with_limb(joints: FloatArray, limb: int, other: FloatArray) -> FloatArray:
    """The poses `joints` (..., JOINTS, 3) with one limb's bones taken from `other`."""
    own = np.arange(len(TORSO))[:, None, None] == limb
    bones = np.where(own, limb_bones(other), limb_bones(joints))
    return from_limb_bones(joints[..., TORSO, :], bones)


def find_candidates(
    proposal: Proposal,
    image: ImagePoints,
    observations: Observations,
    up: FloatArray,
    lengths: FloatArray,
) -> Candidates:
    """Finds one shot's candidates. `up` is in the stabilised frame; `lengths` are the `EDGES`'."""
    hinges, camera = hinge_axes(proposal.rotations), observations.virtual_camera()
    shown = features(camera, observations.confidence, observations.visibility_depth, up)
    inputs = hypothesis_features(
        shown, proposal.joints, proposal.joint_error, proposal.radius, hinges
    )
    shifts, odds, doubt = (
        smooth(out, _STEADY_FRAMES) for out in hypothesise(weights_of("second_guess"), inputs)
    )
    parts = []
    for start in range(0, len(inputs), _FRAMES_AT_ONCE):
        at = slice(start, start + _FRAMES_AT_ONCE)
        first = _fitted(proposal[at], image[at], lengths)
        pool = [first[:, None], first[:, None] + shifts[at], ambiguous_poses(first, hinges[at])]
        poses = with_lengths(np.concatenate(pool, 1), lengths).astype("f4")
        joints, costs = distinct(poses, -log_softmax(odds[at], 1), lengths)
        if (few := np.isinf(costs[:, -1])).any():  # bolder hypotheses fill the list
            bolder = np.concatenate([first[few, None] + by * shifts[at][few] for by in _BOLDER], 1)
            poses = np.concatenate([joints[few], with_lengths(bolder, lengths)], 1)
            more = np.full(bolder.shape[:2], _LAST_RESORT)
            joints[few], costs[few] = distinct(poses, np.hstack([costs[few], more]), lengths)
        disagreement = (1 - _FROM_EVIDENCE) * _disagreement(joints, costs)
        parts.append(
            Candidates(first, joints, costs, _FROM_EVIDENCE * expit(doubt[at]) + disagreement)
        )
    return Candidates.joined(parts)


def _fitted(proposal: Proposal, image: ImagePoints, lengths: FloatArray) -> FloatArray:
    """The proposal (frames, JOINTS, 3) fitted to the picture, as a sparse pose of these lengths."""
    problem = Problem(
        image.points[:, None],
        image.confidence[:, None] ** _SURENESS,
        lengths,
        proposal.joints[:, None],
        proposal.joint_error[:, None],
        1 / image.distance[:, None],
    )
    return lift(problem, shipped_bases(), _WEIGHTS).joints[:, 0]


def distinct(
    pool: FloatArray, costs: FloatArray, lengths: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The first of each frame's poses, then the cheapest that are possible and visibly new."""
    frames, pool = np.arange(len(pool)), centred(pool)
    left = np.where(is_possible(pool, lengths), costs, np.inf)
    chosen, kept = [pool[:, 0]], [costs[:, 0]]
    for _ in range(1, COUNT):
        left[length(pool - chosen[-1][:, None]).max(-1) < 1.02 * DISTINCT] = np.inf
        best = left.argmin(1)
        kept.append(left[frames, best])
        exists = np.isfinite(kept[-1])[:, None, None]
        chosen.append(np.where(exists, pool[frames, best], pool[:, 0]))
    return np.stack(chosen, 1), np.stack(kept, 1)


def _disagreement(joints: FloatArray, costs: FloatArray) -> FloatArray:
    """The probability (frames, limbs) of the candidates in which a limb points another way."""
    bones = unit(limb_bones(joints))
    differs = dot(bones, bones[:, :1]).min(-1) < np.cos(FAR_OFF)
    return (softmax(-costs, 1)[..., None] * differs).sum(1)
