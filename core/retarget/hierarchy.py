"""Completes a rig's hierarchy so that the hips carry the body and each limb has three joints."""

from collections.abc import Set
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..errors import SolocapError
from ..geometry.arrays import FloatArray, length, unit
from .bone_map import ARM, LEG, LIMB_ROLES, SIDES, BoneMap
from .skeleton import OBJECT, Skeleton

_VIRTUAL = "\0"  # starts the name of a joint that is no bone of the rig; no real name can hold it
_ON_BONE = 0.02  # of a bone's length, within which another lies on it


def is_bone(name: str) -> bool:
    """Whether `name` is a real bone, and not the armature object or a virtual joint."""
    return name != OBJECT and not name.startswith(_VIRTUAL)


def complete(
    skeleton: Skeleton, body: dict[str, str], roles: BoneMap
) -> tuple[Skeleton, dict[str, str], BoneMap]:
    """The skeleton, the body's parents and the roles, with stand-ins for what the rig lacks.

    The armature object plays missing hips, and a virtual joint a missing hand or foot. A role's
    bone is hung from the role before it, where the rig parents it elsewhere.
    """
    body, bones = dict(body), {"Hips": OBJECT} | roles
    for _, lower, end in (limb for limb in LIMB_ROLES if limb[2] not in roles):
        tree, name = replace(skeleton, parents=dict(body)), _VIRTUAL + end
        tip, beyond = _tip(tree, roles[lower])
        skeleton = replace(
            skeleton,
            parents=skeleton.parents | {name: roles[lower]},
            axes=skeleton.axes | {name: skeleton.axes[roles[lower]]},
            heads=skeleton.heads | {name: tip},
            tails=skeleton.tails | {name: tip},
        )
        body |= dict.fromkeys(beyond, name) | {name: roles[lower]}
        bones[end] = name

    chains: list[tuple[str, ...]] = [("Hips", "Chest", "Head")]
    for side in SIDES:
        chains += [("Chest", *(side + r for r in ARM)), ("Hips", *(side + r for r in LEG))]
    for chain in chains:
        for upper, lower in pairwise(role for role in chain if role in bones):
            tree, above, below = replace(skeleton, parents=body), bones[upper], bones[lower]
            if above == below or tree.below(above, below):
                continue
            if tree.below(below, above):
                raise SolocapError(f"the {lower} ({below!r}) must hang from the {upper}")
            # The spine moves as a whole. Elsewhere the bones in between may serve something else.
            top = (
                tree.below(tree.common_ancestor(above, below), below)[0]
                if lower == "Chest"
                else below
            )
            body[top] = above
    return skeleton, body, bones


def _tip(skeleton: Skeleton, bone: str) -> tuple[FloatArray, list[str]]:
    """Where a limb's last bone ends, and its children that start there, such as fingers."""
    head = skeleton.heads[bone]
    upper = length(head - skeleton.heads[skeleton.parents[bone]])
    beyond = [b for b in skeleton.children(bone) if length(skeleton.heads[b] - head) > upper / 2]
    return np.median(skeleton.points(beyond), 0) if beyond else skeleton.tails[bone], beyond


def coincident_bones(skeleton: Skeleton, bones: BoneMap, taken: Set[str]) -> dict[str, str]:
    """Maps each bone that lies along a limb bone, without being its child, to that limb bone.

    MMD's D bones and a control rig's deforming bones are like this once a file format has dropped
    their constraints. Bones in `taken` are left out.
    """
    found: dict[str, str] = {}
    names = list(skeleton.parents)
    heads = skeleton.points(names)
    taken = {*taken, *bones.values()}
    for limb in LIMB_ROLES:
        upper, lower, end = (bones[role] for role in limb)
        above = set(skeleton.lineage(upper))
        for bone, following in ((upper, lower), (lower, end)):
            start, way = skeleton.heads[bone], skeleton.heads[following] - skeleton.heads[bone]
            shares = (heads - start) @ way / max(way @ way, 1e-18)
            beside = length(heads - start - np.outer(shares, way)) > _ON_BONE * length(way)
            lying = {n: s for n, s, off in zip(names, shares, beside) if not off and s > -_ON_BONE}
            for name, share in lying.items():
                along = unit(skeleton.tails[name] - skeleton.heads[name]) @ unit(way) > 0.98
                leads = any(lying.get(child, 0) > share + 0.1 for child in skeleton.children(name))
                if name in taken or name in above or bone in skeleton.lineage(name):
                    continue
                if share < 0.9 and (share > 0.1 or along or leads):
                    found[name] = bone
                elif bone == lower and abs(share - 1) < _ON_BONE:
                    found |= {name: end} if found.get(skeleton.parents[name]) == lower else {}
    return found
