"""Photographs, animated images and folders of numbered images."""

import os
import struct
import zlib

import cv2
import numpy as np
import pytest

from solocap.blender_addon.footage.readers.images import open_footage
from solocap.blender_addon.footage.sources import clips_in
from solocap.core.errors import SolocapError

UPRIGHT = np.kron(np.arange(6, dtype="u1").reshape(2, 3, 1) * 50, np.ones((16, 16, 3), "u1"))
# How a picture is stored under each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT.swapaxes(0, 1)[::-1, ::-1],
    8: np.rot90(UPRIGHT, -1),
}


def flat(grey):
    return np.full((16, 16, 3), grey, "u1")


def write(folder, names):
    """Each image's grey is ten times its place in the list."""
    for index, name in enumerate(names):
        (folder / name).write_bytes(cv2.imencode(".png", flat(10 * index))[1].tobytes())


def played(source):
    """Each frame's number at 30 frames a second, and its image's place in the list."""
    frames = open_footage(source, 30).frames()
    return [(round(30 * frame.time), round(frame.image().mean() / 10)) for frame in frames]


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", [".jpg", ".png", ".webp"])
def test_a_photograph_is_upright_whatever_its_exif_orientation(kind, orientation, tmp_path):
    if not hasattr(cv2, "imencodeWithMetadata"):
        pytest.skip("this OpenCV writes no EXIF")
    exif = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    _, data = cv2.imencodeWithMetadata(
        kind, STORED[orientation].copy(), [cv2.IMAGE_METADATA_EXIF], [np.frombuffer(exif, "u1")]
    )
    (path := tmp_path / f"photo{kind}").write_bytes(data.tobytes())
    footage = open_footage(path, None)
    (frame,) = footage.frames()
    assert abs(frame.image() - UPRIGHT.astype(float)).mean() < 3
    assert footage.fps == 30


@pytest.mark.parametrize("kind", [".webp", ".png"])
def test_an_animated_image_gives_every_frame(kind, tmp_path):
    if not hasattr(cv2, "Animation"):
        pytest.skip("this OpenCV writes no animations")
    animation = cv2.Animation()
    animation.frames, animation.durations = [flat(10 * i) for i in range(4)], [100] * 4
    assert cv2.imwriteanimation(str(path := tmp_path / f"a{kind}"), animation)
    assert played(path) == [(0, 0), (3, 1), (6, 2), (9, 3)]


def test_a_heic_photograph_is_read(shared):
    (frame,) = open_footage(shared / "faults/photo.HEIC", None).frames()
    assert frame.image().shape == (667, 1000, 3)


@pytest.mark.parametrize("side", [17_000, 20_000, 2**31 - 1])
def test_an_image_that_is_too_large_is_refused_from_its_header(side, tmp_path, monkeypatch):
    data = bytearray(cv2.imencode(".png", flat(0))[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (path := tmp_path / "a.png").write_bytes(data)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(SolocapError, match="larger than 16384"):
        open_footage(path, None)


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("f8.png f9.png f10.png", [0, 1, 2]),
        ("f1.png f2.png f5.png", [0, 1, 4]),
        ("f9998.png f9999.png f0000.png f0001.png", [0, 1, 2, 3]),
        ("IMG_9998.png IMG_9999.png IMG_0001.png", [0, 1, 2]),
        ("s010_v2.1001.png s010_v2.1002.png s010_v2.1003.png", [0, 1, 2]),
        ("f1_cam2.png f2_cam2.png f3_cam2.png", [0, 1, 2]),
        ("1_720p.png 2_720p.png 3_720p.png", [0, 1, 2]),
        ("f1_0ms.png f2_33ms.png f3_67ms.png", [0, 1, 2]),
        ("t0.png t33.png t67.png t133.png", [0, 1, 2, 4]),
        (os.fsdecode(b"\xe9t\xe91.png \xe9t\xe92.png"), [0, 1]),
    ],
)
def test_a_sequence_is_ordered_and_timed_by_its_numbers(names, numbers, tmp_path):
    write(tmp_path, names.split())
    assert played(tmp_path) == list(zip(numbers, range(len(numbers))))


@pytest.mark.parametrize(
    "strays",
    [["f1 copy.png"], ["f2 (1).png", "f3 (1).png"], ["preview.mp4", "meta.json"], ["cover.jpg"]],
)
def test_other_files_beside_a_sequence_leave_it_one_clip(strays, tmp_path):
    write(tmp_path, [*(f"f{number}.png" for number in range(1, 7)), *strays])
    assert clips_in(tmp_path) == [tmp_path]
    assert played(tmp_path) == [(number, number) for number in range(6)]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a1.png a2.png b1.png b2.png", r"more than one sequence \(a1.png, b1.png\)"),
        ("c1_f1.png c1_f2.png c2_f1.png c2_f2.png", "more than one sequence"),
        ("f1.png f2.png f3.png f5000.png", "jump from f3.png to f5000.png"),
        ("f1.png f01.png f2.png", "the same number"),
    ],
)
def test_a_folder_that_is_not_one_sequence_names_the_cause(names, cause, tmp_path):
    write(tmp_path, names.split())
    with pytest.raises(SolocapError, match=cause):
        played(tmp_path)


def test_a_cameras_photographs_and_videos_are_clips_of_their_own(tmp_path):
    write(tmp_path, ["IMG_0001.jpg", "IMG_0002.jpg", "IMG_0003.jpg", "IMG_0004.mov"])
    assert clips_in(tmp_path) == sorted(tmp_path.iterdir())


def test_a_damaged_image_of_a_sequence_is_named(tmp_path):
    write(tmp_path, ["f1.png", "f2.png"])
    (tmp_path / "f3.png").write_text("no image")
    with pytest.raises(SolocapError, match=r"f3\.png: it is damaged"):
        played(tmp_path)
