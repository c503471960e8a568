"""Pins, Apply to Similar and Adjust, through their operators."""

import re

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

import puppet
from blender_reading import heads, key, keys_of, sidebar_text
from rig_builder import build_rig
from solocap.blender_addon.scene import stored
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.body import BONES
from solocap.core.capture import capture
from solocap.core.geometry.arrays import length
from solocap.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")
ops, DONE = bpy.ops.solocap, {"FINISHED"}


@pytest.fixture(scope="module")
def guard():
    return capture(puppet.film(puppet.punch()[[0] * 150]), Settings())


def bone(role):
    review = review_of(bpy.context)
    return review.playing.rig.pose.bones[review.record.roles[role]]


def head(role):
    bpy.context.view_layer.update()
    return np.array(bone(role).id_data.matrix_world @ bone(role).head)


def pin(role, offset, frame=46):
    bpy.context.scene.frame_set(frame)
    wanted = head(role) + offset
    assert ops.pin(role=role, location=wanted) == DONE
    return wanted


def move(pose_bone, offset):
    inward = pose_bone.id_data.matrix_world.inverted().to_3x3()
    pose_bone.matrix = Matrix.Translation(inward @ Vector(offset)) @ pose_bone.matrix


@pytest.mark.parametrize(
    ("role", "offset"),
    [
        ("LeftHand", (0.1, 0.15, 0.2)),
        ("RightHand", (0.0, -0.1, 0.3)),
        ("LeftFoot", (0.05, 0.06, 0)),
        ("RightFoot", (0.1, 0, 0.25)),
        ("RightToeBase", (0, -0.05, 0.15)),
        ("Hips", (0, 0.03, -0.12)),
        ("Head", (0.08, 0.03, -0.03)),
        ("LeftForeArm", (0, 0.07, 0.015)),
    ],
)
def test_a_pin_is_met_without_a_jolt(walk_take, role, offset):
    rig = key(walk_take)
    before, wanted = heads(rig), pin(role, offset)
    assert length(head(role) - wanted) < 0.01
    change = heads(rig) - before
    assert length(change[[43, 47], BONES.index(role)]).min() > 0.4 * length(np.array(offset))


@pytest.mark.parametrize("keying", [{}, {"mirror": True, "root_motion": "root-turn", "rate": 24}])
@pytest.mark.parametrize("family", ["mixamo", "unreal"])
def test_a_pin_is_met_on_a_rig_with_other_proportions(walk_take, family, keying):
    rig = key(walk_take, build_rig(family), **keying)
    rig.rotation_euler.z += 1
    for role, offset in (("LeftHand", (0.1, 0.1, 0.2)), ("RightFoot", (0, 0.03, 0.15))):
        wanted = pin(role, offset, 37)
        assert length(head(role) - wanted) < 0.01


def test_a_pin_carries_for_two_seconds_at_most_and_leaves_the_feet(guard):
    rig = key(guard)
    before = heads(rig)
    pin("LeftHand", (0, 0.05, -0.25), 70)
    moved = length(heads(rig) - before)
    assert moved[40:100, BONES.index("LeftHand")].min() > 0.15
    assert max(moved[:9].max(), moved[130:].max()) < 1e-5
    assert moved[:, [BONES.index("LeftFoot"), BONES.index("RightFoot")]].max() < 0.002


def test_a_pinned_foot_stays_planted_at_its_new_place(guard):
    rig = key(guard)
    wanted = pin("LeftFoot", (0.03, -0.1, 0), 70)
    assert length(heads(rig)[40:100, BONES.index("LeftFoot")] - wanted).max() < 0.01


def test_a_planted_foot_can_be_pinned_onto_a_step_while_the_body_squats():
    rig = key(capture(puppet.film(puppet.squat()), Settings()))
    wanted = pin("LeftFoot", (0, 0, 0.06), 50)
    assert length(heads(rig)[10:90, BONES.index("LeftFoot")] - wanted).max() < 0.01


def test_two_pins_on_a_limb_are_joined_by_the_footages_motion(walk_take):
    rig = key(walk_take)
    swing = np.ptp((heads(rig, ["LeftHand"]) - heads(rig, ["Hips"]))[30:63, 0, 0])
    first, second = (pin("LeftHand", (0, 0.12, 0.08), frame) for frame in (31, 64))
    hand = heads(rig, ["LeftHand"])[:, 0]
    assert length(hand[[30, 63]] - [first, second]).max() < 0.01
    assert np.ptp((hand - heads(rig, ["Hips"])[:, 0])[30:63, 0]) > 0.5 * swing


def test_a_pin_out_of_reach_is_met_as_nearly_as_possible_and_the_panel_says_so(guard):
    rig = key(guard)
    feet = heads(rig, ["LeftFoot", "RightFoot"])
    wanted = pin("LeftHand", (-1.5, -0.5, 0))
    short = length(head("LeftHand") - wanted)
    assert 0.9 < short < 1.3
    assert length(heads(rig, ["LeftFoot", "RightFoot"]) - feet).max() < 0.005
    bpy.context.scene.frame_set(46)
    [said] = re.findall(r"(\d+) cm short", sidebar_text())
    assert int(said) == pytest.approx(100 * short, abs=1)


def test_a_pin_survives_a_resolve_a_variant_and_saving_and_is_cleared_like_a_pick(walk_take):
    rig = key(walk_take)
    before, wanted = heads(rig), pin("LeftHand", (0.1, 0.15, 0.2))
    stored._recent.clear()
    for options in ({"smooth_arms": 2}, {"hands": "fist"}, {"smooth_arms": 1, "hands": "capture"}):
        assert ops.resolve(**options) == DONE
        assert length(head("LeftHand") - wanted) < 0.01
    assert ops.clear(index=0) == DONE
    assert heads(rig) == pytest.approx(before, abs=2e-3)


@pytest.mark.parametrize("keyed", [False, True])
def test_pin_pose_takes_what_was_turned_in_fk(walk_take, scene, keyed):
    rig = key(walk_take)
    before = heads(rig)
    scene.frame_set(46)
    for role in ("LeftArm", "Head"):
        bone(role).matrix_basis @= Matrix.Rotation(0.5, 4, "X")
        if keyed:
            bone(role).keyframe_insert("rotation_quaternion")
    wanted, facing = head("LeftHand"), bone("Head").matrix.to_quaternion()
    assert ops.pin_pose() == DONE
    scene.frame_set(46)
    assert length(head("LeftHand") - wanted) < 0.01
    assert abs(bone("Head").matrix.to_quaternion().dot(facing)) > np.cos(0.02)
    assert length(heads(rig) - before)[[42, 48], BONES.index("LeftHand")].min() > 0.1


def test_pin_pose_takes_rigifys_ik_controls(walk_take, rigify_file, scene):
    rig = key(walk_take, open_rig(rigify_file, None))
    bpy.context.scene.frame_set(46)
    move(rig.pose.bones["hand_ik.L"], (0.1, 0.1, 0.2))
    move(rig.pose.bones["torso"], (0, 0, -0.08))
    wanted = {role: head(role) for role in ("LeftHand", "RightHand", "LeftFoot", "LeftUpLeg")}
    assert ops.pin_pose() == DONE
    bpy.context.scene.frame_set(46)
    assert max(length(head(role) - place) for role, place in wanted.items()) < 0.01


def test_pin_pose_with_nothing_moved_changes_nothing(walk_take):
    keys = keys_of(action := key(walk_take).animation_data.action)
    assert (ops.pin_pose(), keys_of(action)) == ({"CANCELLED"}, keys)


def test_a_drag_over_the_footage_keeps_the_place_in_the_picture(walk_take):
    key(walk_take)
    bpy.context.scene.frame_set(46)
    wanted, camera = np.add(head("LeftHand"), (0.12, 0, 0.15)), walk_take.camera
    assert ops.pin(role="LeftHand", location=wanted, in_picture=True) == DONE
    points = (np.array([wanted, head("LeftHand")]) - camera.path.position[45]) @ camera.path.axes[
        45
    ].T
    assert length(np.diff(camera.lens.project(points), axis=0)) < 5


def test_apply_to_similar_repeats_a_pin_on_each_stride_as_one_step(scene):
    rig = key(capture(puppet.film(puppet.walk(4), (0, -12, 1.2), focal=70), Settings()))
    before = heads(rig, ["LeftHand"])[:, 0]
    assert ops.apply_to_similar() == {"CANCELLED"}
    pin("LeftHand", (0, 0, 0.2), 20)
    pinned = heads(rig, ["LeftHand"])[:, 0]
    scene.frame_set(20)
    assert ops.apply_to_similar() == DONE
    rise = (heads(rig, ["LeftHand"])[:, 0] - before)[:, 2]
    assert rise[[19, 52, 85]] == pytest.approx([0.2] * 3, abs=0.04)
    assert (pinned - before)[85, 2] < 0.02


@pytest.mark.parametrize(
    ("offset", "amount", "measure", "expected"),
    [
        ("lean", 0.2, lambda p: p["Neck"] - p["Hips"], (0.1, 0, -0.01)),
        ("shoulder_height", 0.03, lambda p: p["LeftArm"] - p["Hips"], (0, 0, 0.03)),
        ("arm_spacing", 0.2, lambda p: p["LeftHand"] - p["RightHand"], (0, 0.19, 0)),
        ("stance_width", 0.12, lambda p: p["LeftFoot"] - p["RightFoot"], (0, 0.12, 0)),
    ],
)
def test_adjust_offsets_the_posture_and_keeps_the_contacts(offset, amount, measure, expected):
    rig = key(capture(puppet.film(puppet.walk(1.5)), Settings()))
    before = heads(rig)
    assert ops.adjust(**{offset: amount}) == DONE
    change = measure(dict(zip(BONES, (heads(rig) - before).mean(0))))
    assert change == pytest.approx(expected, abs=0.25 * length(np.array(expected)))
    motion = review_of(bpy.context).take.motion
    planted = np.minimum(motion.contacts[1:, 1], motion.contacts[:-1, 1]) > 0.95
    assert planted.sum() > 10
    assert length(np.diff(heads(rig, ["LeftToeBase"])[:, 0], axis=0))[planted].mean() < 0.003
    assert ops.adjust(**{offset: 0}) == DONE
    assert heads(rig) == pytest.approx(before, abs=1e-4)


def test_adjust_raises_the_gaze_and_keeps_the_other_offsets(walk_take):
    key(walk_take)
    ops.adjust(lean=0.1)
    gaze = [review_of(bpy.context).take.motion.rotations()[:, BONES.index("Head"), 2, 1].mean()]
    ops.adjust(head_pitch=0.25)
    gaze.append(review_of(bpy.context).take.motion.rotations()[:, BONES.index("Head"), 2, 1].mean())
    assert -np.diff(np.arcsin(gaze))[0] == pytest.approx(0.25, abs=0.04)
    assert review_of(bpy.context).adjustment.lean == 0.1
