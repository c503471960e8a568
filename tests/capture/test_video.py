"""Videos give the pictures that a player shows, at the times they were filmed."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest

from solocap.blender_addon.footage.readers.frames import Frame
from solocap.blender_addon.footage.readers.pictures import brightened
from solocap.blender_addon.footage.readers.repeats import Repeats, signature_of
from solocap.blender_addon.footage.readers.video import Video
from solocap.core.errors import SolocapError

FPS, HEIGHT, WIDTH = 30, 96, 256
CODECS = {"webm": "libvpx", "mpg": "mpeg2video", "mxf": "mpeg2video", "wmv": "wmv2", "gif": "gif"}
CODECS |= {"ogv": "libvpx", "apng": "apng"}
PIXELS = {"gif": "rgb8", "apng": "rgb24"}


def picture(column):
    """A white block whose left edge is at `column`, above a band of noise that moves with it."""
    image = np.zeros((HEIGHT, WIDTH, 3), "u1")
    image[8:40, column : column + 16] = 255
    band = np.random.default_rng(0).integers(0, 200, (24, WIDTH, 1), "u1")
    image[-24:] = np.roll(band, 3 * column, axis=1)
    return image


def column_of(frame):
    return int((frame.image()[24, :, 1] > 128).argmax())


def encode(path, columns, first=0, key_frames=10, prepare=lambda stream: None):
    kind = path.suffix[1:]
    muxing = {"movflags": "faststart"} if kind == "mp4" else {}
    with av.open(path, "w", options=muxing) as movie:
        stream = movie.add_stream(CODECS.get(kind, "libx264"), FPS, {"g": str(key_frames)})
        codec = stream.cctx
        codec.height, codec.width, codec.pix_fmt = HEIGHT, WIDTH, PIXELS.get(kind, "yuv420p")
        codec.bit_rate = 1_000_000
        prepare(stream)
        for index, column in enumerate(columns, first):
            frame = av.VideoFrame.from_ndarray(picture(column))
            frame.pts, frame.time_base = index, Fraction(1, FPS)
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    return path


def assert_plays(frames, numbers):
    frames = list(frames)
    assert [column_of(frame) for frame in frames] == list(numbers)
    assert [frame.time * FPS for frame in frames] == pytest.approx(list(numbers), abs=0.2)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts", "flv", "avi", "h264", *CODECS])
def test_every_container_gives_all_frames_at_their_times(kind, tmp_path):
    video = Video(encode(tmp_path / f"a.{kind}", range(30)))
    assert_plays(video.frames(), range(30))
    assert video.duration == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_all_eight_display_matrices_are_applied(turns, flipped, tmp_path):
    def tag(stream):  # FFmpeg turns anticlockwise, and then flips
        stream.set_display_rotation(90 * turns, hflip=flipped)

    shown = next(Video(encode(tmp_path / "a.mp4", [20] * 2, prepare=tag)).frames()).image()
    expected = np.rot90(picture(20), turns)[:, :: -1 if flipped else 1]
    assert abs(shown - expected.astype(float)).mean() < 3


@pytest.mark.parametrize("kind", ["mkv", "mp4", "ts", "flv", "webm"])
def test_time_counts_from_the_first_frame(kind, tmp_path):
    video = Video(encode(tmp_path / f"a.{kind}", range(20), first=10 * FPS))
    assert_plays(video.frames(), range(20))


@pytest.mark.parametrize("resumes", [0, 3600 * FPS])
@pytest.mark.parametrize("kind", ["mts", "mpg"])
def test_joined_recordings_play_one_after_the_other(kind, resumes, tmp_path):
    parts = [
        encode(tmp_path / f"a.{kind}", range(45)),
        encode(tmp_path / f"b.{kind}", range(45, 75), first=resumes),
    ]
    (joined := tmp_path / f"joined.{kind}").write_bytes(b"".join(p.read_bytes() for p in parts))
    assert_plays(Video(joined).frames(), range(75))
    assert_plays(Video(joined).frames(2), range(60, 75))


@pytest.mark.parametrize("kind", ["ts", "mkv", "mp4"])
def test_a_trim_starts_on_time_far_from_a_key_frame(kind, tmp_path):
    video = Video(encode(tmp_path / f"a.{kind}", range(120), key_frames=100))
    assert_plays(video.frames(2.5), range(75, 120))


@pytest.mark.parametrize("filled", [False, True])
@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts", "flv", "avi", "webm", "mxf", "ogv", "gif"])
def test_a_half_copied_file_says_where_it_breaks_off(kind, filled, tmp_path):
    path = encode(tmp_path / f"a.{kind}", range(60))
    whole = path.read_bytes()
    # Some programs reserve the whole file before they copy into it.
    path.write_bytes(whole[: len(whole) * 6 // 10].ljust(len(whole) * filled, b"\0"))
    with pytest.raises(SolocapError, match="breaks off at") as error:
        list(Video(path).frames())
    safe = float(re.search(r"--trim :([\d.]+)", str(error.value))[1])
    assert 0.5 < safe < 1.5
    count = round(safe * FPS) + 1
    assert_plays([frame for _, frame in zip(range(count), Video(path).frames())], range(count))


def test_a_stream_with_no_length_is_known_by_its_broken_last_picture(tmp_path):
    path = encode(tmp_path / "a.mpg", range(21))
    path.write_bytes(path.read_bytes()[:-2100])
    with pytest.raises(SolocapError, match=r"breaks off at 0\.7 seconds"):
        list(Video(path).frames())


@pytest.mark.parametrize("kind", ["mp4", "mkv", "avi"])
def test_a_file_with_invalid_metadata_opens(kind, tmp_path):
    def name(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "caf????"

    path = encode(tmp_path / f"a.{kind}", range(5), prepare=name)
    data = path.read_bytes()
    assert b"caf????" in data
    path.write_bytes(data.replace(b"caf????", b"caf\xe9\xff\xfe\xc0"))
    assert_plays(Video(path).frames(), range(5))


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_only_the_named_file_is_read(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "a.ts", range(5))
    (tmp_path / name).write_text(text)
    with pytest.raises(SolocapError, match="it is a playlist"):
        Video(tmp_path / name)


def test_an_interlaced_video_shows_one_field_of_each_frame(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as movie:
        stream = movie.add_stream("libx264", FPS, {"x264-params": "tff=1", "crf": "10"})
        stream.cctx.height, stream.cctx.width = HEIGHT, WIDTH
        for column in range(0, 200, 40):
            woven = picture(column)
            woven[1::2] = picture(column + 20)[1::2]
            movie.mux(stream.encode(av.VideoFrame.from_ndarray(woven)))
        movie.mux(stream.encode())
    frames = list(Video(path).frames())
    assert len(frames) == 5
    assert np.ptp((frames[2].image()[12:36, :, 1] > 128).argmax(1)) <= 1


def test_hdr_white_is_shown_as_white(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as movie:
        stream = movie.add_stream("libx264", FPS, {"x264-params": "transfer=smpte2084"})
        stream.cctx.height, stream.cctx.width = HEIGHT, WIDTH
        white = np.full((HEIGHT, WIDTH, 3), 148, "u1")  # 203 nits
        movie.mux([*stream.encode(av.VideoFrame.from_ndarray(white)), *stream.encode()])
    assert next(Video(path).frames()).image().mean() > 220


def test_only_a_dark_picture_is_brightened():
    bright = picture(20)
    assert brightened(bright) is bright
    assert brightened(bright // 12).max() >= 150


def without_repeats(columns):
    """The column in each frame that is kept, and when it was filmed, in frames."""
    frames = [Frame(i / FPS, picture(column).copy) for i, column in enumerate(columns)]
    repeats = Repeats(signature_of)
    kept = list(repeats.removed_from(frames))
    times = repeats.filmed_at(np.array([frame.time for frame in kept]))
    return np.array([column_of(frame) for frame in kept]), times * FPS


@pytest.mark.parametrize(
    "shown",
    [
        np.arange(30) // 3 * 3,
        np.r_[0:10, [9] * 12, 22:30],
    ],
    ids=["each three times", "a stall"],
)
def test_repeated_frames_are_left_out_and_the_others_keep_their_times(shown):
    columns, times = without_repeats(shown)
    assert columns.tolist() == np.unique(shown).tolist()
    assert times == pytest.approx(columns)


def test_repeats_are_found_after_a_still_start():
    columns, _ = without_repeats(np.r_[[0] * 20, np.arange(40) // 2 * 2])
    assert columns[columns > 2].tolist() == list(range(4, 40, 2))


def test_footage_that_was_converted_to_a_higher_rate_is_timed_evenly():
    columns, times = without_repeats(np.arange(60) * 25 // 30)
    assert columns.tolist() == list(range(50))
    assert np.diff(times)[8:-8] == pytest.approx(30 / 25, abs=0.05)


def test_a_pose_that_is_held_keeps_its_frames():
    shown = np.r_[0:10, [9] * 20, 10:20]
    assert without_repeats(shown)[0].tolist() == shown.tolist()
