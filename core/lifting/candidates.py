"""The candidates of each limb: the other poses that the picture allows.

A vocabulary of limb poses is weighted by its prior, the picture and the proposal. The candidates
are then chosen greedily, to cover the most probability. They take little time to make, so they are
made for the frames that are asked for, and are not stored.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import logsumexp, softmax

from ..body import LIMB_JOINTS, LIMBS, TORSO, limb_bones, torso_axes, with_limb
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, centred, dot, length, unit
from ..models import weights_of
from .anatomy import is_possible, with_lengths
from .doubt import FAR_OFF
from .fitting import WEIGHTS, Lifting, project
from .swaps import relabelled

COUNT = 8
DISTINCT = 0.1  # metres at some joint, by which a pose is visibly another

_LIKELIEST = 40  # words among which the candidates are chosen
_PRIOR_POWER, _IMAGE_POWER, _PROPOSAL_POWER = 0.5, 1.5, 2.0  # of the posterior's three factors
_IMAGE_ERROR = (0.18, 0.06)  # metres from a word to a detection, at confidence 0 and 1
_PROPOSAL_ERROR = 0.1  # metres from a word to the proposal, beside twice its expected error
_CANDIDATE_ERROR = 0.08  # metres, by which fitting may move a candidate's limb
_FITTING = replace(WEIGHTS, prior=0.01, spacing=0.2, diversity=10.0)
_SWAP_PROBABILITY = 0.01


@cache
def _vocabulary() -> tuple[FloatArray, FloatArray]:
    """The latent model's words (limbs, words, 2, 3) as bone directions, and their log priors."""
    model = weights_of("latent")
    ends = model["limb_words"].reshape(len(LIMBS), -1, 2, 3)
    prior = logsumexp(model["root"][:, None, None] + model["limbs"], axis=(1, 2))
    return unit(np.diff(ends, axis=2, prepend=0)), prior


def alike(directions: FloatArray, others: FloatArray) -> BoolArray:
    """Marks the limbs (..., 2, 3) whose two bones both lie within `FAR_OFF` of the others'."""
    return dot(directions, others).min(-1) > np.cos(FAR_OFF)


def limb_posterior(lifting: Lifting, limb: int) -> tuple[FloatArray, FloatArray]:
    """The vocabulary in view space (frames, words, 2, 3), and its unnormalised log posterior."""
    (words, prior), ends = (each[limb] for each in _vocabulary()), LIMB_JOINTS[limb, 1:]
    words = words @ rot.inverse(torso_axes(lifting.joints))[:, None]
    root = lifting.joints[:, TORSO[limb]] + lifting.centres
    points = root[:, None, None] + (words * _bone_lengths(lifting, limb)).cumsum(2)

    image, proposal = lifting.image, lifting.proposal
    confidence = image.confidence[:, None, ends]
    seen = project(points, image.distance[:, None, None]) - image.points[:, None, ends]
    seen = np.log1p(dot(seen, seen) / np.interp(confidence, (0, 1), _IMAGE_ERROR) ** 2)
    variances = (2 * proposal.joint_error[:, None, ends]) ** 2 + _PROPOSAL_ERROR**2
    proposed = np.log1p(((points - proposal.joints[:, None, ends]) ** 2 / variances).sum((2, 3)))
    seen = (seen * (confidence > 0)).sum(2)
    return words, _PRIOR_POWER * prior - _IMAGE_POWER * seen - _PROPOSAL_POWER * proposed


def _bone_lengths(lifting: Lifting, limb: int) -> FloatArray:
    return length(lifting.body.offsets[LIMBS[limb, 1:]])[:, None]


def cover(
    directions: FloatArray, scores: FloatArray, offered: FloatArray, count: int
) -> tuple[FloatArray, FloatArray]:
    """The `count` limbs that cover the most probability, and the share that each one covers.

    `directions` (frames, n, 2, 3) are samples with log `scores`. Those that are like one of the
    limbs already `offered` (frames, m, 2, 3) do not count.
    """
    frames = np.arange(len(scores))[:, None]
    scores = np.where(alike(directions[:, :, None], offered[:, None]).any(2), -1e3, scores)
    best = np.argsort(-scores, axis=1)[:, :_LIKELIEST]
    directions, mass = directions[frames, best], softmax(scores[frames, best], 1) + 1e-9
    upper, lower = (each @ each.swapaxes(1, 2) for each in np.moveaxis(directions, 2, 0))
    near, limbs, shares = np.minimum(upper, lower) > np.cos(FAR_OFF), [], []
    for _ in range(count):
        covered = mass * near[frames[:, 0], dot(near, mass[:, None]).argmax(1)]
        limbs.append(unit(np.einsum("fn,fnbi->fbi", covered / covered.max(1)[:, None], directions)))
        shares.append(covered.sum(1))
        mass = mass - covered * (1 - 1e-9)
    return np.stack(limbs, 1), np.stack(shares, 1)


def limb_candidates(lifting: Lifting, limb: int) -> tuple[FloatArray, FloatArray]:
    """A limb's bones (frames, COUNT, 2, 3) and their probabilities. The first is the best guess."""
    first, doubt = limb_bones(lifting.joints)[:, limb, None], lifting.doubt[:, limb, None]
    others, shares = cover(*limb_posterior(lifting, limb), unit(first), COUNT - 1)
    bones = np.concatenate([first, others * _bone_lengths(lifting, limb)], 1)
    return bones, np.hstack([1 - doubt, doubt * shares])


def fit_limbs(lifting: Lifting, limb: int, bones: FloatArray) -> FloatArray:
    """Fits other poses (frames, n, 2, 3) of one limb to the picture, and keeps them apart."""
    first = lifting.joints[:, None]
    errors = lifting.proposal.joint_error[:, None].repeat(1 + bones.shape[1], axis=1)
    errors[:, 1:, LIMB_JOINTS[limb, 1:]] = _CANDIDATE_ERROR
    starts = np.concatenate([first, with_limb(first, limb, bones)], 1)
    fitted = limb_bones(lifting.fitted(starts, errors, _FITTING))[:, 1:, limb]
    return unit(fitted) * _bone_lengths(lifting, limb)


def candidates_at(lifting: Lifting, frame: int, limb: int | None) -> FloatArray:
    """One frame's candidates (COUNT, JOINTS, 3): the best guess, and the others by probability.

    Those of the whole body are the likeliest of all limbs' candidates and of the swapped poses.
    """
    lifting, first = lifting[frame : frame + 1], lifting.joints[frame]
    limbs = range(len(LIMBS)) if limb is None else [limb]
    found = [limb_candidates(lifting, each) for each in limbs]
    probabilities = np.array([each[0, 1:] for _, each in found])
    poses, chances = [first[None]], [[np.inf]]
    least = np.sort(probabilities, axis=None)[1 - COUNT]
    for each, (bones, _), own in zip(limbs, found, probabilities):
        if (wanted := own >= least).any():
            [fitted] = fit_limbs(lifting, each, bones[:, 1:][:, wanted])
            poses.append(with_limb(first, each, fitted))
            chances.append(own[wanted])
    if limb is None:
        swapped = with_lengths(relabelled(first)[1:], lifting.lengths)
        usable = is_possible(swapped, lifting.lengths)
        usable &= length(swapped - centred(first)).max(1) > DISTINCT
        poses.append(swapped[usable])
        chances.append([_SWAP_PROBABILITY] * usable.sum())
    return np.concatenate(poses)[np.argsort(-np.concatenate(chances), kind="stable")[:COUNT]]
