"""Reads a rig's constraints: what its controls inherit, and what must be keyed to steer a bone."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.retarget.bone_map import LIMB_ROLES, BoneMap
from ...core.retarget.controls import Controls, Hinge, Pole, Tie
from ...core.retarget.hierarchy import is_bone, riders
from ...core.retarget.skeleton import OBJECT, Skeleton

_COPYING = {"COPY_TRANSFORMS": ("location", "rotation"), "COPY_ROTATION": ("rotation",)}
_TIES = _COPYING | {
    "COPY_LOCATION": ("location",),
    "DAMPED_TRACK": ("aim",),
    "STRETCH_TO": ("aim",),
}
_AIMING = {"IK", "SPLINE_IK", "DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
_UNREAL_IK = {
    "ik_foot_l": "LeftFoot",
    "ik_foot_r": "RightFoot",
    "ik_hand_gun": "RightHand",
    "ik_hand_l": "LeftHand",
    "ik_hand_r": "RightHand",
}
_LOCKED = np.radians(1)  # an IK range this narrow is a lock


def active(bone: bpy.types.PoseBone) -> list[bpy.types.Constraint]:
    return [held for held in bone.constraints if held.enabled and held.is_valid and held.influence]


def _inside(held: bpy.types.Constraint, kind: str = "") -> str:
    """The bone of the same armature that is the constraint's target, or with "pole_" its pole."""
    rig, bone = held.id_data, getattr(held, kind + "subtarget", "")
    return bone if bone in rig.pose.bones and getattr(held, kind + "target") == rig else ""


def _added_share(held: bpy.types.Constraint) -> float:
    """How much of its target's local rotation a constraint adds to its owner's, if it does."""
    if held.owner_space != "LOCAL":
        return 0.0
    if held.type == "TRANSFORM" and held.map_from == held.map_to == "ROTATION":
        given = held.from_max_x_rot - held.from_min_x_rot
        return held.influence * (held.to_max_x_rot - held.to_min_x_rot) / given if given else 0.0
    if held.type in _COPYING and held.mix_mode != "REPLACE":
        return held.influence * (-1 if getattr(held, "invert_x", False) else 1)
    return 0.0


def ties_of(bone: bpy.types.PoseBone) -> Iterator[Tie]:
    """Its constraints to other bones of the rig, as far as their effect can be computed."""
    for held in active(bone):
        if held.type == "ARMATURE":
            yield from (
                Tie("parent", t.subtarget) for t in held.targets if t.weight > 0.5 and t.subtarget
            )
        elif not (other := _inside(held)):
            continue
        elif held.type == "CHILD_OF":
            yield from [Tie("parent", other)] * (held.influence > 0.5)
        elif share := _added_share(held):
            yield Tie("added", other, share)
        elif held.owner_space in ("WORLD", "POSE"):
            along = getattr(held, "head_tail", 0.0)
            yield from (Tie(k, other, held.influence, along) for k in _TIES.get(held.type, ()))
        elif held.type in _COPYING:
            yield Tie("added", other, held.influence)


def with_ties(controls: Controls, rig: bpy.types.Object, bones: BoneMap) -> Controls:
    """The rig's machinery gets no keys: bones that are steered, and hidden ones that steer."""
    ties = {bone.name: tuple(ties_of(bone)) for bone in rig.pose.bones if bone.constraints}
    helpers = {tie.to for each in ties.values() for tie in each}
    carriers = {bone for role in bones.values() if is_bone(role) for bone in _lineage(rig, role)}
    machinery = {name for name in helpers - carriers if not rig.data.bones[name].use_deform}
    machinery |= {name for name in ties if ties[name]}
    following = dict.fromkeys(machinery - {*bones.values()}, ())
    return replace(controls, ties=ties, following=following | controls.following)


def _lineage(rig: bpy.types.Object, bone: str) -> list[str]:
    """From the bone upward."""
    return [bone, *(above.name for above in rig.data.bones[bone].parent_recursive)]


def with_followers(
    controls: Controls, rig: bpy.types.Object, skeleton: Skeleton, bones: BoneMap
) -> Controls:
    """Whatever steers a bone of the body through a constraint is keyed to move with it."""
    controls = with_ties(controls, rig, bones)
    body = replace(skeleton, parents=controls.body)
    trunk = body.below(bones["Hips"], bones.get("Head", bones["Chest"]))
    following = {bone: list(controls.of(bone)) for bone in bones.values()}
    following |= {b: [b] for b in trunk if controls.of(b) or _copied(rig.pose.bones[b])}
    hinges, poles = {}, {}

    def follow(bone: str, control: str) -> bool:
        if control and not any(control in each for each in following.values()):
            following[bone].append(control)
        return bool(control)

    for bone in controls.body:
        if role := _UNREAL_IK.get(bone.lower()):
            follow(bones[role], bone)
    limb_of = {bones[role]: limb for limb, roles in enumerate(LIMB_ROLES) for role in roles}
    for bone in filter(is_bone, following):
        limb = limb_of.get(bone)
        for control in following[bone]:  # it grows as copied bones are found
            owner = rig.pose.bones[control]
            for other in _copied(owner):
                follow(bone, other)
            for held in (each for each in owner.constraints if each.enabled and each.is_valid):
                if held.type == "IK" and limb is not None and held.chain_count != 1:
                    upper, lower, end = (bones[role] for role in LIMB_ROLES[limb])
                    follow(end if bone != upper else lower, _inside(held))
                    if follow(upper, pole := _inside(held, "pole_")) and held.chain_count:
                        first = _lineage(rig, control)[not held.use_tail :][: held.chain_count][-1]
                        poles[limb] = Pole(pole, first, held.pole_angle)
                    if hinge := _hinge(owner if bone == lower else owner.parent or owner):
                        hinges[limb] = hinge
                elif held.type in _AIMING:
                    follow(bone, _inside(held))
                steers = held.type in {*_AIMING, *_COPYING} and held.influence > 0.5
                if limb is not None and steers and not _inside(held):
                    raise SolocapError(
                        f"the constraint {held.name!r} would override the keys on {control!r}; "
                        "disable it, or map the bone that controls this one"
                    )

    keyed = {control for each in following.values() for control in each}
    steered = {bone.name for bone in rig.pose.bones if active(bone)}
    idle = {bone for bone, each in controls.following.items() if not each}
    for rider, bone in riders(skeleton, bones, keyed | steered | idle).items():
        following[bone].append(rider)
    for anchor, loose in _loose_targets(rig, controls, bones):
        follow(anchor, loose)
    followed = controls.following | {bone: tuple(each) for bone, each in following.items()}
    return replace(controls, following=followed, hinges=hinges, poles=poles)


def _copied(bone: bpy.types.PoseBone) -> list[str]:
    """The bones whose rotation it takes, also on the side of a switch that is off."""
    return [
        _inside(held)
        for held in bone.constraints
        if held.enabled and held.type in _COPYING and held.mix_mode == "REPLACE" and _inside(held)
    ]


def _hinge(bone: bpy.types.PoseBone) -> Hinge | None:
    """If IK may turn the bone about one axis only."""

    def limits(axis: str) -> tuple[float, float]:
        if getattr(bone, f"lock_ik_{axis}"):
            return 0.0, 0.0
        if getattr(bone, f"use_ik_limit_{axis}"):
            return getattr(bone, f"ik_min_{axis}"), getattr(bone, f"ik_max_{axis}")
        return -np.pi, np.pi

    free = [(i, limits(axis)) for i, axis in enumerate("xyz") if np.ptp(limits(axis)) > _LOCKED]
    return Hinge(bone.name, *free[0]) if len(free) == 1 and free[0][0] != 1 else None


def _sources(rig: bpy.types.Object, controls: Controls, bone: str) -> list[str]:
    """The bone, and every bone that moves it as a parent or through a constraint."""
    found = [bone]
    for name in found:
        others = [*_lineage(rig, name)[1:2], *(tie.to for tie in controls.ties.get(name, ()))]
        found += [other for other in dict.fromkeys(others) if other not in found]
    return found


def _loose_targets(
    rig: bpy.types.Object, controls: Controls, bones: BoneMap
) -> Iterator[tuple[str, str]]:
    """Targets of hair, tails and eyes that would stay behind, each after the bone to carry it."""
    carriers = {bone for role, bone in bones.items() if role != "Root" and is_bone(bone)}
    for bone in rig.pose.bones if bones["Hips"] != OBJECT else ():
        aims = [held for held in active(bone) if held.type in _AIMING]
        if aims and (anchor := next((b for b in _lineage(rig, bone.name) if b in carriers), None)):
            for target in filter(None, (_inside(h, kind) for h in aims for kind in ("", "pole_"))):
                if anchor != bone.name and carriers.isdisjoint(_sources(rig, controls, target)):
                    yield anchor, target
