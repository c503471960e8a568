"""Files as released versions stored them. They must open, whole, in every later one."""

from pathlib import Path

import bpy
import pytest

from blender_reading import heads
from solocap import api
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.body import BONES
from solocap.core.motion.choices import Bridge, Choices, Contact, Pick
from solocap.core.retarget import bone_map

RELEASED = Path(__file__).parents[1] / "released"
CHOICES = Choices((Pick(7, 2, 5, 9, 1),), (Contact(0, 3, 0, True),), (Bridge(10, 12, 3),))


def test_a_take_of_version_1_opens():
    take = api.read_take(RELEASED / "1.solocap")
    assert (take.choices, take.settings.height, len(take.keyed_motion().root)) == (CHOICES, 1.6, 15)
    assert take.motion.body.height == pytest.approx(1.6)


def test_a_blend_of_version_1_can_still_be_reviewed(scene):
    with bpy.data.libraries.load(str(RELEASED / "1.blend")) as (_, wanted):
        wanted.objects = ["walk"]
    scene.collection.objects.link(rig := wanted.objects[0])
    bpy.context.view_layer.objects.active = rig
    before = heads(rig)
    assert review_of(bpy.context).take.choices == CHOICES
    bpy.ops.solocap.clear()
    places = review_of(bpy.context).take.motion.places()[:, : len(BONES)]
    assert abs(places - before).max() > 0.03
    assert heads(rig) == pytest.approx(places, abs=0.01)


def test_a_bone_map_of_version_1_opens():
    assert bone_map.load((RELEASED / "1.json").read_bytes()) == {
        "Head": "Neck",
        "LeftShoulder": None,
    }
