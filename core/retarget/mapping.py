"""Maps a rig's bones to roles: by name, then by shape, then from the hierarchy between them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import length, unit
from .bone_map import LIMB_ROLES, ROLES, SIDES, BoneMap
from .naming import Names, accessories, named_limbs
from .shape import shaped_head, shaped_limbs
from .skeleton import OBJECT, Skeleton, Skin

_TOE_REACH = 0.6  # of the leg's length
_SAME_PLACE = 0.02  # of a bone's length
_AT_TIP = 0.35  # of a shin's length, within which a loose foot starts from its tip


def find_roles(
    skeleton: Skeleton, corrections: Mapping[str, str | None], skin: Callable[[], Skin] = dict
) -> BoneMap:
    """Finds a bone for as many roles as possible. The user's `corrections` win, and guide the rest.

    `skin` is only called where names leave a doubt, since reading it takes time.
    """
    if corrections.keys() >= set(ROLES):
        return {role: bone for role in ROLES if (bone := corrections[role])}
    names = Names(skeleton)
    given = {role: bone for role, bone in corrections.items() if bone in skeleton.parents}
    roles = named_limbs(skeleton, names, skin) | given
    if unnamed := [limb for limb in LIMB_ROLES if not set(limb[:2]) <= roles.keys()]:
        shaped = _shaped_limbs(skeleton, skin())
        for limb in (each for each in unnamed if each[0] in shaped):
            twin = LIMB_ROLES[LIMB_ROLES.index(limb) - 2]
            if twin not in unnamed and shaped[twin[1]] != roles[twin[1]]:
                continue  # the shape misreads the side that has names, so this side lacks a bone
            roles = {role: bone for role, bone in roles.items() if role not in limb}
            roles |= {role: shaped[role] for role in limb[:2]}
            roles |= _end(skeleton, roles, limb, shaped.get(limb[2]))
    roles |= given
    if all(role in roles for limb in LIMB_ROLES for role in limb[:2]):
        for limb in LIMB_ROLES:
            roles = _end(skeleton, roles, limb, None) | roles
        roles = _torso(skeleton, names, roles) | roles
        for side in SIDES:
            roles = (
                _collar(skeleton, names, roles, side) | _toe(skeleton, names, roles, side) | roles
            )
    else:
        hips, chests = names.of_role("Hips"), names.of_role("Chest")
        roles = dict(zip(["Hips"], hips)) | dict(zip(["Chest"], chests[::-1])) | roles
    chosen = (roles if given else _with_sides_corrected(skeleton, roles)) | dict(corrections)
    return {role: bone for role in ROLES if (bone := chosen.get(role))}


def _with_sides_corrected(skeleton: Skeleton, roles: BoneMap) -> BoneMap:
    """Swaps left and right if the toes would otherwise point backwards.

    Some rigs name their sides as the viewer sees them.
    """
    needed = [side + role for side in SIDES for role in ("UpLeg", "Arm", "Foot", "ToeBase")]
    if not set(needed) <= roles.keys():
        return roles
    hips, arms, feet, toes = (
        skeleton.points(map(roles.__getitem__, needed)).reshape(2, 4, 3).swapaxes(0, 1)
    )
    ahead = np.cross(unit(hips[0] - hips[1]), unit((arms - hips).sum(0)))
    if (unit(toes - feet) @ ahead).max() > -0.5:
        return roles
    opposite = dict(zip(SIDES, SIDES[::-1]))
    return {re.sub("|".join(SIDES), lambda side: opposite[side[0]], r): b for r, b in roles.items()}


def _shaped_limbs(skeleton: Skeleton, skin: Skin) -> BoneMap:
    """Finds the limbs by shape, trying as up the world's axis and then the rig's own Z and Y."""
    found: BoneMap = {}
    for up in (skeleton.up, rot.Z, rot.Y):
        found = max(found, shaped_limbs(replace(skeleton, up=up), skin), key=len)
        if all(limb[0] in found for limb in LIMB_ROLES):
            break
    return found


def _end(skeleton: Skeleton, roles: BoneMap, limb: tuple[str, ...], guess: str | None) -> BoneMap:
    """Finds a limb's unnamed hand or foot, if it has one."""
    upper, lower = (roles[role] for role in limb[:2])
    size, ignored = length(skeleton.heads[lower] - skeleton.heads[upper]), accessories(skeleton)
    beyond = [
        bone
        for bone in skeleton.descendants(lower)
        if bone not in ignored and length(skeleton.heads[bone] - skeleton.heads[lower]) > 0.6 * size
    ]
    first = [bone for bone in beyond if skeleton.parents[bone] not in beyond]
    carriers = [bone for bone in first if skeleton.children(bone)] or first
    if len(carriers) > 2:  # fingers that hang from the forearm itself
        return {}
    if guess or carriers:
        return {limb[2]: guess or max(carriers, key=lambda b: len(skeleton.descendants(b)))}
    # A foot that was an IK target hangs from the root.
    hips = skeleton.common_ancestor(*(roles[each[0]] for each in LIMB_ROLES if each[0] in roles))
    gaps = {
        bone: length(skeleton.heads[bone] - skeleton.tails[lower]) / size
        for bone in skeleton.parents
        if hips not in skeleton.lineage(bone) and bone not in skeleton.lineage(lower)
    }
    loose = min(gaps, key=gaps.__getitem__, default=None)
    return {limb[2]: loose} if loose and hips and gaps[loose] < _AT_TIP else {}


def _torso(skeleton: Skeleton, names: Names, roles: BoneMap) -> BoneMap:
    """Finds the root, hips, chest and head from the limbs."""
    # A Biped hangs its thighs from the spine, and its collar bones from the neck.
    fork = skeleton.common_ancestor(*(roles[limb[0]] for limb in LIMB_ROLES))
    called_hips = [bone for bone in skeleton.lineage(fork) if bone in names.of_role("Hips")]
    hips = roles.get("Hips") or (called_hips[-1] if called_hips else fork)
    chest = roles.get("Chest") or skeleton.common_ancestor(roles["LeftArm"], roles["RightArm"])
    if chest in names.of_role("Neck"):
        chest = skeleton.parents[chest]
    if chest == fork:
        chest = _loose_chest(skeleton, names, roles) or chest
    heads = [bone for bone in names.of_role("Head") if skeleton.below(chest, bone)]
    above = skeleton.lineage(hips)[:-1]
    roots = [bone for bone in above if bone in names.of_role("Root")] or above
    return {
        "Root": roots[0] if roots else OBJECT,
        "Hips": hips,
        "Chest": chest,
        "Head": heads[0] if heads else shaped_head(skeleton, roles, chest) or OBJECT,
    }


def _loose_chest(skeleton: Skeleton, names: Names, roles: BoneMap) -> str | None:
    """The last spine bone below the shoulders, on a rig whose arms do not hang from the spine.

    A control rig that was exported with its deforming bones alone has lost those links.
    """
    hips, shoulders = (
        skeleton.points(roles[side + role] for side in SIDES).mean(0) for role in ("UpLeg", "Arm")
    )
    torso = shoulders - hips
    shares = {
        b: (skeleton.heads[b] - hips) @ torso / (torso @ torso) for b in names.of_role("Chest")
    }
    return max((b for b in shares if 0 < shares[b] < 0.95), key=shares.__getitem__, default=None)


def _collar(skeleton: Skeleton, names: Names, roles: BoneMap, side: str) -> BoneMap:
    """Finds one side's collar bone."""
    fork = skeleton.common_ancestor(roles["LeftArm"], roles["RightArm"])
    between = skeleton.below(fork, roles[side + "Arm"])[:-1]
    named = [bone for bone in names.of_role(side + "Shoulder") if bone not in roles.values()]
    collars = [bone for bone in named if bone in between] or between or named
    return dict(zip([side + "Shoulder"], collars))


def _toe(skeleton: Skeleton, names: Names, roles: BoneMap, side: str) -> BoneMap:
    """Finds one side's toe bone."""
    if not (foot := roles.get(side + "Foot")):
        return {}
    heads = skeleton.heads
    leg = length(heads[roles[side + "UpLeg"]] - heads[foot])
    # MMD's toe hangs from a second ankle, which the skin follows.
    feet = [b for b in skeleton.parents if length(heads[b] - heads[foot]) <= _SAME_PLACE * leg]
    named = names.of_role(side + "ToeBase")
    toes = [
        bone
        for bone in named
        if bone not in feet and not set(feet).isdisjoint(skeleton.lineage(bone))
    ]
    if not toes and not names.of_role(side + "Foot"):
        toes = [
            b for b in skeleton.children(foot) if length(heads[b] - heads[foot]) < _TOE_REACH * leg
        ]
        toes.sort(key=lambda bone: -length(heads[bone] - heads[foot]))
    return dict(zip([side + "ToeBase"], toes))
