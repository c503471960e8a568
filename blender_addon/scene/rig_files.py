"""Opens the file that holds a user's rig."""

from pathlib import Path

import bpy

from ...core.errors import SolocapError
from ..quiet import STDERR, STDOUT, silenced
from .armature import activate, object_mode
from .operator_errors import cause_of, need_format
from .origin import remember_origin
from .rigify import is_generated

RIG_FORMATS = (".blend", ".fbx", ".glb", ".gltf")


def open_empty() -> None:
    with silenced(STDOUT):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_rig(path: Path, name: str | None) -> bpy.types.Object:
    """The file's armature, in place of the open scene. The file itself is never written."""
    kind = path.suffix.lower()
    if kind not in RIG_FORMATS:
        raise SolocapError(f"{path}: a rig must be a {', '.join(RIG_FORMATS)} file")
    if not path.is_file():
        raise SolocapError(f"{path}: there is no such rig file")
    open_empty()
    if kind != ".blend":
        need_format(kind[1:])
    try:
        with silenced(STDOUT), silenced(STDERR):
            if kind == ".blend":
                bpy.ops.wm.open_mainfile(
                    filepath=str(path.absolute()), load_ui=True, use_scripts=False
                )
            elif kind == ".fbx":
                bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False, use_image_search=False)
            else:
                bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    except RuntimeError as error:
        raise SolocapError(f"{path}: it cannot be opened ({cause_of(error)})") from error
    rig = _choose(path, name)
    remember_origin(rig, path)
    if kind == ".fbx":
        _disconnect(rig)
    return rig


def _choose(path: Path, name: str | None) -> bpy.types.Object:
    rigs = {each.name: each for each in bpy.context.scene.objects if each.type == "ARMATURE"}
    if not rigs:
        raise SolocapError(f"{path}: it holds no armature")
    if name is None:
        generated = [rig for rig in rigs.values() if is_generated(rig)]
        # A generated rig's metarig is no character.
        choices = [
            r for r in rigs.values() if r in generated or not (generated and "metarig" in r.name)
        ]
        if len(choices) == 1:
            return choices[0]
    if name not in rigs:
        raise SolocapError(
            f"{path}: choose one of its armatures with --armature: {', '.join(rigs)}"
        )
    return rigs[name]


def _disconnect(rig: bpy.types.Object) -> None:
    """FBX has no connected bones. The importer's guesses would keep some from travelling."""
    with object_mode(bpy.context):
        activate(bpy.context, rig)
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in rig.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")
