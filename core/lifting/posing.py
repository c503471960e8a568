"""Bone rotations for a pose that is given as twelve joints."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..body import (
    BONES,
    EXTREMITIES,
    HINGE_AXES,
    JOINTS,
    LIMB_JOINTS,
    LIMBS,
    MIDDLES,
    SKELETON,
    Body,
    bend_limbs,
    limb_bones,
    paired,
    torso_axes,
)
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, ramp, smooth, unit
from .contacts import firmness
from .network import Proposal

_HINGE_TRUST = 0.45  # the proposal knows a limb's twist better than a slight bend shows it
_POLE = 0.05  # metres
_TOO_FAST = np.radians([45, 70])  # a frame
# A knee or an elbow opens this many times faster than any other joint turns.
_HINGE_SPEED = np.where(np.isin(range(len(BONES)), LIMBS[:, 1]), 1.7, 1.0)
_SPREAD_FRAMES = 2
_MASSES = np.array([17, 6, 2, 19, 3, 1.5] * 2) / 97  # of the body, carried by each of `JOINTS`
_TOES = paired("ToeBase")


def hinge_axes(rotations: FloatArray) -> FloatArray:
    """The axes (frames, limbs, 3) that the knees and elbows bend about."""
    return rot.rotate(rotations[:, LIMBS[:, 0]], HINGE_AXES)


def poles(joints: FloatArray, proposal: Proposal) -> FloatArray:
    """Points (frames, limbs, 3) that each knee or elbow bends towards, also when it is straight."""
    outward = np.cross(unit(limb_bones(joints).sum(-2)), hinge_axes(proposal.rotations))
    return joints[:, MIDDLES] + _POLE * outward


def pose_bones(joints: FloatArray, proposal: Proposal) -> FloatArray:
    """View-space rotations (frames, BONES, 3, 3) that follow `joints` (frames, JOINTS, 3).

    Joints say nothing of the spine's curve, the head, hands and feet. Those keep the proposal's
    rotations, and turn with whatever carries them unless their orientation was observed.
    """
    turn = torso_axes(joints) @ rot.inverse(torso_axes(proposal.joints))
    rotations = turn[:, None] @ proposal.rotations
    proposed, posed = (
        bend_limbs(points[:, LIMB_JOINTS], hinge_axes(carried), _HINGE_TRUST)
        for points, carried in ((proposal.joints, proposal.rotations), (joints, rotations))
    )
    carry = posed[:, :, 1] @ rot.inverse(proposed[:, :, 1])
    rotations[:, LIMBS[:, :2]] = posed
    rotations[:, LIMBS[:, 2]] = carry @ proposal.rotations[:, LIMBS[:, 2]]
    if proposal.observed.any():
        carried, observed = rotations[:, EXTREMITIES], proposal.rotations[:, EXTREMITIES]
        rotations[:, EXTREMITIES] = rot.slerp(carried, observed, proposal.observed)
    rotations[:, _TOES] = rotations[:, SKELETON.parents[_TOES]]  # only the floor bends toes
    return rotations


def limit_speed(rotations: FloatArray, exempt: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Spreads any turn that is too fast for a body over its neighbours, unless it is `exempt`.

    That mask is over frames, or over frames and bones. It also returns how erratic each bone was
    on each frame, from 0 to 1.
    """
    local = SKELETON.to_local(rotations)
    jumps = np.pad(rot.angle(rot.inverse(local[:-1]) @ local[1:]), ((0, 1), (0, 0)))
    erratic = smooth(
        maximum_filter1d(ramp(jumps / _HINGE_SPEED, *_TOO_FAST), 4 * _SPREAD_FRAMES, axis=0), 1
    )
    erratic[exempt] = 0
    if not erratic.any():
        return rotations, erratic
    quaternions = rot.continuous(rot.to_quaternion(local))
    quaternions += erratic[..., None] * (smooth(quaternions, _SPREAD_FRAMES) - quaternions)
    return SKELETON.to_world(rot.from_quaternion(quaternions)), erratic


def centred_sites(body: Body, rotations: FloatArray) -> FloatArray:
    """The sites (frames, SITES, 3) relative to the centre of the joints."""
    positions = body.place(rotations)
    return positions - positions[:, JOINTS].mean(1, keepdims=True)


@dataclass(frozen=True)
class PosedBody:
    """The body in each frame's pose, in view space, before it has a place in the world."""

    sites: FloatArray  # (frames, SITES, 3), from the centre of the joints
    mass: FloatArray  # (frames, 3), the centre of mass, likewise
    firm: FloatArray  # (frames, CONTACTS), 0..1
    seen: BoolArray  # (frames,)
    rate: float

    @classmethod
    def of(
        cls, body: Body, joints: FloatArray, proposal: Proposal, seen: BoolArray, rate: float
    ) -> "PosedBody":
        rotations, _ = limit_speed(pose_bones(joints, proposal), np.zeros(len(joints), bool))
        firm = firmness(proposal.contacts)
        return cls(centred_sites(body, rotations), _MASSES @ joints, firm, seen, rate)
