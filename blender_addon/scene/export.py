"""Writes a keyed armature to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from ...core.errors import SolocapError
from ...core.take import Take
from ..files import replacing
from ..quiet import STDOUT, silenced
from .compat import channels
from .takes import add_take


def _frame_range(rig: bpy.types.Object) -> tuple[int, int]:
    first, last = rig.animation_data.action.frame_range
    return round(first), round(last)


@contextmanager
def _ready_to_bake(scene: bpy.types.Scene, rig: bpy.types.Object) -> Iterator[None]:
    """The scene's range is the action's, and the current frame, outside it, shows the rest pose.

    Without a mesh an FBX has no bind pose, and readers take the current frame's pose for it.
    """
    kept = scene.frame_start, scene.frame_end, scene.frame_current
    scene.frame_start, scene.frame_end = _frame_range(rig)
    resting = scene.frame_end + 2
    curves = [curve for curve in channels(rig).fcurves if curve.data_path.startswith("pose.bones")]
    overrides = [(curve, curve.modifiers.new("GENERATOR")) for curve in curves]
    try:
        for curve, override in overrides:
            name = curve.data_path.rpartition(".")[2]
            one = name == "scale" or (name, curve.array_index) == ("rotation_quaternion", 0)
            override.coefficients = (float(one), 0.0)
            override.use_restricted_range = True
            override.frame_end, override.frame_start = resting + 1, resting - 1
        scene.frame_set(resting)
        yield
    finally:
        for curve, override in overrides:
            curve.modifiers.remove(override)
        scene.frame_start, scene.frame_end = kept[:2]
        scene.frame_set(kept[2])


def export_fbx(context: bpy.types.Context, rig: bpy.types.Object, path: Path) -> None:
    """The rig alone, over its action's frames. The scene is left as it was."""
    with (
        _writing(path) as partial,
        _ready_to_bake(context.scene, rig),
        context.temp_override(selected_objects=[rig]),
    ):
        bpy.ops.export_scene.fbx(
            filepath=partial,
            use_selection=True,
            add_leaf_bones=False,
            apply_scale_options="FBX_SCALE_UNITS",
            bake_anim_simplify_factor=0,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
        )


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
        else:
            with _writing(path) as partial:
                bpy.ops.wm.save_as_mainfile(filepath=partial, copy=True)


@contextmanager
def _writing(path: Path) -> Iterator[str]:
    """`replacing`, for an operator to write to."""
    try:
        with replacing(path) as partial:
            yield str(partial.absolute())
    except RuntimeError as error:
        # An operator's error holds a traceback; its cause is the last line that names an error.
        causes = [line for line in str(error).splitlines() if "Error" in line] or [str(error)]
        raise SolocapError(f"cannot write {path}: {causes[-1]}") from error
