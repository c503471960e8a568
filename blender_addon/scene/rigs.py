"""Reads a user's armature as a target, without changing it."""

from collections.abc import Mapping
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...core.errors import SolocapError
from ...core.geometry.arrays import FloatArray, unit
from ...core.retarget import bone_map
from ...core.retarget.bone_map import BoneMap
from ...core.retarget.controls import Controls
from ...core.retarget.hierarchy import complete
from ...core.retarget.mapping import find_roles
from ...core.retarget.skeleton import OBJECT, Skeleton
from ...core.retarget.target import Target, make_target
from . import auto_rig_pro, rigify, vrm
from .armature import scene_unit
from .constraints import with_constraint_targets
from .skin import sample_skin, volume_of
from .stored_map import load_map

Corrections = Mapping[str, str | None]


def matrices(bones: bpy.types.bpy_prop_collection, name: str) -> FloatArray:
    """One matrix property of all bones, as an array (bones, 4, 4)."""
    flat = np.empty(16 * len(bones), "f4")
    bones.foreach_get(name, flat)
    return flat.reshape(-1, 4, 4).swapaxes(1, 2).astype(float)


def metres_per_unit(rig: bpy.types.Object) -> float:
    return rig.matrix_world.median_scale * scene_unit()


def parents_of(rig: bpy.types.Object) -> dict[str, str]:
    return {bone.name: bone.parent.name if bone.parent else OBJECT for bone in rig.data.bones}


def own_rotation(rig: bpy.types.Object) -> Quaternion:
    """The object's rotation, in whichever mode it has, without its delta."""
    angle, *axis = rig.rotation_axis_angle
    if rig.rotation_mode == "AXIS_ANGLE":
        return Quaternion(axis, angle)
    if rig.rotation_mode == "QUATERNION":
        return rig.rotation_quaternion.normalized()
    return Euler(rig.rotation_euler, rig.rotation_mode).to_quaternion()


def placement(rig: bpy.types.Object) -> Matrix:
    """The object's world matrix without its delta transform, on which a take may travel."""
    own = Matrix.LocRotScale(rig.location, own_rotation(rig), rig.scale * rig.delta_scale)
    return rig.matrix_world @ rig.matrix_basis.inverted_safe() @ own


def _skeleton(rig: bpy.types.Object) -> Skeleton:
    if rig.type != "ARMATURE":
        raise SolocapError(f"{rig.name} is not an armature; choose the character's armature")
    bones, rest = rig.data.bones, matrices(rig.data.bones, "matrix_local")
    names, size = [OBJECT, *bones.keys()], metres_per_unit(rig)
    return Skeleton(
        parents_of(rig),
        dict(zip(names, [np.eye(3), *rest[:, :3, :3]])),
        dict(zip(names, [np.zeros(3), *rest[:, :3, 3] * size])),
        dict(zip(names, np.array([(0, 0, 0), *(bone.tail_local for bone in bones)]) * size)),
        unit(np.array(rig.matrix_world)[2, :3]),
    )


def _body(rig: bpy.types.Object) -> dict[str, str]:
    """The character's bones and their parents, without a control rig's mechanism bones."""
    if rigify.is_generated(rig):
        return rigify.body(rig)
    parents = parents_of(rig)
    return auto_rig_pro.body(rig, parents) if auto_rig_pro.is_control_rig(rig) else parents


def find_bone_map(rig: bpy.types.Object, corrections: Corrections) -> BoneMap:
    """Maps the rig's bones to roles. Some roles may be missing.

    `corrections` come on top of those that are stored on the rig.
    """
    return _roles(rig, _skeleton(rig), _body(rig), corrections)


def _roles(
    rig: bpy.types.Object, skeleton: Skeleton, body: dict[str, str], corrections: Corrections
) -> BoneMap:
    declared = (
        auto_rig_pro.roles(rig) if auto_rig_pro.is_control_rig(rig) else vrm.stored_roles(rig)
    )
    declared = {role: bone for role, bone in declared.items() if bone in body}
    given = {**declared, **load_map(rig), **corrections}
    return find_roles(
        replace(skeleton, parents=body), given, lambda: sample_skin(rig, metres_per_unit(rig))
    )


def read_target(rig: bpy.types.Object, corrections: Corrections) -> Target:
    """Reads the rig as a retargeting target. Raises, naming the cause, if it cannot take motion."""
    skeleton, body = _skeleton(rig), _body(rig)
    roles = _roles(rig, skeleton, body, corrections)
    try:
        if rig.library:
            raise SolocapError("it is linked; make a library override of it first")
        bone_map.check(roles, set(body))
        skeleton, body, bones = complete(skeleton, body, roles)
        data = rig.data.bones
        controls = Controls(
            body,
            following={name: () for name in bones.values() if name and name not in data},
            fixed=frozenset(bone.name for bone in data if bone.use_connect),
            unturned=frozenset(bone.name for bone in data if not bone.use_inherit_rotation),
            parent_located=frozenset(bone.name for bone in data if not bone.use_local_location),
        )
        if rigify.is_generated(rig):
            controls = rigify.with_controls(controls, rig, roles)
        elif auto_rig_pro.is_control_rig(rig):
            controls = auto_rig_pro.with_controls(controls, rig, bones)
        else:
            controls = with_constraint_targets(controls, rig, skeleton, bones)
        placed = np.array(placement(rig) if bones["Hips"] == OBJECT else rig.matrix_world)
        skeleton = replace(skeleton, up=unit(placed[2, :3]))
        target = make_target(skeleton, bones, controls, -placed[2, 3] * scene_unit())
        return replace(target, volume=volume_of(rig, metres_per_unit(rig), target))
    except SolocapError as error:
        raise SolocapError(f"{rig.name}: {error}") from error
