"""A captured face on characters: shape keys, eyes and jaw, variants, and exported files."""

import json
import struct

import bpy
import numpy as np
import pytest

from blender_reading import key, keys_of, poses
from rig_builder import build_rig, skin
from solocap.blender_addon.scene.compat import assign, channels
from solocap.blender_addon.scene.resolving import replace_take
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.takes import add_take
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.face.curves import CURVES, named
from solocap.core.settings import Keying
from tools.fbx_reader import read_fbx

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = 20
RISE = np.linspace(0, 1, FRAMES)
SHORT = {"trim": (0.0, (FRAMES - 1) / 30)}
ARKIT = ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight", "eyeLookOutLeft")


@pytest.fixture
def take(walk_take):
    """The jaw opens as the left eye does, and the gaze goes to the left."""
    face = np.zeros((len(walk_take.timeline), len(CURVES)))
    face[:FRAMES, named("jawOpen", "eyeLookOutLeft", "eyeLookInRight")] = RISE[:, None]
    face[:FRAMES, named("eyeBlinkLeft")] = 1 - RISE[:, None]
    return walk_take.revised(face=face)


def character(shapes=ARKIT, bones=(), moving="Head"):
    """A rig and its shape keys, each of which moves the skin of the bone `moving`."""
    rig = build_rig(rolls=True)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for index, name in enumerate(bones):
        bone = rig.data.edit_bones.new(name)
        bone.parent, bone.roll = rig.data.edit_bones["Head"], index
        bone.head = np.add(bone.parent.head, (0.03 - 0.06 * index, -0.08, 0.05))
        bone.tail = np.add(bone.head, (0.01, 0.01, 0.02))
    bpy.ops.object.mode_set(mode="OBJECT")
    mesh, vertex = skin(rig), 3 * rig.data.bones.find(moving)
    for name in ("Basis", *shapes) if shapes else ():
        block = mesh.shape_key_add(name=name, from_mix=False)
        block.value = 0
        block.data[vertex].co.z += 0.01 * (name != "Basis")
    return rig, mesh.data.shape_keys.key_blocks if shapes else None


def played(block):
    found = []
    for frame in range(1, FRAMES + 1):
        bpy.context.scene.frame_set(frame)
        found.append(block.value)
    return found


def note_on(rig, take, **keying):
    record = Record("take", "", Keying(**SHORT, **keying))
    return add_take(bpy.context, rig, take, record, {}).left_out


def forward_of(rig, bone):
    """Where the bone has turned the head's forward direction by the last frame."""
    head, own = poses(rig, ["Head", bone], frames=(FRAMES, FRAMES))[0, :, :3, :3]
    rests = [np.array(rig.data.bones[name].matrix_local)[:3, :3] for name in ("Head", bone)]
    return rests[0] @ head.T @ own @ rests[1].T @ (0, -1, 0)


def test_shape_keys_follow_the_take_that_plays(take):
    rig, blocks = character()
    first = key(take, rig, **SHORT).animation_data.action
    key(take, rig, mirror=True, **SHORT)
    assert played(blocks["eyeBlinkRight"]) == pytest.approx(1 - RISE, abs=1e-5)
    assign(rig.animation_data, first)
    assert played(blocks["eyeBlinkRight"]) == pytest.approx(0 * RISE)
    assert played(blocks["jawOpen"]) == pytest.approx(RISE, abs=1e-5)


def test_the_face_is_switched_off_and_on_again_on_a_finished_take(take):
    rig, blocks = character(bones=("LeftEye", "RightEye"))
    key(take, rig, **SHORT)
    for face, last in (("off", 0), ("auto", 1)):
        review = review_of(bpy.context)
        replace_take(review, take, Keying(30, face=face, **SHORT), rig, False, True)
        assert played(blocks["jawOpen"]) == pytest.approx(last * RISE, abs=1e-5)
        assert forward_of(rig, "LeftEye")[0] == pytest.approx(last * 0.574, abs=1e-3)


def test_a_face_that_is_solved_again_keeps_an_edited_key(take):
    rig, blocks = character()
    action = key(take, rig, **SHORT).animation_data.action
    channels(action).fcurves.find('["face_jawOpen"]').keyframe_points[0].co[1] = 0.25
    review, calmer = review_of(bpy.context), take.revised(face=take.performance.face / 2)
    replace_take(review, calmer, review.keying, rig, False, True)
    assert played(blocks["jawOpen"])[:: FRAMES - 1] == pytest.approx([0.25, 0.5], abs=1e-5)


def test_the_animators_own_keys_drivers_and_values_stay(take):
    rig, blocks = character()
    blocks["jawOpen"].value, blocks["eyeBlinkLeft"].value = 0.3, 0.2
    blocks["jawOpen"].keyframe_insert("value", frame=1)
    blocks["eyeLookOutLeft"].driver_add("value").driver.expression = "0.5"
    theirs = blocks.data.animation_data.action
    before = keys_of(theirs)
    assert note_on(rig, take).endswith("were left alone: eyeLookOutLeft and 1 more")
    assert (blocks.data.animation_data.action, keys_of(theirs)) == (theirs, before)
    assert played(blocks["jawOpen"]) == pytest.approx([0.3] * FRAMES)
    assert played(blocks["eyeLookOutLeft"]) == pytest.approx([0.5] * FRAMES)
    assert played(blocks["eyeBlinkLeft"]) == pytest.approx(1 - 0.8 * RISE, abs=1e-5)


def test_with_the_face_off_the_character_is_left_as_it_was(take):
    rig, blocks = character()
    assert note_on(rig, take, face="off") == ""
    assert (blocks.data.animation_data, list(rig.keys())) == (None, [])


def test_a_rig_without_shape_keys_gets_its_jaw_and_eyes_and_one_line(take):
    rig, _ = character((), ("Bip01 LEye", "Bip01 REye", "Bip01 MJaw", "Bip01 LEyeBlinkTop"))
    assert note_on(rig, take) == "the rig has no facial shape keys, so expressions were left out"
    assert forward_of(rig, "Bip01 REye") == pytest.approx([0.574, -0.819, 0], abs=1e-3)
    assert forward_of(rig, "Bip01 MJaw") == pytest.approx([0, -0.940, -0.342], abs=1e-3)
    assert forward_of(rig, "Bip01 LEyeBlinkTop") == pytest.approx([0, -1, 0], abs=1e-5)


@pytest.mark.parametrize(("moving", "weight"), [("Head", 1), ("eye.L", 0)])
def test_nothing_is_moved_by_both_a_bone_and_a_shape_key(moving, weight, take):
    rig, blocks = character(bones=("eye.L", "eye.R", "jaw"), moving=moving)
    key(take, rig, **SHORT)
    assert played(blocks["eyeLookOutLeft"])[-1] == pytest.approx(weight)
    assert forward_of(rig, "jaw") == pytest.approx([0, -1, 0], abs=1e-5)


def test_reduced_keys_stay_near_the_curves(take):
    rig, blocks = character()
    action = key(take, rig, tolerance=0.01, **SHORT).animation_data.action
    assert len(keys_of(action)['["face_jawOpen"]', 0]) == 2
    assert played(blocks["jawOpen"]) == pytest.approx(RISE, abs=0.03)


def glb_shapes(path):
    """As `read_fbx` gives them, read by the glTF specification alone."""
    data = path.read_bytes()
    size = struct.unpack_from("<I", data, 12)[0]
    tree, found = json.loads(data[20 : 20 + size]), {}
    for channel in (clip := tree["animations"][0])["channels"]:
        if channel["target"]["path"] == "weights":
            node = tree["nodes"][channel["target"]["node"]]
            accessor = tree["accessors"][clip["samplers"][channel["sampler"]]["output"]]
            start = 28 + size + tree["bufferViews"][accessor["bufferView"]]["byteOffset"]
            weights = np.frombuffer(data, "<f4", accessor["count"], start).reshape(FRAMES, -1)
            names = tree["meshes"][node["mesh"]]["extras"]["targetNames"]
            found[node["name"]] = dict(zip(names, weights.T))
    return found


@pytest.mark.parametrize("mesh", [False, True])
@pytest.mark.parametrize("kind", ["fbx", "glb"])
def test_the_curves_reach_exported_files(kind, mesh, take, tmp_path):
    rig, _ = character(("Fat", *ARKIT))
    bpy.data.objects["Skin"].modifiers.new("Smooth", "SUBSURF")
    bpy.data.objects["Skin"].name = "Head" if mesh else "Face"
    key(take, rig, **SHORT)
    before, path = (len(bpy.data.objects), len(bpy.data.shape_keys)), tmp_path / f"out.{kind}"
    bpy.ops.solocap.export(filepath=str(path), mesh=mesh, mirror=mesh)
    shapes = (read_fbx(path)["shapes"] if kind == "fbx" else glb_shapes(path))[
        "Head_mesh" if mesh else "Face"
    ]
    assert list(shapes) == ["Fat", *ARKIT]
    assert shapes["jawOpen"] == pytest.approx(RISE, abs=1e-5)
    assert shapes["eyeBlinkRight" if mesh else "eyeBlinkLeft"] == pytest.approx(1 - RISE, abs=1e-5)
    assert (len(bpy.data.objects), len(bpy.data.shape_keys)) == before
