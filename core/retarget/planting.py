"""Puts a target's hands and feet where the performer's contacts are, at its own proportions."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.special import softmax

from .. import rotations as rot
from ..arrays import FloatArray, length, ramp
from ..body import HINGE_AXES
from ..limbs import REST_DIRECTIONS

_RELAX_S = 0.1  # over which a correction fades once a contact ends
_GRIP = 1e6  # stiffness of a firm contact, against 1 for leaving the limb as it is
_STRAIGHTEST = np.radians(0.5)  # a limb that IK may drive must show which way it bends
_LOWEST = 0.004  # of the leg's length, within which heel and ball are both the lowest
_ON_FLOOR = (0.03, 0.015)  # metres, from surely not to surely


def holding(own: FloatArray, wanted: FloatArray, firm: FloatArray, rate: float) -> FloatArray:
    """The least shift (frames, 3) of a hand or foot that stills its points while they are firm.

    `own` and `wanted` (frames, points, 3) are where the target and the performer have them. Only
    the steps of `wanted` count, so a character with wide hips keeps its wide stance.
    """
    grip = np.minimum(firm[1:], firm[:-1])
    if not grip.any():
        return np.zeros((len(own), 3))
    weights = _GRIP * grip**4
    steps = np.diff(wanted, axis=0) * ramp(grip, 1.0, 0.8)[..., None] - np.diff(own, axis=0)
    stiffness = np.pad(weights.sum(1) + (_RELAX_S * rate) ** 2, 1)
    pulls = np.pad((weights[..., None] * steps).sum(1), ((1, 1), (0, 0)))
    bands = [1 + stiffness[1:] + stiffness[:-1], -stiffness[1:]]
    return solveh_banded(bands, -np.diff(pulls, axis=0), lower=True)


def settled(heights: FloatArray, firm: FloatArray) -> FloatArray:
    """A sole's heights, with firm contacts near the floor exactly on it."""
    return heights.clip(0) * (1 - ramp(firm, 0.5, 1.0) * ramp(heights, *_ON_FLOOR))


def lowest_to(own: FloatArray, wanted: FloatArray, leg: float) -> FloatArray:
    """The rise (frames,) that takes the lowest of heights `own` (frames, points) to `wanted`."""
    return (softmax(-wanted / (_LOWEST * leg), axis=1) * (wanted - own)).sum(1)


def bend_of(limb: int, upper: FloatArray, lower: FloatArray) -> FloatArray:
    return rot.twist(rot.inverse(upper) @ lower, HINGE_AXES[limb])


def reach(
    limb: int, upper: FloatArray, bend: FloatArray, lengths: FloatArray, shift: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """World rotations of a limb's two bones, with its end moved by `shift`, or nearly."""
    (a, b), hinge = lengths, HINGE_AXES[limb]

    def about_hinge(angles: FloatArray) -> FloatArray:
        return rot.from_vector(angles[:, None] * hinge)

    def lead(bend: FloatArray) -> FloatArray:
        return np.arctan2(b * np.sin(bend), a + b * np.cos(bend))

    span = (a * upper + b * upper @ about_hinge(bend)) @ REST_DIRECTIONS[limb]
    cosine = (length(span + shift) ** 2 - a * a - b * b) / (2 * a * b)
    new_bend = np.arccos(cosine.clip(-0.98, np.cos(_STRAIGHTEST)))
    upper = rot.between(span, span + shift) @ upper @ about_hinge(lead(bend) - lead(new_bend))
    return upper, upper @ about_hinge(new_bend)
