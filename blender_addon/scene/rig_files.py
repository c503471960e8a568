"""Opens the file that holds a user's rig."""

from pathlib import Path

import bpy

from ...core.errors import SolocapError
from ..system.files import reading_of
from ..system.libraries import STDERR, STDOUT, silenced
from .armature import activate, object_mode
from .id_properties import RECORD
from .operator_errors import cause_of, need_format
from .origin import remember_origin
from .rigify import is_generated
from .stored import load_record
from .stored_map import store_map
from .vrm import roles_in_file

RIG_FORMATS = (".blend", ".fbx", ".glb", ".gltf", ".vrm", ".bvh")
_BINARY_FBX = b"Kaydara FBX Binary  \0\x1a\0"
_OLDEST_FBX = 7100  # that the add-on's importer reads


def open_empty() -> None:
    with silenced(STDOUT):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_rig(path: Path, name: str | None) -> bpy.types.Object:
    """Opens the file in place of the scene, and returns its armature. The file is never written."""
    kind = path.suffix.lower()
    if kind not in RIG_FORMATS:
        raise SolocapError(f"{path}: a rig must be a {', '.join(RIG_FORMATS)} file")
    if not path.is_file():
        raise SolocapError(f"{path}: there is no such rig file")
    open_empty()
    try:
        with silenced(STDOUT), silenced(STDERR):
            _load(path, kind)
    except RuntimeError as error:
        raise SolocapError(f"{path}: it cannot be opened ({cause_of(error)})") from error
    rig = _choose(path, name)
    remember_origin(rig, path)
    if kind in (".fbx", ".bvh"):
        _disconnect(rig)
    if kind in (".vrm", ".glb") and (roles := roles_in_file(rig, path)):
        store_map(rig, roles)
    return rig


def append_takes(path: Path, clip: str) -> None:
    """Adds to the scene the characters that play the takes `clip`_1 and so on in a .blend file."""
    before = set(bpy.data.objects)
    with silenced(STDOUT), bpy.data.libraries.load(str(path)) as (stored, wanted):
        wanted.objects = stored.objects
    added, kept = set(bpy.data.objects) - before, set()
    for rig in (each for each in added if each.type == "ARMATURE" and each.animation_data):
        action = rig.animation_data.action
        if action and RECORD in action and load_record(action).name.rpartition("_")[0] == clip:
            kept |= {rig, *rig.children_recursive, *(o for o in added if o.find_armature() == rig)}
    for each in kept:
        bpy.context.scene.collection.objects.link(each)
    bpy.data.batch_remove([each for each in added - kept if not each.users])
    bpy.data.batch_remove([each for each in bpy.data.libraries if Path(each.filepath) == path])


def _load(path: Path, kind: str) -> None:
    name = str(path.absolute())
    if kind == ".blend":
        bpy.ops.wm.open_mainfile(filepath=name, load_ui=True, use_scripts=False)
        return
    need_format(kind[1:])
    if kind == ".bvh":
        bpy.ops.import_anim.bvh(filepath=name)
    elif kind != ".fbx":
        bpy.ops.import_scene.gltf(filepath=name, disable_bone_shape=True)
        _reseat_bone_children()
    elif _is_recent_binary(path):
        bpy.ops.import_scene.fbx(filepath=name, use_anim=False, use_image_search=False)
    elif bpy.app.version >= (4, 5):
        bpy.ops.wm.fbx_import(filepath=name, use_anim=False)
    else:
        raise SolocapError(
            f"{path}: it is no binary FBX of 2011 or later, and this Blender reads no other; use "
            "Blender 4.5 or later, or export the rig again as binary FBX"
        )


def _reseat_bone_children() -> None:
    """Puts objects that hang from bones, such as weapons, back where their glTF file has them.

    The importer divides a bone's length by the armature's scale, but moves its children back from
    its tail by the undivided length.
    """
    for child in bpy.context.scene.objects:
        if child.parent_type == "BONE":
            bone = child.parent.data.bones[child.parent_bone]
            child.location.y += bone.length * (max(child.parent.scale) - 1)
    bpy.context.view_layer.update()


def _is_recent_binary(path: Path) -> bool:
    with reading_of(path), path.open("rb") as file:
        magic, version = file.read(len(_BINARY_FBX)), int.from_bytes(file.read(4), "little")
    return magic == _BINARY_FBX and version >= _OLDEST_FBX


def _choose(path: Path, name: str | None) -> bpy.types.Object:
    """The armature with this name, or else the only one that can be a character."""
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
    """Undoes the importer's guess that bones are connected, which stops them from travelling."""
    with object_mode(bpy.context):
        activate(bpy.context, rig)
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in rig.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")
