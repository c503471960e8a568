"""Touches are found, held, released and added by the animator."""

import numpy as np
import pytest

import puppet
from solocap.core.body import paired, sites
from solocap.core.capture import capture, with_settings
from solocap.core.editing.pins import misses, pins_at
from solocap.core.editing.revise import with_edits
from solocap.core.editing.touches import touch_over
from solocap.core.errors import SolocapError
from solocap.core.geometry.arrays import length
from solocap.core.settings import Settings
from solocap.core.solids import HAND_TO_HAND, PARTS, TOUCHES, TOUCHING

KNOWN_LENS = Settings(focal=30)


@pytest.fixture(scope="module")
def grip():
    return capture(puppet.film(puppet.turned(puppet.grip(70), 50)), KNOWN_LENS)


@pytest.fixture(scope="module")
def guard():
    return capture(puppet.film(puppet.punch()[[0] * 70]), KNOWN_LENS)


def wrists_apart(take):
    return length(np.diff(take.motion.places()[:, paired("Hand")], axis=1))[:, 0]


def test_reversed_touches_are_mirrored():
    def mirrored(name):
        return name.replace("left", "right") if "left" in name else name.replace("right", "left")

    assert [{*map(mirrored, each)} for each in TOUCHES] == [{*each} for each in TOUCHES[::-1]]


def test_a_two_handed_grip_is_found_and_held(grip):
    assert grip.motion.touches[:, HAND_TO_HAND].min() > 0.9
    assert np.median(wrists_apart(grip)) == pytest.approx(0.08, abs=0.04)


@pytest.mark.parametrize("joints", [puppet.walk(2), puppet.turned(puppet.grip(apart=0.4), 90)])
def test_hands_that_meet_only_in_the_picture_are_not_joined(joints):
    assert not capture(puppet.film(joints), KNOWN_LENS).motion.touches[:, HAND_TO_HAND].any()


def test_a_take_without_collisions_has_no_touches_and_takes_none(grip):
    take = with_settings(grip, Settings(focal=30, collisions="off"))
    assert take.motion.touches is None
    with pytest.raises(SolocapError, match="Collisions off"):
        touch_over(take, 0.5, 1.5, "left arm", "head")


def test_a_release_holds_over_its_range_only(grip):
    take, _ = with_edits(grip, [touch_over(grip, 0.7, 1.3, "right arm", None)])
    assert take.motion.touches[[5, 30, 60], HAND_TO_HAND].round().tolist() == [1, 0, 1]


@pytest.mark.parametrize("part", ["head", "trunk"])
def test_an_added_touch_takes_the_hand_to_that_part(guard, part):
    take, _ = with_edits(guard, [touch_over(guard, 0.7, 1.5, "left arm", part)])
    before, after = (
        TOUCHING[0][PARTS.index(part)].gaps(each.motion.places()).min(1) for each in (guard, take)
    )
    assert before[25:42].min() > 0.04
    assert abs(after[25:42]).max() < 0.015
    assert after[[5, 65]] == pytest.approx(before[[5, 65]])


def test_an_added_touch_of_the_other_hand_moves_both(guard):
    take, _ = with_edits(guard, [touch_over(guard, 0.7, 1.5, "left arm", "hand")])
    assert wrists_apart(take)[33] < 0.13 < wrists_apart(guard)[33]
    assert length(take.motion.places() - guard.motion.places())[33, paired("Hand")].min() > 0.03


def test_a_pin_is_met_against_a_touch_and_inside_the_body(grip):
    hand = sites("LeftHand")[0]
    pins = pins_at(grip, 35, {hand: grip.motion.places()[35, sites("Spine1")[0]]}, {})
    assert misses(with_edits(grip, pins)[0], pins[0]) < 0.01
