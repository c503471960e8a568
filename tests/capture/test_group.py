"""Several people in one picture, and the sound of two cameras."""

from pathlib import Path

import av
import numpy as np
import pytest

from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.extraction import extract_evidence
from solocap.blender_addon.footage.readers.images import open_footage
from solocap.blender_addon.footage.readers.sound import read_onsets
from solocap.blender_addon.footage.readers.video import Video, write_video
from solocap.core.settings import Reading
from solocap.core.views.synchronisation import sound_offset


def everyone(path):
    return extract_evidence(open_footage(path, None), Reading(people=()), "draft", lambda _: None)


@pytest.fixture(scope="module")
def images():
    return [frame.image() for frame in Video(DEMO_CLIP).frames()][:30]


def test_two_people_in_the_same_clothes_keep_their_sides(images, tmp_path):
    write_video(
        (np.hstack(pair) for pair in zip(images, images[::-1])), 30, path := tmp_path / "a.mp4"
    )
    width = images[0].shape[1]
    sides = [each.track.pixels[:, :12, 0].mean(1) // width for each in everyone(path)]
    assert sorted(set(each) for each in map(tuple, sides)) in ([{0}, {1}], [{1}, {0}])


def test_a_poster_is_not_a_performer(images, tmp_path):
    write_video(
        (np.hstack([images[0][:, ::-1], each]) for each in images), 30, path := tmp_path / "a.mp4"
    )
    [found] = everyone(path)
    assert found.track.pixels[:, :12, 0].min() > images[0].shape[1]


def test_nobody_takes_the_others_place_in_a_crossing(shared):
    left, right = sorted(
        everyone(shared / "bench/duets/crossing/video.mp4"),
        key=lambda each: each.track.pixels[0, 0, 0],
    )
    assert left.track.pixels[-1, 0, 0] > right.track.pixels[-1, 0, 0] + 300


def film_with_sound(path: Path, samples, rate, late=0.0):
    with av.open(path, "w") as movie:
        video, audio = (
            movie.add_stream("mpeg4", 30),
            movie.add_stream("pcm_s16le", rate, layout="mono"),
        )
        movie.mux(video.encode(av.VideoFrame(640, 480, "yuv420p")) + video.encode(None))
        frame = av.AudioFrame.from_ndarray((9000 * samples[None]).astype("i2"), "s16", "mono")
        frame.sample_rate, frame.pts = rate, round(late * rate)
        movie.mux(audio.encode(frame) + audio.encode(None))
    return path


def test_two_cameras_are_synchronised_by_their_sound(tmp_path):
    random = np.random.default_rng(0)
    loudness = np.repeat(0.02 + (random.random(200) < 0.08), 960)
    room = loudness * random.normal(size=len(loudness)).clip(-3, 3)
    first = film_with_sound(tmp_path / "a.mkv", room, 48000)
    other = film_with_sound(tmp_path / "b.mkv", room[60000::2], 24000, late=0.25)
    assert sound_offset(read_onsets(first), read_onsets(other)) == pytest.approx(1.0, abs=0.006)
    assert read_onsets(DEMO_CLIP) is None
