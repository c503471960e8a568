"""The retargeting target: a rig placed upright, measured, and matched to the T-pose."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..body import HINGE_AXES, REST_DIRECTIONS, bend_limbs
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length
from .bone_map import LIMB_ROLES, ROLES, SIDES, BoneMap
from .controls import Controls
from .families import TWISTS
from .fingers import Hand, find_hand, palm_down
from .hierarchy import is_bone
from .naming import words
from .rest_pose import check_rest_pose, snap_to_axis, standing_pose
from .skeleton import OBJECT, RigidTransform, Skeleton
from .solid import Volume

_SNAP = np.cos(np.radians([30, 12]))  # up and left this near an axis are meant to be on it
_ANKLE_HEIGHTS, _USUAL_ANKLE, _USUAL_TOE = (0.02, 0.5), 0.09, 0.03  # of the leg's length
_FOOT, _HEEL = 0.16, 0.33  # the ball ahead of the ankle, of the leg; the heel behind, of that
_HINGE_TRUST = 0.25  # a slighter bend at rest may be an accident of modelling


@dataclass(frozen=True)
class Target:
    """A rig that is ready to take motion.

    Its geometry is in upright space, where the rig faces -Y with Z up and stands over the origin on
    the floor z = 0.
    """

    skeleton: Skeleton  # every bone, standing in upright space
    upright: RigidTransform  # into it, from the armature's own space in metres
    standing: dict[str, RigidTransform]  # there, from a rest pose that does not stand; else empty
    bones: BoneMap  # with stand-ins for the hips, hands and feet that the rig lacks
    controls: Controls
    spine: list[str]  # after the hips, up to the chest
    neck: list[str]  # between the chest and the head
    to_t_pose: dict[str, FloatArray]  # per limb role, the turn from rest into the T-pose
    lengths: FloatArray  # (limbs, 2)
    soles: FloatArray  # (2 sides, heel and ball, 3)
    hands: dict[str, Hand]  # by side
    twists: list[dict[str, float]]  # per side, the forearm's twist bones and how far along they sit
    volume: Volume | None = None  # until it has been measured

    @property
    def roles(self) -> BoneMap:
        """The roles that real bones play."""
        return {role: bone for role in ROLES if is_bone(bone := self.bones.get(role, OBJECT))}

    def head(self, role: str) -> FloatArray:
        return self.skeleton.heads[self.bones[role]]

    def joints(self, pose: dict[str, RigidTransform], role: str) -> FloatArray:
        """Where a pose has the heads (frames, sides, 3) of a role that both sides have."""
        return np.stack([pose[self.bones[s + role]](self.head(s + role)) for s in SIDES], 1)

    @property
    def leg(self) -> float:
        """The mean length of the legs from hip to ankle, in metres."""
        return float(self.lengths[::2].sum(1).mean())

    @property
    def root(self) -> str:
        return self.bones.get("Root", OBJECT)


def make_target(skeleton: Skeleton, roles: BoneMap, controls: Controls, ground: float) -> Target:
    """Builds a target from a skeleton and roles that `hierarchy.complete` has completed.

    `skeleton` is in the armature's space, where the world's origin is `ground` high.
    """
    check_rest_pose(replace(skeleton, parents=controls.body), roles)
    standing = standing_pose(skeleton, roles, ground)
    skeleton = skeleton.posed(standing)
    joints = np.array([skeleton.points(roles[role] for role in limb) for limb in LIMB_ROLES])
    lengths = length(np.diff(joints, axis=1))
    upright = _upright_transform(skeleton, roles, joints, ground)
    skeleton, joints = (
        skeleton.transformed(upright),
        joints @ upright.rotation.T + upright.translation,
    )
    body = replace(skeleton, parents=controls.body)

    to_t_pose = _limbs_to_t_pose(joints, 1e-3 if controls.exact_hinges else _HINGE_TRUST)
    hands, soles = {}, []
    for side, outward, leg in zip(SIDES, (rot.X, -rot.X), joints[::2]):
        to_t_pose[side + "Hand"] = to_t_pose[side + "ForeArm"]
        if hand := find_hand(body, roles[side + "Hand"]):
            hands[side] = hand
            to_t_pose[side + "Hand"] = palm_down(body, hand, outward, to_t_pose[side + "ForeArm"])
        ahead = -_FOOT * lengths[0].sum() * rot.Y
        if side + "ToeBase" in roles:
            toe = (skeleton.heads[roles[side + "ToeBase"]] - leg[2]) * (1, 1, 0)
            ahead = toe if -toe[1] > length(ahead) / 4 else ahead
        to_t_pose[side + "Foot"] = to_t_pose[side + "ToeBase"] = rot.between(ahead, -rot.Y)
        soles.append(leg[2] * (1, 1, 0) + np.outer((-_HEEL, 1), ahead))

    def keyed(bones: list[str]) -> list[str]:
        return [bone for bone in bones if controls.of(bone)]

    return Target(
        skeleton,
        upright,
        {
            bone: upright.after(transform).after(upright.inverse())
            for bone, transform in standing.items()
        },
        roles,
        controls,
        keyed(body.below(roles["Hips"], roles["Chest"])),
        keyed(body.below(roles["Chest"], roles.get("Head", OBJECT))[:-1]),
        to_t_pose,
        lengths,
        np.array(soles),
        hands,
        [_twist_bones(body, controls, roles[s + "ForeArm"], roles[s + "Hand"]) for s in SIDES],
    )


def _upright_transform(
    skeleton: Skeleton, roles: BoneMap, joints: FloatArray, ground: float
) -> RigidTransform:
    """The transform from the armature's space to upright space."""
    left_hip, left_shoulder, right_hip, right_shoulder = joints[:, 0]
    up = snap_to_axis(left_shoulder + right_shoulder - left_hip - right_hip, _SNAP[0])
    left = snap_to_axis(left_hip - right_hip + left_shoulder - right_shoulder, _SNAP[1])
    turn = rot.frame(up, left)[:, [1, 2, 0]].T

    # The floor is under the armature's origin, or else the world's, unless the feet say otherwise.
    leg, ankle = length(np.diff(joints[0], axis=0)).sum(), (joints[::2, 2] @ up).min()
    toes = [skeleton.heads[roles[s + "ToeBase"]] @ up for s in SIDES if s + "ToeBase" in roles]
    guess = min([ankle - _USUAL_ANKLE * leg, *(toe - _USUAL_TOE * leg for toe in toes)])
    fitting = [
        level
        for level in (0.0, ground)
        if _ANKLE_HEIGHTS[0] < (ankle - level) / leg < _ANKLE_HEIGHTS[1]
        and (not toes or abs(level - guess) < _USUAL_ANKLE * leg)
    ]
    top = roles.get("Root", roles["Hips"])
    centre = turn @ (skeleton.heads[top] if is_bone(top) else (left_hip + right_hip) / 2)
    return RigidTransform(turn, -np.array([*centre[:2], fitting[0] if fitting else guess]))


def _limbs_to_t_pose(joints: FloatArray, trust: float) -> dict[str, FloatArray]:
    """The rotation of each limb bone from the rig's rest pose into the T-pose.

    It is the inverse of the rotation that poses the solver's own limbs as the rig rests.
    """
    bones = np.diff(joints, axis=1)
    hinges = rot.rotate(rot.between(REST_DIRECTIONS, bones[:, 0]), HINGE_AXES)
    posed = bend_limbs(joints, hinges, trust)
    posed = rot.between(rot.rotate(posed, REST_DIRECTIONS[:, None]), bones) @ posed
    return {role: turn.T for limb, two in zip(LIMB_ROLES, posed) for role, turn in zip(limb, two)}


def _twist_bones(
    skeleton: Skeleton, controls: Controls, forearm: str, hand: str
) -> dict[str, float]:
    """Maps each of a forearm's twist bones to its share of the hand's twist.

    They are the bones in the chain to the hand, and those beside it that are named as twist bones.
    """
    chain = skeleton.below(forearm, hand)[:-1]
    beside = [
        bone
        for bone in skeleton.descendants(forearm)
        if TWISTS.intersection(words(bone)) and hand not in skeleton.lineage(bone)
    ]
    start, along = skeleton.heads[forearm], skeleton.heads[hand] - skeleton.heads[forearm]
    places = {
        bone: float((skeleton.heads[bone] - start) @ along / (along @ along))
        for bone in chain + beside
        if controls.of(bone)
    }
    ordered = sorted(places, key=places.__getitem__)
    # A bone's skin lies around the middle of the way to the next.
    middles = [(a + b) / 2 for a, b in pairwise([*map(places.__getitem__, ordered), 1.0])]
    return dict(zip(ordered, np.clip(middles, 0, 1).tolist()))
