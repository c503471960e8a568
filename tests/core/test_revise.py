"""Picks, contacts and bridges on a take, and the take as bytes."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import puppet
from solocap.core import take_file
from solocap.core.arrays import dot, length
from solocap.core.body import JOINTS, SOLES, sites
from solocap.core.errors import SolocapError
from solocap.core.lifting.bases import centred
from solocap.core.motion.choices import WHOLE_BODY, Bridge, Choices, Contact, Pick
from solocap.core.review import doubtful_stretches, open_doubt
from solocap.core.revise import adding, pick_at, with_choices, with_settings
from solocap.core.settings import Settings, Smoothing
from solocap.core.solve import solve

LEFT_LEG, LEFT_ARM = 0, 1


def choose(take, choice):
    return with_choices(take, adding(take.choices, choice))


def in_view(take):
    return centred(take.motion.places()[:, JOINTS]) @ take.footing.axes


def moving(take, frame, joint):
    """The candidate that moves this joint the furthest, without turning the body round."""
    change = length(take.candidates.joints[frame] - take.candidates.joints[frame, 0])
    return int((change[:, joint] * (change[:, 0] < 0.1)).argmax())


@pytest.mark.parametrize("candidate", range(1, 8))
@pytest.mark.parametrize("reach", [None, (45, 45)])
def test_a_pick_holds_on_its_frame_also_through_a_whole_solve(walk_take, candidate, reach):
    take, changed = choose(walk_take, pick_at(walk_take, 45, candidate, reach=reach))
    away = length(in_view(take)[45] - walk_take.candidates.joints[45]).max(1)
    assert (away.argmin(), away[candidate] < 0.05) == (candidate, True)
    assert dot(take.motion.local[1:], take.motion.local[:-1]).min() >= 0
    outside = np.delete(np.arange(90), changed)
    assert take.motion.places()[outside] == pytest.approx(
        walk_take.motion.places()[outside], abs=1e-9
    )
    if candidate == 1:
        again = with_settings(take, Settings(smoothing=Smoothing(arms=2)))
        assert length(in_view(again)[45] - walk_take.candidates.joints[45, 1]).max() < 0.05


def test_a_pick_of_one_limb_leaves_the_others(walk_take):
    candidate = moving(walk_take, 45, puppet.WRIST[0])
    take, _ = choose(walk_take, pick_at(walk_take, 45, candidate, LEFT_ARM))
    moved = length(take.motion.places() - walk_take.motion.places())[:, JOINTS]
    assert moved[45, puppet.WRIST[0]] > 0.08
    assert np.delete(moved, [4, 5], axis=1).max() < 0.03


def test_a_pick_spreads_while_the_ambiguity_lasts_and_two_seconds_at_most():
    take = solve(puppet.film(puppet.punch()[[0] * 200]), Settings())
    candidate = moving(take, 100, puppet.WRIST[0])
    assert pick_at(take, 100, candidate) == Pick(100, candidate, 40, 160, fades=True)
    joints, doubt = take.candidates.joints.copy(), np.full((200, 4), 0.6)
    joints[120:], doubt[:80] = joints[120:] * (-1, 1, -1), 0  # turned round, and sure
    ended = replace(take, candidates=replace(take.candidates, joints=joints, doubt=doubt))
    pick = pick_at(ended, 100, candidate)
    assert (pick.first, pick.last) == pytest.approx((80, 119), abs=3)
    picked, _ = choose(take, pick_at(take, 100, candidate))
    moved = length(picked.motion.places() - take.motion.places())[:, sites("LeftHand")[0]]
    assert moved[45:155].min() > 0.6 * moved[100]
    assert length(np.diff(picked.motion.places(), axis=0)).max() < 0.5 * moved[100]


def test_a_pick_that_spreads_over_an_earlier_one_leaves_its_frame():
    take = solve(puppet.film(puppet.punch()[[0] * 80]), Settings())
    for frame, candidate in ((30, 1), (50, 2)):
        take, _ = choose(take, pick_at(take, frame, candidate))
    assert take.choices.picks[1].first < 30
    for frame, candidate in ((30, 1), (50, 2)):
        assert length(in_view(take)[frame] - take.candidates.joints[frame, candidate]).max() < 0.05


def test_picks_replace_each_other_and_can_be_taken_back(walk_take):
    take, _ = choose(walk_take, pick_at(walk_take, 45, 2, LEFT_ARM))
    take, _ = choose(take, pick_at(take, 45, 3))
    assert [(pick.candidate, pick.limb) for pick in take.choices.picks] == [(3, WHOLE_BODY)]
    assert take.candidates is walk_take.candidates and not open_doubt(take)[45].any()
    for undone in (with_choices(take, Choices())[0], choose(take, pick_at(take, 45, 0))[0]):
        assert undone.motion.places() == pytest.approx(walk_take.motion.places(), abs=0.02)


@pytest.mark.parametrize(
    ("frame", "candidate", "cause"), [(0, 8, "0 to 7"), (0, -1, "0 to 7"), (999, 0, "outside")]
)
def test_a_pick_out_of_range_is_refused(walk_take, frame, candidate, cause):
    with pytest.raises(SolocapError, match=cause):
        pick_at(walk_take, frame, candidate)


def test_a_contact_can_be_forced_on_and_off():
    joints = puppet.punch()
    joints[:, :3, 0] += np.linspace(0, 0.25, 100)[:, None] * (0, 0.5, 1)
    take = solve(puppet.film(joints), Settings())

    def slide(planted):
        return np.ptp(
            choose(take, Contact(30, 70, LEFT_LEG, planted))[0].motion.places()[35:65, SOLES[1]],
            axis=0,
        ).max()

    assert slide(True) < 0.006 < 0.02 < slide(False)


def test_a_bridged_limb_goes_straight_across():
    take = solve(puppet.film(puppet.punch()), Settings())
    before, after = (
        np.ptp(each.motion.places()[55:80, sites("LeftHand")], axis=0).max()
        for each in (take, choose(take, Bridge(56, 80, LEFT_ARM))[0])
    )
    assert after < 0.3 * before


def test_doubt_is_listed_in_stretches_with_their_worst_frames(walk_take):
    doubt = np.zeros((90, 4))
    doubt[10:15, 1], doubt[17:20, 3], doubt[18, 3], doubt[60, 0] = 0.6, 0.6, 0.9, 0.7
    found = doubtful_stretches(
        replace(walk_take, candidates=replace(walk_take.candidates, doubt=doubt))
    )
    assert [(s.first, s.last, s.worst, s.limb) for s in found] == [(10, 19, 18, 3), (60, 60, 60, 0)]


frames, limbs = st.integers(0, 89), st.integers(0, 3)
choices = st.builds(
    Choices,
    st.lists(st.builds(Pick, frames, st.integers(0, 7), frames, frames, limbs), max_size=3).map(
        tuple
    ),
    st.lists(st.builds(Contact, frames, frames, limbs, st.booleans()), max_size=3).map(tuple),
    st.lists(st.builds(Bridge, frames, frames, limbs), max_size=3).map(tuple),
)
smoothings = st.builds(Smoothing, arms=st.floats(0, 10))


@given(
    choices,
    st.builds(
        Settings, st.none() | st.floats(0.5, 2.8), foot_lock=st.booleans(), smoothing=smoothings
    ),
)
def test_a_stored_take_comes_back_whole(walk_take, choices, settings):
    data = take_file.dump(replace(walk_take, choices=choices, settings=settings))
    loaded = take_file.load(data)
    assert (loaded.choices, loaded.settings, loaded.lens) == (choices, settings, walk_take.lens)
    assert abs(loaded.motion.places() - walk_take.motion.places()).max() < 1e-5


def test_a_stored_take_is_small_and_picks_as_the_fresh_one_does(walk_take):
    data = take_file.dump(walk_take)
    arrays = np.load(io.BytesIO(data))
    assert sum(array.nbytes for array in arrays.values()) / 90 * 1800 < 4.7e6
    again = [
        choose(each, pick_at(each, 50, 4))[0].motion.places()
        for each in (walk_take, take_file.load(data))
    ]
    assert again[0] == pytest.approx(again[1], abs=5e-3)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_to_a_take_is_refused_or_harmless(walk_take, place, bits, cut):
    data = bytearray(take_file.dump(walk_take))
    at = int(place * len(data))
    data[at] ^= bits
    try:
        loaded = take_file.load(bytes(data[:at] if cut else data))
    except SolocapError as error:
        assert "damaged" in str(error) or "larger" in str(error)
    else:
        assert abs(loaded.motion.places() - walk_take.motion.places()).max() < 1e-5


def test_a_newer_take_is_refused(walk_take, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(take_file, "VERSION", take_file.VERSION + 1)
        newer = take_file.dump(walk_take)
    with pytest.raises(SolocapError, match="newer Solocap"):
        take_file.load(newer)
