"""From a face's landmarks to its curves, the head's rotation, shape keys and a CSV file."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from faces import closed, shapes, track_of

import puppet
from solocap.core.body import sites
from solocap.core.capture import capture
from solocap.core.evidence.camera import Lens
from solocap.core.evidence.faces import landmarks
from solocap.core.evidence.hands import LANDMARK_COUNT, HandTrack
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.evidence.tracks import Evidence
from solocap.core.face.curves import BLINKS, CURVES, GAZE, named
from solocap.core.face.expressions import solve_face
from solocap.core.face.live_link import live_link_csv
from solocap.core.face.pose import FACING_CAMERA, head_orientations
from solocap.core.geometry import rotations as rot
from solocap.core.retarget.shape_keys import find_shape_keys, shape_weights
from solocap.core.settings import Settings
from solocap.core.storage import take_file

FRAMES = 90
LATE = (np.arange(FRAMES) >= 60) * 1.0
JAW = named("jawOpen")[0]


def solved(track, smoothing=1.0, hands=None):
    count = len(track)
    seen = Evidence.of_points(
        np.ones((count, len(KEYPOINTS), 3)), np.arange(count) / 30, (1280, 720), 30
    )
    return solve_face(replace(seen, track=replace(seen.track, face=track, hands=hands)), smoothing)


@pytest.mark.parametrize("name", ["jawOpen", "mouthSmileLeft", "mouthPucker", "browDown"])
def test_an_expression_is_read_from_when_it_starts(name):
    curves = solved(track_of(shapes(FRAMES, **{name: 0.8 * LATE})))[:, named(name)]
    assert curves[:58].max() < 0.03
    assert curves[62:].min() > 0.35


def test_a_mouth_that_turns_up_by_nature_is_no_smile():
    looks = shapes(FRAMES, mouthSmile=0.25)
    assert solved(track_of(looks))[:, named("mouthSmile")].max() < 0.02


def test_a_turn_of_the_head_is_no_expression():
    turns = rot.from_vector(np.sin(np.arange(FRAMES)[:, None] / (9, 6, 12)) * (0.25, 0.5, 0.3))
    curves = solved(track_of(shapes(FRAMES) @ rot.inverse(turns)))
    assert np.delete(curves, GAZE, 1).max() < 0.25


@pytest.mark.parametrize("smoothing", [0, 1, 10])
def test_a_blink_that_the_frames_catch_half_way_closes_and_stays_short(smoothing):
    points, shares = shapes(FRAMES), np.zeros(FRAMES)
    shares[40:43] = 0.2, 0.55, 0.2
    blinks = solved(
        track_of(closed(closed(points, "left_eye", shares), "right_eye", shares)), smoothing
    )
    assert blinks[41, BLINKS] == pytest.approx(1)
    assert np.delete(blinks[:, BLINKS], range(40, 43), 0).max() < 0.1


def test_a_wink_closes_only_that_eye():
    curves = solved(track_of(closed(shapes(FRAMES), "left_eye", 0.9 * LATE)))
    assert curves[-1, BLINKS] == pytest.approx([1, 0], abs=0.02)


def test_lips_that_meet_for_one_frame_are_closed_on_it_however_smooth_the_curves():
    points = closed(shapes(FRAMES, jawOpen=0.4 * LATE), "inner_lips", np.arange(FRAMES) == 75)
    curves = solved(track_of(points), smoothing=4)
    opening = curves[:, JAW] - curves[:, named("mouthClose")[0]]
    assert opening[75] == pytest.approx(0, abs=1e-6)
    assert opening[[73, 77]].min() > 0.2


def test_smoothing_calms_a_noisy_face():
    track = track_of(shapes(FRAMES, browInnerUp=0.6 * LATE, jawOpen=0.5 * LATE), noise=0.006)
    raw, usual, more = (abs(np.diff(solved(track, s)[65:], axis=0)).sum() for s in (0, 1, 3))
    assert raw > 1.5 * usual > 2.25 * more


def test_a_face_that_is_lost_eases_to_neutral():
    track = track_of(shapes(FRAMES, jawOpen=np.arange(FRAMES) >= 45))
    track.presence[55:] = 0
    jaw = solved(track)[:, JAW]
    assert jaw[58] == pytest.approx(jaw[54])
    assert (np.diff(jaw[54:]).min() > -0.15, jaw[-1]) == (True, 0)


def test_a_mouth_behind_a_hand_is_not_read():
    track = track_of(shapes(FRAMES, jawOpen=LATE, browDown=LATE))
    wrists, seen = track.pixels(landmarks(13, 13)), np.outer(LATE, (1, 0))
    curves = solved(track, hands=HandTrack(wrists, np.zeros((FRAMES, 2, LANDMARK_COUNT, 3)), seen))
    assert curves[:, JAW].max() < 0.03
    assert curves[-1, named("browDown")].min() > 0.35


def test_a_photograph_keeps_its_expression():
    assert solved(track_of(shapes(1, jawOpen=0.9)))[0, JAW] > 0.5


def test_a_face_off_the_axis_that_looks_into_the_lens_is_turned_towards_it():
    lens = Lens(24, (1280, 720))
    head = head_orientations(track_of(shapes(1), centre=(1100, 200)), lens).rotations[0]
    assert head @ -rot.Y == pytest.approx(-lens.rays(np.array([1100, 200])), abs=0.02)


def test_a_capture_nods_as_the_face_does_and_stores_it_in_little_room():
    evidence = puppet.film(puppet.walk(1.0, heading=0))
    nods = rot.from_vector(np.radians(np.linspace(-15, 15, 30))[:, None] * rot.X)
    face = track_of(
        shapes(30, jawOpen=np.arange(30) > 20) @ rot.inverse(nods), np.divide(puppet.SIZE, 2)
    )
    take = capture(puppet.altered(evidence, face=face), Settings(search="off"))
    ends = (take.camera.path.axes @ take.motion.rotations()[:, sites("Head")[0]])[[0, -1]]
    assert np.degrees(rot.angle(ends @ rot.inverse(nods[[0, -1]] @ FACING_CAMERA))).max() < 5
    again = take_file.load(take_file.dump(take))
    assert again.keyed_motion().face == pytest.approx(take.performance.face, abs=1e-3)
    assert np.array_equal(again.evidence.track.face.points, face.points)
    assert sum(each.nbytes for each in vars(face).values()) * 60 < 1.5e6


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("jawOpen viseme_aa mouthSmile_L", {"jawOpen": 0, "mouthSmileLeft": 2}),
        ("AK_25_JawOpen SR_Jaw_Open AK_09_EyeBlinkLeft", {"jawOpen": 0, "eyeBlinkLeft": 2}),
        ("blendShape1.jawOpen blendShape1.Eye_Blink_R", {"jawOpen": 0, "eyeBlinkRight": 1}),
        ("Face.M_F00_000_Fcl_MTH_A Fcl_EYE_Close_L", {"aa": 0, "blinkLeft": 1}),
        ("A O Blink Joy", {"aa": 0, "oh": 1, "blink": 2, "happy": 3}),
        ("あ２ あ まばたき ウィンク右", {"aa": 1, "blink": 2, "blinkRight": 3}),
        ("Breast_A fix_jawOpen Fat", {}),
    ],
)
def test_shape_keys_are_found_in_their_usual_spellings(keys, expected):
    keys = keys.split()
    assert find_shape_keys({"": keys})[""] == {shape: keys[i] for shape, i in expected.items()}


@pytest.mark.parametrize(
    ("given", "strongest"),
    [
        ("jawOpen", "aa"),
        ("jawOpen mouthFunnel", "oh"),
        ("mouthPucker", "ou"),
        ("jawOpen mouthStretch", "ee"),
        ("mouthLowerDown", "ih"),
    ],
)
def test_each_vowel_is_mixed_from_the_curves_that_make_it(given, strongest):
    curves = np.zeros((1, len(CURVES)))
    curves[:, named(*given.split())] = 0.8
    weights = shape_weights(curves, ["aa", "ih", "ou", "ee", "oh"])
    assert max(weights, key=lambda shape: weights[shape][0]) == strongest
    assert sum(weights.values()) <= 1 + 1e-9


def test_a_live_link_file_is_timed_at_60_whatever_its_rate():
    text = live_link_csv(np.zeros((27, len(CURVES))), np.tile(np.eye(3), (27, 1, 1)), 25)
    assert text.splitlines()[-1].startswith("00:00:01:02.400,61,0.0000000000,")


def test_a_live_link_file_has_the_columns_and_the_gaze_of_the_apps_own(shared):
    text = (shared / "footage/faces/live_link_face_sample.csv").read_text()
    header, *rows = csv.reader(text.splitlines())
    theirs = np.array([row[2:] for row in rows], float)
    level = np.tile(np.eye(3), (len(rows), 1, 1))
    ours, *rows = csv.reader(live_link_csv(theirs[:, : len(CURVES)], level, 60).splitlines())
    assert ours == header
    assert np.array([row[2:] for row in rows], float) == pytest.approx(theirs, abs=0.04)
