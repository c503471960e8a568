"""Finds a rig's limbs and head by its hierarchy, rest pose and skin, where names do not tell.

Every pair of mirrored chains is scored as legs and as arms. A penalty of 1 is one clear sign that
a chain is something else, such as hair, a skirt or a wing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, ramp, unit
from .bone_map import LIMB_ROLES, BoneMap
from .naming import accessories, side_of
from .skeleton import OBJECT, Skeleton, Skin

_Pair = tuple[list[str], list[str]]
_ALIKE = 0.02  # of the rig's height, by which a bone's mirror image may differ
_LONG = 0.68  # of a branch's longest bone: hands and feet are shorter, forearms and shins not
_STEEP = 0.85  # share of a shin that points down
_OFF_CENTRE = {"leg": 0.04, "arm": 0.14}  # of a limb's length; nearer bones are pelvis or collar
_HEAD_HEIGHT = 1.47  # torsos above the hip joints, that the head's joint lies below
_NO_LIMB = 2.0  # penalty


@dataclass(frozen=True)
class _LimbPair:
    """A pair of mirrored chains, taken as two arms or two legs."""

    bones: _Pair  # each side's upper, lower and end bone; a chain may stop short of the last
    points: FloatArray  # (2 sides, 3 joints, 3)

    @property
    def size(self) -> float:
        return float(length(np.diff(self.points[0], axis=0)).sum())

    @property
    def middle(self) -> FloatArray:
        """The midpoints (3 joints, 3) between the two sides."""
        return self.points.mean(0)


def _mirrored_chains(skeleton: Skeleton, height: float) -> list[_Pair]:
    """Pairs of chains that leave one bone, for as far as they are alike in length and level."""
    heads, ignored = skeleton.heads, accessories(skeleton)

    def twins(one: str, other: str) -> Iterator[tuple[str, str]]:
        """Each child of `one`, with the child of `other` that is most like it."""
        left, right = ([c for c in skeleton.children(b) if c not in ignored] for b in (one, other))
        if not left or not right:
            return
        a, b = skeleton.points(left) - heads[one], skeleton.points(right) - heads[other]
        unlike = np.maximum(
            abs((a @ skeleton.up)[:, None] - b @ skeleton.up), abs(length(a)[:, None] - length(b))
        )
        alike = unlike < _ALIKE * height
        if one != other:  # the step between two sides keeps its direction down the chain
            across = unit(heads[one] - heads[other])
            unlike += length(np.cross(a[:, None] - b, across))
        alike &= np.triu(alike, 1) if one == other else unlike == unlike.min(1, keepdims=True)
        yield from ((left[i], right[j]) for i, j in np.argwhere(alike))

    growing = [([a], [b]) for bone in (OBJECT, *skeleton.parents) for a, b in twins(bone, bone)]
    found = []
    for one, other in growing:
        longer = [([*one, a], [*other, b]) for a, b in twins(one[-1], other[-1])]
        growing += longer
        if not longer and len(one) > 1 and length(heads[one[-1]] - heads[other[-1]]) > height / 50:
            found.append((one, other))
    return found


def _as_limbs(skeleton: Skeleton, pair: _Pair, kind: str) -> _LimbPair | None:
    """Chooses a limb's three joints along the chains. A chain of two bones ends at its tip."""
    points, others = (skeleton.points(chain) for chain in pair)
    if len(points) == 2:
        points, others = (
            np.vstack([each, skeleton.tails[chain[-1]]])
            for each, chain in zip((points, others), pair)
        )
    steps = np.diff(points, axis=0)
    long = length(steps) > _LONG * length(steps).max()
    if kind == "leg":
        long = (length(steps) > 0.3 * length(steps).max()) & (unit(steps) @ skeleton.up < -_STEEP)
    end = int(np.flatnonzero(long).max(initial=0)) + 1
    if end < 2:
        return None

    def penalty(joints: tuple[int, int]) -> float:
        upper, lower = length(np.diff(points[[*joints, end]], axis=0)) + 1e-9
        central = length(points - others)[joints[0]] / 2 < _OFF_CENTRE[kind] * (upper + lower)
        return abs(np.log(upper / lower)) - np.log(upper + lower) + central

    # Of helper bones in one place, the last is the joint.
    joints = [*min([*combinations(range(end), 2)][::-1], key=lambda j: round(penalty(j), 3)), end]
    one, other = ([chain[joint] for joint in joints if joint < len(chain)] for chain in pair)
    return _LimbPair((one, other), np.array([points[joints], others[joints]]))


def _limb_penalty(skeleton: Skeleton, skin: Skin, limbs: _LimbPair) -> float:
    """The penalty for chains that look like cloth or hair.

    A limb is two straight bones inside a tube of skin. Cloth is a sheet on many short bones.
    """
    (top, *_, last), (a, b, c) = limbs.bones[0], limbs.points[0]
    chain = [top, *skeleton.below(top, last)]
    points = np.vstack([skeleton.points(chain), c])
    steps = length(np.diff(points, axis=0))
    penalty = ramp(steps.sum() / limbs.size, 1.001, 1.02) / 2
    penalty += ramp(int((steps > 0.05 * limbs.size).sum()), 2, 6) + (len(limbs.bones[0]) < 3) / 2
    if not skin:
        return float(penalty)
    # The skin may be on other bones in the same places, such as MMD's D bones.
    along = unit(c - a)
    near = [
        skin[bone]
        for bone in skin
        if 0 <= (skeleton.heads[bone] - a + 1e-3 * (c - a)) @ along < 0.95 * length(c - a)
        and length(points - skeleton.heads[bone]).min() < 0.01 * limbs.size
    ]
    if sum(map(len, near)) < 3:
        return float(penalty + 1.5)
    around = np.vstack(near) - b
    around -= np.outer(around @ along, along)
    _, thin, wide = np.sqrt(np.linalg.eigvalsh(np.cov(around.T)).clip(1e-12))
    return float(penalty + ramp(thin / wide, 0.5, 0.2))


def _foot_direction(skeleton: Skeleton, legs: _LimbPair) -> FloatArray:
    """The horizontal vector from the ankles to the farthest point of the feet."""
    reaches = []
    for bones, points in zip(legs.bones, legs.points):
        beyond = [skeleton.heads[bone] for bone in skeleton.descendants(bones[-1])]
        ways = np.array(beyond or [skeleton.tails[bones[-1]]]) - points[2]
        ways -= np.outer(ways @ skeleton.up, skeleton.up)
        reaches.append(ways[length(ways).argmax()])
    across = unit(legs.points[0, 0] - legs.points[1, 0])
    ahead = np.mean(reaches, 0)
    return ahead - (ahead @ across) * across


def _leg_penalty(skeleton: Skeleton, legs: _LimbPair, floor: float, height: float) -> float:
    """The penalty for taking chains as legs.

    Legs run from about half the height straight down to the floor, and end in feet.
    """
    top, _, ankle = (legs.middle @ skeleton.up - floor) / height
    drop = -unit(legs.points[0, 2] - legs.points[0, 0]) @ skeleton.up
    return float(
        2 * ramp(ankle, 0.05, 0.35)
        + 2 * ramp(top, 0.68, 0.85)
        + ramp(legs.size / height, 0.2, 0.08)
        + ramp(drop, 0.995, 0.8)
        + ramp(length(_foot_direction(skeleton, legs)) / legs.size, 0.08, 0.02) / 2
    )


def _arm_penalty(
    skeleton: Skeleton, arms: _LimbPair, legs: _LimbPair, floor: float, height: float
) -> float:
    """The penalty for taking chains as arms.

    Arms start over the hips and below the head, lie beside the body, and end in fingers.
    """
    across = unit(legs.points[0, 0] - legs.points[1, 0])
    depth = np.cross(across, skeleton.up)
    shoulder, _, wrist = arms.middle - legs.middle[0]
    fingers = [b for b in skeleton.descendants(arms.bones[0][-1]) if not skeleton.children(b)]
    fork = skeleton.common_ancestor(arms.bones[0][0], arms.bones[1][0])
    hangs = (skeleton.heads[fork] - legs.middle[0]) @ skeleton.up
    neck = [
        bone
        for bone in skeleton.descendants(fork)
        if abs((skeleton.heads[bone] - legs.middle[0]) @ across) < 0.01 * height
        and (skeleton.heads[bone] - legs.middle[0]) @ skeleton.up
        > max(hangs, shoulder @ skeleton.up)
    ]
    return float(
        3 * ramp(shoulder @ skeleton.up / height, 0.14, 0.07)
        + ramp((arms.middle[0] @ skeleton.up - floor) / height, 0.88, 0.95)
        + (not neck) / 2
        + ramp(abs(shoulder @ depth) / height, 0.02, 0.08)
        + ramp(abs((wrist - shoulder) @ depth) / arms.size, 0.15, 0.6)
        + ramp(abs(unit(arms.points[0, 0] - arms.points[1, 0]) @ across), 0.98, 0.8)
        + ramp(abs(np.log(arms.size / height / 0.3)), 0.25, 1.2) * 2
        - ramp(len(fingers), 1, 3)
    )


def shaped_limbs(skeleton: Skeleton, skin: Skin) -> BoneMap:
    """Maps the likeliest legs and arms, if any chains are enough like them."""
    if not skeleton.parents:
        return {}
    levels = np.vstack([skeleton.points(skeleton.parents), *skin.values()]) @ skeleton.up
    floor, height = levels.min(), max(float(np.ptp(levels)), 1e-9)
    pairs = _mirrored_chains(skeleton, height)

    def candidates(kind: str) -> list[tuple[float, _LimbPair]]:
        found = [limbs for pair in pairs if (limbs := _as_limbs(skeleton, pair, kind))]
        distinct = {tuple(limbs.bones[0] + limbs.bones[1]): limbs for limbs in found}
        return [(_limb_penalty(skeleton, skin, limbs), limbs) for limbs in distinct.values()]

    def likeliest(scored: list[tuple[float, _LimbPair]]) -> _LimbPair | None:
        penalty, limbs = min(scored, key=lambda each: each[0], default=(np.inf, None))
        return limbs if penalty < _NO_LIMB else None

    legs = likeliest(
        [(p + _leg_penalty(skeleton, c, floor, height), c) for p, c in candidates("leg")]
    )
    if not legs:
        return {}
    arms = likeliest(
        [(p + _arm_penalty(skeleton, c, legs, floor, height), c) for p, c in candidates("arm")]
    )
    ahead = _foot_direction(skeleton, legs)
    # A rig whose feet show no direction faces as Blender's own do, or as a Y-up file's.
    if length(ahead) < 0.02 * legs.size:
        ahead = np.cross(rot.X, skeleton.up)
    left = np.cross(skeleton.up, ahead)
    roles: BoneMap = {}
    for limbs, sides in ((legs, LIMB_ROLES[::2]), (arms, LIMB_ROLES[1::2])):
        chains = sorted(limbs.bones, key=lambda c: -skeleton.heads[c[1]] @ left) if limbs else []
        for side, chain in zip(sides, sorted(chains, key=lambda c: side_of(c[0]) == "Right")):
            roles |= zip(side, chain)
    return roles


def shaped_head(skeleton: Skeleton, roles: BoneMap, chest: str) -> str | None:
    """Finds the head: the last bone below the crown on the chain between the shoulders."""
    hips, shoulders = (
        (skeleton.heads[roles["Left" + role]] + skeleton.heads[roles["Right" + role]]) / 2
        for role in ("UpLeg", "Arm")
    )
    torso = shoulders - hips
    arms = {bone for side in ("LeftArm", "RightArm") for bone in skeleton.lineage(roles[side])}

    def height(bone: str) -> float:
        return (skeleton.heads[bone] - hips) @ torso / (torso @ torso)

    bone, head = chest, None
    while rising := [
        child
        for child in skeleton.children(bone)
        if child not in arms and height(child) > max(height(bone) + 0.01, 0.85)
    ]:
        if head and (len(skeleton.children(bone)) > 1 or height(rising[0]) > _HEAD_HEIGHT):
            break
        bone = head = min(rising, key=lambda b: length(np.cross(skeleton.heads[b] - hips, torso)))
    return head
