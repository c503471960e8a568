"""Maps a rig's bones to roles: by name, then by shape, then from the hierarchy between them."""

from collections.abc import Mapping

from ..arrays import length
from .bone_map import LIMB_ROLES, ROLES, SIDES, BoneMap
from .naming import Names, named_limbs
from .shape import shaped_head, shaped_limbs
from .skeleton import OBJECT, Skeleton

_TOE_REACH = 0.6  # of the leg's length


def find_roles(skeleton: Skeleton, corrections: Mapping[str, str | None]) -> BoneMap:
    """As many roles as can be told. The user's `corrections` win, and guide the rest."""
    if corrections.keys() >= set(ROLES):
        return {role: bone for role in ROLES if (bone := corrections[role])}
    names = Names(skeleton)
    roles = named_limbs(skeleton, names)
    if unnamed := [limb for limb in LIMB_ROLES if not set(limb) <= roles.keys()]:
        shaped = shaped_limbs(skeleton)
        roles |= {role: shaped[role] for limb in unnamed for role in limb if role in shaped}
    roles |= {role: bone for role, bone in corrections.items() if bone in skeleton.parents}
    if all(role in roles for limb in LIMB_ROLES for role in limb):
        roles = _torso(skeleton, names, roles) | roles
        for side in SIDES:
            roles = _collar_and_toe(skeleton, names, roles, side) | roles
    else:
        roles = _named_torso(names) | roles
    chosen = roles | dict(corrections)
    return {role: bone for role in ROLES if (bone := chosen.get(role))}


def _named_torso(names: Names) -> BoneMap:
    found = {
        "Hips": names.called("hips", "pelvis", "hip"),
        "Chest": names.called("spine", "chest", "upperchest")[::-1],
    }
    return {role: bones[0] for role, bones in found.items() if bones}


def _torso(skeleton: Skeleton, names: Names, roles: BoneMap) -> BoneMap:
    # A Biped hangs its thighs from the spine, and its collar bones from the neck.
    fork = skeleton.fork(*(roles[limb[0]] for limb in LIMB_ROLES))
    called_hips = [b for b in skeleton.lineage(fork) if b in names.called("hips", "pelvis", "hip")]
    hips = roles.get("Hips") or (called_hips[-1] if called_hips else fork)
    chest = skeleton.fork(roles["LeftArm"], roles["RightArm"])
    if chest in names.called("neck"):
        chest = skeleton.parents[chest]
    heads = [bone for bone in names.called("head") if skeleton.below(chest, bone)]
    above = skeleton.lineage(hips)[:-1]
    roots = [bone for bone in above if bone in names.called("root")] or above
    return {
        "Root": roots[0] if roots else OBJECT,
        "Hips": hips,
        "Chest": chest,
        "Head": heads[0] if heads else shaped_head(skeleton, roles) or OBJECT,
    }


def _collar_and_toe(skeleton: Skeleton, names: Names, roles: BoneMap, side: str) -> BoneMap:
    collars = skeleton.below(
        skeleton.fork(roles["LeftArm"], roles["RightArm"]), roles[side + "Arm"]
    )
    collars = collars[:-1]
    foot, heads = roles[side + "Foot"], skeleton.heads
    toes = [bone for bone in names.of_role(side + "ToeBase") if skeleton.below(foot, bone)]
    if not toes and not names.of_role(side + "Foot"):
        leg = length(heads[roles[side + "UpLeg"]] - heads[foot])
        toes = [
            b for b in skeleton.children(foot) if length(heads[b] - heads[foot]) < _TOE_REACH * leg
        ]
        toes.sort(key=lambda bone: -length(heads[bone] - heads[foot]))
    found = {
        side + "Shoulder": [b for b in names.of_role(side + "Shoulder") if b in collars] or collars,
        side + "ToeBase": toes,
    }
    return {role: bones[0] for role, bones in found.items() if bones}
