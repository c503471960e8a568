"""Where Blender's evaluated bones are."""

import bpy
import numpy as np

from solocap.core.body import BONES


def armature():
    return next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")


def heads(rig):
    """(frames, BONES, 3) in the world, over the action."""
    first, last = map(round, rig.animation_data.action.frame_range)
    found = []
    for frame in range(first, last + 1):
        bpy.context.scene.frame_set(frame)
        found.append([rig.matrix_world @ rig.pose.bones[name].head for name in BONES])
    return np.array(found)


def import_fbx(path):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    return armature()


def scene_rate():
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base
