"""Writes what a rig plays to an FBX, GLB or BVH file, and leaves the scene as it was."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.geometry.arrays import FloatArray
from ..system.files import identity
from .armature import object_mode
from .baking import bake
from .bvh_file import write_bvh
from .face_export import morphs_of, with_shapes
from .face_rig import driven_keys
from .fbx_writer import complete_fbx
from .formats import FORMATS, Export
from .gltf_file import write_glb
from .id_properties import RECORD
from .layout import Layout, from_blender, layout_for
from .meshes import export_meshes, meshes_of
from .nodes import Animation
from .operator_errors import need_format, writing
from .origin import stored_origin
from .rigs import Corrections, read_target
from .sampling import exported_frames, facing_forward, main_action, sample, to_upright
from .stored import load_record

_UNREAL_RATE = 30  # at which it reads a file that states no rate


def export(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    path: Path,
    options: Export,
    corrections: Corrections,
    clip: str | None = None,
) -> str:
    """Writes one clip, in the format of the path's extension, named `clip` or as its action.

    Returns why the clip may not fit the character's own file, or else an empty string.
    """
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise SolocapError(f"{path}: the format must be one of {', '.join(FORMATS)}")
    if kind != "bvh":
        need_format(kind)
    if (origin := stored_origin(rig)) and identity(origin[0]) == identity(path):
        raise SolocapError(f"{path}: it is the character's own file; choose another name")
    frames = exported_frames(rig, options.frames)
    action = main_action(rig, frames[0])
    with object_mode(context):
        played = sample(context, rig, *_timing(context.scene, frames, kind, options.engine))
        upright = None
        if options.engine:
            target = read_target(rig, corrections)
            upright = to_upright(rig, target)
            if not (action.use_cyclic or (RECORD in action and load_record(action).in_ensemble)):
                played = facing_forward(played, target, upright)
        layout = layout_for(rig, kind, options.engine, played.stands, upright)
        to_file = from_blender(layout.space)
        if options.engine:  # the armature goes back to where its file has it
            to_file = layout.binding.home @ np.linalg.inv(played.stands)
        animation = bake(played, layout, to_file, clip or action.name, scales=kind != "bvh")
        morphs = {} if kind == "bvh" else morphs_of(rig, driven_keys(rig), played)
        del played
        with writing(path) as partial:
            if kind == "bvh":
                write_bvh(Path(partial), layout.binding.nodes, animation)
            else:
                animation = replace(animation, morphs=morphs)
                _write_with_meshes(context, rig, layout, animation, options.mesh, Path(partial))
    return layout.doubt


def _write_with_meshes(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    layout: Layout,
    animation: Animation,
    whole: bool,
    path: Path,
) -> None:
    """Writes an FBX or a GLB, with the `whole` meshes or with only what the face's curves need."""
    visible = meshes_of(context, rig) if whole or animation.morphs else {}
    with with_shapes(rig, visible, animation.morphs, whole) as (meshes, names):
        attachments = export_meshes(context, rig, meshes, layout, animation.rate, path)
    joints, morphs = {node.name for node in layout.binding.nodes if node.joint}, {}
    for twin, (copy, parent) in attachments.meshes.items():
        if mesh := names.get(copy):
            name = f"{mesh}_mesh" if mesh in joints else mesh
            attachments.meshes[twin], morphs[name] = (name, parent), animation.morphs[mesh]
    write = complete_fbx if path.suffix.lower() == ".fbx" else write_glb
    write(path, layout.binding.nodes, replace(animation, morphs=morphs), attachments)


def _timing(
    scene: bpy.types.Scene, frames: tuple[float, float], kind: str, engine: str | None
) -> tuple[FloatArray, float]:
    """The scene's frames to sample, and the rate at which the file plays them.

    Unreal refuses a clip that does not end on a whole frame of its own rate, which is a whole
    number. For it the clip is stretched to the nearest such frame, so that a loop still closes.
    """
    # Blender keeps a base such as 1.001 in single precision.
    rate = scene.render.fps / float(f"{scene.render.fps_base:.7g}")
    steps = round(frames[1] - frames[0])
    if engine == "unreal":
        whole = round(rate) if kind == "fbx" else _UNREAL_RATE
        between = max(round(rate / whole), 1)
        rate, steps = whole * between, max(round(steps / rate * whole), min(steps, 1)) * between
    return np.linspace(*frames, steps + 1), rate


def save_blend(path: Path) -> None:
    """A copy of the open file. Its paths are made absolute, since it is moved once it is whole."""
    if bpy.data.filepath:
        bpy.ops.file.make_paths_absolute()
    with writing(path) as partial:
        bpy.ops.wm.save_as_mainfile(filepath=partial, copy=True, relative_remap=False)
