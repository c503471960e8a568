"""The panel's operators, and a take's life in a .blend."""

import json
import subprocess
import sys
import time
from unittest.mock import Mock

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

import puppet
import solocap
from blender_reading import armature, heads, key, keys_of, limb_degrees
from rig_builder import LIMB_JOINTS, build_rig, joints_of
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.jobs.job import Job, Options
from solocap.blender_addon.scene import stored
from solocap.blender_addon.scene.compat import channels, new_action
from solocap.blender_addon.scene.ghosts import ghosts, offer_at
from solocap.blender_addon.scene.id_properties import RECORD
from solocap.blender_addon.scene.keys import write_keys
from solocap.blender_addon.scene.strip import strip_triangles
from solocap.blender_addon.scene.tracks import Track
from solocap.blender_addon.ui.capturing import Portraits
from solocap.blender_addon.ui.reporting import review_of
from solocap.blender_addon.ui.review_panels import SOLOCAP_PT_choices
from solocap.blender_addon.ui.tasks import Task
from solocap.core.body import BONES, JOINTS, sites
from solocap.core.errors import SolocapError
from solocap.core.geometry.arrays import dot, length

pytestmark = pytest.mark.usefixtures("scene")
ops = bpy.ops.solocap
HAND = sites("LeftHand")[0]


@pytest.fixture
def rig(walk_take, scene):
    rig = key(walk_take, name='take "one" [é]')
    scene.frame_set(46)
    return rig


def take():
    return review_of(bpy.context).take


def pick(candidate, frame=46, **more):
    bpy.context.scene.frame_set(frame)
    assert ops.pick(candidate=candidate, **{"limb": "LEFT_ARM"} | more) == {"FINISHED"}


def refused(operator, cause, **arguments):
    with pytest.raises(RuntimeError, match=cause) as raised:
        operator(**arguments)
    assert "Traceback" not in str(raised.value)


@pytest.mark.parametrize("mode", ["OBJECT", "POSE", "EDIT"])
def test_capture_keys_the_chosen_rig_from_any_mode(mode, scene, walk_json):
    scene.solocap.clip, scene.solocap.rig = str(walk_json), build_rig("unreal")
    bpy.ops.object.mode_set(mode=mode)
    assert ops.capture() == {"FINISHED"}
    assert (scene.solocap.rig.mode, len(scene.objects), Task.running) == (mode, 1, None)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (
        limb_degrees(
            heads(scene.solocap.rig, joints_of("unreal")), take().motion.places()[:, JOINTS]
        )[:, 1::2].max()
        < 2
    )


def test_a_movie_clip_is_captured_in_part_and_shown_through_a_matched_camera(scene):
    scene.render.fps, fields = 24, scene.solocap
    fields.movie_clip = bpy.data.movieclips.load(str(DEMO_CLIP))
    fields.use_frames = fields.use_height = True
    fields.first, fields.last, fields.height = 31, 61, 1.5
    assert ops.find_people() == ops.capture() == {"FINISHED"}
    assert len(Portraits.previews) == 1
    rig, evidence = bpy.context.object, take().evidence
    assert rig.data.bones["Head"].tail_local.z == pytest.approx(1.5, abs=1e-3)
    assert (rig.animation_data.action.frame_range[:], evidence.timeline.start) == (
        (1, 25),
        pytest.approx(1),
    )

    rig.location, rig.rotation_euler = (2, 1, 0), (0, 0, 1)
    assert ops.show_footage() == {"FINISHED"}
    camera = scene.objects["demo footage"]
    assert (scene.camera, camera.data.background_images[0].image.frame_duration) == (None, 25)
    scene.render.resolution_x, scene.render.resolution_y = evidence.recording.image_size
    points = [
        world_to_camera_view(scene, camera, Vector(p))[:2]
        for p in heads(rig, LIMB_JOINTS, frames=(17, 17))[0]
    ]
    pixels = (np.array(points) * (1, -1) + (0, 1)) * evidence.recording.image_size
    assert length(pixels - evidence.track.pixels[20, :12]).mean() < 12


def test_a_bad_clip_or_rig_is_reported_and_changes_nothing(scene, tmp_path, walk_json):
    refused(ops.capture, "Choose a clip")
    refused(ops.capture, r"gone\.mp4: No such file", filepath=str(tmp_path / "gone.mp4"))
    assert not scene.objects
    bpy.ops.object.armature_add()
    scene.solocap.rig = bpy.context.object
    refused(ops.capture, "no bone was found for Chest, LeftUpLeg", filepath=str(walk_json))
    assert (len(bpy.data.actions), Task.running, ops.pick.poll()) == (0, None, False)


@pytest.mark.parametrize("end", ["killed", "cancelled", "disabled", "orphaned"])
def test_a_worker_that_is_stopped_leaves_no_process_and_no_files(end):
    task = Task()
    task.child.send("capture", Job(DEMO_CLIP, task.folder / "take.solocap", Options()))
    while not task.share:
        assert task.result() is None
        time.sleep(0.05)
    assert not ops.capture.poll()
    if end == "killed":
        task.child.process.kill()
        task.child.process.wait()
        with pytest.raises(SolocapError, match="worker process stopped"):
            task.result()
    elif end == "orphaned":
        task.child.process.stdin.close()
        task.child.process.wait(20)
        assert not (task.folder / "take.solocap").exists()
    if end == "disabled":
        solocap.unregister()
        solocap.register()
    else:
        ops.cancel()
    assert (task.child.process.poll() is None, task.folder.exists(), Task.running) == (
        False,
        False,
        None,
    )


def test_a_pick_keys_only_its_span_and_is_undone(plain_walk, arm):
    rig = key(plain_walk)
    bpy.ops.ed.undo_push()
    before = heads(rig)
    pick(arm, scope="frame", limb="LEFT_ARM")
    bpy.ops.ed.undo_push()
    moved = length(heads(rig) - before)
    assert moved[45, HAND] > 0.08 and moved[:25].max() == moved[66:].max() == 0
    assert heads(rig) == pytest.approx(take().motion.places()[:, : len(BONES)], abs=0.01)
    bpy.ops.ed.undo()
    assert (take().performance.edits, (heads(armature()) == before).all()) == ((), True)
    bpy.ops.ed.redo()
    assert len(take().performance.edits) == 1
    ops.clear()
    assert heads(armature()) == pytest.approx(before, abs=0.015)


@pytest.mark.parametrize(
    "keying", [{}, {"mirror": True, "trim": (0.5, 3), "start_frame": 16, "root_motion": "in-place"}]
)
def test_a_ghost_shows_where_a_pick_puts_the_rigs_own_hand(keying, walk_take, arm, scene):
    rig = key(walk_take, build_rig("mixamo", 45, legs=1.2), **keying)
    rig.rotation_euler.z, limb = 1, 3 if keying else 1
    scene.frame_set(46)
    review = review_of(bpy.context)
    ends, _ = ghosts(review, offer_at(review, 46, limb))[arm]
    pick(arm, limb="RIGHT_ARM" if keying else "LEFT_ARM")
    hand = heads(rig, [f"mixamorig:{'Right' if keying else 'Left'}Hand"], frames=(46, 46))[0, 0]
    assert (len(ends), length(ends[-1] - hand) < 0.04) == (4, True)
    assert offer_at(review_of(bpy.context), 46, limb).current == arm


def test_stepping_goes_through_the_candidates(rig):
    for step, candidate in ((1, 1), (1, 2), (-1, 1), (-1, 0), (-1, 7)):
        ops.step_candidate(step=step)
        assert len(take().performance.edits) == 1
        assert offer_at(review_of(bpy.context), 46, None).current == candidate
    refused(ops.pick, "0 to 7", candidate=8)
    bpy.context.scene.frame_set(200)
    refused(ops.pick, "outside the take", candidate=1)


def test_a_long_list_of_picks_says_how_many_it_leaves_out(rig):
    for frame in range(5, 85, 8):
        pick(1, frame, scope="frame")
    SOLOCAP_PT_choices.draw(panel := Mock(), bpy.context)
    column = panel.layout.column()
    assert column.row.call_count == 8
    column.label.assert_called_once_with(text="and 2 further away")


def test_the_strip_and_the_jumps_follow_the_doubt(walk_take, scene):
    doubt = np.zeros((90, 4))
    doubt[10:15, 1], doubt[12, 1], doubt[60:63, 0], doubt[61, 0] = 0.6, 0.9, 0.6, 0.7
    key(
        puppet.with_lifted(walk_take, doubt=doubt),
        start_frame=101,
    )
    visited = []
    for step in (1, 1, 1, -1):
        ops.jump_to_doubt(step=step)
        visited.append(scene.frame_current)
    assert (visited, scene.solocap.range_first, scene.solocap.range_last) == (
        [113, 162, 113, 162],
        161,
        163,
    )
    corners, colours = strip_triangles(review_of(bpy.context))
    assert sorted(set(corners[colours[:, 0] == 1, 0])) == [110.5, 115.5, 160.5, 163.5]
    scene.solocap.limb = "LEFT_LEG"
    for way in ("FREE", "INTERPOLATE"):
        ops.mend(way=way)
    ops.search()
    assert [type(each).__name__ for each in take().performance.edits] == [
        "Contact",
        "Interpolation",
    ]
    assert (len(review_of(bpy.context).stretches()), 61 in take().performance.finds.searched) == (
        1,
        True,
    )


@pytest.mark.parametrize("tolerance", [0, 0.005])
@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ"])
def test_edited_keys_survive_picks_and_re_solves_with_no_spike(
    mode, tolerance, walk_take, arm, scene
):
    rig = build_rig()
    rig.pose.bones["LeftArm"].rotation_mode = mode
    action = key(walk_take, rig, tolerance=tolerance).animation_data.action
    curves = [c for c in channels(action).fcurves if '"LeftArm"' in c.data_path]
    keys = curves[1].keyframe_points
    changed, moved, deleted = (
        min(keys, key=lambda k: abs(k.co.x - frame)) for frame in (36, 55, 70)
    )
    changed.co.y, moved.co.x, frames = (
        changed.co.y + 0.01,
        moved.co.x + 0.4,
        (changed.co.x, moved.co.x, deleted.co.x),
    )
    keys.remove(deleted)
    curves[1].update()

    def values(at=frames):
        return np.array([[curve.evaluate(frame) for curve in curves] for frame in at])

    edited, before = values(), values(range(1, 91))
    scene.solocap.range_first, scene.solocap.range_last = 10, 85
    pick(arm, scope="range")
    ops.resolve(smooth_arms=2)
    ops.resolve(smooth_arms=1.5)
    after = values(range(1, 91))
    assert values() == pytest.approx(edited, abs=1e-6)
    assert abs(after - before).max() > 0.03
    assert (
        abs(np.diff(after, 2, axis=0)).max()
        < abs(np.diff(before, 2, axis=0)).max() + 0.3 * abs(after - before).max()
    )
    assert mode != "QUATERNION" or dot(after[1:], after[:-1]).min() > 0
    assert (rig.animation_data.action, len(take().performance.edits)) == (action, 1)


def test_a_take_under_an_additive_layer_can_still_be_picked(rig, arm):
    plain, animation = heads(rig), rig.animation_data
    animation.nla_tracks.new().strips.new("take", 21, animation.action)
    write_keys(
        layer := new_action(rig, "layer"), [Track("Hips", "location", np.array([[0, 0.1, 0]]))], 1
    )
    animation.action_blend_type, keys = "COMBINE", keys_of(layer)
    pick(arm, frame=66, limb="LEFT_ARM")
    moved = heads(rig, frames=(21, 110)) - plain - (0, 0, 0.1)
    assert (keys_of(layer), take().performance.edits[0].time) == (keys, 1.5)
    assert length(moved)[45, HAND] > 0.08 > 0.01 > length(moved)[:, 0].max()


@pytest.mark.parametrize("in_a_child", [False, True])
def test_re_solving_keeps_the_picks_for_another_height_or_rig(
    in_a_child, plain_walk, arm, monkeypatch
):
    rig = key(plain_walk)
    if in_a_child:
        monkeypatch.setattr("solocap.blender_addon.ui.resolving._BRIEF_FRAMES", 0)
    pick(arm)
    picks, before = take().performance.edits, heads(rig)
    ops.resolve(height=1.2, foot_lock=False)
    ops.resolve(foot_lock=True)
    assert rig.data.bones["Head"].tail_local.z == pytest.approx(1.2, abs=1e-3)
    assert heads(rig) == pytest.approx(
        before * 1.2 / take().performance.lifting.body.height, abs=0.025
    )
    other, keys = build_rig("vrm"), keys_of(rig.animation_data.action)
    bpy.context.view_layer.objects.active = rig
    ops.resolve(rig=other.name)
    assert (bpy.context.object, take().performance.edits, keys_of(rig.animation_data.action)) == (
        other,
        picks,
        keys,
    )
    assert limb_degrees(heads(other, joints_of("vrm")), heads(rig, LIMB_JOINTS))[:, 1::2].max() < 2


def test_takes_survive_saving_renaming_and_appending_and_play_without_the_addon(
    rig, walk_take, arm, tmp_path
):
    pick(arm)
    played, path = heads(rig), str(tmp_path / "scene.blend")
    rig.name, rig.animation_data.action.name = "Hero", "Hero's walk"
    key(walk_take, name="second")
    solocap.unregister()
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(path) as (_, wanted):
        wanted.objects = ["Hero", "second"]
    for each in wanted.objects:
        bpy.context.scene.collection.objects.link(each)
    assert heads(wanted.objects[0]) == pytest.approx(played, abs=1e-6)
    solocap.register()
    stored._recent.clear()
    for each, count in zip(wanted.objects[::-1], (0, 1)):
        bpy.context.view_layer.objects.active = each
        assert len(take().performance.edits) == count
    pick(0)
    assert length(heads(each) - played)[45, HAND] > 0.08
    keys = keys_of(action := each.animation_data.action)
    ops.finalize()
    assert (list(action.keys()), keys_of(action), ops.pick.poll(), ops.export.poll()) == (
        [],
        keys,
        False,
        True,
    )


def test_a_take_from_a_newer_version_is_left_as_it_is(rig):
    action = rig.animation_data.action
    action[RECORD], action["solocap_stamp"] = json.dumps({"version": 99, "more": 1}), "other"
    before = dict(action.items()), keys_of(action)
    for operator in (ops.pick, ops.resolve, ops.finalize):
        refused(operator, "newer Solocap")
    assert (dict(action.items()), keys_of(action)) == before


def test_a_bone_map_is_corrected_saved_and_loaded(walk_take, scene, tmp_path):
    scene.solocap.rig, path = build_rig(), tmp_path / "map.json"
    ops.edit_bone_map(Head="Neck", LeftShoulder="")
    ops.save_bone_map(filepath=str(path))
    scene.solocap.rig = other = build_rig()
    ops.load_bone_map(filepath=str(path))
    keyed = {path.split('"')[1] for path, _ in keys_of(key(walk_take, other).animation_data.action)}
    assert set(BONES) - keyed == {"Head", "LeftShoulder"}
    refused(ops.edit_bone_map, "no bone 'Tail'", Hips="Tail")


def test_export_writes_the_format_of_its_extension(rig, tmp_path):
    assert ops.export(filepath=str(tmp_path / "out.bvh"), engine="godot") == {"FINISHED"}
    assert "Frames: 90" in (tmp_path / "out.bvh").read_text()
    refused(ops.export, "fbx, glb, bvh", filepath=str(tmp_path / "out.obj"))


def test_disabling_the_addon_leaves_nothing_behind():
    def ours():
        keymap = bpy.context.window_manager.keyconfigs.addon.keymaps.get("Frames")
        return (
            [name for name in dir(bpy.types) if "SOLOCAP" in name],
            keymap.keymap_items.keys(),
            hasattr(bpy.types.Scene, "solocap"),
        )

    assert all(ours())
    solocap.unregister()
    assert not any(ours())
    solocap.register()


def test_enabling_the_addon_imports_no_solver():
    code = (
        "import os, sys, bpy, solocap; solocap.register();"
        "os._exit(sum(name in sys.modules for name in ('scipy', 'cv2', 'av', 'ai_edge_litert')))"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
