"""Captured fingers on rigs, measured on the evaluated bones."""

import bpy
import numpy as np
import pytest

import puppet
from blender_reading import heads, key, keys_of
from hard_rig_builder import editing
from rig_builder import build_rig
from solocap.blender_addon.scene.compat import all_curves
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.rigs import read_target
from solocap.core.body import SIDES, paired
from solocap.core.capture import capture
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, ease, length, unit
from solocap.core.hands.skeleton import MIRRORS, angles_of, directions_of, preset
from solocap.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = 24


@pytest.fixture(scope="module")
def take():
    """The left hand closes while the right one opens."""
    flat, fist = (angles_of(preset(name)[None]) for name in ("flat", "fist"))
    closing = flat + ease((np.arange(FRAMES) - 6) / 12)[:, None] * (fist - flat)
    body = puppet.film(np.repeat(puppet.turned(puppet.punch()[:1], 65), FRAMES, 0))
    evidence = puppet.with_hands(body, np.stack([closing, closing[::-1]], 1))
    return capture(evidence, Settings(focal=30, collisions="off"))


def worst_degrees(rig, take, prefix=str):
    """The largest angle between an index finger's first two bones and the take's, in the world."""
    palms = take.motion.rotations()[:, paired("Hand")]
    wanted = directions_of(take.performance.fingers)[:, :, 1, :2] @ MIRRORS @ rot.inverse(palms)
    hands = read_target(rig, {}).hands
    index = [[prefix(bone) for bone in hands[side].fingers[0][:3]] for side in SIDES]
    found = unit(np.diff(np.stack([heads(rig, bones) for bones in index], 1), axis=2))
    return np.degrees(np.arccos(dot(found, wanted[:, :, : found.shape[2]]).min()))


def test_the_default_armature_has_mixamos_fingers_and_they_follow(take):
    rig = key(take)
    assert {"LeftHandThumb1", "RightHandPinky3"} <= {bone.name for bone in rig.data.bones}
    assert worst_degrees(rig, take) < 1


@pytest.mark.parametrize("family", ["unreal", "biped", "mmd"])
def test_fingers_follow_whatever_their_names_and_rolls(take, family):
    rig = build_rig(family, arms_down=40, rolls=True, fingers=True)
    assert worst_degrees(key(take, rig), take) < 2


def test_a_hand_with_three_fingers_of_two_joints_follows(take):
    rig = build_rig(fingers=True)
    with editing(rig) as bones:
        for name in [
            b.name
            for b in bones
            if "Digit3" in b.name or (b.name[-7:-2] == "Digit" and b.name[-1] == "2")
        ]:
            bones.remove(bones[name])
    assert worst_degrees(key(take, rig), take) < 5


def test_rigifys_deform_bones_follow(take, rigify_file):
    rig = key(take, open_rig(rigify_file, "rig"), rate=30)
    assert worst_degrees(rig, take, lambda name: name.replace("ORG-", "DEF-")) < 3


def test_reduced_fingers_stay_within_the_tolerance(take):
    tips = [f"{side}Hand{digit}3" for side in SIDES for digit in ("Thumb", "Middle")]
    whole, reduced = key(take), key(take, tolerance=0.005)
    assert length(heads(reduced, tips) - heads(whole, tips)).max() < 0.005
    counts = [len(curve.keyframe_points) for curve in all_curves(reduced.animation_data.action)]
    assert max(counts) < FRAMES / 2


def test_capture_can_be_switched_off_and_on_again_on_a_finished_take(take):
    rig = key(take)
    captured = keys_of(rig.animation_data.action)
    path = ('pose.bones["LeftHandIndex2"].rotation_quaternion', 1)
    assert bpy.ops.solocap.resolve(hands="relaxed") == {"FINISHED"}
    assert len(keys_of(rig.animation_data.action)[path]) == 1
    assert bpy.ops.solocap.resolve(hands="capture") == {"FINISHED"}
    again = keys_of(rig.animation_data.action)[path]
    assert np.array(again) == pytest.approx(np.array(captured[path]), abs=2e-3)


def test_a_pin_leaves_the_fingers_as_they_are(take):
    action = key(take).animation_data.action
    before = {path: keys for path, keys in keys_of(action).items() if "Index" in path[0]}
    bpy.context.scene.frame_set(12)
    place = heads(bpy.context.object, ["LeftHand"], frames=(12, 12))[0, 0]
    assert bpy.ops.solocap.pin(role="LeftHand", location=place + 0.05) == {"FINISHED"}
    assert before.items() <= keys_of(action).items()
