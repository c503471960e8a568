"""A plain copy of a rig and its motion, in a scene of its own, for an exporter to read."""

import re

import bpy
import numpy as np
from mathutils import Matrix

from ...core import rotations as rot
from ...core.arrays import FloatArray, length
from ...core.retarget.skeleton import OBJECT
from . import rigify
from .armature import build_armature
from .compat import new_action
from .keys import write_keys
from .sampling import Layout, Played, exported_parents
from .tracks import Track
from .workshop import Workshop


def bake(
    shop: Workshop, rig: bpy.types.Object, played: Played, layout: Layout, clip: str, kind: str
) -> bpy.types.Object:
    """The copy, in the file's space. It rests after the clip, which gives a file its bind pose."""
    parents = exported_parents(rig)
    rows = [played.bones.index(bone) for bone in parents]
    rest = played.rest[rows]
    poses = played.poses[:, rows].astype(float)
    placed = layout.to_file @ played.placed
    lengths = np.array([rig.data.bones[bone].length for bone in parents])
    if rigify.is_generated(rig):  # its stretching would shear a plain hierarchy
        poses[..., :3, :3] = rot.frame(poses[..., :3, 1], poses[..., :3, 2])[..., [2, 0, 1]]
    if not layout.node:
        scale = length(placed[0, :3, 0])
        rest, poses = (
            m * [*[1 / scale] * 3, 1] for m in (placed[0] @ rest, placed[:, None] @ poses)
        )
        lengths *= scale
    if layout.level_root and length(rest[0, :3, 3]) < 0.05 * length(rest[:, :3, 3]).max():
        level = np.eye(4)
        level[:3, :3] = rest[0, :3, :3].T
        rest[0], poses[:, 0] = rest[0] @ level, poses[:, 0] @ level

    # A BVH joint's name ends at the first space.
    names = {bone: re.sub(r"\s", "_", bone) if kind == "bvh" else bone for bone in parents}
    tree = {names[bone]: names.get(parent, OBJECT) for bone, parent in parents.items()}
    copy = build_armature(shop.context, "Solocap", tree, rest, lengths)
    shop.own(copy.data)
    shop.own(copy, rig.name if layout.node or kind != "fbx" else None)
    rest = np.array([copy.data.bones[bone].matrix_local for bone in tree])
    poses = np.concatenate([poses, rest[None]])

    tracks, order = [], list(tree)
    for index, (bone, parent) in enumerate(tree.items()):
        carried = rest[index]
        if parent:
            above = order.index(parent)
            carried = poses[:, above] @ np.linalg.inv(rest[above]) @ carried
        tracks += _tracks(bone, np.linalg.solve(carried, poses[:, index]))
    if layout.node:
        copy.rotation_mode = "QUATERNION"
        carrier = _copy_carriers(shop, rig, copy, layout)
        tracks += _tracks(OBJECT, np.linalg.solve(carrier, np.concatenate([placed, placed[:1]])))
    write_keys(shop.own(new_action(copy, "Solocap"), clip), tracks, played.frames[0])
    scene = shop.context.scene
    scene.frame_start, scene.frame_end = played.frames[0], played.frames[-1]
    scene.frame_set(played.frames.stop)
    return copy


def _tracks(bone: str, bases: FloatArray) -> list[Track]:
    sizes = length(bases[:, :3, :3].swapaxes(1, 2)) * np.sign(np.linalg.det(bases))[:, None]
    turns = rot.continuous(rot.to_quaternion(bases[:, :3, :3] / sizes[:, None]))
    values = {"location": bases[:, :3, 3], "rotation_quaternion": turns, "scale": sizes}
    return [
        Track(bone, n, v if np.ptp(v, axis=0).max() > 2e-6 else v[:1]) for n, v in values.items()
    ]


def _copy_carriers(
    shop: Workshop, rig: bpy.types.Object, copy: bpy.types.Object, layout: Layout
) -> FloatArray:
    """The empties that the rig hangs from are nodes too. Returns the lowest one's matrix."""
    if not (rig.parent and rig.parent.type == "EMPTY"):
        return np.eye(4)
    copy.parent = shop.own(bpy.data.objects.new("Solocap", None), rig.parent.name)
    shop.context.scene.collection.objects.link(copy.parent)
    matrix = layout.to_file @ np.array(rig.parent.matrix_world)
    above = _copy_carriers(shop, rig.parent, copy.parent, layout)
    copy.parent.matrix_basis = Matrix(np.linalg.solve(above, matrix).tolist())
    return matrix


def meshes_of(
    context: bpy.types.Context, rig: bpy.types.Object
) -> dict[bpy.types.Object, FloatArray]:
    """The character's visible meshes, each with its matrix in the armature's space at rest."""
    found = {}
    for mesh in context.view_layer.objects:
        if (
            mesh.type == "MESH"
            and mesh.visible_get()
            and rig in (mesh.parent, mesh.find_armature())
        ):
            matrix = rig.matrix_world.inverted() @ mesh.matrix_world
            if mesh.parent == rig and (bone := rig.pose.bones.get(mesh.parent_bone)):
                matrix = bone.bone.matrix_local @ bone.matrix.inverted() @ matrix
            found[mesh] = np.array(matrix)
    return found


def copy_mesh(
    shop: Workshop,
    mesh: bpy.types.Object,
    matrix: FloatArray,
    rig: bpy.types.Object,
    copy: bpy.types.Object,
) -> None:
    """Onto the rig's copy. `matrix` is in the file's space."""
    twin = shop.own(mesh.copy(), mesh.name)
    shop.context.scene.collection.objects.link(twin)
    twin.animation_data_clear()
    twin.constraints.clear()
    for modifier in twin.modifiers:
        if modifier.type == "ARMATURE" and modifier.object == rig:
            modifier.object = copy
    holder = rig.data.bones.get(mesh.parent_bone) if mesh.parent_type == "BONE" else None
    line = [holder, *holder.parent_recursive] if holder else []
    names = [name for bone in line for name in (bone.name, bone.name.replace("ORG-", "DEF-"))]
    twin.parent, twin.parent_type = copy, "OBJECT"
    if bone := next((name for name in names if name in copy.data.bones), None):
        twin.parent_type, twin.parent_bone = "BONE", bone
    twin.matrix_parent_inverse.identity()
    shop.context.view_layer.update()
    twin.matrix_world = Matrix(matrix.tolist())
