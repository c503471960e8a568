"""Fingers and palms, from landmarks whose truth is known."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

import puppet
from solocap.core.body import paired
from solocap.core.capture import capture, with_settings
from solocap.core.evidence.camera import Lens
from solocap.core.evidence.hands import DIGIT_LANDMARKS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, ease
from solocap.core.hands import terms
from solocap.core.hands.fitting import hand_sizes, palm_orientations, solve_fingers
from solocap.core.hands.skeleton import SKELETON, angles_of, directions_of, posed, preset
from solocap.core.motion.optimiser import normal_equations
from solocap.core.retarget.arrange import arrange
from solocap.core.settings import Keying, Settings, Smoothing
from solocap.core.storage import take_file

LENS = Lens(30, puppet.SIZE)
FLAT, RELAXED, FIST = (angles_of(preset(name)[None])[0] for name in ("flat", "relaxed", "fist"))
POINTING = np.where(np.isin(SKELETON.dof_bones, [2, 7, 12]), FLAT, FIST)  # the index is straight


def shown(left, right=FLAT, frames=40, noise=0.0):
    body = puppet.film(np.repeat(puppet.turned(puppet.punch()[:1], 65), frames, 0))
    fingers = np.stack([np.broadcast_to(each, (frames, len(FLAT))) for each in (left, right)], 1)
    return puppet.with_hands(body, fingers, noise)


def degrees(found, wanted):
    """The mean angle between the bones of two poses of a hand, on each frame."""
    cosines = dot(directions_of(found), directions_of(wanted))
    return np.degrees(np.arccos(cosines.clip(-1, 1))).mean((-1, -2))


def left_of(evidence, smoothing=1.0):
    return solve_fingers(evidence, smoothing)[:, 0]


@pytest.fixture(scope="module")
def take():
    return capture(shown(POINTING, FIST, noise=1), Settings(focal=30))


@pytest.mark.parametrize("name", ["flat", "relaxed", "fist", "grip"])
def test_the_skeleton_can_make_each_preset(name):
    cosines = dot(directions_of(angles_of(preset(name)[None]))[0], preset(name))
    assert np.degrees(np.arccos(cosines[1:].clip(-1, 1))).max() < 0.1
    assert np.degrees(np.arccos(cosines[0])).max() < 25


def test_each_hand_gets_its_own_shape(take):
    assert degrees(take.performance.fingers, np.array([POINTING, FIST])).max() < 8


def test_the_palms_face_as_they_were_seen(take):
    palms = take.camera.path.axes[:, None] @ take.motion.rotations()[:, paired("Hand")]
    assert np.degrees(rot.angle(palms @ rot.inverse(puppet.PALMS))).max() < 12


def test_a_hand_of_any_size_gives_the_same_fingers():
    evidence = shown(POINTING)
    hands = evidence.track.hands
    larger = puppet.altered(evidence, hands=replace(hands, landmarks=3 * hands.landmarks))
    assert degrees(left_of(larger), left_of(evidence)).max() < 0.01


def test_a_quick_fist_closes_fully():
    closed = (ease((np.arange(40) - 15) / 4) - ease((np.arange(40) - 22) / 4))[:, None]
    found = left_of(shown(FLAT + closed * (FIST - FLAT)))
    assert degrees(found[20], FIST) < 10
    assert degrees(found[12], FLAT) < 5


def test_a_hidden_hand_holds_its_shape_and_then_relaxes_without_a_jump():
    evidence = shown(FIST, frames=110)
    evidence.track.hands.confidence[20:, 0] = 0
    found = left_of(evidence)
    assert degrees(found[40], found[15]) < 1
    assert degrees(found[-1], RELAXED) < 0.1
    assert degrees(found[1:], found[:-1]).max() < 6
    assert (hand_sizes(evidence) > 0).sum(0).tolist() == [20, 110]


def test_a_glimpse_of_a_hand_changes_nothing():
    evidence = shown(FIST)
    evidence.track.hands.confidence[:, 0] = np.isin(np.arange(40), [5, 20, 21])
    assert degrees(left_of(evidence), RELAXED).max() < 0.01


def test_a_palm_that_flips_for_a_frame_is_left_out():
    evidence = shown(FIST)
    evidence.track.hands.landmarks[20, 0] = evidence.track.hands.landmarks[20, 1] * (1, -1, 1)
    assert palm_orientations(evidence.track.hands, LENS)[0].confidence[19:22].tolist() == [1, 0, 1]


def test_no_shape_carries_across_a_cut():
    evidence = puppet.altered(shown(FIST), cuts=np.array([20]))
    evidence.track.hands.confidence[20:, 0] = 0
    assert degrees(left_of(evidence)[20], RELAXED) < 0.01


def test_fingers_survive_storage_and_are_solved_again_for_another_smoothing(take):
    again = take_file.load(take_file.dump(take))
    assert degrees(again.performance.fingers, take.performance.fingers).max() < 0.1
    raw = with_settings(again, replace(take.settings, smoothing=Smoothing(fingers=0)))
    steps = [abs(np.diff(each.performance.fingers, axis=0)).mean() for each in (take, raw)]
    assert steps[0] < steps[1] / 2


def test_a_mirrored_clip_exchanges_the_hands_and_a_loop_closes_them(take):
    clip = arrange(take, Keying(mirror=True, loop=True, rate=24))
    fingers = clip.motion.fingers[clip.keyed]
    assert degrees(fingers, np.array([FIST, POINTING])).max() < 8
    assert (fingers[0] == fingers[-1]).all()


def jitter():
    found = left_of(shown(RELAXED, noise=2))
    return degrees(found[1:], found[:-1]).mean()


def beyond_limits():
    bent_back = FLAT - 0.6 * np.isin(SKELETON.dof_bones, [7, 8, 9, 10])
    return np.degrees(SKELETON.limits[0] - left_of(shown(bent_back))).max()


def fingertip_error():
    """Only the last joints bend, which the first guess does not believe."""
    hooked = FLAT + 0.9 * np.isin(SKELETON.dof_bones, [12, 13, 14, 15])
    return degrees(left_of(shown(hooked)), hooked).mean()


def stray_fingertips():
    evidence = shown(FLAT)
    evidence.track.hands.landmarks[:, 0, DIGIT_LANDMARKS[1:, -1], 2] += 15
    return degrees(left_of(evidence), FLAT).mean()


MEASURES = {
    "landmarks": (fingertip_error, 0.9),
    "angle_prior": (stray_fingertips, 0.95),
    "joint_limits": (beyond_limits, 0.2),
    "finger_velocity": (jitter, 0.5),
}


@pytest.mark.parametrize("name", terms.TERMS)
def test_each_term_is_needed(name):
    measure, share = MEASURES[name]
    with patch.object(terms, "WEIGHTS", replace(terms.WEIGHTS, **{name: np.inf})):
        without = measure()
    assert measure() < share * without


@pytest.mark.parametrize("name", terms.TERMS)
def test_a_terms_gradient_matches_finite_differences(name):
    random, frames, size = np.random.default_rng(0), np.arange(3), SKELETON.step_size
    first, state = (posed(random.normal(0, 0.7, (3, len(FLAT)))) for _ in range(2))
    targets = terms.HandTargets(first, first.positions, random.random(3), np.ones(3), 1.0)
    term = terms.TERMS[name](targets, 0.1)
    costs = [
        term.linearise(state.stepped(step), frames).cost
        for step in 1e-7 * np.eye(3 * size).reshape(-1, 3, size)
    ]
    expected = (np.array(costs) - term.linearise(state, frames).cost) / 2e-7
    residuals, blocks = [term.linearise(state, frames)], np.zeros((3, size, 3, size))
    gradient = normal_equations(state, residuals, np.arange(size), blocks)
    assert abs(gradient.ravel() - expected).max() < 1e-4 * abs(expected).max()


def test_a_noisy_palm_does_not_shake_the_wrist():
    evidence = shown(RELAXED)
    turns = rot.from_vector(np.random.default_rng(0).normal(0, 0.12, (40, 2, 3)))
    hands = replace(evidence.track.hands, landmarks=evidence.track.hands.landmarks @ turns)
    palms = capture(puppet.altered(evidence, hands=hands), Settings(focal=30)).motion.rotations()
    steps = rot.angle(palms[1:] @ rot.inverse(palms[:-1]))[:, paired("Hand")]
    assert np.degrees(steps).mean() < 1.5


def test_a_palm_that_no_wrist_could_reach_moves_the_forearm(take):
    evidence = shown(FLAT)
    towards_the_elbow = rot.from_vector(-1.6 * rot.X)
    landmarks = evidence.track.hands.landmarks @ towards_the_elbow.T
    bent = puppet.altered(evidence, hands=replace(evidence.track.hands, landmarks=landmarks))
    wrists = [
        each.motion.places()[20, paired("Hand")] for each in (capture(bent, take.settings), take)
    ]
    assert (wrists[0] - wrists[1])[:, 1].min() > 0.005
