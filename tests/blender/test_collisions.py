"""Arms stay out of a character's own mesh, and touches land on it."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

import puppet
from blender_reading import heads, key
from rig_builder import build_rig
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.rigs import read_target
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.capture import capture
from solocap.core.geometry.arrays import length, unit
from solocap.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")
ops, DONE = bpy.ops.solocap, {"FINISHED"}
SPHERE = unit(np.random.default_rng(0).normal(size=(1500, 3)))
HANDS, BELLY, HEAD = ["LeftHand", "RightHand"], 0.3, 0.15


@pytest.fixture(scope="module")
def guard():
    return capture(puppet.film(puppet.punch()[[0] * 90]), Settings(focal=30))


def with_ball(rig, bone, radius):
    """Skins a ball to a bone, around its head."""
    mesh = bpy.data.meshes.new("ball")
    mesh.from_pydata((radius * SPHERE + rig.data.bones[bone].head_local[:]).tolist(), [], [])
    ball = bpy.data.objects.new("ball", mesh)
    ball.vertex_groups.new(name=bone).add(range(len(SPHERE)), 1, "REPLACE")
    ball.parent = ball.modifiers.new("Armature", "ARMATURE").object = rig
    bpy.context.scene.collection.objects.link(ball)
    return rig


def from_ball(rig, bones, centre="Hips"):
    found = heads(rig, [centre, *bones])
    return length(found[:, 1:] - found[:, :1])


def test_hands_swing_smoothly_around_a_belly(walk_take):
    rig = with_ball(build_rig(), "Hips", BELLY)
    arms = ["LeftForeArm", "RightForeArm", *HANDS]
    plain = heads(key(puppet.not_solid(walk_take), rig), arms)
    assert from_ball(rig, HANDS).min() < BELLY - 0.05
    solid = heads(key(walk_take, rig), arms)
    assert BELLY < from_ball(rig, HANDS).min() < BELLY + 0.06
    assert length(np.diff(solid - plain, 2, axis=0)).max() < 0.01


def test_rigify_keeps_its_hands_out_in_fk_and_in_ik(rigify_file, walk_take):
    rig = key(walk_take, with_ball(open_rig(rigify_file, None), "DEF-spine", 0.36), rate=30)
    for fk in (0.0, 1.0):
        for bone in (each for each in rig.pose.bones if "IK_FK" in each):
            bone["IK_FK"] = fk
        rig.update_tag()
        assert 0.36 < from_ball(rig, ["DEF-hand.L", "DEF-hand.R"], "DEF-spine").min() < 0.43


def test_the_volume_follows_a_change_of_the_mesh():
    rig = with_ball(build_rig(), "Head", HEAD)
    assert read_target(rig, {}).volume.boxes[0, 1, 0] == pytest.approx(HEAD, abs=0.01)
    bpy.data.objects["ball"].scale.x = 1.5
    bpy.context.view_layer.update()
    assert read_target(rig, {}).volume.boxes[0, 1, 0] == pytest.approx(1.5 * HEAD, abs=0.01)


@pytest.mark.parametrize("wider", [-0.06, 0.1])
def test_a_grip_stays_a_grip_on_other_shoulders(wider):
    take, rig = capture(puppet.film(puppet.grip()), Settings(focal=30)), build_rig()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, outward in (("LeftArm", wider), ("RightArm", -wider)):
        for bone in (arm := rig.data.edit_bones[name], *arm.children_recursive):
            bone.translate(Vector((outward, 0, 0)))
    bpy.ops.object.mode_set(mode="OBJECT")
    found = heads(key(take, rig), HANDS)
    assert found[:, 0, 0] - found[:, 1, 0] == pytest.approx(0.09, abs=0.045)


def test_a_mitten_below_the_wrist_is_straightened(walk_take):
    rig = build_rig()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    wrist, mitten = rig.data.edit_bones["LeftHand"], rig.data.edit_bones.new("hand.l")
    mitten.head, mitten.tail, mitten.parent = wrist.tail, 2 * wrist.tail - wrist.head, wrist
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["hand.l"].rotation_quaternion = (0.8, 0.6, 0, 0)
    key(walk_take, rig)
    assert rig.pose.bones["hand.l"].matrix_basis.to_quaternion().angle < 1e-3


def choose(limb, first, last):
    fields = bpy.context.scene.solocap
    fields.limb, fields.range_first, fields.range_last = limb, first, last


def test_touch_lands_the_fingers_on_this_characters_head_and_clears_again(guard):
    rig = key(guard, with_ball(build_rig(fingers=True), "Head", HEAD))
    hand = [each.name for each in rig.data.bones["LeftHand"].children_recursive] + HANDS[:1]
    before = from_ball(rig, hand, "Head").min(1)
    choose("LEFT_ARM", 30, 60)
    assert ops.mend(way="TOUCH", part="head") == DONE
    after = from_ball(rig, hand, "Head").min(1)
    assert after[35:55] == pytest.approx(HEAD + 0.015, abs=0.02)
    assert before.min() > HEAD + 0.05
    # Keying only the frames around the edit gives what keying them all does.
    edited = heads(rig)
    assert ops.clear() == DONE
    assert from_ball(rig, hand, "Head").min(1) == pytest.approx(before, abs=2e-3)
    assert ops.mend(way="TOUCH", part="head") == DONE
    assert heads(key(review_of(bpy.context).take, rig)) == pytest.approx(edited, abs=5e-3)


def test_a_foot_cannot_touch(guard):
    key(guard)
    choose("LEFT_LEG", 30, 60)
    with pytest.raises(RuntimeError, match="a hand can touch"):
        ops.mend(way="TOUCH")


def test_a_pin_inside_the_mesh_is_met(walk_take, scene):
    rig = key(walk_take, with_ball(build_rig(), "Hips", BELLY))
    hips, hand = heads(rig, ["Hips", "LeftHand"], frames=(46, 46))[0]
    assert (
        ops.pin(role="LeftHand", location=(wanted := 0.3 * hips + 0.7 * hand + (0, 0, 0.05)))
        == DONE
    )
    assert length(heads(rig, ["LeftHand"], frames=(46, 46))[0, 0] - wanted) < 0.01
