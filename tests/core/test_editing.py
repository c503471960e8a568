"""Picks, contacts and interpolations on a take."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import puppet
from solocap.core.body import JOINTS, SOLES, sites
from solocap.core.capture import capture, with_settings
from solocap.core.editing import revise
from solocap.core.editing.doubt import doubtful_stretches
from solocap.core.editing.picks import offered_poses, pick_at
from solocap.core.editing.revise import with_edits
from solocap.core.errors import SolocapError
from solocap.core.geometry.arrays import centred, dot, length
from solocap.core.settings import Settings, Smoothing
from solocap.core.take.edits import Contact, Interpolation, adding

LEFT_ARM, LEFT_HAND = 1, sites("LeftHand")[0]


@pytest.fixture(scope="module")
def guard():
    """A pose that is held for 200 frames."""
    return capture(puppet.film(puppet.punch()[[0] * 200]), Settings())


def edited(take, *edits):
    for edit in edits:
        take, _ = with_edits(take, adding(take.performance.edits, edit))
    return take


def in_view(take):
    return centred(take.motion.places()[:, JOINTS]) @ take.performance.alignment.axes


def apart(take, other):
    return length(take.motion.places() - other.motion.places())


def moving_hand(take, frame, limb=None):
    """The candidate that moves the left hand the furthest, without turning the body round."""
    change = length((poses := offered_poses(take, frame, limb)) - poses[0])
    return int((change[:, puppet.WRIST[0]] * (change[:, 0] < 0.1)).argmax())


@pytest.mark.parametrize("candidate", range(1, 8))
@pytest.mark.parametrize("reach", [None, (45, 45)])
def test_a_pick_holds_on_its_frame_and_moves_nothing_beyond_its_reach(walk_take, candidate, reach):
    take, changed = with_edits(walk_take, [pick_at(walk_take, 45, candidate, reach=reach)])
    away = length(in_view(take)[45] - offered_poses(walk_take, 45, None)).max(1)
    assert (away.argmin(), away[candidate] < 0.05) == (candidate, True)
    assert dot(take.motion.local[1:], take.motion.local[:-1]).min() >= 0
    assert np.delete(apart(take, walk_take), changed, axis=0).max(initial=0) < 1e-9


@pytest.mark.parametrize("settings", [Settings(smoothing=Smoothing(arms=2)), Settings(focal=70)])
def test_a_pick_is_the_same_pose_under_other_settings(walk_take, settings):
    pick = pick_at(walk_take, 45, moving_hand(walk_take, 45))
    again = with_settings(edited(walk_take, pick), settings)
    assert length(in_view(again)[45] - pick.pose).max() < 0.05


def test_a_pick_of_one_limb_leaves_the_others(walk_take):
    pick = pick_at(walk_take, 45, moving_hand(walk_take, 45, LEFT_ARM), LEFT_ARM)
    moved = apart(edited(walk_take, pick), walk_take)[:, JOINTS]
    assert moved[45, puppet.WRIST[0]] > 0.08
    assert np.delete(moved, [puppet.ELBOW[0], puppet.WRIST[0]], axis=1).max() < 0.03


def test_a_pick_spreads_for_two_seconds_at_most(guard):
    pick = pick_at(guard, 100, moving_hand(guard, 100))
    assert guard.timeline.span(pick.start, pick.end) == slice(47, 154)
    picked = edited(guard, pick)
    moved = apart(picked, guard)[:, LEFT_HAND]
    assert moved[60:140].min() > 0.6 * moved[100]
    assert length(np.diff(picked.motion.places(), axis=0)).max() < 0.5 * moved[100]


def test_a_pick_ends_with_its_ambiguity(guard):
    joints, doubt = guard.performance.lifting.joints.copy(), np.full((200, 4), 0.6)
    joints[120:], doubt[:80] = joints[120:] * (-1, -1, 1), 0  # upside down, and sure
    ended = puppet.with_lifted(guard, joints=joints, doubt=doubt)
    pick = pick_at(ended, 100, moving_hand(guard, 100))
    assert (pick.start * 30, pick.end * 30) == pytest.approx((80, 119), abs=6)


def test_picks_that_overlap_each_hold_on_their_own_frame(guard):
    picks = [pick_at(guard, 30, 1), pick_at(guard, 50, 2)]
    assert picks[1].start < picks[0].time
    found = in_view(edited(guard, *picks))
    assert length(found[[30, 50]] - [pick.pose for pick in picks]).max() < 0.05


@pytest.fixture(scope="module")
def overlapping(walk_take):
    return [
        pick_at(walk_take, 40, 2, reach=(35, 48)),
        pick_at(walk_take, 46, 1, LEFT_ARM, reach=(42, 60)),
        Interpolation(1.7, 2.1, "left arm"),
    ]


def test_the_order_of_edits_does_not_matter(walk_take, overlapping):
    first, *others = (edited(walk_take, *order) for order in permutations(overlapping))
    assert max(apart(first, other).max() for other in others) < 1e-6


def test_clearing_an_edit_gives_back_what_was_there(walk_take, overlapping):
    one, every = edited(walk_take, overlapping[0]), edited(walk_take, *overlapping)
    assert apart(every, one).max() > 0.05
    assert apart(with_edits(every, overlapping[:1])[0], one).max() < 1e-6
    assert apart(with_edits(every, ())[0], walk_take).max() < 1e-9


def test_a_local_solve_agrees_with_a_full_one(walk_take, overlapping, monkeypatch):
    monkeypatch.setattr(revise, "_LONGEST_CHAIN", 0)  # as in a long chain of edits
    local = edited(walk_take, *overlapping)
    full = with_settings(local, Settings(smoothing=Smoothing(head=1.000001)))
    assert apart(local, full)[:, JOINTS].max() < 0.005


def test_a_pick_before_a_cut_leaves_the_next_shot_also_after_a_resolve():
    evidence = puppet.film(np.concatenate([puppet.walk(1.5), puppet.squat()[45:]]))
    take = capture(puppet.altered(evidence, cuts=np.array([45])), Settings())
    pick = pick_at(take, 43, 1)
    turned = replace(pick, pose=tuple(map(tuple, offered_poses(take, 43, None)[0] * (-1, 1, -1))))
    again = with_settings(edited(take, turned), Settings(smoothing=Smoothing(head=1.000001)))
    assert apart(again, take)[43].max() > 0.2
    assert apart(again, take)[45:].max() < 1e-3


def test_picks_on_one_frame_replace_each_other(walk_take):
    take = edited(
        walk_take, pick_at(walk_take, 45, 2, LEFT_ARM), whole := pick_at(walk_take, 45, 3)
    )
    assert take.performance.edits == (whole,)
    assert apart(edited(take, pick_at(take, 45, 0)), walk_take).max() < 1e-9


@pytest.mark.parametrize(
    ("frame", "candidate", "cause"), [(0, 8, "0 to 7"), (0, -1, "0 to 7"), (999, 0, "outside")]
)
def test_a_pick_out_of_range_is_refused(walk_take, frame, candidate, cause):
    with pytest.raises(SolocapError, match=cause):
        pick_at(walk_take, frame, candidate)


def test_a_contact_can_be_forced_on_and_off():
    joints = puppet.punch()
    joints[:, :3, 0] += np.linspace(0, 0.25, 100)[:, None] * (0, 0.5, 1)
    take = capture(puppet.film(joints), Settings())

    def slide(planted):
        places = edited(take, Contact(1.0, 2.33, "left leg", planted)).motion.places()
        return np.ptp(places[35:65, SOLES[1]], axis=0).max()

    assert slide(True) < 0.008 < 0.02 < slide(False)


def test_an_interpolated_limb_goes_straight_across():
    take = capture(puppet.film(puppet.punch()), Settings())
    before, after = (
        np.ptp(each.motion.places()[55:80, LEFT_HAND], axis=0).max()
        for each in (take, edited(take, Interpolation(56 / 30, 80 / 30, "left arm")))
    )
    assert after < 0.3 * before


def test_doubt_is_listed_in_stretches_until_the_best_guess_is_picked(walk_take):
    doubt = np.zeros((90, 4))
    doubt[10:15, 3], doubt[17:20, 3], doubt[18, 3], doubt[60, 0] = 0.6, 0.6, 0.9, 0.7
    take = puppet.with_lifted(walk_take, doubt=doubt)
    found = doubtful_stretches(take)
    assert [(s.first, s.last, s.worst, s.limb) for s in found] == [(10, 19, 18, 3), (60, 60, 60, 0)]
    assert doubtful_stretches(edited(take, pick_at(take, 18, 0))) == found[1:]
