"""Further cameras: their offsets, what they add, and footage that does not belong."""

from dataclasses import replace

import numpy as np
import pytest

import puppet
from solocap.core.body import JOINTS
from solocap.core.capture import capture, capture_all, with_settings, with_views
from solocap.core.editing.revise import with_edits
from solocap.core.errors import Mismatch, SolocapError
from solocap.core.geometry.arrays import interpolate, length
from solocap.core.hands.skeleton import angles_of, preset
from solocap.core.settings import Settings, Smoothing
from solocap.core.stages.fused import Footage
from solocap.core.stages.lifted import lift
from solocap.core.storage import take_file
from solocap.core.take.edits import Interpolation
from solocap.core.views.calibration import first_placement
from solocap.core.views.matching import Timing
from solocap.core.views.synchronisation import sound_offset
from solocap.core.views.triangulation import triangulate
from solocap.core.views.view import View

SETTINGS = Settings(search="off", quality="draft")
TRUTH = puppet.flailing()
START = 0.35  # seconds, which is ten frames and a half
FRONT = puppet.film(TRUTH, noise=1)


def from_the_side(joints=TRUTH, start=START, **camera):
    frames = np.arange(len(joints))
    later = interpolate(frames[: -round(start * 30) - 1] + start * 30, frames, joints)
    return puppet.film(later, (4, -1, 1.5), pan=76, **{"focal": 40, "noise": 1} | camera)


def fused(front=FRONT, side=None, timing=None):
    footage = Footage("side.mp4", [side or from_the_side()], timing or Timing())
    return capture_all([front], [footage], SETTINGS)[0]


def joints_of(take):
    return take.motion.places()[:, JOINTS]


@pytest.fixture(scope="module")
def alone():
    return capture(FRONT, SETTINGS)


@pytest.fixture(scope="module")
def take():
    return fused()


def test_the_offset_is_found_to_a_fraction_of_a_frame(take):
    assert take.cameras[1].offset == pytest.approx(START, abs=0.01)


def test_the_second_camera_is_where_it_stood(take):
    first, second = (camera.path.position[0] for camera in take.cameras)
    assert length(second - first - (4, 3.5, 0.3)) < 0.15 * length(np.array([4, 3.5]))


def test_a_second_camera_takes_a_third_off_the_error(take, alone):
    errors = [puppet.pose_error(joints_of(each)[15:], TRUTH[15:]) for each in (take, alone)]
    assert errors[0] < errors[1] * 2 / 3


def test_the_take_goes_on_without_a_jump_while_the_first_camera_sees_nobody():
    found = joints_of(fused(puppet.without(FRONT, slice(35, 60))))
    assert puppet.pose_error(found[40:55], TRUTH[40:55]) < 0.05
    assert length(np.diff(found - TRUTH, axis=0))[25:].max() < 0.11


def test_a_view_that_takes_left_for_right_is_outvoted():
    cameras = [FRONT, from_the_side(start=0), puppet.film(TRUTH, (-3, -3, 1), pan=-45)]
    views = [View.of(*vars(lift([each], SETTINGS, len)[0]).values()) for each in cameras]
    seconds = views[0].seconds[:-1]
    estimates = [view.estimate(seconds, first_placement(views[0], view, 0)) for view in views]
    wrong = np.zeros((len(seconds), len(JOINTS)), bool)
    wrong[30:50] = True
    clean = triangulate(estimates).joints
    estimates[1] = estimates[1].with_sides_exchanged(wrong)
    assert length(triangulate(estimates).joints - clean).mean(1).max() < 0.02


def test_another_performance_is_refused_by_name():
    with pytest.raises(Mismatch, match=r"side\.mp4: .*another performance"):
        fused(side=from_the_side(puppet.flailing(seed=1)))


def test_a_wrong_offset_is_refused():
    with pytest.raises(Mismatch, match=r"offset of 1\.20 s"):
        fused(timing=Timing(given=1.2))


def test_a_repeating_motion_needs_its_sound_or_its_offset():
    drill = np.tile(puppet.flailing(24, repeats=True), (6, 1, 1))
    front, side = puppet.film(drill), from_the_side(drill[:80])
    with pytest.raises(Mismatch, match="the motion repeats"):
        fused(front, side)
    take = fused(front, side, Timing(heard=START + 0.83))
    assert take.cameras[1].offset == pytest.approx(START + 0.8, abs=0.015)


def test_footage_with_a_cut_is_refused():
    with pytest.raises(SolocapError, match=r"side\.mp4 has a cut at 1\.0 s"):
        fused(side=puppet.altered(from_the_side(), cuts=np.array([30])))


def test_a_view_can_be_added_to_a_stored_take_which_keeps_its_edits(alone, take):
    edited = with_edits(alone, [Interpolation(0.1, 0.2, "left arm")])[0]
    stored = take_file.load(take_file.dump(edited))
    added = with_views(stored, [Footage("side.mp4", [from_the_side()])])
    assert added.performance.edits == edited.performance.edits
    assert length(joints_of(added) - joints_of(take))[30:].max() < 0.005


@pytest.mark.parametrize("change", [{"posture": "standing"}, {"smoothing": Smoothing(head=1.01)}])
def test_a_stored_take_is_solved_again_with_all_its_views(take, change):
    again = with_settings(take_file.load(take_file.dump(take)), replace(SETTINGS, **change))
    assert [camera.offset for camera in again.cameras] == [0, take.cameras[1].offset]
    assert puppet.pose_error(joints_of(again), joints_of(take)) < 0.003


def test_fingers_come_from_the_view_that_shows_them_larger():
    def showing(evidence, pose, size):
        fingers = np.tile(angles_of(preset(pose)[None]), (len(evidence.recording.times), 2, 1))
        hands = puppet.with_hands(evidence, fingers).track.hands
        return puppet.altered(evidence, hands=replace(hands, landmarks=size * hands.landmarks))

    fingers = fused(
        showing(FRONT, "flat", 0.5), showing(from_the_side(), "fist", 2)
    ).performance.fingers
    assert abs(fingers[40] - angles_of(preset("fist")[None])).max() < 0.3


def test_sound_gives_an_offset_only_if_one_stands_out():
    random = np.random.default_rng(0)
    claps = 1.0 * (random.random(2000) < 0.01)
    one, other = (each + 0.2 * random.random(len(each)) for each in (claps, claps[250:]))
    assert sound_offset(one, other) == 1.25
    assert sound_offset(one, random.random(1500)) is None
    beat = 1.0 * (np.arange(2000) % 100 == 0)
    assert sound_offset(beat, beat[250:]) is None
