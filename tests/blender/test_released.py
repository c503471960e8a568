"""Files as released versions stored them. They must open, whole, in every later one."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest

from blender_reading import heads
from solocap import api
from solocap.blender_addon.scene import stored
from solocap.blender_addon.scene.compat import channels
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.body import BONES, sites
from solocap.core.capture import with_settings
from solocap.core.editing.revise import with_edits
from solocap.core.geometry.arrays import length
from solocap.core.retarget import bone_map
from solocap.core.storage import take_file

RELEASED = Path(__file__).parents[1] / "released"
EDITS = [
    ("Pick", 5, 9, "left arm"),
    ("Contact", 0, 3, "left leg"),
    ("Interpolation", 10, 12, "right arm"),
]


def listed(take):
    frame = take.timeline.frame
    return [
        (type(e).__name__, frame(e.start), frame(e.end), e.limb) for e in take.performance.edits
    ]


@pytest.fixture
def rig(scene):
    with bpy.data.libraries.load(str(RELEASED / "1.blend")) as (_, wanted):
        wanted.objects = ["walk"]
    scene.collection.objects.link(rig := wanted.objects[0])
    bpy.context.view_layer.objects.active = rig
    return rig


def test_a_take_of_version_1_plays_as_it_did_and_keeps_its_picks():
    take, old = api.read_take(RELEASED / "1.solocap"), np.load(RELEASED / "1.solocap")
    assert (listed(take), take.settings.height, len(take.keyed_motion().root)) == (EDITS, 1.6, 15)
    assert take.motion.body.height == pytest.approx(1.6)
    assert (take.motion.root == old["motion.root"]).all()
    assert (take.motion.local == old["motion.local"]).all()
    assert np.array(take.performance.edits[0].pose) == pytest.approx(
        old["candidates.joints"][7, 2], abs=1e-4
    )


def test_a_take_of_version_1_is_solved_again_with_its_picks():
    take = take_file.load(take_file.dump(api.read_take(RELEASED / "1.solocap")))
    again = with_settings(take, replace(take.settings, height=1.6001))
    cleared, _ = with_edits(again, ())
    hand = sites("LeftHand")[0]
    kept, lost = (
        length(e.motion.places() - take.motion.places())[7, hand] for e in (again, cleared)
    )
    assert kept < 0.02 < 0.05 < lost


def test_a_blend_of_version_1_can_still_be_reviewed(rig):
    before = heads(rig)
    assert listed(review_of(bpy.context).take) == EDITS
    bpy.ops.solocap.clear()
    stored._recent.clear()  # as after saving and opening
    places = review_of(bpy.context).take.motion.places()[:, : len(BONES)]
    assert abs(places - before).max() > 0.03
    assert heads(rig) == pytest.approx(places, abs=0.01)


@pytest.mark.parametrize("work", ["none", "moved", "bezier", "renamed"])
def test_a_blend_of_version_1_keeps_an_edited_key_through_a_pick(rig, work):
    curves, shift = channels(rig.animation_data.action).fcurves, 20 * (work == "moved")
    edited = curves.find('pose.bones["LeftArm"].rotation_quaternion', index=1)
    edited.keyframe_points[13].co.y = 0.25
    for key in (key for curve in curves for key in curve.keyframe_points):
        key.co_ui.x += shift
        key.interpolation = "BEZIER" if work == "bezier" else key.interpolation
    if work == "renamed":
        rig.data.bones["LeftForeArm"].name = "elbow"
    bpy.context.scene.frame_set(4 + shift)
    before = np.array(rig.pose.bones["LeftHand"].head)
    assert bpy.ops.solocap.pick(candidate=1, limb="LEFT_ARM", scope="frame") == {"FINISHED"}
    assert length(np.array(rig.pose.bones["LeftHand"].head) - before) > 0.02
    assert edited.keyframe_points[13].co.y == 0.25


def test_a_bone_map_of_version_1_opens():
    assert bone_map.load((RELEASED / "1.json").read_bytes()) == {
        "Head": "Neck",
        "LeftShoulder": None,
    }
