"""Writes what a rig plays to an FBX, GLB or BVH file, and leaves the scene as it was."""

from pathlib import Path

import bpy

from ...core.errors import SolocapError
from .armature import object_mode
from .baking import bake, copy_mesh, meshes_of
from .fbx_file import remove_node
from .formats import FORMATS, Export
from .marks import playing, playing_take
from .operator_errors import need_format, writing
from .rigs import Corrections, read_target
from .sampling import Layout, facing_forward, layout_for, played_frames, sample, to_upright
from .workshop import workshop


def export(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    path: Path,
    options: Export,
    corrections: Corrections,
    clip: str | None = None,
) -> None:
    """One clip, baked on whole frames. The format is the extension's."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise SolocapError(f"{path}: the format must be one of {', '.join(FORMATS)}")
    need_format(kind)
    frames = played_frames(rig)
    action = (playing_take(rig, frames[0]) or playing(rig)[0]).action
    clip = clip or action.name
    with object_mode(context):
        target = read_target(rig, corrections) if options.engine else None
        meshes = meshes_of(context, rig) if options.mesh and kind != "bvh" else {}

    # An FBX's clip is named after its scene.
    with writing(path) as partial, workshop(context, clip) as shop:
        shop.borrow(rig)
        played = sample(context, rig, frames)
        context.scene.collection.objects.unlink(rig)
        upright = None
        if target:
            upright = to_upright(rig, target)
            played = played if action.use_cyclic else facing_forward(played, target, upright)
        layout = layout_for(rig, kind, options.engine, played.placed[0], upright)
        copy = bake(shop, rig, played, layout, clip, kind)
        for mesh, matrix in meshes.items():
            copy_mesh(shop, mesh, layout.to_file @ played.placed[0] @ matrix, rig, copy)
        del played  # the exporter's own copies are large enough
        {"fbx": _write_fbx, "glb": _write_glb, "bvh": _write_bvh}[kind](partial, copy, layout)


def _write_fbx(path: str, copy: bpy.types.Object, layout: Layout) -> None:
    bpy.ops.export_scene.fbx(
        filepath=path,
        axis_up=layout.space.up,
        axis_forward=layout.space.forward,
        use_space_transform=False,
        global_scale=layout.space.unit,
        apply_unit_scale=False,
        apply_scale_options="FBX_SCALE_ALL",
        armature_nodetype="NULL",
        add_leaf_bones=False,
        path_mode="COPY",
        embed_textures=True,
        bake_anim_simplify_factor=0,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
    )
    if not layout.node:
        remove_node(Path(path), copy.name)


def _write_glb(path: str, copy: bpy.types.Object, layout: Layout) -> None:
    bpy.ops.export_scene.gltf(
        filepath=path,
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=copy.animation_data.action.name,
        export_frame_range=True,
        export_anim_slide_to_zero=True,
    )


def _write_bvh(path: str, copy: bpy.types.Object, layout: Layout) -> None:
    scene = bpy.context.scene
    bpy.ops.export_anim.bvh(
        filepath=path, frame_start=scene.frame_start, frame_end=scene.frame_end, rotate_mode="YXZ"
    )


def save_blend(path: Path) -> None:
    """A copy of the open file. Its paths are made absolute, since it is moved once it is whole."""
    if bpy.data.filepath:
        bpy.ops.file.make_paths_absolute()
    with writing(path) as partial:
        bpy.ops.wm.save_as_mainfile(filepath=partial, copy=True, relative_remap=False)
