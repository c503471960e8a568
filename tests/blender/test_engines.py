"""Clips played by three.js and Godot, and checked by Khronos's validator."""

import shutil

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scipy.spatial import KDTree

from blender_reading import heads, key
from rig_builder import build_rig, skin
from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.formats import Export
from solocap.blender_addon.scene.origin import adopt_last_import, stored_origin
from solocap.blender_addon.scene.rig_files import open_empty, open_rig
from solocap.core.body import BONES
from tools.engines.cases import Case, cases_for, import_by_hand
from tools.engines.players import Request, has_three, play_in_godot, play_in_three, validator_errors
from tools.fbx_reader import read_fbx

pytestmark = [
    pytest.mark.usefixtures("scene"),
    pytest.mark.skipif(not has_three(), reason="needs Node and `npm install` in tools/engines"),
]
needs_godot = pytest.mark.skipif(not shutil.which("godot"), reason="needs godot on the PATH")


def character(folder, name):
    """A file from Blender's own exporters, of a centimetre rig that lies under a turned object."""
    open_empty()
    placed = Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4)
    skin(build_rig("unreal" if "rooted" in name else "mixamo", 40, rolls=True, placed=placed))
    path = folder / name
    if path.suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(path))
        return path
    axes = {"primary_bone_axis": "X", "secondary_bone_axis": "Y"}
    bpy.ops.export_scene.fbx(filepath=str(path), bake_anim=False, **axes)
    if "biped" in name:  # 3ds Max gives the top node this type
        path.write_bytes(path.read_bytes().replace(b"Null", b"Root"))
    return path


NAMES = ["plain.glb", "rooted.glb", "plain.fbx", "rooted.fbx", "biped.fbx"]


def worst(cases, played):
    return max(map(Case.millimetres, cases, played))


def play(path, times, bones=BONES, on=None):
    return play_in_three([Request(on or path, path, bones, times)])[0]


def write(rig, path, **options):
    export(bpy.context, rig, path, Export(**options), {})
    return path


@pytest.mark.parametrize("name", NAMES)
def test_clips_play_on_the_characters_own_file_in_three(name, walk_take, tmp_path):
    cases = list(
        cases_for(walk_take, character(tmp_path, name), tmp_path, Export(mesh="rooted" in name))
    )
    assert worst(cases, play_in_three([case.request for case in cases])) < 0.1
    assert validator_errors([cases[1].request.clip]) == [[]]


@needs_godot
def test_clips_play_on_the_characters_own_file_in_godot(walk_take, tmp_path):
    files = [character(tmp_path, name) for name in NAMES]
    cases = [
        case for each in files for case in cases_for(walk_take, each, tmp_path, Export("godot"), 24)
    ]
    played = play_in_godot(["godot"], [case.request for case in cases], 24)
    assert worst(cases, played["Godot"]) < 1


def test_clips_play_on_the_reference_characters(shared, walk_take, tmp_path):
    files = sorted((shared / "rigs").iterdir())
    cases = [case for each in files for case in cases_for(walk_take, each, tmp_path, Export(), 10)]
    assert worst(cases, play_in_three([case.request for case in cases])) < 0.1


def test_the_panel_takes_the_file_of_a_rig_whose_transform_was_applied(walk_take, tmp_path):
    rig = import_by_hand(source := character(tmp_path, "plain.fbx"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.transform_apply()
    assert bpy.ops.solocap.character_file(filepath=str(source)) == {"FINISHED"}
    names = rig.pose.bones.keys()
    shown = heads(key(walk_take, rig), names)
    times = np.arange(len(shown)) / bpy.context.scene.render.fps
    played = play(write(rig, tmp_path / "out.fbx"), times.tolist(), names, on=source)
    assert played.joints == pytest.approx(shown, abs=1e-4)


def test_the_panel_refuses_another_characters_file(tmp_path):
    other = character(tmp_path, "rooted.fbx")
    bpy.context.view_layer.objects.active = open_rig(character(tmp_path, "plain.fbx"), None)
    with pytest.raises(RuntimeError, match="its skeleton is not the one"):
        bpy.ops.solocap.character_file(filepath=str(other))


def test_the_file_that_was_last_imported_is_recognised(tmp_path):
    rig = import_by_hand(source := character(tmp_path, "plain.glb"))
    # Blender keeps this for an import from its menu, and not for one from a script.
    bpy.context.window_manager.operator_properties_last("import_scene.gltf").filepath = str(source)
    adopt_last_import(bpy.context, rig)
    assert stored_origin(rig)[0] == source


@pytest.mark.parametrize("kind", ["fbx", "glb"])
def test_clips_on_the_standard_skeleton_share_one_avatar(kind, walk_take, tmp_path):
    avatar = write(key(walk_take, name="a", standard=True), tmp_path / f"a.{kind}", mesh=True)
    shown = heads(rig := key(walk_take, name="b", standard=True, mirror=True))
    played = play(write(rig, tmp_path / f"b.{kind}"), [0, 1], on=avatar)
    assert played.missed == []
    assert played.joints == pytest.approx(shown[[0, 30]], abs=1e-4)


@needs_godot
def test_loops_on_the_standard_skeleton_share_one_avatar_in_godot(walk_take, scene, tmp_path):
    scene.render.fps_base, kinds = 1.001, ("fbx", "glb")
    first = key(walk_take, name="a", standard=True)
    avatars = [write(first, tmp_path / f"a.{kind}", mesh=True) for kind in kinds]
    shown = heads(rig := key(walk_take, name="b", standard=True, loop=True))
    clips = [write(rig, tmp_path / f"b.{kind}") for kind in kinds]
    times = (np.arange(len(shown)) * 1.001 / 30).tolist()
    requests = [Request(avatar, clip, BONES, times) for avatar in avatars for clip in clips]
    for played in play_in_godot(["godot"], requests, 30 / 1.001)["Godot"]:
        assert (played.start, played.length) == pytest.approx((0, times[-1]), abs=1e-5)
        assert played.joints == pytest.approx(shown, abs=1e-4)


@pytest.mark.parametrize("rate", [24, 30])
def test_a_loop_starts_at_zero_and_has_its_exact_length(rate, walk_take, scene, tmp_path):
    scene.render.fps, scene.render.fps_base = rate, 1.001
    shown = heads(rig := key(walk_take, loop=True, start_frame=10))
    times = (np.arange(len(shown)) * 1.001 / rate).tolist()
    files = [write(rig, tmp_path / f"out.{kind}") for kind in ("fbx", "glb", "bvh")]
    for played in play_in_three([Request(each, each, BONES, times) for each in files]):
        assert (played.start, played.length) == pytest.approx((0, times[-1]), abs=1e-6)
        assert played.joints == pytest.approx(shown, abs=1e-4)


@pytest.mark.parametrize("kind", ["fbx", "glb"])
def test_the_mannequin_is_written_and_moves_as_in_blender(kind, walk_take, scene, tmp_path):
    rig = key(walk_take)
    scene.frame_set(31)
    figure = rig.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
    shown = KDTree([figure.matrix_world @ each.co for each in figure.data.vertices])
    path = write(rig, tmp_path / f"out.{kind}", mesh=True)
    assert shown.query(play(path, [1]).skin)[0].max() < 1e-4
    if kind == "glb":
        assert validator_errors([path]) == [[]]
    else:
        assert read_fbx(path)["meshes"] == ["Mannequin"]


def test_a_mesh_that_has_a_bones_name_does_not_take_its_curves(walk_take, tmp_path):
    skin(rig := build_rig())
    bpy.ops.mesh.primitive_cube_add(size=0.05)
    hat = bpy.context.object
    hat.name, hat.parent, hat.parent_type, hat.parent_bone = "LeftArm", rig, "BONE", "Hips"
    shown = heads(key(walk_take, rig))
    path = write(rig, tmp_path / "out.fbx", mesh=True)
    assert "LeftArm_mesh" in read_fbx(path)["meshes"]
    assert play(path, [1]).joints[0] == pytest.approx(shown[30], abs=1e-4)
