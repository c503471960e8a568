"""Puts limbs that stay out of sight at rest, where the network would invent motion for them."""

from dataclasses import replace

import numpy as np

from ..body import (
    CONTACTS_OF_LIMBS,
    FOOT_CONTACTS,
    LEGS,
    LIMB_JOINTS,
    LIMBS,
    REST_DIRECTIONS,
    SKELETON,
    Body,
)
from ..evidence.keypoints import enough_joints
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, dot, ease, length, runs, smooth
from .network import Proposal

_SEEN = 0.12  # confidence
_LONG_FRAMES, _EASE_FRAMES = 30, 10
_HANGING = rot.from_vector(np.radians([[0, 0, 0], [0, 80, 0], [0, 0, 0], [0, -80, 0]]))
_FACING_FRAMES = 10.0
_UNKNOWN_VELOCITY = 0.3  # metres a frame


def unseen_limbs(confidence: FloatArray) -> BoolArray:
    """Marks (frames, limbs) where neither middle nor end shows, for a second or the whole shot."""
    hidden = smooth(confidence[:, LIMB_JOINTS[:, 1:]].max(-1), 2) < _SEEN
    for limb in hidden.T:
        for run in runs(limb):
            limb[run] = run.stop - run.start >= min(_LONG_FRAMES, len(limb))
    return hidden


def resting_shares(confidence: FloatArray) -> FloatArray:
    """How far each limb (frames, limbs) rests, 0..1. With nobody in view, the pose is held."""
    unseen = unseen_limbs(confidence)
    for limb in unseen.T:
        for run in runs(limb):
            limb[run] = enough_joints(confidence[run]).sum() >= min(_LONG_FRAMES, len(limb)) / 2
    return ease(2 * smooth(unseen * 1.0, _EASE_FRAMES / 2) - 1)


def rest_unseen(proposal: Proposal, confidence: FloatArray) -> Proposal:
    """The proposal with unseen legs straight under the hips, and unseen arms hanging."""
    if not (shares := resting_shares(confidence)).any():
        return proposal
    joints, rotations, contacts = (
        a.copy() for a in (proposal.joints, proposal.rotations, proposal.contacts)
    )
    hips = proposal.rotations[:, 0]
    up, left = (smooth(v, _FACING_FRAMES) for v in (proposal.up, hips[..., 0]))
    upright = ease(3 * dot(up, hips[..., 2]) - 1)  # legs cannot stand under someone who lies
    standing = rot.slerp(hips, rot.frame(up, left)[..., [1, 2, 0]], upright)
    sizes = length(Body(proposal.proportions.mean(0)).offsets[LIMBS[:, 1:]])
    for limb, share in enumerate(shares.T):
        parent = int(SKELETON.parents[LIMBS[limb, 0]])
        carrier = standing if limb in LEGS else rotations[:, parent]
        for bone in LIMBS[limb]:
            rotations[:, bone] = rot.slerp(rotations[:, bone], carrier @ _HANGING[limb], share)
        bones = rotations[:, LIMBS[limb, :2]] @ REST_DIRECTIONS[limb] * sizes[limb, :, None]
        root, *ends = LIMB_JOINTS[limb]
        resting = joints[:, root, None] + bones.cumsum(1)
        joints[:, ends] += share[:, None, None] * (resting - joints[:, ends])
        contacts[:, CONTACTS_OF_LIMBS[limb]] *= 1 - share[:, None]
    legless = shares[:, LEGS].min(1)
    contacts[:, FOOT_CONTACTS.size :] *= 1 - legless[:, None]
    return replace(
        proposal,
        joints=joints,
        rotations=rotations,
        contacts=contacts,
        velocity=proposal.velocity * (1 - legless[:, None]),
        velocity_error=proposal.velocity_error + _UNKNOWN_VELOCITY * legless,
    )
