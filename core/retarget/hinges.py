"""Bends a limb whose IK lets its knee or elbow turn about one axis of the bone only."""

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, unit

# A limb that is kinked sideways at rest swivels this far at most to point as the performer's does.
_SWIVEL = np.radians(15)
_STRAIGHTEST = np.radians(0.5)  # the solver must see which way the limb bends


def hinged(
    rest: FloatArray,
    axis: FloatArray,
    limits: tuple[float, float],
    turns: FloatArray,
    bending: FloatArray,
) -> FloatArray:
    """Turns (frames, 2, 3, 3) of a limb's two bones that differ only about the hinge's `axis`.

    `rest` (2, 3) holds the bones at rest, and `limits` the hinge's range from there in radians,
    positive as it bends. The limb's end goes where the free `turns` take it, and the hinge
    comes to lie along `bending` (frames, 3), the axis about which they bend.
    """
    upper, lower = wanted = rot.rotate(turns, rest).swapaxes(0, 1)
    span = wanted.sum(0)
    a, b = rest - np.outer(rest @ axis, axis)
    at_rest = np.arctan2(np.cross(a, b) @ axis, a @ b)
    cosine = (dot(upper, lower) - np.prod(rest @ axis)) / (length(a) * length(b))
    bend = (np.arccos(cosine.clip(-1, np.cos(_STRAIGHTEST))) - at_rest).clip(*limits)
    hinge = rot.from_vector(bend[:, None] * axis)
    own = rest[0] + hinge @ rest[1]

    turn = rot.frame(span, bending) @ rot.inverse(rot.frame(own, axis))
    line = unit(span)
    have, want = (np.cross(line, each) for each in (turn @ rest[0], upper))
    swivel = np.arctan2(
        dot(np.cross(have, want), line), abs(dot(have, want)) + 1e-5 * dot(own, own)
    )
    turn = rot.from_vector(swivel.clip(-_SWIVEL, _SWIVEL)[:, None] * line) @ turn
    return np.stack([turn, turn @ hinge], 1)
