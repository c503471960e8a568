"""Bone rotations for chosen joints."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, ramp, smooth
from ..body import HINGE_AXES, JOINTS, LIMBS, Body, to_local, to_world
from ..lifting.bases import torso_axes
from ..lifting.proposal import Proposal
from ..limbs import bend_limbs

_HINGE_TRUST = 0.45  # the proposal knows a limb's twist better than a slight bend shows it
_TOO_FAST = np.radians([45, 70])  # a frame
_SPREAD_FRAMES = 2


def pose_bones(joints: FloatArray, proposal: Proposal) -> FloatArray:
    """View-space rotations (frames, BONES, 3, 3) that follow `joints` (frames, JOINTS, 3).

    Joints say nothing of the spine's curve, the head, hands and feet. Those keep the proposal's
    rotations, and turn with whatever carries them.
    """
    turn = torso_axes(joints) @ rot.inverse(torso_axes(proposal.joints))
    rotations = turn[:, None] @ proposal.rotations

    def limbs(points: FloatArray, carried: FloatArray) -> FloatArray:
        hinges = rot.rotate(carried[:, LIMBS[:, 0]], HINGE_AXES)
        return bend_limbs(points.reshape(-1, 4, 3, 3), hinges, _HINGE_TRUST)

    proposed, chosen = limbs(proposal.joints, proposal.rotations), limbs(joints, rotations)
    carry = chosen[:, :, 1] @ rot.inverse(proposed[:, :, 1])
    toes = LIMBS[::2, 2] + 1
    rotations[:, LIMBS[:, :2]] = chosen
    rotations[:, LIMBS[:, 2]] = carry @ proposal.rotations[:, LIMBS[:, 2]]
    rotations[:, toes] = rotations[:, toes - 1]  # only the floor bends toes
    return rotations


def centred_places(body: Body, rotations: FloatArray) -> FloatArray:
    """(frames, SITES, 3), from the centre of the joints."""
    places = body.place(rotations)
    return places - places[:, JOINTS].mean(1, keepdims=True)


def steady(rotations: FloatArray, picked: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Spreads any turn that is too fast for a body over its neighbours, except on picked frames.

    Also returns how erratic each bone was on each frame, from 0 to 1.
    """
    local = to_local(rotations)
    jumps = np.pad(rot.angle(rot.inverse(local[:-1]) @ local[1:]), ((0, 1), (0, 0)))
    erratic = smooth(maximum_filter1d(ramp(jumps, *_TOO_FAST), 4 * _SPREAD_FRAMES, axis=0), 1)
    erratic[picked] = 0
    quaternions = rot.continuous(rot.to_quaternion(local))
    quaternions += erratic[..., None] * (smooth(quaternions, _SPREAD_FRAMES) - quaternions)
    return to_world(rot.from_quaternion(quaternions)), erratic
