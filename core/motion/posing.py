"""Bone rotations for chosen joints."""

from .. import rotations as rot
from ..arrays import FloatArray
from ..body import HINGE_AXES, LIMBS
from ..lifting.bases import torso_axes
from ..lifting.proposal import Proposal
from ..limbs import bend_limbs

_HINGE_TRUST = 0.45  # the proposal knows a limb's twist better than a slight bend shows it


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
