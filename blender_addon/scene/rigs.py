"""Reads a user's armature as a target, without changing it."""

from collections.abc import Mapping
from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import FloatArray, unit
from ...core.errors import SolocapError
from ...core.retarget import bone_map
from ...core.retarget.bone_map import LIMB_ROLES, BoneMap
from ...core.retarget.controls import Controls
from ...core.retarget.mapping import find_roles
from ...core.retarget.skeleton import OBJECT, Skeleton
from ...core.retarget.target import Target, make_target
from . import rigify
from .armature import scene_unit
from .marks import BONE_MAP

Corrections = Mapping[str, str | None]
_COPYING = {"COPY_TRANSFORMS", "COPY_ROTATION"}
_AIMING = {"IK", "SPLINE_IK", "DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
_UNREAL_IK = {
    "ik_foot_l": "LeftFoot",
    "ik_foot_r": "RightFoot",
    "ik_hand_gun": "RightHand",
    "ik_hand_l": "LeftHand",
    "ik_hand_r": "RightHand",
}


def matrices(bones: bpy.types.bpy_prop_collection, name: str) -> FloatArray:
    """(bones, 4, 4) of one property."""
    flat = np.empty(16 * len(bones), "f4")
    bones.foreach_get(name, flat)
    return flat.reshape(-1, 4, 4).swapaxes(1, 2).astype(float)


def metres_per_unit(rig: bpy.types.Object) -> float:
    return rig.matrix_world.median_scale * scene_unit()


def parents_of(rig: bpy.types.Object) -> dict[str, str]:
    return {bone.name: bone.parent.name if bone.parent else OBJECT for bone in rig.data.bones}


def _skeleton(rig: bpy.types.Object) -> Skeleton:
    if rig.type != "ARMATURE":
        raise SolocapError(f"{rig.name} is not an armature; choose the character's armature")
    bones, rest = rig.data.bones, matrices(rig.data.bones, "matrix_local")
    return Skeleton(
        parents_of(rig),
        {OBJECT: np.eye(3)} | dict(zip(bones.keys(), rest[:, :3, :3])),
        {OBJECT: np.zeros(3)} | dict(zip(bones.keys(), rest[:, :3, 3] * metres_per_unit(rig))),
        unit(np.array(rig.matrix_world)[2, :3]),
    )


def _body(rig: bpy.types.Object) -> dict[str, str]:
    return rigify.body(rig) if rigify.is_generated(rig) else parents_of(rig)


def find_bone_map(rig: bpy.types.Object, corrections: Corrections) -> BoneMap:
    """It may lack roles. `corrections` come on top of those that are stored on the rig."""
    return _roles(rig, _skeleton(rig), _body(rig), corrections)


def _roles(
    rig: bpy.types.Object, skeleton: Skeleton, body: dict[str, str], corrections: Corrections
) -> BoneMap:
    stored = bone_map.load(rig[BONE_MAP]) if BONE_MAP in rig else {}
    return find_roles(replace(skeleton, parents=body), stored | dict(corrections))


def read_target(rig: bpy.types.Object, corrections: Corrections) -> Target:
    """Raises, naming the cause, if the rig cannot take motion."""
    skeleton, body = _skeleton(rig), _body(rig)
    roles = _roles(rig, skeleton, body, corrections)
    try:
        if rig.library:
            raise SolocapError("it is linked; make a library override of it first")
        if rig.animation_data and rig.animation_data.use_tweak_mode:
            raise SolocapError("an NLA strip is being edited; leave Tweak Mode first")
        bone_map.check(roles, set(body))
        bones = rig.data.bones
        controls = Controls(
            body,
            fixed=frozenset(bone.name for bone in bones if bone.use_connect),
            unturned=frozenset(bone.name for bone in bones if not bone.use_inherit_rotation),
            parent_located=frozenset(bone.name for bone in bones if not bone.use_local_location),
        )
        steer = rigify.with_controls if rigify.is_generated(rig) else _with_followers
        return make_target(
            skeleton,
            roles,
            steer(controls, rig, roles),
            -rig.matrix_world.translation.z * scene_unit(),
        )
    except SolocapError as error:
        raise SolocapError(f"{rig.name}: {error}") from error


def _with_followers(controls: Controls, rig: bpy.types.Object, roles: BoneMap) -> Controls:
    """Whatever steers a bone through a constraint is keyed to move with it."""
    following = {bone: [bone] for bone in roles.values()}
    for bone in controls.body:
        if (role := _UNREAL_IK.get(bone.lower())) and bone not in following:
            following[roles[role]].append(bone)

    def follow(bone: str, owner: bpy.types.Object | None, control: str) -> bool:
        inside = owner == rig and control in rig.pose.bones
        if inside and not any(control in each for each in following.values()):
            following[bone].append(control)
        return inside

    solved = False
    for role, bone in roles.items():
        limb = next((limb for limb in LIMB_ROLES if role in limb), None)
        for control in following[bone]:  # it grows as copied bones are found
            for held in rig.pose.bones[control].constraints:
                if not (held.enabled and held.is_valid and held.influence):
                    continue
                if held.type in _COPYING:
                    known = follow(bone, held.target, held.subtarget)
                elif held.type == "IK" and limb and role != limb[0]:
                    known = solved = follow(roles[limb[2]], held.target, held.subtarget)
                    follow(roles[limb[0]], held.pole_target, held.pole_subtarget)
                else:
                    known = held.type not in _AIMING
                if limb and not known:
                    raise SolocapError(
                        f"the constraint {held.name!r} would override the keys on {control!r}; "
                        f"disable it, or map {role} to the bone that controls it"
                    )
    return replace(
        controls, following={b: tuple(c) for b, c in following.items()}, exact_hinges=solved
    )
