"""Limbs that stay out of sight rest, where the network would make up a life for them."""

from dataclasses import replace

import numpy as np

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, dot, ease, runs, smooth
from ..body import CONTACTS_OF_LIMBS, LIMBS, Body
from ..evidence import enough_joints
from ..limbs import REST_DIRECTIONS
from .proposal import Proposal

_SEEN = 0.12  # confidence
_LONG_FRAMES, _EASE_FRAMES = 30, 10
_HANGING = rot.from_vector(np.radians([[0, 0, 0], [0, 80, 0], [0, 0, 0], [0, -80, 0]]))
_FACING_FRAMES = 10.0
_NO_IDEA = 0.3  # metres a frame


def unseen_limbs(confidence: FloatArray) -> BoolArray:
    """(frames, limbs): neither its middle nor its end shows, for a second or the whole shot."""
    hidden = smooth(confidence[:, :12].reshape(-1, 4, 3)[..., 1:].max(-1), 2) < _SEEN
    for limb in hidden.T:
        for run in runs(limb):
            limb[run] = run.stop - run.start >= min(_LONG_FRAMES, len(limb))
    return hidden


def resting_shares(confidence: FloatArray) -> FloatArray:
    """(frames, limbs), 0..1. Where nobody is seen at all, the whole pose is held instead."""
    unseen = unseen_limbs(confidence)
    for limb in unseen.T:
        for run in runs(limb):
            limb[run] = enough_joints(confidence[run]).sum() >= min(_LONG_FRAMES, len(limb)) / 2
    return ease(2 * smooth(unseen * 1.0, _EASE_FRAMES / 2) - 1)


def rest_unseen(proposal: Proposal, confidence: FloatArray) -> Proposal:
    """Legs stand straight under the hips, and arms hang from the chest."""
    if not (shares := resting_shares(confidence)).any():
        return proposal
    joints, rotations, contacts = (
        a.copy() for a in (proposal.joints, proposal.rotations, proposal.contacts)
    )
    up, left = (smooth(v, _FACING_FRAMES) for v in (proposal.up, proposal.rotations[:, 0, :, 0]))
    standing = rot.frame(up, left)[..., [1, 2, 0]]
    # Legs cannot stand under someone who lies.
    standing = (
        rot.partway(
            standing @ rot.inverse(rotations[:, 0]), ease(3 * dot(up, rotations[:, 0, :, 2]) - 1)
        )
        @ rotations[:, 0]
    )
    sizes = np.linalg.norm(Body(proposal.proportions.mean(0)).offsets[LIMBS[:, 1:]], axis=-1)
    for limb, share in enumerate(shares.T):
        resting = (rotations[:, LIMBS[limb, 0] - 1] if limb % 2 else standing) @ _HANGING[limb]
        for bone in LIMBS[limb]:
            rotations[:, bone] = (
                rot.partway(resting @ rot.inverse(rotations[:, bone]), share) @ rotations[:, bone]
            )
        bones = rotations[:, LIMBS[limb, :2]] @ REST_DIRECTIONS[limb] * sizes[limb, :, None]
        ends = slice(3 * limb + 1, 3 * limb + 3)
        joints[:, ends] += share[:, None, None] * (
            joints[:, 3 * limb, None] + bones.cumsum(1) - joints[:, ends]
        )
        contacts[:, CONTACTS_OF_LIMBS[limb]] *= 1 - share[:, None]
    legless = shares[:, ::2].min(1)
    contacts[:, 4:] *= 1 - legless[:, None]
    return replace(
        proposal,
        joints=joints,
        rotations=rotations,
        contacts=contacts,
        velocity=proposal.velocity * (1 - legless[:, None]),
        velocity_error=proposal.velocity_error + _NO_IDEA * legless,
    )
