"""Finds a rig's limbs and head by its hierarchy and geometry, where names do not tell."""

from itertools import combinations

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, length, unit
from .bone_map import LIMB_ROLES, BoneMap
from .naming import side_of
from .skeleton import Skeleton

_Pair = tuple[list[str], list[str]]
_ALIKE = 0.04  # of a branch's length, by which its mirror image may differ
_LONG = 0.68  # of a branch's longest bone: hands and feet are shorter, forearms and shins not
_STEEP = 0.85  # share of a shin that points down
_OFF_CENTRE = {"leg": 0.04, "arm": 0.14}  # of a limb's length; nearer bones are pelvis or collar
_HEAD_HEIGHT = 1.47  # torsos above the hip joints, that the head's joint lies below


def _points(skeleton: Skeleton, bones: list[str]) -> FloatArray:
    return np.array([skeleton.heads[bone] for bone in bones])


def _mirrored_branches(skeleton: Skeleton) -> list[_Pair]:
    """Pairs of chains from one bone down to two leaves, alike in every length and height."""
    pairs = []
    lines = [skeleton.lineage(leaf) for leaf in skeleton.leaves()]
    for one, other in combinations(lines, 2):
        if len(one) != len(other):
            continue
        first = next(level for level, (a, b) in enumerate(zip(one, other)) if a != b)
        if len(one) - first >= 3:
            a, b = _points(skeleton, one[first:]), _points(skeleton, other[first:])
            steps = length(np.diff([a, b], axis=1))
            unlike = max(abs((a - b) @ skeleton.up).max(), abs(steps[0] - steps[1]).max())
            if unlike < _ALIKE * steps[0].sum() < length(a - b).max():
                pairs.append((one[first:], other[first:]))
    return pairs


def _joints(skeleton: Skeleton, pair: _Pair, kind: str) -> tuple[int, int, int] | None:
    """Where the limb's three joints come in the branches."""
    points, others = (_points(skeleton, branch) for branch in pair)
    steps = np.diff(points, axis=0)
    long = length(steps) > _LONG * length(steps).max()
    if kind == "leg":
        long = (length(steps) > 0.3 * length(steps).max()) & (unit(steps) @ skeleton.up < -_STEEP)
    end = int(np.flatnonzero(long).max(initial=0)) + 1

    def oddness(joints: tuple[int, int]) -> float:
        upper, lower = length(np.diff(points[[*joints, end]], axis=0)) + 1e-9
        central = length(points - others)[joints[0]] / 2 < _OFF_CENTRE[kind] * (upper + lower)
        return abs(np.log(upper / lower)) - np.log(upper + lower) + central

    return (*min(combinations(range(end), 2), key=oddness), end) if end >= 2 else None


def shaped_limbs(skeleton: Skeleton) -> BoneMap:
    """Legs are the mirrored branches that reach lowest; arms, the longest that start well above."""
    pairs = [(pair, _points(skeleton, pair[0])) for pair in _mirrored_branches(skeleton)]
    if not pairs:
        return {}
    legs, points = max(pairs, key=lambda each: (each[1][0] - each[1][-1]) @ skeleton.up)
    if not (leg_joints := _joints(skeleton, legs, "leg")):
        return {}
    hip, _, ankle = points[list(leg_joints)]
    # Toes point forward, and so does a rig without any.
    foot = legs[0][leg_joints[2]]
    beyond = [
        skeleton.heads[bone] - ankle for bone in skeleton.parents if skeleton.below(foot, bone)
    ]
    ahead = max(beyond, key=lambda way: float(length(np.cross(way, skeleton.up))), default=-rot.Y)
    left = np.cross(skeleton.up, ahead)
    found = [(legs, leg_joints, LIMB_ROLES[::2])]
    higher = [each for each in pairs if (each[1][0] - hip) @ skeleton.up > length(hip - ankle) / 4]
    if higher:
        arms, _ = max(higher, key=lambda each: length(np.diff(each[1], axis=0)).sum())
        if arm_joints := _joints(skeleton, arms, "arm"):
            found.append((arms, arm_joints, LIMB_ROLES[1::2]))

    roles: BoneMap = {}
    for pair, joints, sides in found:
        limbs = [[branch[joint] for joint in joints] for branch in pair]
        limbs.sort(key=lambda limb: -skeleton.heads[limb[1]] @ left)
        limbs.sort(key=lambda limb: side_of(limb[0]) == "Right")
        for side, limb in zip(sides, limbs):
            roles |= zip(side, limb)
    return roles


def shaped_head(skeleton: Skeleton, roles: BoneMap) -> str | None:
    """The end of the chain that rises from between the shoulders, short of the crown."""
    hips, shoulders = (
        (skeleton.heads[roles["Left" + role]] + skeleton.heads[roles["Right" + role]]) / 2
        for role in ("UpLeg", "Arm")
    )
    torso = shoulders - hips
    arms = {bone for side in ("LeftArm", "RightArm") for bone in skeleton.lineage(roles[side])}

    def height(bone: str) -> float:
        return (skeleton.heads[bone] - hips) @ torso / (torso @ torso)

    bone, head = skeleton.fork(roles["LeftArm"], roles["RightArm"]), None
    while rising := [
        child
        for child in skeleton.children(bone)
        if child not in arms and height(child) > max(height(bone) + 0.01, 0.85)
    ]:
        if head and (len(skeleton.children(bone)) > 1 or height(rising[0]) > _HEAD_HEIGHT):
            break
        bone = head = min(rising, key=lambda b: length(np.cross(skeleton.heads[b] - hips, torso)))
    return head
