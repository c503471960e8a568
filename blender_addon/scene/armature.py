"""Builds the default armature."""

import bpy
import numpy as np

from ...core import rotations as rot
from ...core.arrays import FloatArray
from ...core.body import BONES, PARENTS, TIPS, Body


def rest_axes(body: Body) -> FloatArray:
    """(BONES, 3, 3): Y runs along each bone, and Z is forward, or up where the bone points forward.

    Knees, elbows and the spine then all bend about their own X.
    """
    along = body.rest[TIPS] - body.rest[: len(BONES)]
    is_foot = np.array([name.endswith(("Foot", "ToeBase")) for name in BONES])
    return rot.frame(along, np.where(is_foot[:, None], rot.Z, -rot.Y))[..., [2, 0, 1]]


def add_armature(context: bpy.types.Context, body: Body, name: str) -> bpy.types.Object:
    """A new armature in its T-pose over the origin, as the only selected object."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for selected in context.selected_objects:
        selected.select_set(False)
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    context.scene.collection.objects.link(rig)
    context.view_layer.objects.active = rig
    rig.select_set(True)

    bpy.ops.object.mode_set(mode="EDIT")
    for index, (bone_name, axes) in enumerate(zip(BONES, rest_axes(body))):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = body.rest[index], body.rest[TIPS[index]]
        bone.align_roll(axes[:, 2])
        if index:
            bone.parent = rig.data.edit_bones[BONES[PARENTS[index]]]
            bone.use_connect = bool(TIPS[PARENTS[index]] == index)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig
