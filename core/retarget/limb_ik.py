"""Analytic two-bone inverse kinematics for arms and legs, with optional hinge constraints."""

import numpy as np

from ..body import HINGE_AXES, REST_DIRECTIONS
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, unit
from .bone_map import LIMB_ROLES
from .target import Target

# A limb that is kinked sideways at rest swivels this far at most to point as the performer's does.
_MAX_SWIVEL = np.radians(15)
_MIN_BEND = np.radians(0.5)  # Blender's IK solver must see which way a limb bends


def two_bone_ik(
    limb: int, upper: FloatArray, lower: FloatArray, lengths: FloatArray, shift: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The world rotations of a limb's two bones after its end is moved by `shift` (frames, 3).

    An end that is out of reach gets as near as it can.
    """
    (a, b), hinge = lengths, HINGE_AXES[limb]
    bend = rot.twist(rot.inverse(upper) @ lower, hinge)

    def about_hinge(angles: FloatArray) -> FloatArray:
        return rot.from_vector(angles[:, None] * hinge)

    def lead(bend: FloatArray) -> FloatArray:
        return np.arctan2(b * np.sin(bend), a + b * np.cos(bend))

    span = (a * upper + b * upper @ about_hinge(bend)) @ REST_DIRECTIONS[limb]
    cosine = (length(span + shift) ** 2 - a * a - b * b) / (2 * a * b)
    new_bend = np.arccos(cosine.clip(-0.98, np.cos(_MIN_BEND)))
    upper = rot.between(span, span + shift) @ upper @ about_hinge(lead(bend) - lead(new_bend))
    return upper, upper @ about_hinge(new_bend)


def constrain_to_hinge(target: Target, limb: int, rotations: FloatArray) -> FloatArray:
    """The nearest world rotations (frames, 2, 3, 3) of a limb's two bones that its hinge allows."""
    hinge, roles = target.controls.hinges[limb], LIMB_ROLES[limb]
    to_t_pose = np.array([target.to_t_pose[role] for role in roles[:2]])
    axis, (least, most) = target.skeleton.axes[hinge.bone][:, hinge.axis], hinge.limits
    if to_t_pose[0] @ axis @ HINGE_AXES[limb] < 0:
        axis, least, most = -axis, -most, -least
    rest = np.diff([target.head(role) for role in roles], axis=0)
    bending = rotations[:, 0] @ HINGE_AXES[limb]
    return _hinge_rotations(
        rest, axis, (least, most), rotations @ to_t_pose, bending
    ) @ rot.inverse(to_t_pose)


def _hinge_rotations(
    rest: FloatArray,
    axis: FloatArray,
    limits: tuple[float, float],
    turns: FloatArray,
    bending: FloatArray,
) -> FloatArray:
    """The rotations (frames, 2, 3, 3) of a limb's two bones that differ only about `axis`.

    `rest` (2, 3) holds the bones at rest, and `limits` the hinge's range from there in radians,
    positive as it bends. The limb's end goes where the unconstrained `turns` take it, and the hinge
    comes to lie along `bending` (frames, 3), the axis about which they bend.
    """
    upper, lower = wanted = rot.rotate(turns, rest).swapaxes(0, 1)
    span = wanted.sum(0)
    a, b = rest - np.outer(rest @ axis, axis)
    at_rest = np.arctan2(np.cross(a, b) @ axis, a @ b)
    cosine = (dot(upper, lower) - np.prod(rest @ axis)) / (length(a) * length(b))
    bend = (np.arccos(cosine.clip(-1, np.cos(_MIN_BEND))) - at_rest).clip(*limits)
    hinge = rot.from_vector(bend[:, None] * axis)
    own = rest[0] + hinge @ rest[1]

    turn = rot.frame(span, bending) @ rot.inverse(rot.frame(own, axis))
    line = unit(span)
    have, want = (np.cross(line, each) for each in (turn @ rest[0], upper))
    swivel = np.arctan2(
        dot(np.cross(have, want), line), abs(dot(have, want)) + 1e-5 * dot(own, own)
    )
    turn = rot.from_vector(swivel.clip(-_MAX_SWIVEL, _MAX_SWIVEL)[:, None] * line) @ turn
    return np.stack([turn, turn @ hinge], 1)
