"""Several performers in one world."""

from dataclasses import replace

import pytest

import puppet
from solocap.core.body import JOINTS
from solocap.core.capture import capture, capture_all, with_identities_swapped, with_settings
from solocap.core.editing.revise import with_edits
from solocap.core.errors import SolocapError
from solocap.core.geometry.arrays import length
from solocap.core.retarget.arrange import arrange
from solocap.core.settings import Keying, Settings, Smoothing
from solocap.core.stages.fused import Footage
from solocap.core.storage import take_file
from solocap.core.take.edits import Interpolation

SETTINGS = Settings(focal=30, search="off", quality="draft")
ADULT, CHILD = puppet.pair()


def hips(joints):
    return joints[:, puppet.HIP].mean(1)


def apart(takes):
    one, other = (hips(take.motion.places()[:, JOINTS]) for take in takes)
    return other - one


@pytest.fixture(scope="module")
def takes():
    return capture_all([puppet.film(ADULT), puppet.film(CHILD)], [], SETTINGS)


def test_heights_come_out_in_their_ratio(takes):
    adult, child = (take.motion.body.height for take in takes)
    assert child / adult == pytest.approx(0.75, abs=0.05)


def test_they_stand_where_they_stood_on_one_floor(takes):
    assert length(apart(takes) - hips(CHILD) + hips(ADULT)).mean() < 0.25
    assert [take.motion.places()[..., 2].min() for take in takes] == pytest.approx([0, 0], abs=0.01)


def test_keys_keep_their_places_under_a_trim(takes):
    one, other = (arrange(take, Keying(trim=(0.5, 9))).motion.root for take in takes)
    assert other - one == pytest.approx((takes[1].motion.root - takes[0].motion.root)[15:])


def test_a_given_height_is_the_first_performers():
    films = [puppet.film(CHILD), puppet.film(ADULT)]
    child, adult = capture_all(films, [], replace(SETTINGS, height=1.35))
    assert child.motion.body.height == pytest.approx(1.35)
    assert adult.motion.body.height == pytest.approx(1.8, abs=0.12)


@pytest.mark.parametrize("change", [{"posture": "standing"}, {"smoothing": Smoothing(arms=2)}])
def test_one_who_is_solved_again_alone_stays_in_place(takes, change):
    stored = take_file.load(take_file.dump(takes[1]))
    again = with_settings(stored, replace(stored.settings, **change))
    assert length(again.motion.root - takes[1].motion.root).max() < 0.02


def test_bodies_do_not_pass_through_each_other():
    films = [puppet.film(puppet.walk(1.5, heading=each)) for each in (90, -90)]
    solid, loose = (
        length(apart(capture_all(films, [], replace(SETTINGS, collisions=each)))).min()
        for each in ("on", "off")
    )
    assert loose < 0.15 and solid > 0.28


def test_swapped_identities_are_put_right_and_edits_follow_their_motion(takes):
    twin = CHILD / 0.75
    films = [puppet.film(each) for each in (ADULT, twin)]
    right = capture_all(films, [], SETTINGS)
    mixed = [
        replace(own, track=own.track.going_on_as(other.track, 30))
        for own, other in (films, films[::-1])
    ]
    one, other = capture_all(mixed, [], SETTINGS)
    edit = Interpolation(1.3, 1.4, "left arm")
    mended = with_identities_swapped(with_edits(one, [edit])[0], other, 1.0)
    assert [take.performance.edits for take in mended] == [(), (edit,)]
    assert (
        length(apart(mended) - apart(right)).mean()
        < 0.3
        < length(apart([one, other]) - apart(right)).mean()
    )


def test_takes_of_different_captures_are_not_swapped(takes):
    with pytest.raises(SolocapError, match="not captured together"):
        with_identities_swapped(takes[0], capture(puppet.film(CHILD), SETTINGS), 1.0)


def test_a_second_camera_tells_the_performers_apart_whatever_its_order():
    side = [puppet.film(each[6:], (5, 0, 1.4), pan=90) for each in (CHILD, ADULT)]
    films = [puppet.film(each) for each in (ADULT, CHILD)]
    takes = capture_all(films, [Footage("side.mp4", side)], SETTINGS)
    assert [take.cameras[1].offset for take in takes] == pytest.approx([0.2, 0.2], abs=0.02)
    assert takes[0].tracks[-1].pixels == pytest.approx(side[1].track.pixels)
    assert length(apart(takes) - hips(CHILD) + hips(ADULT)).mean() < 0.25
