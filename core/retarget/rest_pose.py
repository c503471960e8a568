"""Validates a rig's rest pose, and finds a standing pose for a rig that does not rest standing."""

from itertools import pairwise

import numpy as np

from ..errors import SolocapError
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, unit
from .bone_map import ARM, LEG, LIMB_ROLES, SIDES, BoneMap
from .hierarchy import is_bone
from .skeleton import OBJECT, RigidTransform, Skeleton

_FAR = 3.0  # the greatest distance of a bone from its parent, in lengths of the longest limb
_UNEVEN = 2.0  # the greatest ratio of a limb's length to that of the other side's
_FOLDED = -0.6  # cosine between a leg and the spine, above which the body does not stand
_LYING = 0.5  # cosine between the torso and the vertical, below which the body lies
_SUNK = 0.3  # depth of the ankles under the floor, in leg lengths, beyond which the rig is lifted
_ANKLE = 0.09  # usual height of an ankle, in leg lengths
_FOOT = np.array([0, -0.93, -0.37])  # from the ankle to the toes, standing


def _middle(skeleton: Skeleton, bones: BoneMap, role: str) -> FloatArray:
    return skeleton.points(bones[side + role] for side in SIDES).mean(0)


def _limb_lengths(skeleton: Skeleton, bones: BoneMap) -> FloatArray:
    joints = [skeleton.points(bones[role] for role in limb) for limb in LIMB_ROLES]
    return length(np.diff(joints, axis=1))


def check_rest_pose(body: Skeleton, bones: BoneMap) -> None:
    """Raises for proportions that no character has, as a faulty import leaves them."""
    lengths = _limb_lengths(body, bones)
    for limb, sizes in zip(LIMB_ROLES, lengths):
        if sizes.min() <= 1e-3 * np.median(lengths):
            first, second = (bones[role] for role in limb[sizes.argmin() :][:2])
            raise SolocapError(f"{first!r} has no length: {second!r} starts at the same place")
    limbs = lengths.sum(1)
    for limb, size, twin in zip(LIMB_ROLES, limbs, np.roll(limbs, 2)):
        if size > _UNEVEN * twin:
            raise SolocapError(
                f"its rest pose is mangled: the limb of {bones[limb[0]]!r} is {size / twin:.0f} "
                "times as long as the other side's; correct the bone map, or the rest pose"
            )
    chains = {"Head": "Hips", "Chest": "Hips"}
    chains |= {side + "Arm": "Chest" for side in SIDES}
    chains |= {side + "ToeBase": side + "Foot" for side in SIDES}
    for end, start in (each for each in chains.items() if each[0] in bones):
        for above, bone in pairwise([bones[start], *body.below(bones[start], bones[end])]):
            gap = length(body.heads[bone] - body.heads[above])
            if is_bone(above) and above != bones["Hips"] and gap > _FAR * limbs.max():
                raise SolocapError(
                    f"its rest pose is mangled: {bone!r} lies {gap:.3g} m from {above!r}, and its "
                    f"limbs are {limbs.max():.2g} m long; repair it, or export it again in its "
                    "bind pose"
                )


def standing_pose(skeleton: Skeleton, bones: BoneMap, ground: float) -> dict[str, RigidTransform]:
    """Each bone's transform into a pose that stands on the floor. Empty if the rest pose does.

    `ground` is the height of the world's floor over the armature's origin. Some BVH skeletons rest
    with all bones along one axis, and files may rest lying down, or with their hips on the floor.
    """
    hips, leg = _middle(skeleton, bones, "UpLeg"), _limb_lengths(skeleton, bones)[0].sum()
    torso = unit(_middle(skeleton, bones, "Arm") - hips)
    legs = [skeleton.heads[bones[s + "Foot"]] - skeleton.heads[bones[s + "UpLeg"]] for s in SIDES]
    world = rot.between(rot.Z, skeleton.up)
    turns = {}
    if (unit(np.array(legs)) @ torso).max() > _FOLDED:
        turns = {bone: world @ turn for bone, turn in _t_pose_rotations(skeleton, bones).items()}
    elif torso @ skeleton.up < _LYING and torso[2] < _LYING:  # or the user has tipped the object
        across = skeleton.heads[bones["LeftUpLeg"]] - hips
        turns[OBJECT] = world @ _upright_rotation(
            snap_to_axis(torso, np.cos(np.radians(30))), across
        )
    else:
        ankle = _middle(skeleton, bones, "Foot") @ skeleton.up
        crown = max(head @ skeleton.up for head in skeleton.heads.values())
        if abs(ground) > 1e-3 * leg or not ankle + _SUNK * leg < 0 < crown:
            return {}

    transforms = {OBJECT: RigidTransform.placing(hips, hips, turns.get(OBJECT, np.eye(3)))}
    for bone in skeleton.descendants(OBJECT):
        carrier = transforms[skeleton.parents[bone]]
        transforms[bone] = carrier.with_rotation(
            turns.get(bone, carrier.rotation), skeleton.heads[bone]
        )
    posed = skeleton.posed(transforms)
    levels = [(role, _ANKLE) for role in ("LeftFoot", "RightFoot")]
    levels += [(role, _ANKLE / 3) for role in ("LeftToeBase", "RightToeBase") if role in bones]
    sole = min(posed.heads[bones[role]] @ skeleton.up - share * leg for role, share in levels)
    if bones["Hips"] != OBJECT:
        del transforms[OBJECT]
    return {
        bone: transform.shifted((ground - sole) * skeleton.up)
        for bone, transform in transforms.items()
    }


def snap_to_axis(direction: FloatArray, within: float) -> FloatArray:
    """The nearest axis if the cosine to it is above `within`, or else the direction itself."""
    direction = unit(direction)
    nearest = abs(direction).argmax()
    return (
        np.sign(direction) * np.eye(3)[nearest] if abs(direction[nearest]) > within else direction
    )


def _upright_rotation(up: FloatArray, left: FloatArray) -> FloatArray:
    """The rotation that takes `up` to Z, and `left` as near to X as it can."""
    if length(np.cross(unit(up), unit(left))) < 0.05:
        raise SolocapError("its rest pose does not show which way it faces; rest it in a T-pose")
    return rot.frame(rot.Z, rot.X) @ rot.frame(up, left).T


def _t_pose_rotations(skeleton: Skeleton, bones: BoneMap) -> dict[str, FloatArray]:
    """The bone rotations that unfold a skeleton into a T-pose.

    The offsets of the hips and the shoulders show which way it faces.
    """

    def way(start: str, end: str) -> FloatArray:
        return skeleton.heads[bones[end]] - skeleton.heads[bones[start]]

    spine = skeleton.below(bones["Hips"], bones["Chest"]) or [bones["Chest"]]
    waist, across = skeleton.heads[spine[0]], way("RightUpLeg", "LeftUpLeg")
    up = waist - _middle(skeleton, bones, "UpLeg")
    pelvis = _upright_rotation(up - unit(across) * (up @ unit(across)), across)
    up = snap_to_axis(_middle(skeleton, bones, "Arm") - waist, np.cos(np.radians(30)))
    chest = _upright_rotation(up, way("RightArm", "LeftArm"))
    turns = {OBJECT: pelvis, spine[0]: chest}

    def aim(start: str, end: str, direction: FloatArray, back: FloatArray) -> FloatArray:
        turns[bones[start]] = rot.frame(direction, rot.Y) @ rot.frame(way(start, end), back).T
        return turns[bones[start]]

    for side, outward in zip(SIDES, (rot.X, -rot.X)):
        for start, end in pairwise(side + role for role in ARM if side + role in bones):
            aim(start, end, outward, chest[1])
        thigh, knee, ankle, toe = (side + role for role in LEG)
        foot = unit(way(ankle, toe)) if toe in bones else np.zeros(3)
        # A foot that sticks out from its shin shows which way the leg faces.
        back = -foot if length(np.cross(foot, unit(way(knee, ankle)))) > 0.6 else chest[1]
        aim(thigh, knee, -rot.Z, back)
        shin = aim(knee, ankle, -rot.Z, back)
        if toe in bones:
            turns[bones[ankle]] = rot.between(shin @ foot, _FOOT) @ shin
    return turns
