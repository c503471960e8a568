"""Ranges and variants in an export, the names of variants, and the rig that a capture goes to."""

from dataclasses import replace
from unittest.mock import Mock

import bpy
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from blender_reading import add_layer, curve_of, heads, key, keys_of, push_down, retime
from rig_builder import build_rig, skin
from solocap.blender_addon.scene.variant_names import variant_name
from solocap.blender_addon.ui.capture_panels import SOLOCAP_PT_capture
from solocap.blender_addon.ui.capturing import chosen_rig
from solocap.core.body import BONES
from solocap.core.settings import Keying
from tools.fbx_reader import read_fbx

pytestmark = pytest.mark.usefixtures("scene")
ops = bpy.ops.solocap
DONE = {"FINISHED"}


@pytest.fixture
def rig(walk_take):
    return key(walk_take, name="walk")


@pytest.fixture
def exported(tmp_path):
    def export(**options):
        """The clip's name, and its joints in Blender's axes."""
        assert ops.export(filepath=str(tmp_path / "out.fbx"), **options) == DONE
        file = read_fbx(tmp_path / "out.fbx")
        joints = np.stack([file["played"][bone][:, 3] for bone in BONES], 1) * file["unit"]
        return file["clips"][0], joints[..., [0, 2, 1]] * (1, -1, 1)

    return export


def state_of(rig):
    animation = rig.animation_data
    strips = [strip for track in animation.nla_tracks for strip in track.strips]
    return (
        {each.name: (keys_of(each), each.users) for each in bpy.data.actions},
        animation.action,
        [(s.action, s.frame_start, s.frame_end, s.action_frame_start, s.scale) for s in strips],
        [(bone.location[:], bone.rotation_quaternion[:]) for bone in rig.pose.bones],
    )


@pytest.mark.parametrize(
    ("options", "frames"),
    [({"first": 10, "last": 40}, (10, 40)), ({"first": 61}, (61, 90)), ({"last": 5}, (1, 5))],
)
def test_a_range_exports_those_frames(options, frames, rig, exported):
    name, joints = exported(**options)
    assert name == "walk {}-{}".format(*frames)
    assert joints == pytest.approx(heads(rig, frames=frames), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first": 40, "last": 10}, "before its first"),
        ({"first": 200, "last": 210}, "frames 1 to 90"),
        ({"first": 10, "last": 10, "loop": True}, "loop needs more"),
    ],
)
def test_a_bad_range_is_refused_and_changes_nothing(options, cause, rig, exported, tmp_path):
    before = state_of(rig)
    with pytest.raises(RuntimeError, match=cause):
        exported(**options)
    assert (state_of(rig), list(tmp_path.iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("options", "resolved", "name"),
    [
        ({"in_place": True}, {"root_motion": "in-place"}, "walk in place"),
        ({"mirror": True}, {"mirror": True}, "walk mirrored"),
        (
            {"in_place": True, "mirror": True, "loop": True},
            {"root_motion": "in-place", "mirror": True, "loop": True},
            "walk mirrored in place loop",
        ),
    ],
)
def test_an_exported_variant_is_a_re_solved_one_that_leaves_no_trace(
    options, resolved, name, rig, exported
):
    for point in curve_of(rig.animation_data.action, "LeftArm").keyframe_points[20:70]:
        point.co_ui.y += 0.2
    bpy.context.view_layer.update()
    rig.pose.bones["Head"].rotation_quaternion = 0, 1, 0, 0  # posed, and not keyed yet
    before = state_of(rig)
    clip, joints = exported(**options)
    bpy.context.view_layer.update()
    assert state_of(rig) == before
    assert ops.resolve(**resolved) == DONE
    assert clip == rig.animation_data.action.name == name
    assert joints == pytest.approx(heads(rig), abs=1e-4)


@pytest.mark.parametrize(("start", "stretch"), [(0, 1), (46, 1), (46, 1.3)])
def test_a_loop_comes_from_the_range_of_a_strip_and_closes(start, stretch, rig, exported):
    for point in curve_of(rig.animation_data.action, "Spine1").keyframe_points[45:]:
        point.co_ui.y += 0.3  # which tells the walk's two halves apart
    retime(rig.animation_data.action, lambda frame: 1 + stretch * (frame - 1))
    push_down(rig, 101)
    add_layer(rig, "Head", "rotation_quaternion", (0.98, 0.2, 0, 0))
    first, last = (101 + round(frame * stretch) for frame in (start, start + 43))
    shown, before = heads(rig, frames=(first, last)), state_of(rig)
    _, joints = exported(first=first, last=last, loop=True)
    assert state_of(rig) == before
    poses = joints - joints[:, :1]
    assert len(poses) == pytest.approx(34 * stretch, abs=3)
    assert poses[-1] == pytest.approx(poses[0], abs=1e-3)
    # A loop is turned to face forward, so only its heights are as the scene shows them.
    stretches = sliding_window_view(shown[..., 2], len(joints), axis=0)
    assert abs(stretches - joints[..., 2].T).mean((1, 2)).min() < 0.004


def test_every_take_in_the_nla_stays_in_place(rig, walk_take, exported):
    push_down(rig)
    push_down(key(walk_take, rig, mirror=True), 91).extrapolation = "NOTHING"
    _, joints = exported(in_place=True)
    assert len(joints) == 180
    assert np.ptp(joints[:, 0], axis=0).max() < 0.2


def test_a_variant_of_an_action_that_is_no_take_is_refused(rig, exported):
    assert ops.finalize() == DONE
    with pytest.raises(RuntimeError, match="need a take"):
        exported(mirror=True)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("walk.002", {}, {"loop": True, "hands": "fist"}, "walk loop fists"),
        ("walk mirrored loop", {"mirror": True}, {"mirror": False}, "walk loop"),
        ("selfie", {"mirror": True}, {"mirror": False}, "selfie mirrored"),
        ("walk grip", {"hands": "grip"}, {"hands": "fist"}, "walk fists"),
        ("walk", {"root_motion": "in-place"}, {"root_motion": "hips"}, "walk travelling"),
        ("my loop", {}, {"loop": True}, "my loop"),
        ("walk", {"rate": 30}, {"rate": 24000 / 1001}, "walk 23.98 fps"),
    ],
)
def test_a_variants_name_says_what_differs(name, old, new, expected):
    assert variant_name(name, Keying(**old), replace(Keying(**old), **new)) == expected


def test_a_variant_on_another_rig_is_named_for_it(rig):
    hero = build_rig()
    bpy.context.view_layer.objects.active = rig
    assert ops.resolve(rig=hero.name) == DONE
    assert hero.animation_data.action.name == "walk on Character"


def test_capture_goes_to_the_selected_character_and_the_panel_says_so(scene, walk_json):
    skin(hero := build_rig())
    bpy.context.view_layer.objects.active = scene.objects["Skin"]
    scene.objects["Skin"].select_set(True)
    SOLOCAP_PT_capture.draw(panel := Mock(), bpy.context)
    assert "Character (selected)" in [c.kwargs.get("placeholder") for c in panel.mock_calls]
    assert ops.capture(filepath=str(walk_json)) == DONE
    assert (hero.animation_data.action.name, len(bpy.data.armatures)) == ("walk", 1)


def test_a_deselected_character_or_a_default_armature_gives_a_new_armature(rig):
    rig.select_set(True)
    assert chosen_rig(bpy.context) is None
    bpy.context.view_layer.objects.active = hero = build_rig()
    hero.select_set(False)
    assert chosen_rig(bpy.context) is None
