"""Rigs that need more than a bone map, and the check that a keyed rig follows its take."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector

from blender_reading import add_layer, heads, key, limb_degrees, push_down
from hard_rig_builder import (
    add_accessories,
    add_bone,
    add_empty,
    build_auto_rig_pro,
    build_mmd,
    constrain,
    editing,
    write_bvh,
    write_vrm,
)
from rig_builder import LIMB_JOINTS, build_rig, joints_of, skin
from solocap.blender_addon.scene.compat import all_curves
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.rigs import find_bone_map, read_target
from solocap.core.body import BONES, JOINTS, paired
from solocap.core.errors import SolocapError
from solocap.core.geometry import rotations as rot
from solocap.core.retarget.bone_map import LEG, LIMB_ROLES

pytestmark = pytest.mark.usefixtures("scene")
ROLES = [role for limb in LIMB_ROLES for role in limb]


def mean_degrees(rig, joints, take):
    """The mean angle between the rig's limbs and the take's, whichever way the rig faces."""
    found = heads(rig, joints)
    wanted = take.motion.places()[: len(found), JOINTS]
    a, b = (np.diff(each.reshape(-1, 4, 3, 3), axis=2) for each in (found, wanted))
    heading = np.arctan2(np.cross(a, b)[..., 2].sum(), (a * b)[..., :2].sum())
    return limb_degrees(found @ rot.about_z(heading).T, wanted).mean()


def keyed_bones(rig):
    paths = [curve.data_path for curve in all_curves(rig.animation_data.action)]
    return {path.split('"')[1] for path in paths if '"' in path}


def test_an_mmd_model_follows_under_its_leg_ik(walk_take):
    rig, joints = build_mmd(), joints_of("mmd")
    assert [find_bone_map(rig, {})[role] for role in ROLES] == joints
    assert mean_degrees(key(walk_take, rig), joints, walk_take) < 1
    assert {"左足IK", "右つま先IK", "左手捩"} <= keyed_bones(rig)
    assert heads(rig, ["左ひざD", "右足首D"]) == pytest.approx(
        heads(rig, ["左ひざ", "右足首"]), abs=2e-3
    )


@pytest.mark.parametrize(
    ("family", "named", "skinned"),
    [
        ("humanik", True, False),
        ("humanik", False, False),
        ("unknown", True, False),
        ("unknown", False, False),
        ("unknown", False, True),
    ],
)
def test_hair_skirts_wings_tails_and_weapons_are_no_limbs(family, named, skinned):
    rig = build_rig(family, arms_down=40)
    plain = find_bone_map(rig, {})
    add_accessories(rig, family, named)
    if skinned:
        skin(rig)
    assert [plain[role] for role in ROLES] == joints_of(family)
    assert find_bone_map(rig, {}) == plain


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrm_is_mapped_by_its_humanoid_table(version, walk_take, tmp_path):
    names = write_vrm(tmp_path / "avatar.vrm", version)
    rig, joints = open_rig(tmp_path / "avatar.vrm", None), [names[role] for role in ROLES]
    assert [find_bone_map(rig, {})[role] for role in ROLES] == joints
    assert mean_degrees(key(walk_take, rig, rate=30, trim=(0, 1)), joints, walk_take) < 1


@pytest.mark.parametrize("fk", [0, 1])
def test_auto_rig_pro_is_keyed_on_its_controls(fk, walk_take):
    rig = key(walk_take, build_auto_rig_pro(fk))
    assert mean_degrees(rig, joints_of("auto-rig pro"), walk_take) < 1
    assert {"c_root_master.x", "c_foot_ik.l", "c_arm_fk.r", "c_leg_pole.r"} <= keyed_bones(rig)
    assert all(name.startswith("c_") for name in keyed_bones(rig))


@pytest.mark.parametrize("along_x", [False, True])
def test_a_bvh_skeleton_stands_on_the_floor_and_follows(along_x, walk_take, tmp_path):
    write_bvh(tmp_path / "skeleton.bvh", along_x)
    rig = key(walk_take, open_rig(tmp_path / "skeleton.bvh", None), rate=30)
    assert mean_degrees(rig, LIMB_JOINTS, walk_take) < 1
    assert 0 < heads(rig, ["LeftToeBase"])[..., 2].min() < 6  # centimetres


def test_a_hip_bone_that_starts_at_the_pelvis_is_no_thigh():
    rig = build_rig()
    with editing(rig) as bones:
        for side in ("Left", "Right"):
            thigh = bones[side + "UpLeg"]
            thigh.parent = add_bone(
                bones, side[0] + "HipJoint", "Hips", bones["Hips"].head, thigh.head
            )
            thigh.name, bones[side + "Leg"].name = side + "Hip", side + "Knee"
    assert find_bone_map(rig, {})["LeftUpLeg"] == "LeftHip"


def test_a_rig_that_rests_lying_along_x_stands_up(walk_take):
    rig = build_rig()
    rig.data.transform(Matrix.Rotation(np.pi / 2, 4, "Y"))
    assert mean_degrees(key(walk_take, rig), LIMB_JOINTS, walk_take) < 1
    assert 0 < heads(rig, ["LeftToeBase"])[..., 2].min() < 0.06


def test_the_object_plays_missing_hips(walk_take):
    rig = build_rig()
    with editing(rig) as bones:
        bones.remove(bones["Hips"])
    whole = heads(key(walk_take, build_rig()), LIMB_JOINTS)
    assert heads(key(walk_take, rig), LIMB_JOINTS) == pytest.approx(whole, abs=2e-3)


def test_very_wide_hips_turn_less_so_that_the_legs_follow(walk_take):
    rig = build_rig(legs=0.6)
    with editing(rig) as bones:
        for side, outward in (("Left", 0.15), ("Right", -0.15)):
            for role in LEG:
                bones[side + role].translate(Vector((outward, 0, 0)))
    count = len(walk_take.motion.root)
    local = np.tile([1.0, 0, 0, 0], (count, len(BONES), 1))
    # The pelvis twists over straight legs and planted feet.
    twist = rot.about_z(0.4 * np.sin(np.linspace(0, 2 * np.pi, count)))
    local[:, 0] = rot.to_quaternion(twist)
    local[:, paired("UpLeg")] = rot.to_quaternion(rot.inverse(twist))[:, None]
    rest = np.broadcast_to(walk_take.performance.lifting.body.rest[0], (count, 3))
    planted = np.zeros_like(walk_take.motion.contacts)
    planted[:, :4] = 1
    take = walk_take.revised(
        motion=replace(walk_take.motion, root=rest, local=local, contacts=planted, touches=None)
    )
    assert mean_degrees(key(take, rig), LIMB_JOINTS, take) < 2.8  # 3.8 with the pelvis unturned


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_an_object_on_a_bone_of_a_scaled_gltf_rig_stays_in_place(scale, tmp_path):
    rig, prop = build_rig(placed=Matrix.Scale(scale, 4)), add_empty()
    skin(rig)
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "LeftForeArm"
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "rig.glb"))
    wrist = open_rig(tmp_path / "rig.glb", None).pose.bones["LeftHand"].head * scale
    assert bpy.data.objects["Empty"].matrix_world.translation[:] == pytest.approx(wrist, abs=1e-3)


def test_a_mangled_rest_pose_is_refused_by_bone():
    rig = build_rig()
    with editing(rig) as bones:
        bones["Head"].head.z, bones["Head"].tail.z = 100, 101
    with pytest.raises(SolocapError, match=r"mangled: 'Head' lies .* from 'Neck'"):
        read_target(rig, {})


def limit_the_elbow(rig):
    limits = {f"use_limit_{axis}": True for axis in "xyz"}
    constrain(rig, "LeftForeArm", "LIMIT_ROTATION", owner_space="LOCAL", **limits)


def drive_the_thigh(rig):
    for curve in rig.pose.bones["RightUpLeg"].driver_add("rotation_quaternion"):
        curve.driver.expression = "0" if curve.array_index else "1"


def pin_the_hips(rig):
    constrain(rig, "Hips", "COPY_LOCATION", add_empty((0, 0, 1)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (limit_the_elbow, r"'LeftForeArm' points \d+ degrees away.*'Limit Rotation'"),
        (drive_the_thigh, r"'RightUpLeg' points \d+ degrees away.*driver"),
        (pin_the_hips, r"'Hips' is \d+ cm out of place.*'Copy Location'"),
    ],
)
def test_a_rig_that_does_not_follow_is_an_error_that_names_the_bone(spoil, message, walk_take):
    spoil(rig := build_rig())
    with pytest.raises(SolocapError, match=message):
        key(walk_take, rig)
    assert not bpy.data.actions


def place(scale=(1, 1, 1), rotation=(0, 0, 0)):
    def change(rig, _):
        rig.matrix_world = Matrix.LocRotScale((2, -1, 0.5), Euler(rotation), scale)

    return change


def ride_on_a_moving_parent(rig, _):
    rig.parent = add_empty()
    for frame in (1, 90):
        rig.parent.location.x = rig.parent.rotation_euler.z = frame / 30
        for path in ("location", "rotation_euler"):
            rig.parent.keyframe_insert(path, frame=frame)


def constrain_the_object(rig, _):
    rig.constraints.new("COPY_LOCATION").target = add_empty((1, 2, 0))


def add_harmless_constraints(rig, _):
    constrain(rig, "Head", "DAMPED_TRACK", add_empty((0, -2, 1.6)), track_axis="TRACK_Z")
    constrain(rig, "LeftFoot", "FLOOR", add_empty())
    constrain(rig, "LeftForeArm", "IK", add_empty(), chain_count=2, influence=0)
    constrain(rig, "RightArm", "COPY_ROTATION", add_empty(), enabled=False)
    wide = {"use_limit_x": True, "min_x": -2.6, "max_x": 2.6}
    constrain(rig, "RightLeg", "LIMIT_ROTATION", owner_space="LOCAL", **wide)


def stack_nla_layers(rig, take):
    push_down(key(take, rig, mirror=True))
    add_layer(rig, "LeftArm", "rotation_quaternion", (0.8, 0.6, 0, 0))
    rig.animation_data.action_influence = 0.5
    rig.animation_data.nla_tracks[0].is_solo = True


def hide(rig, _):
    rig.data.pose_position, rig.hide_viewport = "REST", True


@pytest.mark.parametrize("root_motion", ["hips", "root"])
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(place((0.01, 0.01, 0.01), (0, 0, 2)), id="tiny"),
        pytest.param(place((1.2, 0.8, 1.5)), id="stretched"),
        pytest.param(place(rotation=(0.3, 1.5, 0)), id="tipped"),
        ride_on_a_moving_parent,
        constrain_the_object,
        add_harmless_constraints,
        stack_nla_layers,
        hide,
    ],
)
def test_ordinary_set_ups_are_not_refused(change, root_motion, walk_take):
    change(rig := build_rig(), walk_take)
    bpy.context.view_layer.update()
    key(walk_take, rig, root_motion=root_motion, trim=(0, 1))
    rig.hide_viewport, found = False, []
    for frame in range(31):
        bpy.context.scene.frame_set(frame + 1)
        found.append([rig.pose.bones[bone].head.copy() for bone in LIMB_JOINTS])
    assert limb_degrees(np.array(found), walk_take.motion.places()[:31, JOINTS]).mean() < 2


@pytest.mark.parametrize("scale", [(1, 1, 1.5), (-1, 1, 1), (-2, -2, -2)])
def test_a_stretched_or_mirrored_object_travels_as_its_hips_would(scale, walk_take):
    place(scale, (0, 0, 1))(rig := build_rig(), None)
    bpy.context.view_layer.update()
    on_hips = heads(key(walk_take, rig))
    assert heads(key(walk_take, rig, root_motion="root-turn")) == pytest.approx(on_hips, abs=2e-3)


def test_a_body_may_ride_on_an_empty_through_child_of(walk_take):
    plain, rig = heads(key(walk_take, build_rig())), build_rig()
    constrain(rig, "Hips", "CHILD_OF", empty := add_empty())
    bpy.context.view_layer.update()
    empty.location = (1, 2, 0)
    assert heads(key(walk_take, rig)) - (1, 2, 0) == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize(
    "switches",
    [
        {"IK_FK": 1.0, "FK_limb_follow": 1.0},
        {"pole_vector": True, "IK_parent": 2, "IK_Stretch": 0.0},
    ],
)
def test_rigify_is_not_refused_whatever_its_switches_say(switches, rigify_file, walk_take):
    rig = open_rig(rigify_file, None)
    for bone in (each for each in rig.pose.bones if "IK_FK" in each):
        for name, value in switches.items():
            bone[name] = value
    rig.scale, rig.rotation_euler = (0.5, 0.5, 0.5), (0, 0, 1)
    rig.update_tag()
    bpy.context.view_layer.update()
    parts = ("thigh", "shin", "foot", "upper_arm", "forearm", "hand")
    joints = [f"DEF-{part}.{side}" for side in "LR" for part in parts]
    assert mean_degrees(key(walk_take, rig, rate=30, trim=(0, 1)), joints, walk_take) < 1
