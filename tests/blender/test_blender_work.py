"""Ordinary work in Blender does not break a take, and Solocap does not undo that work."""

import bpy
import numpy as np
import pytest

import puppet
from blender_reading import (
    add_layer,
    curve_of,
    heads,
    key,
    keys_of,
    limb_degrees,
    push_down,
    retime,
    sidebar_text,
)
from rig_builder import LIMB_JOINTS, build_rig, joints_of
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.scene.compat import all_curves, assign, channels
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.body import BONES, OPPOSITE, sites
from solocap.core.geometry.arrays import length

pytestmark = pytest.mark.usefixtures("scene")
ops = bpy.ops.solocap
DONE, NOTHING = {"FINISHED"}, {"CANCELLED"}
HAND, ALL = sites("LeftHand")[0], (1, 90)


@pytest.fixture
def walk_take(plain_walk):
    return plain_walk


@pytest.fixture
def rig(walk_take):
    return key(walk_take)


@pytest.fixture
def picked(walk_take, arm):
    """Where the bones are after the pick, on a take that nothing else was done to."""
    rig = key(walk_take)
    before = heads(rig)
    assert pick(arm) == DONE
    after = heads(rig)
    bpy.data.batch_remove([rig.animation_data.action, *rig.children, rig])
    assert length(after - before)[45, HAND] > 0.08
    return after


def pick(candidate, frame=46):
    bpy.context.scene.frame_set(frame)
    return ops.pick(candidate=candidate, limb="LEFT_ARM")


def action_of(rig):
    return rig.animation_data.action


def edit(rig, bone, frames, by=0.2, name="rotation_quaternion"):
    curve = curve_of(action_of(rig), bone, name, 1)
    for point in curve.keyframe_points:
        if round(point.co.x) in frames:
            point.co_ui.y += by
    curve.update()


@pytest.mark.parametrize("interpolation", ["BEZIER", "CONSTANT"])
def test_another_interpolation_is_kept_and_is_no_edit(interpolation, picked, rig, arm):
    points = [point for curve in all_curves(action_of(rig)) for point in curve.keyframe_points]
    for point in points:
        point.interpolation = interpolation
    assert pick(arm) == DONE
    assert heads(rig) == pytest.approx(picked, abs=1e-5)
    assert ops.resolve(hands="fist") == DONE
    kinds = {p.interpolation for c in all_curves(action_of(rig)) for p in c.keyframe_points}
    assert kinds == {interpolation}


@pytest.mark.parametrize(
    "moved",
    [
        lambda frame: frame + 20,
        lambda frame: frame - 60,
        lambda frame: 2 * frame + 5,
        lambda frame: round(1.5 * frame),
        lambda frame: frame + 12 * (frame > 30),
    ],
    ids=["later", "earlier", "slower", "snapped", "paused"],
)
def test_a_take_moves_with_its_keys(moved, picked, rig, arm):
    retime(action_of(rig), moved)
    frames = [moved(frame) for frame in range(1, 91)]

    def shown():
        return heads(rig, frames=(frames[0], frames[-1]))[np.subtract(frames, frames[0])]

    assert pick(arm, moved(46)) == DONE
    assert shown() == pytest.approx(picked, abs=1e-5)
    assert ops.resolve(hands="fist") == DONE
    assert shown() == pytest.approx(picked, abs=2e-3)


def test_keys_that_were_thinned_or_trimmed_stay_so_and_can_be_picked(picked, rig, arm):
    for curve in all_curves(action_of(rig)):
        for point in reversed(curve.keyframe_points):
            if point.co.x < 10 or point.co.x % 2:
                curve.keyframe_points.remove(point)
    assert pick(arm) == ops.resolve(hands="fist") == DONE
    times = [point.co.x for point in curve_of(action_of(rig), "LeftArm").keyframe_points]
    assert times == list(range(10, 91, 2))
    assert heads(rig, frames=(46, 46))[0] == pytest.approx(picked[45], abs=2e-3)


def test_reduced_keys_move_too_and_a_shaped_handle_is_an_edit(walk_take, arm):
    rig = key(walk_take, tolerance=0.005)
    retime(action_of(rig), lambda frame: frame + 100)
    points = curve_of(action_of(rig), "RightArm").keyframe_points
    points[3].handle_left_type = points[3].handle_right_type = "FREE"
    points[3].handle_right.y += 0.05
    shaped, before = (points[3].co[:], points[3].handle_right[:]), heads(rig)
    assert pick(arm, 146) == ops.resolve(smooth_arms=3) == DONE
    assert length(heads(rig) - before)[45, HAND] > 0.08
    assert shaped in [(point.co[:], point.handle_right[:]) for point in points]


def test_a_loop_keeps_its_range_when_its_keys_are_moved(walk_take):
    action = action_of(key(walk_take, loop=True))
    first, last = action.frame_range
    retime(action, lambda frame: frame + 7)
    ops.jump_to_doubt()
    assert action.frame_range[:] == (first + 7, last + 7)


@pytest.mark.parametrize("bone", ["LeftArm", "Spine1", "Hips", None])
def test_a_take_follows_renamed_bones(bone, picked, rig, arm):
    names = [f'new "{each}"' if bone in (each, None) else each for each in BONES]
    for old, new in zip(BONES, names):
        rig.data.bones[old].name = new
    assert pick(arm) == DONE
    assert heads(rig, names) == pytest.approx(picked, abs=1e-5)
    assert ops.resolve(hands="fist") == DONE
    assert heads(rig, names) == pytest.approx(picked, abs=2e-3)


def test_an_earlier_take_plays_whole_after_a_bone_was_renamed(rig, walk_take):
    first, played = action_of(rig), heads(rig, ["LeftHand"])
    key(walk_take, rig, mirror=True)
    rig.data.bones["LeftArm"].name = "upper arm"
    assign(rig.animation_data, first)
    bpy.context.view_layer.update()
    assert heads(rig, ["LeftHand"]) == pytest.approx(played, abs=1e-6)


@pytest.mark.parametrize("keying", [{}, {"tolerance": 0.005}])
@pytest.mark.parametrize(
    "options", [{"hands": "fist"}, {"root_motion": "root"}, {"hands": "keep", "smooth_arms": 3}]
)
def test_a_variant_has_the_edits_and_extra_curves(keying, options, walk_take):
    rig = key(walk_take, build_rig(fingers=True), **keying)
    old, frame = action_of(rig), curve_of(action_of(rig), "LeftArm").keyframe_points[4].co.x
    edit(rig, "LeftArm", [frame])
    edit(rig, "LeftDigit20", [1])
    rig.pose.bones["Head"].scale = (2, 2, 2)
    rig.pose.bones["Head"].keyframe_insert("scale", frame=30)
    channels(old).fcurves.remove(curve_of(old, "RightHand"))
    kept = keys_of(old)
    assert ops.resolve(**options) == ops.resolve(smooth_arms=0.2) == DONE
    new = keys_of(action_of(rig))
    assert action_of(rig) != old and keys_of(old) == kept
    for bone, name in (("LeftDigit20", "rotation_quaternion"), ("Head", "scale")):
        assert new[f'pose.bones["{bone}"].{name}', 1] == kept[f'pose.bones["{bone}"].{name}', 1]
    assert curve_of(action_of(rig), "RightHand") is None
    assert curve_of(action_of(rig), "LeftArm").evaluate(frame) == pytest.approx(
        curve_of(old, "LeftArm").evaluate(frame), abs=1e-7
    )


def test_an_edit_of_the_hips_stays_a_lift_in_place(rig, walk_take):
    plain = heads(key(walk_take, root_motion="in-place"))
    bpy.context.view_layer.objects.active = rig
    edit(rig, "Hips", range(40, 50), 0.1, "location")
    assert ops.resolve(root_motion="in-place") == DONE
    lift = np.isin(np.arange(1, 91), range(40, 50))[:, None, None] * (0, 0, 0.1)
    assert heads(rig) == pytest.approx(plain + lift, abs=2e-3)


def test_edits_are_mirrored_and_reach_another_rig_with_the_layers(rig):
    plain = heads(rig)
    edit(rig, "LeftArm", range(40, 50), 0.3)
    edited = heads(rig)
    assert length(edited - plain)[45, HAND] > 0.1
    assert ops.resolve(mirror=True) == DONE
    assert heads(rig)[:, OPPOSITE[: len(BONES)]] * (-1, 1, 1) == pytest.approx(edited, abs=3e-3)
    push_down(rig)
    add_layer(rig, "LeftForeArm", "rotation_quaternion", (0.9, 0.4, 0, 0))
    shown, other = heads(rig, LIMB_JOINTS, frames=ALL), build_rig("unreal", 45)
    bpy.context.view_layer.objects.active = rig
    assert ops.resolve(rig=other.name) == ops.resolve(smooth_legs=2) == DONE
    assert limb_degrees(heads(other, joints_of("unreal")), shown)[:, 1::2].max() < 3


def test_keep_edits_off_starts_afresh(rig, arm):
    plain = heads(rig)
    for bone in ("LeftArm", "LeftForeArm"):
        edit(rig, bone, range(1, 91))
    keys = keys_of(old := action_of(rig))
    assert pick(arm) == NOTHING
    assert (keys_of(old), review_of(bpy.context).take.performance.edits) == (keys, ())
    assert ops.resolve(keep_edits=False) == DONE
    assert (keys_of(old), abs(heads(rig) - plain).max() < 1e-5) == (keys, True)


@pytest.mark.parametrize("options", [{"root_motion": "in-place"}, {"start_frame": 31}])
def test_a_variant_takes_the_old_actions_place_under_a_layer(options, rig, walk_take):
    plain = heads(key(walk_take, **options))
    bpy.context.view_layer.objects.active = rig
    strip = push_down(rig, 11)
    layer = add_layer(rig, "Hips", "location", (0, 0.1, 0))
    assert ops.resolve(**options) == DONE
    assert (action_of(rig), rig.animation_data.action_blend_type) == (layer, "COMBINE")
    frames = round(strip.frame_start), round(strip.frame_end)
    assert frames[0] == 10 + options.get("start_frame", 1)
    assert heads(rig, frames=frames) == pytest.approx(plain + np.array((0, 0, 0.1)), abs=1e-4)


@pytest.mark.parametrize(
    ("strip", "frame"),
    [({"repeat": 2}, 135), ({"use_reverse": True}, 45), ({"scale": 2}, 91), ({}, 46)],
    ids=["repeated", "reversed", "scaled", "tweaked"],
)
def test_a_pick_in_a_strip_lands_on_the_frame_that_is_shown(strip, frame, picked, rig, arm):
    made = push_down(rig)
    for name, value in strip.items():
        setattr(made, name, value)
    if not strip:
        rig.animation_data.nla_tracks.active = rig.animation_data.nla_tracks[0]
        made.select = rig.animation_data.use_tweak_mode = True
    assert pick(arm, frame) == DONE
    assert heads(rig, frames=(frame, frame))[0] == pytest.approx(picked[45], abs=1e-4)


def test_a_capture_plays_although_a_track_was_soloed(rig, walk_take):
    plain = heads(rig)
    add_layer(rig, "Hips", "location", (0, 0.1, 0))
    push_down(rig)
    rig.animation_data.nla_tracks[0].is_solo = True
    assert heads(key(walk_take, rig)) == pytest.approx(plain, abs=1e-5)
    rig.animation_data.nla_tracks[0].is_solo = True
    assert not ops.pick.poll()


@pytest.mark.parametrize("stretched", [False, True])
@pytest.mark.parametrize("options", [{"hands": "fist"}, {"rig": ""}])
def test_a_new_action_keeps_the_footages_timing_at_a_new_scene_rate(stretched, options, rig, scene):
    edit(rig, "LeftArm", [41])
    played, scene.render.fps = heads(rig), 60
    if stretched:
        retime(action_of(rig), lambda frame: 2 * frame - 1)
    assert ("60 fps" in sidebar_text()) != stretched
    assert ops.resolve(**options) == DONE
    assert heads(bpy.context.object)[::2] == pytest.approx(played, abs=8e-3)
    assert "60 fps" not in sidebar_text()


@pytest.mark.parametrize("other", ["take", "finalized", "linked copy"])
def test_another_height_leaves_what_else_uses_the_armature(other, rig, walk_take, scene):
    first, size = action_of(rig), rig.data.bones["Head"].tail_local.z
    if other == "linked copy":
        scene.collection.objects.link(rig.copy())
    else:
        key(walk_take, rig, mirror=True)
        assert other == "take" or ops.finalize() == DONE
        assign(rig.animation_data, first)
    played, keys = heads(rig), {action: keys_of(action) for action in bpy.data.actions}
    assert ops.resolve(height=1.2) == DONE
    assert {action: keys_of(action) for action in keys} == keys
    assert rig.data.bones["Head"].tail_local.z == size
    assert heads(bpy.context.object) == pytest.approx(played * 1.2 / size, abs=2e-3)


def test_another_height_scales_the_mannequin_and_an_edited_step(rig):
    edit(rig, "Hips", [60], 0.05, "location")
    played, size = heads(rig), rig.data.bones["Head"].tail_local.z
    assert ops.resolve(height=1.2) == DONE
    assert heads(rig) == pytest.approx(played * 1.2 / size, abs=2e-3)
    assert max(vertex.co.z for vertex in rig.children[0].data.vertices) == pytest.approx(1.2, 0.03)


def test_a_duplicate_is_picked_without_the_original(picked, rig, arm):
    played = heads(rig)
    bpy.ops.object.duplicate()
    assert pick(arm) == DONE
    assert heads(bpy.context.object) == pytest.approx(picked, abs=1e-5)
    assert (heads(rig) == played).all()


def test_an_operator_that_would_change_nothing_is_cancelled(walk_take, arm):
    rig = key(walk_take, build_rig(), body="upper")
    assert ops.clear() == ops.resolve() == ops.resolve(height=1.2) == ops.cancel() == NOTHING
    assert ops.pick(candidate=1, limb="LEFT_LEG") == NOTHING
    assert (pick(arm), pick(arm)) == (DONE, NOTHING)
    bpy.context.scene.frame_set(5)
    ops.search()
    keys = keys_of(action_of(rig))
    assert (ops.search(), keys_of(action_of(rig))) == (NOTHING, keys)


def test_the_panel_says_when_a_result_is_poor(walk_take, rig):
    assert "Nobody" not in sidebar_text()
    confidence = walk_take.performance.lifting.image.confidence * (np.arange(90) < 45)[:, None]
    key(puppet.with_lifted(walk_take, confidence=confidence))
    assert "Nobody was seen in 50% of the clip" in sidebar_text()


def test_the_footage_camera_is_reused_and_follows_the_take(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "solocap.blender_addon.scene.footage_camera.user_cache_path", lambda _: tmp_path
    )
    scene.solocap.use_frames, scene.solocap.last = True, 20
    assert ops.capture(filepath=str(DEMO_CLIP)) == ops.show_footage() == DONE
    counts = len(bpy.data.objects), len(bpy.data.actions), len(bpy.data.images)
    camera = scene.objects["demo footage"]
    distance = camera.matrix_world.translation.length
    assert ops.pick(candidate=1) == ops.show_footage() == ops.resolve(height=0.86) == DONE
    assert (len(bpy.data.objects), len(bpy.data.actions), len(bpy.data.images)) == counts
    assert len(list(tmp_path.rglob("*.mp4"))) == 1
    assert camera.matrix_world.translation.length == pytest.approx(distance / 2, 0.05)

    retime(action_of(bpy.context.object), lambda frame: 3 * frame)
    assert ops.show_footage() == DONE
    scene.frame_set(45)
    user = camera.data.background_images[0].image_user
    assert 45 - user.frame_start + 1 + user.frame_offset == 15
    camera.keyframe_insert("location", frame=100)
    keys = keys_of(action_of(camera))
    assert (ops.show_footage(), keys_of(action_of(camera))) == (DONE, keys)
