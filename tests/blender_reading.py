"""Keys takes in Blender, and reads where the evaluated bones are."""

import bpy
import numpy as np

from solocap.blender_addon.scene import takes
from solocap.blender_addon.scene.compat import all_curves
from solocap.blender_addon.scene.stored import Record
from solocap.core.arrays import dot, unit
from solocap.core.body import BONES
from solocap.core.settings import Keying


def key(take, rig=None, name="take", standard=False, **keying):
    """Returns the rig, which is a new one unless given."""
    record = Record(name, "", Keying(**keying), own_rig=not rig and not standard)
    rig = rig or takes.new_rig(bpy.context, take, name, record.keying, standard)
    takes.add_take(bpy.context, rig, take, record, {})
    bpy.context.view_layer.objects.active = rig
    return rig


def armature():
    return next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")


def poses(rig, bones=BONES, step=1.0, frames=None):
    """(frames, bones, 4, 4) in the world, over the action."""
    first, last = frames or map(round, rig.animation_data.action.frame_range)
    found = []
    for frame in np.arange(first, last + step / 2, step):
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        found.append([rig.matrix_world @ rig.pose.bones[name].matrix for name in bones])
    return np.array(found)


def heads(rig, bones=BONES, step=1.0, frames=None):
    return poses(rig, bones, step, frames)[..., :3, 3]


def limb_degrees(joints, others):
    """(frames, limbs, 2), between two sets of the twelve joints."""
    a, b = (unit(np.diff(each.reshape(-1, 4, 3, 3), axis=2)) for each in (joints, others))
    return np.degrees(np.arccos(dot(a, b).clip(-1, 1)))


def keys_of(action):
    return {
        (c.data_path, c.array_index): [k.co[:] for k in c.keyframe_points]
        for c in all_curves(action)
    }


def import_fbx(path):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    return armature()


def scene_rate():
    return takes.scene_rate(bpy.context.scene)
