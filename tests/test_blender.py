"""The armature, its keys, export and the panel's operators."""

import bpy
import numpy as np
import pytest

import solocap
from blender_reading import armature, heads, import_fbx
from solocap.blender_addon.scene import takes
from solocap.blender_addon.scene.compat import channels
from solocap.core.arrays import length
from solocap.core.body import BONES, TIPS, sites


@pytest.fixture(autouse=True)
def scene():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    solocap.register()
    bpy.context.scene.render.fps = 30
    yield bpy.context.scene
    solocap.unregister()


@pytest.fixture
def rig(walk_take):
    return takes.add_take(bpy.context, walk_take, 'take "one" [é]')


def test_the_armature_rests_in_a_t_pose_on_the_floor(rig):
    bones = rig.data.bones
    sided = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
    names = {"Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"}
    assert set(bones.keys()) == names | {
        side + name for side in ("Left", "Right") for name in sided
    }
    assert bones["LeftHand"].head_local.z == pytest.approx(bones["LeftArm"].head_local.z)
    assert bones["LeftHand"].head_local.x > 0.6
    assert 0 < bones["LeftToeBase"].head_local.z < 0.04
    assert bones["Head"].tail_local.z == pytest.approx(1.72, abs=0.06)


def test_evaluated_bones_follow_the_motion(rig, walk_take, scene):
    places = walk_take.motion.places()
    assert heads(rig) == pytest.approx(places[:, : len(BONES)], abs=1e-4)
    tails = np.array([rig.pose.bones[name].tail for name in BONES])
    assert tails == pytest.approx(places[scene.frame_current - 1, TIPS], abs=1e-4)


def test_keys_keep_the_footages_timing_at_the_scenes_rate(walk_take, scene):
    scene.render.fps = 24
    found = heads(takes.add_take(bpy.context, walk_take, "walk"))
    assert (len(found), scene.render.fps) == (72, 24)
    assert found[48, 0] == pytest.approx(walk_take.motion.root[60], abs=1e-4)


def test_capture_works_from_edit_mode_and_leaves_other_objects_alone(scene, walk_json):
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0), enter_editmode=True)
    assert not bpy.ops.solocap.capture.poll()
    scene.solocap.clip = str(walk_json)
    scene.solocap.use_height, scene.solocap.height = True, 1.5
    assert bpy.ops.solocap.capture() == {"FINISHED"}
    assert bpy.context.object.data.bones["Head"].tail_local.z == pytest.approx(1.5, abs=1e-4)
    assert np.ptp(heads(bpy.context.object)[:, 0, 0]) > 1
    assert scene.objects["Cube"].location.x == 3


def test_a_bad_clip_is_reported_and_adds_nothing(scene, tmp_path):
    scene.solocap.clip = str(tmp_path / "gone.mp4")
    with pytest.raises(RuntimeError, match=r"gone\.mp4: No such file") as raised:
        bpy.ops.solocap.capture()
    assert "Traceback" not in str(raised.value)
    assert not scene.objects


def test_a_pick_moves_the_limb_after_saving_and_reopening(rig, tmp_path):
    before = heads(rig)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.context.scene.frame_set(46)
    for candidate in (4, 2):
        assert bpy.ops.solocap.pick(candidate=candidate) == {"FINISHED"}
    take, frame = takes.take_at(armature(), 46)
    assert (frame, take.selection[frame]) == (45, 2)
    after = heads(armature())
    assert after == pytest.approx(take.motion.places()[:, : len(BONES)], abs=1e-4)
    assert length(after - before)[45, sites("LeftForeArm", "LeftHand")].max() > 0.06


def test_a_pick_keeps_the_animators_edits(rig, scene):
    def curve(index):
        return channels(rig).fcurves.find('pose.bones["LeftArm"].rotation_quaternion', index=index)

    def values(frame):
        return [curve(index).evaluate(frame) for index in range(4)]

    curve(1).keyframe_points[45].co.y += 0.2
    curve(2).keyframe_points.remove(curve(2).keyframe_points[10])
    edited, beside = values(46), values(47)
    scene.frame_set(46)
    bpy.ops.solocap.pick(candidate=2)
    assert values(46) == edited
    assert values(47) != pytest.approx(beside, abs=1e-3)
    assert len(curve(2).keyframe_points) == 89


def test_export_holds_the_whole_action_and_changes_nothing(rig, scene, tmp_path):
    before = heads(rig)
    bpy.ops.mesh.primitive_cube_add()
    assert not bpy.ops.solocap.export_fbx.poll()
    bpy.context.view_layer.objects.active = rig
    scene.frame_start, scene.frame_end, scene.frame_current = 10, 20, 15
    rest = np.array([rig.data.bones[name].matrix_local for name in BONES])
    assert bpy.ops.solocap.export_fbx(filepath=str(tmp_path / "out.fbx")) == {"FINISHED"}
    assert (scene.frame_start, scene.frame_end, scene.frame_current) == (10, 20, 15)
    assert not any(curve.modifiers for curve in channels(rig).fcurves)
    assert bpy.context.selected_objects == [scene.objects["Cube"]]
    imported = import_fbx(tmp_path / "out.fbx")
    assert list(bpy.context.scene.objects) == [imported]
    assert len(imported.data.bones) == len(BONES)
    found = [imported.matrix_world @ imported.data.bones[name].matrix_local for name in BONES]
    assert np.array(found) == pytest.approx(rest, abs=1e-4)
    assert heads(imported) == pytest.approx(before, abs=1e-3)
