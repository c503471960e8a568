"""Reads a rig's constraints: what its controls inherit, and what must be keyed to steer a bone."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.retarget.bone_map import LIMB_ROLES, BoneMap
from ...core.retarget.controls import Constraint, Controls, Hinge, Pole
from ...core.retarget.hierarchy import coincident_bones, is_bone
from ...core.retarget.skeleton import OBJECT, Skeleton

_COPYING = {"COPY_TRANSFORMS": ("location", "rotation"), "COPY_ROTATION": ("rotation",)}
_KINDS = _COPYING | {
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
    """The constraints that affect a bone now."""
    return [
        constraint
        for constraint in bone.constraints
        if constraint.enabled and constraint.is_valid and constraint.influence
    ]


def _target_bone(constraint: bpy.types.Constraint, kind: str = "") -> str:
    """The bone of the same armature that is the constraint's target, or with "pole_" its pole."""
    rig, bone = constraint.id_data, getattr(constraint, kind + "subtarget", "")
    return bone if bone in rig.pose.bones and getattr(constraint, kind + "target") == rig else ""


def _additive_influence(constraint: bpy.types.Constraint) -> float:
    """How much of its target's local rotation a constraint adds to its owner's, if it does."""
    if constraint.owner_space != "LOCAL":
        return 0.0
    if constraint.type == "TRANSFORM" and constraint.map_from == constraint.map_to == "ROTATION":
        given = constraint.from_max_x_rot - constraint.from_min_x_rot
        mapped = constraint.to_max_x_rot - constraint.to_min_x_rot
        return constraint.influence * mapped / given if given else 0.0
    if constraint.type in _COPYING and constraint.mix_mode != "REPLACE":
        return constraint.influence * (-1 if getattr(constraint, "invert_x", False) else 1)
    return 0.0


def read_constraints(bone: bpy.types.PoseBone) -> Iterator[Constraint]:
    """A bone's constraints to other bones of the rig, as far as their effect can be modelled."""
    for constraint in active(bone):
        if constraint.type == "ARMATURE":
            yield from (
                Constraint("parent", t.subtarget)
                for t in constraint.targets
                if t.weight > 0.5 and t.subtarget
            )
        elif not (other := _target_bone(constraint)):
            continue
        elif constraint.type == "CHILD_OF":
            yield from [Constraint("parent", other)] * (constraint.influence > 0.5)
        elif share := _additive_influence(constraint):
            yield Constraint("added", other, share)
        elif constraint.owner_space in ("WORLD", "POSE"):
            along = getattr(constraint, "head_tail", 0.0)
            yield from (
                Constraint(k, other, constraint.influence, along)
                for k in _KINDS.get(constraint.type, ())
            )
        elif constraint.type in _COPYING:
            yield Constraint("added", other, constraint.influence)


def with_constraints(controls: Controls, rig: bpy.types.Object, bones: BoneMap) -> Controls:
    """Adds the rig's constraints, and keeps keys off its constrained and mechanism bones."""
    constraints = {
        bone.name: tuple(read_constraints(bone)) for bone in rig.pose.bones if bone.constraints
    }
    helpers = {each.to for owned in constraints.values() for each in owned}
    carriers = {bone for role in bones.values() if is_bone(role) for bone in _lineage(rig, role)}
    machinery = {name for name in helpers - carriers if not rig.data.bones[name].use_deform}
    machinery |= {name for name in constraints if constraints[name]}
    following = dict.fromkeys(machinery - {*bones.values()}, ())
    return replace(controls, constraints=constraints, following=following | controls.following)


def _lineage(rig: bpy.types.Object, bone: str) -> list[str]:
    """The bone and its ancestors, from the bone upward."""
    return [bone, *(above.name for above in rig.data.bones[bone].parent_recursive)]


def with_constraint_targets(
    controls: Controls, rig: bpy.types.Object, skeleton: Skeleton, bones: BoneMap
) -> Controls:
    """Adds as controls the IK targets, poles and copied bones that drive the body.

    Raises if a limb is driven from outside the armature.
    """
    controls = with_constraints(controls, rig, bones)
    body = replace(skeleton, parents=controls.body)
    trunk = body.below(bones["Hips"], bones.get("Head", bones["Chest"]))
    following = {bone: list(controls.of(bone)) for bone in bones.values()}
    following |= {b: [b] for b in trunk if controls.of(b) or _copied(rig.pose.bones[b])}
    hinges, poles = {}, {}

    def follow(bone: str, control: str) -> None:
        if control and not any(control in each for each in following.values()):
            following[bone].append(control)

    def follow_ik(
        limb: int, bone: str, owner: bpy.types.PoseBone, solver: bpy.types.Constraint
    ) -> None:
        upper, lower, end = (bones[role] for role in LIMB_ROLES[limb])
        follow(end if bone != upper else lower, _target_bone(solver))
        follow(upper, pole := _target_bone(solver, "pole_"))
        if pole and solver.chain_count:
            chain = _lineage(rig, owner.name)[not solver.use_tail :][: solver.chain_count]
            poles[limb] = Pole(pole, chain[-1], solver.pole_angle)
        if hinge := _hinge(owner if bone == lower else owner.parent or owner):
            hinges[limb] = hinge

    for bone in controls.body:
        if role := _UNREAL_IK.get(bone.lower()):
            follow(bones[role], bone)
    limb_of = {bones[role]: limb for limb, roles in enumerate(LIMB_ROLES) for role in roles}
    for bone in filter(is_bone, following):
        for control in following[bone]:  # it grows as copied bones are found
            owner = rig.pose.bones[control]
            if bone in limb_of:
                _check_driven_from_inside(owner)
            for other in _copied(owner):
                follow(bone, other)
            for each in (c for c in owner.constraints if c.enabled and c.is_valid):
                if each.type == "IK" and bone in limb_of and each.chain_count != 1:
                    follow_ik(limb_of[bone], bone, owner, each)
                elif each.type in _AIMING:
                    follow(bone, _target_bone(each))

    keyed = {control for each in following.values() for control in each}
    steered = {bone.name for bone in rig.pose.bones if active(bone)}
    idle = {bone for bone, each in controls.following.items() if not each}
    for duplicate, bone in coincident_bones(skeleton, bones, keyed | steered | idle).items():
        following[bone].append(duplicate)
    for anchor, loose in _loose_targets(rig, controls, bones):
        follow(anchor, loose)
    followed = controls.following | {bone: tuple(each) for bone, each in following.items()}
    return replace(controls, following=followed, hinges=hinges, poles=poles)


def _check_driven_from_inside(bone: bpy.types.PoseBone) -> None:
    """Raises if a constraint to another object would override the bone's keys."""
    for each in active(bone):
        if each.type in {*_AIMING, *_COPYING} and each.influence > 0.5 and not _target_bone(each):
            raise SolocapError(
                f"the constraint {each.name!r} would override the keys on {bone.name!r}; "
                "disable it, or map the bone that controls this one"
            )


def _copied(bone: bpy.types.PoseBone) -> list[str]:
    """The bones whose rotation `bone` copies, including through a constraint at zero influence."""
    return [
        _target_bone(constraint)
        for constraint in bone.constraints
        if constraint.enabled
        and constraint.type in _COPYING
        and constraint.mix_mode == "REPLACE"
        and _target_bone(constraint)
    ]


def _hinge(bone: bpy.types.PoseBone) -> Hinge | None:
    """The bone's hinge, if IK may turn it about one axis only."""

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
        others = [
            *_lineage(rig, name)[1:2],
            *(each.to for each in controls.constraints.get(name, ())),
        ]
        found += [other for other in dict.fromkeys(others) if other not in found]
    return found


def _loose_targets(
    rig: bpy.types.Object, controls: Controls, bones: BoneMap
) -> Iterator[tuple[str, str]]:
    """Yields (body bone, target) for the targets of hair, tails and eyes that would stay behind."""
    carriers = {bone for role, bone in bones.items() if role != "Root" and is_bone(bone)}
    for bone in rig.pose.bones if bones["Hips"] != OBJECT else ():
        aims = [constraint for constraint in active(bone) if constraint.type in _AIMING]
        if aims and (anchor := next((b for b in _lineage(rig, bone.name) if b in carriers), None)):
            for target in filter(
                None, (_target_bone(h, kind) for h in aims for kind in ("", "pole_"))
            ):
                if anchor != bone.name and carriers.isdisjoint(_sources(rig, controls, target)):
                    yield anchor, target
