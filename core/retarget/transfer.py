"""Transfers a performer's motion to the bones of a target."""

import numpy as np

from ..body import ARMS, BONES, LIMBS, paired, sites
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length
from ..take.motion import Motion
from .arms import Arms, Digits
from .bone_map import ARM, LEG, SIDES
from .collisions import without_collisions
from .hierarchy import is_bone
from .limb_ik import constrain_to_hinge, two_bone_ik
from .planting import Planting
from .reaching import hand_offsets
from .skeleton import RigidTransform
from .target import Target

_SPINE, _NECK = sites("Hips", "Spine", "Spine1", "Spine2"), sites("Spine2", "Neck", "Head")


def leg_scale(motion: Motion, target: Target) -> float:
    """The ratio of the target's leg length to the performer's, by which travel is scaled."""
    return target.leg / float(length(motion.body.offsets[LIMBS[0, 1:]]).sum())


def transfer(
    motion: Motion, target: Target, digits: Digits | None = None
) -> dict[str, RigidTransform]:
    """The transform of each of the target's body bones from its standing pose, on every frame.

    Limbs point as the performer's do. The pelvis and two-bone IK then adjust them as far as
    planted hands and feet need. If the motion is of a solid body, hands keep their places beside
    it and stay out of it, with their fingers posed as `digits` has them.
    """
    rotations = motion.rotations()
    places = (motion.root[:, None] + motion.body.place(rotations)) * leg_scale(motion, target)
    centre = places[:, paired("UpLeg")].mean(1)
    planting = Planting(motion, target, places)

    pelvis, tilt = planting.pelvis_correction(_pose(target, rotations, centre))
    rotations[:, 0] = tilt @ rotations[:, 0]
    pelvis, offsets = planting.limb_offsets(_pose(target, rotations, centre), pelvis)

    for limb, offset in enumerate(offsets):
        _move_end(target, rotations, limb, offset)
    if motion.touches is not None and (volume := target.volume):
        pose = _pose(target, rotations, centre + pelvis)
        for limb, offset in zip(
            ARMS.tolist(), hand_offsets(motion, target, volume, pose).swapaxes(0, 1)
        ):
            _move_end(target, rotations, limb, offset)
        arms = Arms(target, volume, pose, rotations, digits or {})
        rotations[:, LIMBS[ARMS]] = without_collisions(arms, motion, volume, pose)
    for limb in target.controls.hinges:
        bones = LIMBS[limb, :2]
        rotations[:, bones] = constrain_to_hinge(target, limb, rotations[:, bones])
    transforms = _pose(target, rotations, centre + pelvis)
    return transforms | _twisted_forearms(target, rotations, transforms)


def _move_end(target: Target, rotations: FloatArray, limb: int, offset: FloatArray) -> None:
    """Moves a hand or a foot by two-bone IK, in place."""
    upper, lower, _ = LIMBS[limb]
    rotations[:, upper], rotations[:, lower] = two_bone_ik(
        limb, rotations[:, upper], rotations[:, lower], target.lengths[limb], offset
    )


def _interpolate(knots: FloatArray, position: float) -> FloatArray:
    """Interpolates the rotations `knots` (frames, n, 3, 3) at a fractional index."""
    first, share = int(position), position % 1
    if not share:
        return knots[:, first]
    return rot.partway(knots[:, first + 1] @ rot.inverse(knots[:, first]), share) @ knots[:, first]


def _pose(target: Target, rotations: FloatArray, centre: FloatArray) -> dict[str, RigidTransform]:
    """Forward kinematics from the point between the hip joints, however the rig is parented."""
    roles, heads = target.bones, target.skeleton.heads
    between_hips = (target.head("LeftUpLeg") + target.head("RightUpLeg")) / 2
    transforms = {roles["Hips"]: RigidTransform.placing(between_hips, centre, rotations[:, 0])}

    def hang(carrier: RigidTransform, turns: dict[str, FloatArray]) -> RigidTransform:
        for bone, turn in turns.items():
            carrier = transforms[bone] = carrier.with_rotation(turn, heads[bone])
        return carrier

    def played(*names: str) -> dict[str, FloatArray]:
        return {
            roles[name]: rotations[:, BONES.index(name)] @ target.to_t_pose.get(name, np.eye(3))
            for name in names
            if name in roles
        }

    spine, neck = rotations[:, _SPINE], rotations[:, _NECK]
    hips, count = transforms[roles["Hips"]], len(target.spine)
    chest = hang(
        hips, {b: _interpolate(spine, 3 * i / count) for i, b in enumerate(target.spine, 1)}
    )
    count = len(target.neck) + 1
    turns = {bone: _interpolate(neck, 2 * i / count) for i, bone in enumerate(target.neck, 1)}
    hang(chest, turns | played("Head"))
    for side in SIDES:
        hang(chest, played(*(side + role for role in ARM)))
        hang(hips, played(*(side + role for role in LEG)))
    return transforms


def _twisted_forearms(
    target: Target, rotations: FloatArray, transforms: dict[str, RigidTransform]
) -> dict[str, RigidTransform]:
    """Spreads each hand's twist along its forearm, so that a skinned wrist does not collapse."""
    twisted = {}
    for limb, side, shares in zip((1, 3), SIDES, target.twists):
        forearm, hand = (side + role for role in ARM[2:])
        if target.controls.exact_hinges or (limb in target.controls.hinges and not shares):
            continue
        own = 0.5 if is_bone(target.bones[hand]) else 1.0
        to_t_pose, transform = target.to_t_pose[forearm], transforms[target.bones[forearm]]
        wrist = rot.inverse(rotations[:, BONES.index(forearm)]) @ rotations[:, BONES.index(hand)]
        angle = rot.twist(wrist, rot.X) + rot.twist(target.to_t_pose[hand] @ to_t_pose.T, rot.X)
        for bone, share in (shares or {target.bones[forearm]: own}).items():
            turn = transform.rotation @ rot.from_vector(
                share * np.unwrap(angle)[:, None] * to_t_pose[0]
            )
            twisted[bone] = transform.with_rotation(turn, target.head(forearm))
    return twisted
