"""Builds armatures: the default one, and any other from its bones' matrices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from ...core.body import BONES, SKELETON, TIPS, Body
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length
from ...core.hands.skeleton import resting_digits
from ...core.retarget.skeleton import OBJECT
from .id_properties import OURS
from .mannequin import add_mannequin

ROOT = "root"
# Blender's FBX importer connects a bone that starts at its parent's tip, and ignores its travel.
_ROOT_AHEAD = 0.005


@contextmanager
def object_mode(context: bpy.types.Context, only_from_edit: bool = False) -> Iterator[None]:
    """Switches to Object Mode for the block, and back if the same object is still active."""
    active = context.view_layer.objects.active
    mode = active.mode if active and (active.mode == "EDIT" or not only_from_edit) else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if mode != "OBJECT" and context.view_layer.objects.active == active:
            bpy.ops.object.mode_set(mode=mode)


def scene_unit() -> float:
    """The length of one Blender unit in metres."""
    units = bpy.context.scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def activate(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Makes the rig the active object, and the only selected one."""
    for selected in context.selected_objects:
        selected.select_set(False)
    context.view_layer.objects.active = rig
    rig.select_set(True)


def build_armature(
    context: bpy.types.Context,
    name: str,
    parents: dict[str, str],
    matrices: FloatArray,
    lengths: Sequence[float] | FloatArray,
) -> bpy.types.Object:
    """A new armature, as the only selected object. `parents` lists them before their children."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    context.scene.collection.objects.link(rig)
    activate(context, rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for (bone_name, parent), matrix, size in zip(parents.items(), matrices, lengths):
        bone = bones.new(bone_name)
        bone.tail = (0, size, 0)
        bone.matrix = Matrix(matrix.tolist())
        bone.parent = bones[parent] if parent else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_armature(
    context: bpy.types.Context, body: Body, name: str, rooted: bool
) -> bpy.types.Object:
    """The default armature and its mannequin, in a T-pose over the origin.

    Y runs along each bone, and Z is forward, up where the bone points forward, or towards the palm.
    Knees, elbows, fingers and the spine then all bend about their own X. The names are Mixamo's.
    """
    parents = {bone: BONES[i] for bone, i in zip(BONES, SKELETON.parents)}
    parents["Hips"] = ROOT if rooted else OBJECT
    heads, along = body.rest[: len(BONES)], body.rest[TIPS] - body.rest[: len(BONES)]
    rolls = np.array([rot.Z if bone.endswith(("Foot", "ToeBase")) else -rot.Y for bone in BONES])
    for hand, bones, joints in resting_digits(body):
        parents |= dict(zip(bones, (hand, *bones)))
        heads, along = np.vstack([heads, joints[:-1]]), np.vstack([along, np.diff(joints, axis=0)])
        rolls = np.vstack([rolls, [rot.Y if "Thumb" in bones[0] else -rot.Z] * len(bones)])
    if rooted:
        parents = {ROOT: OBJECT, **parents}
        heads = np.vstack([np.zeros(3), heads + _ROOT_AHEAD * rot.Y])
        along, rolls = np.vstack([0.2 * rot.Z, along]), np.vstack([-rot.Y, rolls])
    matrices = np.tile(np.eye(4), (len(parents), 1, 1))
    matrices[:, :3, :3] = rot.frame(along, rolls)[..., [2, 0, 1]]
    matrices[:, :3, 3] = heads / scene_unit()
    rig = build_armature(context, name, parents, matrices, length(along) / scene_unit())
    rig.data[OURS] = True
    rig.data.display_type, rig.show_in_front = "STICK", True  # or the mannequin would hide it
    add_mannequin(rig, body, scene_unit())
    return rig
