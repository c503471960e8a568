"""Puts limbs that stay out of sight at rest, where the network would invent motion for them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..body import (
    ARMS,
    BONES,
    CONTACTS,
    CONTACTS_OF_LIMBS,
    HAND_CONTACTS,
    JOINTS,
    LEGS,
    LIMB_JOINTS,
    LIMBS,
    SKELETON,
    TORSO,
    Body,
    limb_bones,
    sites,
    torso_axes,
)
from ..evidence.keypoints import enough_joints
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, dot, ease, length, ramp, runs, smooth, unit
from .network import Proposal
from .resting_legs import RestingLegs, calmed

_SEEN = 0.12  # confidence
_LONG_FRAMES, _EASE_FRAMES = 30, 10
_HANGING = rot.from_vector(np.radians([[0, 0, 0], [0, 80, 0], [0, 0, 0], [0, -80, 0]]))
_BELOW_WAIST = ~np.isin(range(len(CONTACTS)), HAND_CONTACTS)
_DISTANCE_FRAMES = 20.0
_NECK, _HEAD = sites("Neck", "Head")
_SITTING = np.cos(np.radians(50))  # between the thighs and the vertical
_RESTING_ERROR = 0.03  # metres; a resting limb is kept as it was posed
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
    # The network stands a seated body up as soon as its legs are hidden, so those ease in before.
    unseen[:, LEGS] = maximum_filter1d(unseen[:, LEGS], 2 * _EASE_FRAMES - 3, axis=0)
    return ease(2 * smooth(unseen * 1.0, _EASE_FRAMES / 2) - 1)


def rest_unseen(
    proposal: Proposal, camera: VirtualCamera, confidence: FloatArray, up: FloatArray, posture: str
) -> Proposal:
    """The proposal with unseen arms hanging, and unseen legs standing or sitting.

    `up` is in the stabilised frame, and is zero if it is not known. `posture` is one of `POSTURES`.
    """
    if not (shares := resting_shares(confidence)).any():
        return proposal
    body, legless = Body(proposal.proportions.mean(0)), shares[:, LEGS].min(1)
    if (bust := shares.min(1) * smooth(confidence[:, TORSO].all(1) * 1.0, _EASE_FRAMES)).any():
        proposal = _upright_bust(proposal, camera, body, unit(up) if up.any() else -rot.Y, bust)
    up = unit(up if up.any() else rot.rotate(rot.inverse(camera.axes), proposal.up).sum(0))

    resting = proposal.rotations[:, SKELETON.parents[LIMBS[:, :1].repeat(3, 1)]] @ _HANGING[:, None]
    contacts, radius = (
        proposal.contacts * (1 - legless[:, None] * _BELOW_WAIST),
        proposal.radius.copy(),
    )
    for own, share in zip(CONTACTS_OF_LIMBS, shares.T):
        contacts[:, own] = proposal.contacts[:, own] * (1 - share[:, None])
    for run in runs(shares[:, LEGS].any(1)):
        seated = _sits(proposal, run) if posture == "auto" else posture == "seated"
        size, axes = camera.size[run], camera.axes[run]
        distance = radius[run] / size  # half a body shows it poorly
        distance += legless[run] * (calmed(distance, seated, _DISTANCE_FRAMES) - distance)
        radius[run] = distance * size
        hips = (proposal.joints[run, TORSO[LEGS]] + distance[:, None, None] * rot.Z) @ axes
        pelvis = rot.inverse(axes) @ proposal.rotations[run, 0]
        legs = RestingLegs.under(hips, pelvis[..., 0], up, seated, body)
        upright = ease(3 * pelvis[..., 2] @ up - 0.5)  # legs cannot stand under someone who lies
        posed = axes[:, None, None] @ legs.rotations
        resting[run, LEGS] = rot.slerp(resting[run, LEGS], posed, upright[:, None, None])
        # Standing feet are planted only once they have come to their places.
        planted = upright * (legless[run] if seated else ramp(legless[run], 0.9, 1.0))
        contacts[run] += legs.contacts * planted[:, None]
    return replace(
        _with_limbs(proposal, body, resting, shares),
        radius=radius,
        contacts=contacts.clip(max=1),
        velocity=proposal.velocity * (1 - legless[:, None]),
        velocity_error=proposal.velocity_error + _UNKNOWN_VELOCITY * legless,
    )


def _upright_bust(
    proposal: Proposal, camera: VirtualCamera, body: Body, up: FloatArray, share: FloatArray
) -> Proposal:
    """Stands the trunk upright and square to the camera, by `share`, where no limb is seen.

    The network has never seen so little of a body, and would invent a lean.
    """
    rays = np.insert(camera.points[:, TORSO] * camera.size[:, None, None], 2, 1, axis=-1)
    ahead = camera.axes @ rot.frame(up, rot.Z)[:, 1]
    joints, rest = np.zeros_like(proposal.joints), body.rest[JOINTS]
    joints[:, TORSO] = rays / dot(rays, ahead[:, None]).clip(0.1)[..., None]
    own, size = (length(j[..., TORSO[ARMS], :] - j[..., TORSO[LEGS], :]) for j in (joints, rest))
    joints *= size.mean() / own.mean(1).clip(1e-6)[:, None, None]
    distance = joints[:, TORSO[LEGS], 2].mean(1)
    joints -= distance[:, None, None] * rot.Z
    trunk = (torso_axes(joints) @ torso_axes(rest).T)[:, None].repeat(len(BONES), 1)
    turns = rot.inverse(trunk[:, _HEAD]) @ proposal.rotations[:, _HEAD]
    trunk[:, _HEAD] = trunk[:, _HEAD] @ rot.nearest(np.tensordot(share, turns, 1)).T @ turns
    trunk[:, _NECK] = rot.slerp(trunk[:, _NECK], trunk[:, _HEAD], 0.5)

    def towards(old: FloatArray, new: FloatArray | float) -> FloatArray:
        return old + ((new - old).T * share).T

    moved = proposal.joints.copy()
    moved[:, LIMB_JOINTS] += (towards(proposal.joints, joints) - moved)[:, TORSO, None]
    return replace(
        proposal,
        joints=moved,
        radius=towards(proposal.radius, distance * camera.size),
        rotations=rot.slerp(proposal.rotations, trunk, share[:, None]),
        up=unit(towards(proposal.up, camera.axes @ up)),
        joint_error=towards(proposal.joint_error, _RESTING_ERROR),
    )


def _sits(proposal: Proposal, run: slice) -> bool:
    """Whether the body sits while its legs are not seen.

    It does if it sat when they were last and next seen, or else if the network takes it to sit.
    """
    beside = [at for at in (run.start - 1, run.stop) if 0 <= at < len(proposal)]
    shown = proposal[np.array(beside) if beside else run]
    hanging = -dot(unit(limb_bones(shown.joints)[:, LEGS, 0]), shown.up[:, None]).min(1)
    return bool(np.percentile(hanging, 60, method="higher") < _SITTING)


def _with_limbs(
    proposal: Proposal, body: Body, resting: FloatArray, shares: FloatArray
) -> Proposal:
    """Blends in the limbs' `resting` rotations (frames, limbs, 3 bones, 3, 3) by their shares."""
    joints, rotations, errors = (
        a.copy() for a in (proposal.joints, proposal.rotations, proposal.joint_error)
    )
    rotations[:, LIMBS] = rot.slerp(rotations[:, LIMBS], resting, shares[..., None])
    bones = rot.rotate(rotations[:, LIMBS[:, :2]], body.offsets[LIMBS[:, 1:]])
    ends, share = LIMB_JOINTS[:, 1:], shares[..., None, None]
    joints[:, ends] += share * (joints[:, TORSO, None] + bones.cumsum(2) - joints[:, ends])
    errors[:, ends] += share * (_RESTING_ERROR - errors[:, ends])
    return replace(proposal, joints=joints, rotations=rotations, joint_error=errors)
