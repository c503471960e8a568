"""Keys takes in Blender, edits them as an animator does, and reads the evaluated bones."""

from unittest.mock import Mock

import bpy
import numpy as np

from solocap.blender_addon.scene import takes
from solocap.blender_addon.scene.compat import all_curves, assign, channels, new_action
from solocap.blender_addon.scene.keys import write_keys
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.tracks import Track, data_path
from solocap.blender_addon.ui.review_panels import SOLOCAP_PT_review
from solocap.core.body import BONES
from solocap.core.geometry.arrays import dot, unit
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


def curve_of(action, bone, name="rotation_quaternion", index=1):
    return channels(action).fcurves.find(data_path(bone, name), index=index)


def retime(action, moved):
    """Moves every key, with its handles, to the frame that `moved` gives for its own."""
    for curve in all_curves(action):
        for point in curve.keyframe_points:
            by = moved(point.co.x) - point.co.x
            for place in (point.co, point.handle_left, point.handle_right):
                place.x += by
        curve.update()
    action.update_tag()


def push_down(rig, start=None):
    """Moves the active action into a strip on a new NLA track, which is returned."""
    animation, action = rig.animation_data, rig.animation_data.action
    start = round(action.frame_range[0]) if start is None else start
    strip = animation.nla_tracks.new().strips.new(action.name, start, action)
    strip.blend_type = animation.action_blend_type
    assign(strip, action)
    animation.action, animation.action_blend_type = None, "REPLACE"
    return strip


def add_layer(rig, bone, name, value):
    """A new active action that combines one value with whatever is under it."""
    write_keys(layer := new_action(rig, "layer"), [Track(bone, name, np.array([value]))], 1)
    rig.animation_data.action_blend_type = "COMBINE"
    return layer


def sidebar_text():
    panel, context = Mock(), Mock(wraps=bpy.context, scene=bpy.context.scene)
    context.view_layer, context.region = bpy.context.view_layer, Mock(width=2000)
    context.preferences = Mock(system=Mock(ui_scale=1))
    panel._draw_take = lambda *given: SOLOCAP_PT_review._draw_take(panel, *given)
    panel._draw_candidates = lambda *given: SOLOCAP_PT_review._draw_candidates(panel, *given)
    SOLOCAP_PT_review.draw(panel, context)
    return " ".join(call.kwargs.get("text", "") for call in panel.layout.mock_calls)
