"""The options that shape an action: root motion, loops, time, parts, hands and key reduction."""

import bpy
import numpy as np
import pytest

import puppet
from blender_reading import heads, key, keys_of, poses
from rig_builder import build_rig
from solocap.core.body import BONES, OPPOSITE, paired
from solocap.core.capture import capture
from solocap.core.errors import SolocapError
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length
from solocap.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture(scope="module")
def curving_take():
    return capture(puppet.film(puppet.turned(puppet.walk(), np.linspace(0, 40, 90))), Settings())


@pytest.mark.parametrize("mode", ["root", "root-turn"])
def test_a_root_bone_travels_smoothly_on_the_floor_and_the_body_is_the_same(mode, curving_take):
    plain = key(curving_take, standard=True)
    rig = key(curving_take, standard=True, root_motion=mode)
    assert heads(rig) == pytest.approx(heads(plain), abs=1e-4)
    root, hips = poses(rig, ["root", "Hips"]).swapaxes(0, 1)
    assert abs(root[:, 2, 3]).max() < 1e-5 > abs(root[0, :3, 3]).max()
    assert length(root[:, :2, 3] - hips[:, :2, 3]).max() < 0.1
    assert (
        abs(np.diff(root[:, :2, 3], 2, axis=0)).max()
        < 0.3 * abs(np.diff(hips[:, :2, 3], 2, axis=0)).max()
    )
    turn = np.degrees(rot.angle(root[-1, :3, :3] @ root[0, :3, :3].T))
    assert turn > 20 if mode == "root-turn" else turn < 0.01


def test_without_a_root_bone_the_object_travels_and_keeps_its_own_transform(walk_take):
    rig = build_rig()
    rig.location, rig.rotation_euler, rig.scale = (1, 2, 0), (0, 0, 1), (2, 2, 2)
    bpy.context.view_layer.update()
    on_hips = heads(key(walk_take, rig))
    assert heads(key(walk_take, rig, root_motion="root-turn")) == pytest.approx(on_hips, abs=1e-3)
    assert (rig.location[:], (rig.matrix_world.translation - rig.location).length > 4) == (
        (1, 2, 0),
        True,
    )
    assert heads(key(walk_take, rig)) == pytest.approx(on_hips, abs=1e-3)


def test_in_place_keeps_the_bounce(walk_take):
    hips = heads(key(walk_take, root_motion="in-place"), ["Hips"])[:, 0]
    assert 0.003 < abs(hips[:, :2]).max() < 0.1
    assert hips[:, 2] == pytest.approx(walk_take.motion.root[:, 2], abs=5e-3)


def test_a_loop_is_a_whole_stride_that_closes_in_pose_and_velocity(walk_take):
    found = heads(rig := key(walk_take, loop=True))
    assert (len(found) - 1) % 33 == 0 and rig.animation_data.action.use_cyclic
    travel = found[-1, 0] - found[0, 0]
    assert travel * 30 / (len(found) - 1) == pytest.approx([0, -1.1, 0], abs=0.15)
    assert found[-1] - travel == pytest.approx(found[0], abs=5e-4)
    twice = np.concatenate([found, found[1:] + travel])
    jolts = length(np.diff(twice, 2, axis=0)).max(1)
    assert jolts[len(found) - 2] <= np.delete(jolts, len(found) - 2).max()
    toes = twice[:, paired("ToeBase")]
    assert (length(np.diff(toes, axis=0)).min(1) * 30 < 0.02).mean() > 0.8
    assert toes[..., 2].min() == pytest.approx(0.025, abs=0.01)


def test_keys_keep_the_footages_timing_at_any_rate_trim_and_start(walk_take, scene):
    scene.render.fps = 24
    found = heads(key(walk_take))
    assert (len(found), scene.render.fps) == (72, 24)
    assert found[48, 0] == pytest.approx(walk_take.motion.root[60], abs=3e-3)
    rig = key(walk_take, trim=(1.0, 2.0), rate=60, start_frame=100)
    assert rig.animation_data.action.frame_range[:] == (100, 160)
    wanted = walk_take.motion.root[30:61] - walk_take.motion.root[30] * (1, 1, 0)
    assert heads(rig)[::2, 0] == pytest.approx(wanted, abs=3e-3)
    with pytest.raises(SolocapError, match="keeps nothing"):
        key(walk_take, rig, trim=(9.0, 10.0))


def test_a_mirrored_take_is_the_mirror_image(walk_take):
    plain, mirrored = (heads(key(walk_take, mirror=each)) for each in (False, True))
    assert mirrored[:, OPPOSITE[: len(BONES)]] * (-1, 1, 1) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(
    ("body", "alone"), [("upper", "Hips|Leg|Foot|Toe"), ("lower", "Spine|Arm|Head|Digit")]
)
def test_half_a_body_leaves_the_other_half_alone(body, alone, walk_take):
    whole, half = (
        keys_of(key(walk_take, build_rig(fingers=True), body=each).animation_data.action)
        for each in ("all", body)
    )
    assert not [path for path, _ in half if any(word in path for word in alone.split("|"))]
    curve = (
        f'pose.bones["{"LeftForeArm" if body == "upper" else "LeftLeg"}"].rotation_quaternion',
        1,
    )
    assert np.array(half[curve]) == pytest.approx(np.array(whole[curve]), abs=1e-3)


def test_hand_poses_curl_the_fingers_towards_the_palm(walk_take):
    def fingertips(hands):
        rig = build_rig(arms_down=45, rolls=True, fingers=True)
        rig.pose.bones["LeftDigit20"].rotation_quaternion = (1, 0.01, 0, 0)
        key(walk_take, rig, hands=hands)
        found = []
        for side in ("Left", "Right"):
            hand = rig.pose.bones[side + "Hand"]
            tip = (
                hand.bone.matrix_local
                @ hand.matrix.inverted()
                @ rig.pose.bones[side + "Digit22"].tail
            )
            found.append(
                rot.from_vector(np.radians(-45 if side == "Left" else 45) * rot.Y)
                @ (tip - hand.bone.head_local)
            )
        return np.array(found), rig.pose.bones["LeftDigit20"].rotation_quaternion[1]

    tips, own = zip(*map(fingertips, ("keep", "relaxed", "grip", "fist")))
    assert (np.diff(abs(np.array(tips)[..., 0]), axis=0) < -0.01).all()
    assert (np.array(tips)[1:3, :, 2] < -0.03).all()
    assert own[0] == pytest.approx(0.01)


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ"])
def test_reduced_keys_stay_within_the_tolerance_with_planted_feet(mode, walk_take):
    rig = build_rig()
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    dense, dense_keys = heads(key(walk_take, rig)), keys_of(rig.animation_data.action)
    found, keys = heads(key(walk_take, rig, tolerance=0.02)), keys_of(rig.animation_data.action)
    assert 4e-3 < length(found - dense).max() < 0.02
    assert sum(map(len, keys.values())) < 0.45 * sum(map(len, dense_keys.values()))
    firm = walk_take.motion.contacts[1:, 1:4:2] * walk_take.motion.contacts[:-1, 1:4:2] > 0.99
    assert length(np.diff(found[:, paired("ToeBase")], axis=0))[firm].mean() * 30 < 0.02
