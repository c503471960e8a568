"""Combines several cameras' estimates of the joints, each trusted across its own view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from ..body import ARMS, JOINTS, LEGS, LIMB_JOINTS
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, runs, smooth
from .view import Estimate

_ROUNDS = 6
_OUTLIER = 4.0  # squared standard errors from the others, at which a joint's weight is halved
_EXCHANGED = 0.75  # of the cost, that exchanging left and right must come under
_SWAP_FRAMES = 5  # of a median filter, which keeps the ends of a swap sharp
_HAND_OVER_FRAMES, _CHANGING = 2.5, 0.04  # smoothing, where a view's say changes so much a frame
_MOVING = [LIMB_JOINTS[limbs, 1:].ravel() for limbs in (LEGS, ARMS)]
# The parts in which a camera can take left for right: the whole body, the legs or the arms.
_PARTS = [np.ones(len(JOINTS), bool), *(np.isin(range(len(JOINTS)), each) for each in _MOVING)]


@dataclass(frozen=True)
class Triangulation:
    """The joints as all cameras have them together, in the world."""

    joints: FloatArray  # (frames, JOINTS, 3)
    covariances: FloatArray  # (frames, JOINTS, 3, 3), within the pose
    centre_covariance: FloatArray  # (frames, 3, 3)
    trust: (
        FloatArray  # (views, frames, JOINTS), 0..1: how well each view agrees, with its own sides
    )


def triangulate(estimates: Sequence[Estimate]) -> Triangulation:
    """The robust, precision-weighted mean. Each view's pose is free to shift as a whole."""
    sided = _outvoted(estimates)
    own = np.array([each.joints for each in sided])
    precisions, centre_precisions = map(np.linalg.inv, zip(*(each.covariances() for each in sided)))
    shifts, trust = np.zeros_like(own[:, :, :1]), np.ones(own.shape[:-1])
    for _ in range(_ROUNDS):
        weighted = precisions * trust[..., None, None]
        joints = _mean(own - shifts, weighted, 0)
        shifts = _mean(own - joints, weighted, 2)[:, :, None]
        apart = own - shifts - joints
        trust = 1 / (1 + dot(apart, rot.rotate(precisions, apart)) / _OUTLIER)
        trust = smooth(trust, 1.0, axis=1)
    centres = np.array([each.centre for each in sided]) + shifts[:, :, 0]
    kept = [(new.joints == old.joints).all(-1) for new, old in zip(sided, estimates)]
    return Triangulation(
        _handed_over(joints + _mean(centres, centre_precisions, 0)[:, None], sided),
        np.linalg.inv(weighted.sum(0)),
        np.linalg.inv(centre_precisions.sum(0)),
        trust * kept,
    )


def _handed_over(joints: FloatArray, estimates: Sequence[Estimate]) -> FloatArray:
    """The joints without a jump where a camera starts or stops seeing them.

    What is smoothed there is their difference from a plain cross-fade, so the motion stays sharp.
    """
    seen = np.array([each.seen for each in estimates]) + 1e-9
    own = np.array([each.joints + each.centre[:, None] for each in estimates])
    faded = np.einsum("vf,vfji->fji", seen / seen.sum(0), own)
    changing = smooth(abs(np.gradient(seen, axis=1)).sum(0), _HAND_OVER_FRAMES)
    share = (changing / _CHANGING).clip(max=1)[:, None, None]
    return joints + share * (smooth(joints - faded, _HAND_OVER_FRAMES) - (joints - faded))


def _mean(points: FloatArray, precisions: FloatArray, axis: int) -> FloatArray:
    totals = rot.rotate(precisions, points).sum(axis)
    return np.linalg.solve(precisions.sum(axis), totals[..., None])[..., 0]


def _outvoted(estimates: Sequence[Estimate]) -> list[Estimate]:
    """The estimates, with left and right exchanged wherever the other views clearly say so.

    Two views alone gain alike, whichever of them is changed. Then the less sure one gives in.
    """
    sided, views = list(estimates), range(len(estimates))
    for part in _PARTS:
        every = np.tile(part, (len(sided[0]), 1))
        gains = np.array(
            [
                _EXCHANGED * _cost(own, others, part)
                - _cost(own.with_sides_exchanged(every), others, part)
                for own, others in ((sided[v], sided[:v] + sided[v + 1 :]) for v in views)
            ]
        )
        gains = median_filter(gains, (1, _SWAP_FRAMES))
        errors = np.array([each.errors[:, part, :2].mean((1, 2)) for each in sided])
        wrong = np.zeros(gains.shape, bool)
        for run in runs(gains.max(0) > 0):
            wrong[(gains[:, run].clip(0).sum(1) * errors[:, run].mean(1)).argmax(), run] = True
        sided = [own.with_sides_exchanged(np.outer(at, part)) for own, at in zip(sided, wrong)]
    return sided


def _cost(own: Estimate, others: Sequence[Estimate], part: FloatArray) -> FloatArray:
    """How far a part of one view lies from the other views' on each frame, in robust units."""
    total = np.zeros(len(own))
    for other in others:
        apart = (own.joints - other.joints)[:, part]
        spread = (own.covariances()[0] + other.covariances()[0])[:, part]
        squares = dot(apart, np.linalg.solve(spread, apart[..., None])[..., 0])
        total += (1 + np.log1p(squares).mean(1)) * other.seen
    return total * own.seen
