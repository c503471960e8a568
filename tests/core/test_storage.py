"""A take as bytes."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solocap.core.body import LIMB_NAMES
from solocap.core.editing.picks import pick_at
from solocap.core.editing.revise import with_edits
from solocap.core.errors import SolocapError
from solocap.core.settings import Settings, Smoothing
from solocap.core.storage import take_file
from solocap.core.take.edits import (
    Adjustment,
    Contact,
    Goal,
    Interpolation,
    Orientation,
    Pick,
    Pin,
    Touch,
    in_order,
)

span = st.floats(0, 1), st.floats(1, 3), st.sampled_from(LIMB_NAMES)
poses = st.none() | st.just(((0.1, -0.25, 0.5),) * 12)
goals = st.just((Goal("LeftHand", (0.0, 0.5, 1.0), (0.0, 0.5, 0.9)),))
orientations = st.just((Orientation("Head", (1.0, 0.0, 0.0, 0.0)),))
edits = st.lists(
    st.builds(Pick, *span, st.just(1.0), poses, st.booleans())
    | st.builds(Pin, *span, st.just(1.0), poses, goals=goals, orientations=orientations)
    | st.builds(Adjustment, *span, lean=st.floats(-1, 1))
    | st.builds(Contact, *span, st.booleans())
    | st.builds(Touch, *span[:2], st.just("left arm"), st.sampled_from([None, "head"]))
    | st.builds(Interpolation, *span),
    max_size=5,
).map(in_order)
smoothings = st.builds(Smoothing, arms=st.floats(0, 10))
heights = st.none() | st.floats(0.5, 2.8)


@given(edits, st.builds(Settings, heights, foot_lock=st.booleans(), smoothing=smoothings))
def test_a_stored_take_comes_back_whole(walk_take, edits, settings):
    take = replace(walk_take, settings=settings).revised(edits=edits)
    loaded = take_file.load(*map(take_file.pack, take_file.split(take)))
    assert (loaded.performance.edits, loaded.settings) == (edits, settings)
    assert (loaded.timeline, loaded.camera.lens) == (take.timeline, take.camera.lens)
    assert abs(loaded.motion.places() - take.motion.places()).max() < 1e-5


def test_a_take_holds_several_cameras_tracks_and_performances(walk_take):
    second = replace(walk_take.performance, track=1)
    take = replace(
        walk_take,
        cameras=(walk_take.camera, replace(walk_take.camera, focal=50.0)),
        tracks=(*walk_take.tracks, replace(walk_take.tracks[0], camera=1, person=2)),
        performances=(walk_take.performance, second),
    )
    loaded = take_file.load(take_file.dump(take))
    track = loaded.tracks[loaded.performances[1].track]
    assert (track.person, loaded.cameras[track.camera].focal) == (2, 50)


def test_a_stored_take_is_small_and_picks_as_the_fresh_one_does(walk_take):
    data = take_file.dump(walk_take)
    assert sum(array.nbytes for array in np.load(io.BytesIO(data)).values()) / 90 * 1800 < 5e6
    fresh, stored = (
        with_edits(each, [pick_at(each, 50, 4)])[0].motion.places()
        for each in (walk_take, take_file.load(data))
    )
    assert fresh == pytest.approx(stored, abs=5e-3)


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
