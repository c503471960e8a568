"""Exported files, read back by something other than what wrote them."""

import json
import struct

import bpy
import bvhio
import numpy as np
import pytest
from mathutils import Matrix

from blender_reading import armature, heads, import_fbx, key
from rig_builder import build_rig, skin
from solocap.blender_addon.scene.compat import new_action
from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.formats import Export
from solocap.blender_addon.scene.keys import write_keys
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.tracks import Track
from solocap.blender_addon.ui.exporting import free_path
from solocap.core.body import BONES
from solocap.core.errors import SolocapError
from solocap.core.geometry.arrays import unit
from tools.engines.cases import import_by_hand
from tools.fbx_reader import read_fbx

pytestmark = pytest.mark.usefixtures("scene")
FROM_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def exported(rig, path, **options):
    export(bpy.context, rig, path, Export(**options), {})
    return read_fbx(path) if path.suffix == ".fbx" else path


def in_blenders_world(file, bones=BONES):
    points = np.stack([file["played"][bone][:, 3] for bone in bones], 1) * file["unit"]
    return points @ FROM_Y_UP if file["up"] == "Y" else points


def gltf(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack("<I", data[12:16])[0]])


def contents():
    kinds = (bpy.data.objects, bpy.data.actions, bpy.data.armatures, bpy.data.scenes)
    return (
        [kind.keys() for kind in kinds],
        bpy.context.scene.name,
        bpy.context.mode,
        bpy.context.selected_objects,
    )


def test_the_default_armature_is_one_clip_that_rests_in_its_t_pose(walk_take, scene, tmp_path):
    rig = key(walk_take, name='take "one" [é]')
    played, rest = heads(rig), np.array([rig.data.bones[name].matrix_local for name in BONES])
    scene.frame_start, scene.frame_end, scene.frame_current = 10, 20, 15
    bpy.ops.object.mode_set(mode="POSE")
    before = contents()
    file = exported(rig, tmp_path / "out.fbx")
    assert (contents(), scene.frame_start, scene.frame_end, scene.frame_current) == (
        before,
        10,
        20,
        15,
    )
    assert (file["clips"], set(file["parents"]), file["rate"]) == (
        ['take "one" [é]'],
        set(rig.data.bones.keys()),
        30,
    )
    assert in_blenders_world(file) == pytest.approx(played, abs=1e-3)
    imported = import_fbx(tmp_path / "out.fbx")
    found = [imported.matrix_world @ imported.data.bones[name].matrix_local for name in BONES]
    assert np.array(found) == pytest.approx(rest, abs=1e-4)


@pytest.mark.parametrize(
    ("engine", "up", "metres"), [("unity", "Y", 1), ("unreal", "Z", 0.01), ("godot", "Y", 1)]
)
def test_an_engine_gets_its_space_and_a_root_that_starts_at_the_origin(
    engine, up, metres, walk_take, tmp_path
):
    rig = key(walk_take, standard=True, root_motion="root")
    rig.location, rig.rotation_euler = (5, 0, 1), (0, 0, 2)
    heights = heads(rig)[..., 2] - 1
    file = exported(rig, tmp_path / "out.fbx", engine=engine)
    assert (file["up"], file["unit"]) == (up, pytest.approx(metres))
    assert [bone for bone, parent in file["parents"].items() if not parent] == ["root"]
    assert file["played"]["root"][0] == pytest.approx(np.eye(4, 3), abs=1e-4)
    found = in_blenders_world(file)
    assert found[..., 2] == pytest.approx(heights, abs=1e-3)
    assert unit(found[-1, 0] - found[0, 0])[1] < -0.97
    assert heads(import_fbx(tmp_path / "out.fbx")) == pytest.approx(found, abs=1e-3)


@pytest.mark.parametrize("scene_unit", [1.0, 0.01])
@pytest.mark.parametrize("root_motion", ["hips", "root-turn"])
def test_a_scaled_and_turned_armature_arrives_in_metres(
    scene_unit, root_motion, walk_take, scene, tmp_path
):
    scene.unit_settings.scale_length = scene_unit
    rig = build_rig(placed=Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01 / scene_unit, 4))
    rig.scale = [0.01 / scene_unit**2] * 3  # the same character, in this scene's units
    bpy.context.view_layer.update()
    played = heads(key(walk_take, rig, root_motion=root_motion)) * scene_unit
    assert np.ptp(played[:, 0, 0]) > 2
    assert in_blenders_world(exported(rig, tmp_path / "out.fbx")) == pytest.approx(played, abs=1e-3)


@pytest.mark.parametrize(("top_node", "up"), [(False, "Z"), (True, "Y"), (True, "Z")])
def test_a_rig_from_an_fbx_goes_back_with_that_files_skeleton(top_node, up, walk_take, tmp_path):
    source = tmp_path / "character.fbx"
    placed = Matrix.Rotation(np.pi / 2 * (up == "Y"), 4, "X") @ Matrix.Scale(0.01, 4)
    skin(rig := build_rig("unreal", 40, rolls=True, placed=placed if top_node else None))
    if top_node:
        axes = {"axis_up": up, "axis_forward": "-Z" if up == "Y" else "Y"}
        bpy.ops.export_scene.fbx(filepath=str(source), add_leaf_bones=False, **axes)
    else:
        exported(key(walk_take, rig), source, engine="unreal", mesh=True)
    original = read_fbx(source)
    rig = key(walk_take, open_rig(source, None), rate=24, root_motion="root")
    file = exported(rig, tmp_path / "out.fbx", engine="unity", mesh=True)
    for part in ("parents", "unit", "up", "meshes"):
        assert file[part] == original[part]
    for bone, matrix in original["rest"].items():
        assert file["rest"][bone] == pytest.approx(matrix, abs=2e-3)
    assert file["played"]["ik_foot_l"][:, 3] == pytest.approx(
        file["played"]["foot_l"][:, 3], abs=0.05
    )
    assert np.ptp(file["played"]["ik_hand_r"][:, 3], axis=0).max() > 200


@pytest.mark.parametrize("recorded", [True, False])
def test_a_rig_from_a_glb_reaches_unreal_in_centimetres(recorded, walk_take, tmp_path):
    skin(build_rig())
    bpy.ops.export_scene.gltf(filepath=str(source := tmp_path / "hero.glb"))
    rig = key(walk_take, open_rig(source, None) if recorded else import_by_hand(source))
    file = exported(rig, tmp_path / "out.fbx", engine="unreal")
    assert (file["up"], file["unit"]) == ("Z", pytest.approx(0.01))
    assert np.linalg.det(file["played"]["Hips"][:, :3]) == pytest.approx(1, abs=1e-4)
    assert in_blenders_world(file)[..., 2] == pytest.approx(heads(rig)[..., 2], abs=1e-4)


def test_rigify_is_baked_onto_a_clean_tree_with_the_animators_layer(
    rigify_file, walk_take, tmp_path
):
    rig = key(walk_take, open_rig(rigify_file, None), rate=24, trim=(0, 1))
    bones = [bone.name for bone in rig.data.bones if bone.use_deform]
    plain, animation = heads(rig, bones), rig.animation_data
    animation.nla_tracks.new().strips.new("take", 11, animation.action)
    animation.action_blend_type = "COMBINE"
    write_keys(
        new_action(rig, "layer"), [Track("hand_ik.L", "location", np.array([[0, 0, 0.1]]))], 1
    )
    played = heads(rig, bones, frames=(11, 35))
    assert (played - plain)[:, bones.index("DEF-hand.L"), 2] == pytest.approx(0.1, abs=0.01)
    file = exported(rig, tmp_path / "out.fbx")
    assert set(file["parents"]) == {"rig", "root", *bones}
    assert [
        file["parents"][f"DEF-{bone}"] for bone in ("thigh.L", "upper_arm.R", "f_index.01.L")
    ] == [
        "DEF-spine",
        "DEF-shoulder.R",
        "DEF-palm.01.L",
    ]
    assert in_blenders_world(file, bones) == pytest.approx(played, abs=1e-3)


def test_a_bvh_is_y_up_in_metres_with_names_that_readers_can_parse(walk_take, tmp_path):
    rig = key(walk_take, build_rig("biped", 30, rolls=True))
    played = heads(rig, rig.data.bones.keys())
    root = bvhio.readAsHierarchy(str(exported(rig, tmp_path / "out.bvh")))
    joints = {joint.Name: joint for joint, _, _ in root.layout()}
    for frame in range(0, len(played), 11):
        root.loadPose(frame)
        found = [list(joints[b.name.replace(" ", "_")].PositionWorld) for b in rig.data.bones]
        assert found @ FROM_Y_UP == pytest.approx(played[frame], abs=1e-3)


@pytest.mark.parametrize("mesh", [False, True])
def test_a_glb_has_one_clip_and_the_mesh_if_asked(mesh, walk_take, tmp_path):
    skin(rig := build_rig())
    key(walk_take, rig, name="other")
    played = heads(key(walk_take, rig, name="walk"))
    tree = gltf(exported(rig, tmp_path / "out.glb", mesh=mesh))
    assert [clip["name"] for clip in tree["animations"]] == ["walk"]
    assert {node["name"] for node in tree["nodes"]} == {"Character", *BONES, *["Skin"] * mesh}
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "out.glb"))
    assert heads(armature()) == pytest.approx(played, abs=1e-3)


@pytest.mark.parametrize("kind", ["fbx", "glb"])
@pytest.mark.parametrize(("engine", "held"), [(None, False), (None, True), ("unreal", False)])
def test_skinned_and_carried_meshes_arrive_where_they_were(kind, engine, held, walk_take, tmp_path):
    def vertices():
        bpy.context.scene.frame_set(round(armature().animation_data.action.frame_range[0]) + 20)
        meshes = [
            bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
            for name in ("Skin", "Cube")
        ]
        points = [
            np.array([mesh.matrix_world @ each.co for each in mesh.data.vertices])
            for mesh in meshes
        ]
        return np.array([[each.min(0), each.max(0)] for each in points])[
            ..., 2 if engine else slice(None)
        ]

    scale = 2 if kind == "fbx" else 1  # Blender's glTF importer misplaces what a scaled rig carries
    skin(rig := build_rig(placed=Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(scale, 4)))
    if held:
        bpy.ops.object.empty_add(location=(1, 2, 0), rotation=(0, 0, 1))
        rig.parent = bpy.context.object
    bpy.ops.mesh.primitive_cube_add(size=0.05)
    sword = bpy.context.object
    sword.parent, sword.parent_type, sword.parent_bone = key(walk_take, rig), "BONE", "LeftHand"
    before = vertices()
    export(bpy.context, rig, tmp_path / f"out.{kind}", Export(engine, mesh=True), {})
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    {"fbx": bpy.ops.import_scene.fbx, "glb": bpy.ops.import_scene.gltf}[kind](
        filepath=str(tmp_path / f"out.{kind}")
    )
    assert vertices() == pytest.approx(before, abs=1e-3)


def test_a_rig_that_was_at_rest_and_is_disabled_still_exports_its_motion(walk_take, tmp_path):
    (rig := build_rig()).data.pose_position = "REST"
    played = heads(key(walk_take, rig))
    rig.hide_viewport = True
    assert in_blenders_world(exported(rig, tmp_path / "out.fbx")) == pytest.approx(played, abs=1e-3)
    assert rig.hide_viewport and np.ptp(played[:, 0, 0]) > 2


def test_bones_whose_names_differ_only_by_a_space_stay_apart_in_a_bvh(walk_take, tmp_path):
    rig = key(walk_take)
    rig.data.bones["LeftHand"].name, rig.data.bones["RightHand"].name = "x y", "x_y"
    root = bvhio.readAsHierarchy(str(exported(rig, tmp_path / "out.bvh")))
    parents = {joint.Name: joint.Parent.Name for joint, _, _ in root.layout()[1:]}
    assert (parents["x_y_2"], parents["x_y"]) == ("LeftForeArm", "RightForeArm")


def as_strip(rig):
    animation = rig.animation_data
    strip = animation.nla_tracks.new().strips.new("take", 1, animation.action)
    animation.action = None
    return strip


def moved(rig, _):
    strip = as_strip(rig)
    strip.frame_start_ui = 101
    return 101, round(strip.frame_end)


def slowed(rig, _):
    strip = as_strip(rig)
    last = round(strip.frame_end)
    strip.scale = 2
    return 1, 2 * last - 1


def trimmed(rig, _):
    strip = as_strip(rig)
    strip.action_frame_start, strip.action_frame_end = 21, 41
    return 1, 21


def under_a_muted_take(rig, take):
    last = round(as_strip(rig).frame_end)
    as_strip(key(take, rig, mirror=True)).frame_start_ui = 200
    rig.animation_data.nla_tracks[-1].mute = True
    return 1, last


def soloed_under_the_active_take(rig, take):
    last = round(as_strip(rig).frame_end)
    key(take, rig, mirror=True, start_frame=30)
    rig.animation_data.nla_tracks[0].is_solo = True
    return 1, last


@pytest.mark.parametrize(
    "arrange", [moved, slowed, trimmed, under_a_muted_take, soloed_under_the_active_take]
)
def test_a_file_plays_what_the_nla_shows(arrange, walk_take, tmp_path):
    rig = key(walk_take)
    shown = heads(rig, frames=arrange(rig, walk_take))
    assert np.ptp(shown[:, 0, 0]) > 0.3
    assert in_blenders_world(exported(rig, tmp_path / "out.fbx")) == pytest.approx(shown, abs=1e-4)


@pytest.mark.parametrize(("root_motion", "carrier"), [("root", "root"), ("hips", "Hips")])
def test_a_trimmed_strip_starts_at_an_engines_origin(root_motion, carrier, walk_take, tmp_path):
    trimmed(rig := key(walk_take, standard=True, root_motion=root_motion), walk_take)
    file = exported(rig, tmp_path / "out.fbx", engine="unity")
    assert in_blenders_world(file, [carrier])[0, 0, :2] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("rate", [24, 30, 60])
@pytest.mark.parametrize("kind", ["fbx", "glb"])
def test_a_clip_for_unreal_ends_on_a_whole_frame(rate, kind, walk_take, scene, tmp_path):
    scene.render.fps, scene.render.fps_base = rate, 1.001
    rig = key(walk_take, standard=True)
    seconds = np.ptp(rig.animation_data.action.frame_range) * 1.001 / rate
    export(bpy.context, rig, path := tmp_path / f"out.{kind}", Export("unreal"), {})
    if kind == "fbx":
        file = read_fbx(path)
        found, whole = file["seconds"], file["rate"]
    else:
        found, whole = max(a["max"][0] for a in gltf(path)["accessors"] if "max" in a), 30
    assert whole == round(whole)
    assert found * whole == pytest.approx(round(seconds * whole), abs=1e-3)


@pytest.mark.parametrize("kind", ["fbx", "glb", "bvh"])
def test_a_pose_that_is_not_keyed_yet_survives_an_export(kind, walk_take, tmp_path):
    rig = key(walk_take)
    rig.pose.bones["Head"].rotation_quaternion = 0, 1, 0, 0
    bpy.context.view_layer.update()
    export(bpy.context, rig, tmp_path / f"out.{kind}", Export(mesh=True), {})
    bpy.context.view_layer.update()
    assert rig.pose.bones["Head"].rotation_quaternion[:] == (0, 1, 0, 0)


def test_the_panel_names_the_clip_as_its_action_is_named_now(walk_take, tmp_path):
    key(walk_take).animation_data.action.name = "renamed"
    bpy.ops.solocap.export(filepath=str(tmp_path / "out.fbx"))
    assert read_fbx(tmp_path / "out.fbx")["clips"] == ["renamed"]


def test_a_clip_in_a_godot_project_gets_import_settings_only_once(walk_take, scene, tmp_path):
    scene.render.fps = 24
    key(walk_take)
    (game := tmp_path / "game").mkdir()
    (game / "project.godot").touch()
    (game / "old.glb.import").write_text("the user's")
    for path in (tmp_path / "outside.glb", game / "old.glb", game / "clips/new.glb"):
        bpy.ops.solocap.export(filepath=str(path))
    assert not (tmp_path / "outside.glb.import").exists()
    assert (game / "old.glb.import").read_text() == "the user's"
    assert "animation/fps=24\n" in (game / "clips/new.glb.import").read_text()


def test_the_panel_suggests_a_name_that_is_free(tmp_path):
    (tmp_path / "舞_1.fbx").touch()
    assert free_path(tmp_path, "舞/1", ".fbx") == tmp_path / "舞_1_2.fbx"


def test_a_clip_never_replaces_its_characters_file(walk_take, tmp_path):
    skin(build_rig())
    bpy.ops.export_scene.fbx(filepath=str(source := tmp_path / "hero.fbx"))
    rig = key(walk_take, open_rig(source, None))
    with pytest.raises(SolocapError, match="character's own file"):
        exported(rig, source)
