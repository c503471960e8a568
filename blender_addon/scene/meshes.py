"""Has Blender's exporters write a character's meshes, for our writers to add the skeleton to."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...core.geometry.arrays import FloatArray
from ...core.retarget.skeleton import OBJECT
from .armature import build_armature
from .id_properties import OURS
from .layout import Layout
from .mannequin import MANNEQUIN
from .nodes import TOP, Attachments
from .origin import Binding
from .playback import poses_kept
from .temporary_scene import TemporaryScene, temporary_scene


def meshes_of(
    context: bpy.types.Context, rig: bpy.types.Object
) -> dict[bpy.types.Object, FloatArray]:
    """The character's visible meshes, each with its matrix in the armature's space at rest."""
    found = {}
    for mesh in context.view_layer.objects:
        if mesh.type == "MESH" and mesh.visible_get():
            held = mesh
            while held.parent and held.parent != rig:
                held = held.parent
            if rig in (held.parent, mesh.find_armature()):
                matrix = rig.matrix_world.inverted_safe() @ mesh.matrix_world
                if bone := _holder(mesh, rig):
                    matrix = (
                        bone.matrix_local
                        @ rig.pose.bones[bone.name].matrix.inverted_safe()
                        @ matrix
                    )
                found[mesh] = np.array(matrix)
    return found


def _holder(mesh: bpy.types.Object, rig: bpy.types.Object) -> bpy.types.Bone | None:
    """The bone that the mesh hangs from, itself or through its parents."""
    while mesh and mesh.parent != rig:
        mesh = mesh.parent
    return rig.data.bones.get(mesh.parent_bone) if mesh and mesh.parent_type == "BONE" else None


def _bind_pose(rig: bpy.types.Object, binding: Binding) -> FloatArray:
    """(nodes, 4, 4) in the file's space, with the rig at rest as its meshes are modelled."""
    placed = {TOP: np.eye(4)}
    for index, node in enumerate(binding.nodes):
        if (bone := binding.bones.get(index)) is None:
            placed[index] = placed[node.parent] @ node.rest
        else:
            rest = np.eye(4) if bone == OBJECT else np.array(rig.data.bones[bone].matrix_local)
            placed[index] = binding.home @ rest @ binding.offsets[index]
    return np.array(list(placed.values())[1:])


def _copy_meshes(
    temporary: TemporaryScene,
    rig: bpy.types.Object,
    meshes: dict[bpy.types.Object, FloatArray],
    layout: Layout,
    to: Attachments,
) -> None:
    """Skinned ones go onto an armature whose bones all lie at the origin. Fills `to.meshes`."""
    node_of = {bone: index for index, bone in layout.binding.bones.items()}
    taken = {node.name for node in layout.binding.nodes if node.joint}
    origins = np.tile(np.eye(4), (len(to.joints), 1, 1))
    parents = dict.fromkeys(to.joints, OBJECT)
    stand_in = build_armature(temporary.context, "Solocap", parents, origins, np.ones(len(parents)))
    temporary.own(stand_in.data)
    temporary.own(stand_in)
    for mesh, matrix in meshes.items():
        twin = temporary.own(mesh.copy())
        temporary.scene.collection.objects.link(twin)
        twin.animation_data_clear()
        twin.constraints.clear()
        skins = [each for each in twin.modifiers if each.type == "ARMATURE" and each.object == rig]
        if not skins and twin.parent == rig and twin.parent_type == "ARMATURE":
            skins = [twin.modifiers.new("Armature", "ARMATURE")]
        for modifier in skins:
            modifier.object = stand_in
        holder = _holder(mesh, rig)
        line = [holder, *holder.parent_recursive] if holder else []
        names = [name for bone in line for name in (bone.name, bone.name.replace("ORG-", "DEF-"))]
        parent = next((node_of[name] for name in (*names, OBJECT) if name in node_of), TOP)
        parent = TOP if skins else parent
        matrix = layout.binding.home @ matrix
        twin.parent, twin.parent_type = stand_in if skins else None, "OBJECT"
        twin.matrix_parent_inverse.identity()
        local = matrix if parent == TOP else np.linalg.solve(to.binds[parent], matrix)
        twin.matrix_basis = Matrix(local.tolist())
        name = MANNEQUIN if OURS in mesh.data else mesh.name
        # three.js gives an FBX's curves to the first node of their name, even if it is a mesh.
        to.meshes[twin.name] = f"{name}_mesh" if name in taken else name, parent


def export_meshes(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    meshes: dict[bpy.types.Object, FloatArray],
    layout: Layout,
    rate: float,
    path: Path,
) -> Attachments:
    """An FBX is written even without meshes, for its header. The scene is in the file's space."""
    binding, is_fbx = layout.binding, path.suffix.lower() == ".fbx"
    joints = {bone: index for index, bone in binding.bones.items() if bone != OBJECT}
    attachments = Attachments({}, joints, _bind_pose(rig, binding))
    if not (meshes or is_fbx):
        return attachments
    with poses_kept(context), temporary_scene(context) as temporary:
        temporary.scene.render.fps, temporary.scene.render.fps_base = (
            round(rate),
            round(rate) / rate,
        )
        if meshes:
            _copy_meshes(temporary, rig, meshes, layout, attachments)
        if is_fbx:
            bpy.ops.export_scene.fbx(
                filepath=str(path),
                axis_up=layout.space.up,
                axis_forward=layout.space.forward,
                use_space_transform=False,
                global_scale=layout.space.unit,
                apply_unit_scale=False,
                apply_scale_options="FBX_SCALE_ALL",
                mesh_smooth_type="FACE",
                add_leaf_bones=False,
                path_mode="COPY",
                embed_textures=True,
                bake_anim=False,
            )
        else:
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                use_active_scene=True,
                export_yup=False,
                export_animations=False,
            )
    return attachments
