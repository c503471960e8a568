"""A rig made ready to take motion: stood upright, measured, and matched to the T-pose."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, length, unit
from ..body import HINGE_AXES
from ..errors import SolocapError
from ..limbs import REST_DIRECTIONS, bend_limbs
from .bone_map import LIMB_ROLES, SIDES, BoneMap
from .controls import Controls
from .fingers import Hand, find_hand, palm_down
from .naming import words
from .skeleton import OBJECT, Move, Skeleton

_SQUARE = np.cos(np.radians([30, 12]))  # up and left this near an axis are meant to be on it
_ANKLE_HEIGHTS, _USUAL_ANKLE, _USUAL_TOE = (0.02, 0.5), 0.09, 0.03  # of the leg's length
_FOOT, _HEEL = 0.16, 0.33  # the ball ahead of the ankle, of the leg; the heel behind, of that
_HINGE_TRUST = 0.25  # a slighter bend at rest may be an accident of modelling


@dataclass(frozen=True)
class Target:
    """Upright space: the rig at rest faces -Y with Z up, over the origin, on the floor z = 0."""

    skeleton: Skeleton  # every bone, in upright space
    upright: Move  # into it, from the armature's own space in metres
    roles: BoneMap
    controls: Controls
    spine: list[str]  # after the hips, up to the chest
    neck: list[str]  # between the chest and the head
    into_t: dict[str, FloatArray]  # per limb role, the turn from rest into the T-pose
    lengths: FloatArray  # (limbs, 2)
    soles: FloatArray  # (2 sides, heel and ball, 3)
    hands: dict[str, Hand]  # by side
    twists: list[dict[str, float]]  # per side, the forearm's twist bones and how far along they sit

    def head(self, role: str) -> FloatArray:
        return self.skeleton.heads[self.roles[role]]

    @property
    def leg(self) -> float:
        return float(self.lengths[::2].sum(1).mean())

    @property
    def root(self) -> str:
        return self.roles.get("Root", OBJECT)


def make_target(skeleton: Skeleton, roles: BoneMap, controls: Controls, ground: float) -> Target:
    """`skeleton` is in the armature's space, where the world's origin is `ground` high."""
    joints = np.array([[skeleton.heads[roles[role]] for role in limb] for limb in LIMB_ROLES])
    lengths = length(np.diff(joints, axis=1))
    for limb, sizes in zip(LIMB_ROLES, lengths):
        if sizes.min() <= 1e-3 * lengths.max():
            raise SolocapError(f"two of {', '.join(limb)} start at the same place")
    if roles["Hips"] not in replace(skeleton, parents=controls.body).lineage(roles["Chest"]):
        raise SolocapError(f"the Chest ({roles['Chest']!r}) must hang from the Hips")
    upright = _stand_up(skeleton, roles, joints, ground)
    skeleton, joints = skeleton.moved(upright), joints @ upright.turn.T + upright.shift
    body = replace(skeleton, parents=controls.body)

    into_t = _limbs_into_t(joints, 1e-3 if controls.exact_hinges else _HINGE_TRUST)
    hands, soles = {}, []
    for side, outward, leg in zip(SIDES, (rot.X, -rot.X), joints[::2]):
        into_t[side + "Hand"] = into_t[side + "ForeArm"]
        if hand := find_hand(body, roles[side + "Hand"]):
            hands[side] = hand
            into_t[side + "Hand"] = palm_down(body, hand, outward, into_t[side + "ForeArm"])
        ahead = -_FOOT * lengths[0].sum() * rot.Y
        if side + "ToeBase" in roles:
            toe = (skeleton.heads[roles[side + "ToeBase"]] - leg[2]) * (1, 1, 0)
            ahead = toe if -toe[1] > length(ahead) / 4 else ahead
        into_t[side + "Foot"] = into_t[side + "ToeBase"] = rot.between(ahead, -rot.Y)
        soles.append(leg[2] * (1, 1, 0) + np.outer((-_HEEL, 1), ahead))

    def keyed(bones: list[str]) -> list[str]:
        return [bone for bone in bones if controls.of(bone)]

    return Target(
        skeleton,
        upright,
        roles,
        controls,
        keyed(body.below(roles["Hips"], roles["Chest"])),
        keyed(body.below(roles["Chest"], roles.get("Head", OBJECT))[:-1]),
        into_t,
        lengths,
        np.array(soles),
        hands,
        [_twist_bones(body, roles[side + "ForeArm"], roles[side + "Hand"]) for side in SIDES],
    )


def _squared(direction: FloatArray, within: float) -> FloatArray:
    direction = unit(direction)
    nearest = abs(direction).argmax()
    return (
        np.sign(direction) * np.eye(3)[nearest] if abs(direction[nearest]) > within else direction
    )


def _stand_up(skeleton: Skeleton, roles: BoneMap, joints: FloatArray, ground: float) -> Move:
    left_hip, left_shoulder, right_hip, right_shoulder = joints[:, 0]
    up = _squared(left_shoulder + right_shoulder - left_hip - right_hip, _SQUARE[0])
    left = _squared(left_hip - right_hip + left_shoulder - right_shoulder, _SQUARE[1])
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
    centre = turn @ skeleton.heads[roles.get("Root", roles["Hips"])]
    return Move(turn, -np.array([*centre[:2], fitting[0] if fitting else guess]))


def _limbs_into_t(joints: FloatArray, trust: float) -> dict[str, FloatArray]:
    """Our own limbs are posed like the rig's at rest, and the way back is what the rig needs."""
    bones = np.diff(joints, axis=1)
    hinges = rot.rotate(rot.between(REST_DIRECTIONS, bones[:, 0]), HINGE_AXES)
    posed = bend_limbs(joints, hinges, trust)
    posed = rot.between(rot.rotate(posed, REST_DIRECTIONS[:, None]), bones) @ posed
    return {role: turn.T for limb, two in zip(LIMB_ROLES, posed) for role, turn in zip(limb, two)}


def _twist_bones(skeleton: Skeleton, forearm: str, hand: str) -> dict[str, float]:
    """Those in the chain to the hand, and those beside it that are named so."""
    chain = skeleton.below(forearm, hand)[:-1]
    beside = [
        bone
        for bone in skeleton.parents
        if {"twist", "roll"} & {*words(bone)}
        and skeleton.below(forearm, bone)
        and hand not in skeleton.lineage(bone)
        and bone not in chain
    ]
    start, along = skeleton.heads[forearm], skeleton.heads[hand] - skeleton.heads[forearm]
    places = {
        b: float((skeleton.heads[b] - start) @ along / (along @ along)) for b in chain + beside
    }
    ordered = sorted(places, key=places.__getitem__)
    # A bone's skin lies around the middle of the way to the next.
    middles = [(a + b) / 2 for a, b in pairwise([*map(places.__getitem__, ordered), 1.0])]
    return dict(zip(ordered, np.clip(middles, 0, 1).tolist()))
