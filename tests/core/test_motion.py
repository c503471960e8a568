"""The whole solve, on scripted motion whose truth is known."""

import numpy as np
import pytest

import puppet
from solocap.core.body import (
    CONTACTS,
    HINGE_AXES,
    JOINTS,
    LIMBS,
    SOLES,
    paired,
    sites,
)
from solocap.core.capture import capture, with_settings
from solocap.core.editing.doubt import unseen
from solocap.core.errors import SolocapError
from solocap.core.evidence.camera import Lens
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, length, smooth, unit
from solocap.core.settings import Settings, Smoothing


def places(evidence, **settings):
    return capture(evidence, Settings(**settings)).keyed_motion().places()


def travel(hips):
    return hips[-1] - hips[0]


def lean(joints):
    """The mean direction from hips to shoulders."""
    return unit((joints[:, puppet.SHOULDER] - joints[:, puppet.HIP]).mean((0, 1)))


def degrees(a, b):
    return np.degrees(np.arccos(dot(unit(a), unit(b)).clip(-1, 1)))


@pytest.mark.parametrize("heading", [90, 0, -140])
def test_a_walk_travels_on_the_floor_with_planted_feet(heading):
    truth = puppet.walk(heading=heading)
    motion = capture(puppet.film(truth), Settings()).motion
    found = motion.places()
    assert length(travel(motion.root) - travel(truth[:, puppet.HIP].mean(1))) < 0.45
    assert motion.root[0, :2] == pytest.approx([0, 0])
    assert found[..., 2].min() > -0.003
    assert np.percentile(found[:, SOLES, 2].min(1), 90) < 0.02
    held = np.minimum(motion.contacts[1:], motion.contacts[:-1]) > 0.95
    assert held[:, :4].any(1).mean() > 0.5
    assert length(np.diff(found[:, CONTACTS], axis=0))[held].mean() * motion.rate < 0.01
    assert puppet.pose_error(found[:, JOINTS], truth) < 0.04


def test_knees_and_elbows_are_hinges_that_bend_one_way(walk_take):
    rotations, found = walk_take.motion.rotations(), walk_take.motion.places()
    upper, lower = np.moveaxis(unit(np.diff(found[:, LIMBS], axis=2)), 2, 0)
    hinges = rot.rotate(rotations[:, LIMBS[:, 0]], HINGE_AXES)
    assert abs(dot(lower, hinges)).max() < 1e-6
    assert dot(np.cross(upper, lower), hinges).min() > -0.02


def test_in_a_squat_the_hips_drop_and_the_ankles_stay():
    found = places(puppet.film(puppet.squat(), noise=2))
    assert np.ptp(found[:, 0, 2]) == pytest.approx(0.4, abs=0.07)
    assert np.ptp(found[:, paired("Foot")], axis=0).max() < 0.015


def test_a_jump_is_one_arc_and_lands_on_the_floor():
    found = places(puppet.film(puppet.jump(), noise=2))
    flight = found[puppet.JUMP_FLIGHT, 0, 2][2:-1]
    curve, (residual,), *_ = np.polyfit(np.arange(len(flight)) / puppet.FPS, flight, 2, full=True)
    assert -2 * curve[0] == pytest.approx(9.81, rel=0.25)
    assert np.sqrt(residual / len(flight)) < 0.005
    assert found[:, SOLES, 2].min(1).max() > 0.15
    assert found[-15:, SOLES, 2].min(1).max() < 0.01


def test_a_step_onto_a_box_is_not_dragged_to_the_floor():
    frames = np.arange(130)
    steps = np.column_stack([(frames - 25) / 18, (frames - 65) / 18]).clip(0, 1)
    ankles = puppet.planted(130) + puppet.ease(steps)[..., None] * (0, -0.4, 0)
    ankles[..., 2] += 0.35 * puppet.ease(1.6 * steps) + 0.08 * np.sin(np.pi * steps)
    rise = puppet.ease((frames - 55) / 28)
    pelvis = puppet.standing(0.89 + 0.35 * rise, -0.4 * puppet.ease((frames - 35) / 48))
    found = places(puppet.film(puppet.turned(puppet.pose(pelvis, ankles, lean=0.1), 75)))
    assert found[:15, SOLES, 2].min(1).max() < 0.01
    assert found[-15:, SOLES, 2].min() == pytest.approx(0.35, abs=0.06)


@pytest.mark.parametrize("heading", [90, 130])
def test_a_walk_up_stairs_is_no_tilted_floor(heading):
    truth = puppet.walk(4.4, speed=0.55, heading=0)
    ahead = truth[0, puppet.ANKLE, 1].mean() - truth[:, puppet.ANKLE, 1]
    rises = 0.16 * (ahead - 1.05).clip(0, 0.9) / 0.3025
    ankles, pelvis = truth[:, puppet.ANKLE] + rises[..., None] * rot.Z, truth[:, puppet.HIP].mean(1)
    pelvis[:, 2] += smooth(0.3 * rises.max(1) + 0.7 * rises.min(1), 3)
    found = places(puppet.film(puppet.turned(puppet.pose(pelvis, ankles), heading), (0, -5, 1.5)))
    assert found[-1, SOLES, 2].min() == pytest.approx(rises[-1].min(), abs=0.08)


@pytest.mark.parametrize("heading", [0, 35, 90, 160])
def test_a_pull_up_rises_and_is_not_dragged_to_the_floor(heading):
    rise = 0.45 * np.sin(np.linspace(0, 2 * np.pi, 130)) ** 2
    wrists = np.array([(0.1, -0.12, 0.49), (-0.1, -0.12, 0.49)]) - rise[:, None, None] * rot.Z
    ankles = puppet.planted(130) + (rise[:, None, None] + 0.25) * rot.Z + 0.15 * rot.Y
    truth = puppet.turned(puppet.pose(puppet.standing(1.1 + rise), ankles, wrists), heading)
    found = places(puppet.film(truth))
    across, depth, height = np.ptp(found[:, 0], axis=0)
    assert (across, height) == pytest.approx((0, 0.45), abs=0.05) and depth < 0.11
    assert np.ptp(found[:, paired("Hand"), 2], axis=0).max() < 0.17
    assert found[:, paired("Hand"), 2].min() > 1.7


@pytest.mark.parametrize(
    ("camera", "limit"),
    [
        ({"eye": (0, -4, 2.1), "pitch": -15}, 3),
        ({"eye": (0, -4, 0.3), "pitch": 12}, 3),
        ({"roll": 20}, 4),  # with no plumb lines, the guess leans towards a level camera
    ],
)
def test_a_tilted_camera_does_not_make_the_performer_lean(camera, limit):
    truth = puppet.walk(heading=40)
    assert degrees(lean(places(puppet.film(truth, **camera))[:, JOINTS]), lean(truth)) < limit


def test_plumb_lines_set_the_up_direction():
    eye, pitch = np.array([0, -3.5, 2.4]), np.radians(-22)
    axes = rot.camera_axes(np.array([0, np.cos(pitch), np.sin(pitch)]), rot.Z)
    posts = np.array([[(x, 2, 0), (x, 2, 2)] for x in np.linspace(-3, 3, 12)])
    edges = Lens(30, puppet.SIZE).project((posts - eye) @ axes.T)
    evidence = puppet.altered(
        puppet.film(puppet.punch(), eye, pitch=-22),
        edges=edges,
        edge_frames=np.zeros(len(edges), int),
    )
    assert degrees(capture(evidence, Settings(focal=30)).camera.path.axes[0, :, 2], axes[:, 2]) < 1


@pytest.mark.parametrize(("focal", "distance"), [(20, 4), (60, 8)])
def test_the_lens_is_estimated_from_a_walk(focal, distance):
    evidence = puppet.film(puppet.walk(4, heading=30), (0, -distance, 1.2), focal=focal)
    assert capture(evidence, Settings()).camera.focal == pytest.approx(focal, rel=0.25)


def test_a_pan_is_not_the_performers_motion():
    pan = 12 * np.sin(np.arange(100) / 12)
    found = places(puppet.film(puppet.squat(), pan=pan))
    assert np.ptp(found[:, paired("Foot")], axis=0).max() < 0.02
    following = places(puppet.film(puppet.walk(), pan=np.linspace(20, -20, 90)))
    assert length(travel(following[:, 0])) == pytest.approx(3.26, rel=0.12)


def test_a_travelling_camera_or_a_treadmill_takes_the_path_from_the_footsteps():
    truth = puppet.walk()
    evidence = puppet.film(truth, truth[:, puppet.HIP].mean(1) * (1, 0, 0) + (0, -4.5, 1.2))
    assert travel(places(evidence)[:, 0]) == pytest.approx([3.26, 0, 0], abs=0.5)
    assert np.ptp(places(evidence, foot_lock=False)[:, 0], axis=0).max() < 0.25


def test_a_following_camera_that_rises_leaves_the_performer_on_the_ground():
    eyes = np.array([0, -4.5, 1.2]) + np.linspace(0, 1.2, 100)[:, None] * rot.Z
    evidence = puppet.film(puppet.punch(), eyes)
    closer = np.array([[1.01, 0, -9.6], [0, 1.01, -5.4], [0, 0, 1]])  # the background streams past
    found = places(puppet.altered(evidence, homographies=np.tile(closer, (100, 1, 1))))
    assert found[:, SOLES, 2].min(1).max() < 0.05


def test_a_hold_is_still_and_a_punch_is_fast():
    truth = puppet.punch()
    fist = places(puppet.film(truth, noise=2))[:, sites("LeftHand")[0]]
    speed, true_speed = (
        length(np.diff(x, axis=0)) * puppet.FPS for x in (fist, truth[:, puppet.WRIST[0]])
    )
    assert speed[5:45].mean() < 0.02
    assert speed.max() > 0.75 * true_speed.max()


def test_a_nod_outlives_the_default_smoothing():
    take, head = capture(puppet.film(puppet.punch()[[0] * 60]), Settings()), sites("Head")[0]
    nod = 0.17 * np.sin(np.pi * np.clip(np.arange(-20, 40) / 16, 0, 1)) ** 2
    rotations = take.performance.lifting.proposal.rotations.copy()
    rotations[:, head] = rotations[30, head] @ rot.from_vector(nod[:, None] * rot.X)
    nodding = puppet.with_lifted(take, rotations=rotations)

    def depth(smoothing):
        found = with_settings(nodding, Settings(1.7, smoothing=smoothing)).motion.rotations()[
            :, head
        ]
        return rot.angle(found @ found[10].T)[10:50].max()

    assert depth(Smoothing()) > 0.75 * 0.17
    assert depth(Smoothing(head=8)) < 0.5 * 0.17


def test_smoothing_acts_on_its_own_body_part():
    evidence = puppet.film(puppet.walk(), noise=3)

    def jolts(**amounts):
        found = places(evidence, smoothing=Smoothing(**amounts))
        return length(np.diff(found[:, sites("LeftHand", "LeftFoot")], 3, axis=0)).mean(0)

    hand, foot = jolts(arms=6) / jolts(arms=0)
    assert hand < 0.5
    assert foot == pytest.approx(1, abs=0.1)


def test_height_scales_the_body_and_its_travel(walk_take):
    tall = capture(walk_take.evidence, Settings(height=2.0)).motion
    assert tall.body.height == pytest.approx(2.0)
    assert tall.root == pytest.approx(walk_take.motion.root * 2.0 / walk_take.motion.body.height)


@pytest.mark.parametrize("frames", [1, 3, 10])
def test_swapped_legs_are_put_right(frames):
    truth = puppet.walk(heading=75)
    evidence, legs = puppet.film(truth, noise=1), KEYPOINTS.paired("knee", "ankle")
    evidence.track.pixels[40 : 40 + frames, legs] = evidence.track.pixels[
        40 : 40 + frames, KEYPOINTS.opposite[legs]
    ]
    swapped = slice(40, 40 + frames)
    assert puppet.pose_error(places(evidence)[swapped, JOINTS], truth[swapped]) < 0.06


@pytest.mark.parametrize("gap", [slice(40, 46), slice(0, 70), slice(20, 90)])
def test_frames_with_nobody_in_them_do_not_throw_the_body(gap):
    found = places(puppet.without(puppet.film(puppet.walk()), gap))
    assert length(np.diff(found[:, 0], axis=0)).max() < 0.08


def test_a_long_clip_has_no_seam_between_windows():
    truth = puppet.walk(15, heading=90)
    found = places(puppet.film(truth, (0, -16, 1.5)))
    jolts = length(np.diff(found[:, JOINTS], 2, axis=0)).max(1)
    assert jolts[350:370].max() < 1.3 * jolts[30:340].max()


@pytest.mark.parametrize(
    ("fps", "frames"), [(30, 1), (30, 2), (6, 9), (24, 20), (60, 41), (240, 50)]
)
def test_any_rate_and_length_keys_every_frame(fps, frames):
    evidence = puppet.altered(
        puppet.film(puppet.squat()[:frames]), times=np.arange(frames) / fps, fps=fps
    )
    found = places(evidence)
    assert len(found) == frames
    assert 0.4 < found[:, 0, 2].min() < found[:, 0, 2].max() + 1e-9 < 1.05


def test_nobody_at_all_is_an_error():
    with pytest.raises(SolocapError, match="no person"):
        capture(puppet.without(puppet.film(puppet.squat()), slice(None)), Settings())


def test_a_waist_up_shot_has_calm_legs_and_no_walk():
    joints = puppet.punch() + 0.03 * np.sin(np.arange(100) / 9)[:, None, None] * rot.X
    take = capture(
        puppet.without(puppet.film(joints), slice(None), KEYPOINTS.paired("knee", "ankle")),
        Settings(),
    )
    found = take.motion.places()
    assert unseen(take).all(0).tolist() == [True, False, True, False]
    assert np.ptp(found[:, paired("Foot")] - found[:, :1], axis=0).max() < 0.12
    assert np.ptp(found[:, 0], axis=0).max() < 0.25
    assert found[:, SOLES, 2].max() < 0.1


def test_nothing_is_smoothed_across_a_cut_and_the_body_stays_where_it_is():
    evidence = puppet.film(np.concatenate([puppet.walk(1.5), puppet.squat()[45:] - rot.X]))
    take = capture(puppet.altered(evidence, cuts=np.array([45])), Settings())
    hips = take.keyed_motion(60).root
    assert length(np.diff(hips[:, :2], axis=0)).max() < 0.04
    assert hips[89, 2] - hips[90, 2] > 0.25
    assert abs(hips[89, 2] - hips[86, 2]) < 0.04 > abs(hips[93, 2] - hips[90, 2])


def test_someone_who_falls_and_lies_still_lies_on_the_floor():
    tilt = -np.pi / 2 * puppet.ease((np.arange(110) - 25) / 22)
    upright = puppet.pose(puppet.standing(np.full(110, 0.9)), puppet.planted(110)) - 0.1 * rot.Z
    fallen = upright @ rot.inverse(rot.from_vector(tilt[:, None] * rot.X)) + 0.1 * rot.Z
    found = places(puppet.film(puppet.turned(fallen, 70), eye=(0, -4.5, 1.6), pitch=-12))
    assert found[0, 0, 2] > 0.8
    assert found[70:, JOINTS, 2].max() < 0.35 and found[..., 2].min() > -0.005
    assert np.ptp(found[70:], axis=0).max() < 0.05


def test_after_a_long_absence_the_body_goes_on_from_where_it_was_held():
    joints = np.concatenate([puppet.punch()[:40] - rot.X, puppet.punch()[[0] * 130] + rot.X])
    found = places(puppet.without(puppet.film(joints), slice(40, 130)))
    assert np.ptp(found[45:110], axis=0).max() < 0.1
    assert length(np.diff(found[:, 0], axis=0)).max() < 0.03
