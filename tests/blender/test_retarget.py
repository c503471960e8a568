"""A take on the animator's own rig, measured on evaluated bones."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import puppet
from blender_reading import heads, key, keys_of, limb_degrees, poses
from rig_builder import FAMILIES, LIMB_JOINTS, build_rig, joints_of, names_of
from solocap.blender_addon.scene.compat import all_curves
from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.rigs import find_bone_map, read_target
from solocap.core.body import BONES, JOINTS, TIPS
from solocap.core.capture import capture
from solocap.core.errors import SolocapError
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length
from solocap.core.hands.skeleton import resting_digits
from solocap.core.retarget.bone_map import LIMB_ROLES
from solocap.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")
AS_FROM_FBX = Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4)


def assert_follows(found, take, legs=5):
    degrees = limb_degrees(found, take.motion.places()[:, JOINTS])
    assert degrees[:, 1::2].max() < 2
    assert np.percentile(degrees[:, ::2], 95) < legs


def assert_planted(rig, take, toes):
    found = heads(rig, toes)
    resting = [(rig.matrix_world @ rig.data.bones[toe].head_local).z for toe in toes]
    firm = (take.motion.contacts[:, :4].reshape(-1, 2, 2).min(2) > 0.99)[1:] & (
        take.motion.contacts[:-1, 1:4:2] > 0.99
    )
    assert firm.sum() > 15
    assert length(np.diff(found, axis=0))[firm].mean() * 30 < 0.02
    assert abs(found[1:, :, 2] - resting)[firm].max() < 0.02


def test_the_default_armature_rests_in_a_t_pose_and_follows_the_motion(walk_take, scene):
    rig, places = key(puppet.not_solid(walk_take)), walk_take.motion.places()
    bones, digits = rig.data.bones, resting_digits(walk_take.motion.body)
    assert set(bones.keys()) == {*BONES, *(bone for _, digit, _ in digits for bone in digit)}
    assert bones["LeftHand"].head_local.z == pytest.approx(bones["LeftArm"].head_local.z)
    assert bones["Head"].tail_local.z == pytest.approx(1.72, abs=0.06)
    assert heads(rig) == pytest.approx(places[:, : len(BONES)], abs=6e-3)
    assert np.array([rig.pose.bones[name].tail for name in BONES]) == pytest.approx(
        places[-1, TIPS], abs=6e-3
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_mapped_and_moves_with_no_set_up(family, walk_take):
    rig, names = build_rig(family, arms_down=40, rolls=True, fingers=True), names_of(family)
    roles = find_bone_map(rig, {})
    expected = {role: names[role] for role in BONES if "Spine" not in role and role != "Neck"}
    assert roles == expected | {"Chest": names["Spine2"]} | (
        {"Root": "root"} if family == "unreal" else {}
    )
    assert_follows(heads(key(walk_take, rig), joints_of(family)), walk_take)
    assert_planted(rig, walk_take, [names["LeftToeBase"], names["RightToeBase"]])


def test_rest_pose_rolls_scale_and_parent_do_not_change_what_the_skin_does(walk_take):
    def skinned(rig):
        """What each bone does to the vertices on it."""
        return poses(key(walk_take, rig)) @ np.linalg.inv(
            [rig.matrix_world @ rig.data.bones[b].matrix_local for b in BONES]
        )

    plain = skinned(build_rig(fingers=True))
    other = build_rig(arms_down=50, rolls=True, placed=AS_FROM_FBX, fingers=True)
    other.parent = bpy.data.objects.new("Holder", None)
    bpy.context.scene.collection.objects.link(other.parent)
    lowered = np.tile(np.eye(3), (len(BONES), 1, 1))
    for index, bone in enumerate(BONES):
        if bone.endswith(("Arm", "Hand")):
            lowered[index] = rot.from_vector(np.radians(50 if "Left" in bone else -50) * rot.Y)
    assert skinned(other)[..., :3, :3] @ lowered == pytest.approx(plain[..., :3, :3], abs=2e-3)
    assert heads(other) == pytest.approx(heads(bpy.data.objects["Character"]), abs=1e-3)


def test_a_rig_performs_where_it_stands_and_the_way_it_faces(walk_take):
    placed = Matrix.Translation((3, 1, 0.5)) @ Matrix.Rotation(2.0, 4, "Z")
    here, there = (heads(key(walk_take, build_rig(placed=each))) for each in (None, placed))
    assert there == pytest.approx(here @ np.array(placed)[:3, :3].T + (3, 1, 0.5), abs=1e-3)


@pytest.mark.parametrize("legs", [0.6, 1.4])
def test_other_legs_travel_in_proportion_with_planted_feet(legs, walk_take):
    rig = key(walk_take, build_rig(legs=legs))
    assert_planted(rig, walk_take, ["LeftToeBase", "RightToeBase"])
    own = length(np.diff(walk_take.performance.lifting.body.rest[JOINTS[:3]], axis=0)).sum()
    travel = length(np.ptp(heads(rig, ["Hips"])[:, 0, :2], axis=0))
    assert travel == pytest.approx(
        length(np.ptp(walk_take.motion.root[:, :2], axis=0)) * legs * 0.835 / own, rel=0.02
    )


def test_mixed_rotation_modes_and_an_earlier_action_both_survive(walk_take):
    rig = build_rig(rolls=True)
    modes = ["QUATERNION", "XYZ", "AXIS_ANGLE", "ZXY", "YXZ"] * 5
    for bone, mode in zip(rig.pose.bones, modes):
        bone.rotation_mode, bone.location, bone.scale = mode, (0, 0.03, 0), (1.1, 1.1, 1.1)
        bone.keyframe_insert("location", frame=3)
    earlier = rig.animation_data.action
    before, rest = keys_of(earlier), [bone.matrix_local.copy() for bone in rig.data.bones]
    assert heads(key(walk_take, rig)) == pytest.approx(heads(key(walk_take, build_rig())), abs=1e-3)
    assert [bone.rotation_mode for bone in rig.pose.bones] == modes[: len(BONES)]
    assert [bone.matrix_local for bone in rig.data.bones] == rest
    assert (keys_of(earlier), earlier.users > 0) == (before, True)


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "YZX"])
def test_a_double_spin_is_smooth_between_frames(mode):
    spinning = puppet.turned(puppet.punch()[[0] * 90], np.linspace(0, 720, 90))
    rig = build_rig()
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    turns = poses(key(capture(puppet.film(spinning), Settings()), rig), ["Hips"], step=0.5)[
        :, 0, :3, :3
    ]
    steps = rot.to_vector(turns[1:] @ rot.inverse(turns[:-1]))
    assert np.degrees(length(steps)).max() < 15
    assert np.degrees(abs(steps[:, 2].sum())) > 600


def test_a_forearms_twist_goes_to_its_twist_bone_or_else_half_to_itself(walk_take):
    local = np.tile([1.0, 0, 0, 0], (*walk_take.motion.local.shape[:2], 1))
    local[:, BONES.index("LeftHand")] = rot.to_quaternion(rot.from_vector(1.2 * rot.X))
    take = walk_take.revised(motion=replace(walk_take.motion, local=local))

    def twist(rig, bone):
        turn = poses(key(take, rig), [bone])[0, 0] @ np.linalg.inv(
            rig.data.bones[bone].matrix_local
        )
        return rot.twist(turn[:3, :3], rot.X)

    assert twist(build_rig(), "LeftForeArm") == pytest.approx(0.6, abs=0.01)
    unreal = build_rig("unreal")
    assert [
        twist(unreal, b) for b in ("lowerarm_l", "lowerarm_twist_01_l", "hand_l")
    ] == pytest.approx([0, 0.9, 1.2], abs=0.01)


def test_a_rig_with_ik_and_connected_hips_is_keyed_on_what_moves_it(walk_take):
    rig = build_rig("unreal")
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones["root"].tail = bones["pelvis"].head
    bones["pelvis"].use_connect, bones["head"].use_inherit_rotation = True, False
    for side in "lr":
        bones[f"thigh_{side}"].tail.y = bones[f"calf_{side}"].head.y = -0.03
        bones[f"ik_foot_{side}"].name = f"goal_{side}"
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in "lr":
        solver = rig.pose.bones[f"calf_{side}"].constraints.new("IK")
        solver.target, solver.subtarget, solver.chain_count = rig, f"goal_{side}", 2
    assert_follows(heads(key(walk_take, rig), joints_of("unreal")), walk_take)
    assert_planted(rig, walk_take, ["ball_l", "ball_r"])
    solver.target = bpy.data.objects.new("Elsewhere", None)
    with pytest.raises(SolocapError, match="'IK' would override the keys on 'calf_r'"):
        read_target(rig, {})


def test_a_rig_that_lacks_a_limb_is_refused_by_role_until_it_is_mapped(walk_take):
    rig = build_rig()
    rig.data.bones["LeftForeArm"].name = "thing"
    assert find_bone_map(rig, {})["LeftForeArm"] == "thing"
    with pytest.raises(SolocapError, match="lacks: 'gone' \\(Head\\)"):
        read_target(rig, {"Head": "gone"})
    assert "Head" not in read_target(rig, {"Head": None}).roles
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("thing", "LeftHand"):
        rig.data.edit_bones.remove(rig.data.edit_bones[name])
    with pytest.raises(SolocapError, match="no bone was found for LeftForeArm;"):
        key(walk_take, rig)
    assert (rig.mode, rig.animation_data) == ("EDIT", None)


def test_a_library_override_takes_keys_and_a_linked_rig_says_why_not(walk_take, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig := build_rig()})
    bpy.data.objects.remove(rig)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Character"]
    with pytest.raises(SolocapError, match="library override"):
        read_target(wanted.objects[0], {})
    bpy.context.scene.collection.objects.link(linked := wanted.objects[0])
    rig = linked.override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    assert_follows(heads(key(walk_take, rig), LIMB_JOINTS), walk_take)


def test_generated_rigify_moves_alike_in_ik_and_fk_and_keeps_its_length(rigify_file, walk_take):
    rig = key(walk_take, open_rig(rigify_file, None), rate=30, root_motion="root-turn")
    bones = [
        f"DEF-{name}.{side}"
        for side in "LR"
        for name in ("thigh", "shin", "foot", "upper_arm", "forearm", "hand")
    ]
    keyed = {curve.data_path.split('"')[1] for curve in all_curves(rig.animation_data.action)}
    assert {"torso", "foot_ik.L", "foot_fk.L", "thigh_ik_target.L", "f_index.01.R"} <= keyed
    assert not [name for name in keyed if name.startswith(("ORG", "MCH", "DEF"))]
    found = []
    for fk, pole in ((0.0, False), (0.0, True), (1.0, False)):
        for bone in (each for each in rig.pose.bones if "IK_FK" in each):
            bone["IK_FK"], bone["pole_vector"] = fk, pole
        rig.update_tag()
        found.append(heads(rig, bones))
        assert_follows(found[-1], walk_take)
        assert_planted(rig, walk_take, ["DEF-toe.L", "DEF-toe.R"])
    assert length(np.array(found) - found[-1]).max() < 0.015
    sizes = length(np.diff(np.reshape(found, (-1, 4, 3, 3)), axis=2))
    assert abs(sizes / sizes[-1] - 1).max() < 0.006


@pytest.mark.parametrize(
    "name",
    [
        "kaykit_knight.glb",
        "m2m_sintel.glb",
        "male_base_mesh.glb",
        "mixamo_samba.fbx",
        "rocketbox_male01.fbx",
    ],
)
def test_real_rigs_follow(name, shared, walk_take):
    rig = open_rig(shared / "rigs" / name, None)
    for mesh in [each for each in bpy.data.objects if each.type == "MESH"]:
        bpy.data.objects.remove(mesh)
    roles = find_bone_map(rig, {})
    left = rig.matrix_world.to_3x3() @ (
        rig.data.bones[roles["LeftArm"]].head_local - rig.data.bones[roles["RightArm"]].head_local
    )
    found = heads(
        key(puppet.not_solid(walk_take), rig, rate=30),
        [roles[role] for limb in LIMB_ROLES for role in limb],
    )
    assert_follows(
        found @ rot.about_z(np.arctan2(left.y, left.x)), walk_take, 25 if "knight" in name else 5
    )
    assert_planted(rig, walk_take, [roles["LeftToeBase"], roles["RightToeBase"]])
    assert length(found[-1, 0] - found[0, 0]) > 1
