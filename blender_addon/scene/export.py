"""Writes a keyed armature to a file."""

from pathlib import Path

import bpy

from ...core.errors import SolocapError
from ...core.take import Take
from ..files import replacing
from ..quiet import STDOUT, silenced
from .takes import add_take


def _frame_range(rig: bpy.types.Object) -> tuple[int, int]:
    first, last = rig.animation_data.action.frame_range
    return round(first), round(last)


def export_fbx(context: bpy.types.Context, rig: bpy.types.Object, path: Path) -> None:
    """The rig alone, over its action's frames. The scene is left as it was."""
    scene = context.scene
    kept = scene.frame_start, scene.frame_end
    scene.frame_start, scene.frame_end = _frame_range(rig)
    try:
        with replacing(path) as partial, context.temp_override(selected_objects=[rig]):
            bpy.ops.export_scene.fbx(
                filepath=str(partial),
                use_selection=True,
                add_leaf_bones=False,
                apply_scale_options="FBX_SCALE_UNITS",
                bake_anim_simplify_factor=0,
                bake_anim_use_all_actions=False,
                bake_anim_use_nla_strips=False,
            )
    except RuntimeError as error:
        raise _failure(path, error) from error
    finally:
        scene.frame_start, scene.frame_end = kept


def write_take(take: Take, name: str, path: Path) -> None:
    """A .blend or an FBX of the take alone, at the footage's rate. It replaces the open scene."""
    with silenced(STDOUT):
        bpy.ops.wm.read_factory_settings(use_empty=True)
        scene, fps = bpy.context.scene, take.evidence.fps
        scene.name = name  # an FBX's clip is named after its scene
        scene.render.fps, scene.render.fps_base = round(fps), round(fps) / fps
        rig = add_take(bpy.context, take, name)
        scene.frame_start, scene.frame_end = _frame_range(rig)
        if path.suffix.lower() == ".fbx":
            export_fbx(bpy.context, rig, path)
            return
        try:
            with replacing(path) as partial:
                bpy.ops.wm.save_as_mainfile(filepath=str(partial.absolute()), copy=True)
        except RuntimeError as error:
            raise _failure(path, error) from error


def _failure(path: Path, error: RuntimeError) -> SolocapError:
    """An operator's error holds a traceback; its cause is the last line that names an error."""
    causes = [line for line in str(error).splitlines() if "Error" in line] or [str(error)]
    return SolocapError(f"cannot write {path}: {causes[-1]}")
