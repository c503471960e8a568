"""Footage as people bring it: however it was saved, and whoever is in it."""

from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.extraction import detector, extract_evidence
from solocap.blender_addon.footage.readers.frames import Frame
from solocap.blender_addon.footage.readers.images import open_footage
from solocap.blender_addon.footage.readers.video import Video
from solocap.blender_addon.footage.tracking.identities import find_identities
from solocap.blender_addon.jobs import pipeline
from solocap.blender_addon.jobs.job import Job, Options
from solocap.core.capture import capture
from solocap.core.editing.doubt import gaps, unseen
from solocap.core.errors import SolocapError
from solocap.core.evidence.keypoints import enough_joints
from solocap.core.geometry.arrays import length
from solocap.core.lifting.anatomy import EDGES
from solocap.core.settings import WHOLE, Reading, Settings


class Reel:
    """Footage that is in memory."""

    def __init__(self, images, fps=30.0):
        self.images, self.fps, self.duration = images, fps, len(images) / fps

    def frames(self, start=0.0):
        return (
            Frame(i / self.fps, image.copy)
            for i, image in enumerate(self.images)
            if i >= start * self.fps - 0.5
        )

    def samples(self, times):
        return (next(self.frames(time)) for time in times)


def seen(footage, quality="standard", **reading):
    return extract_evidence(footage, Reading(**reading), quality, lambda _: None)[0]


@pytest.fixture(scope="module")
def images():
    return [frame.image() for frame in islice(Video(DEMO_CLIP).frames(), 90)]


@pytest.fixture(scope="module")
def plain(images):
    return seen(Reel(images[:12]))


def encode(
    path, images, codec="libx264", pixels="yuv420p", stamps=None, turn=0, squeeze=1, scale=1, fps=30
):
    with av.open(path, "w") as movie:
        options = {"crf": "16", "preset": "veryfast"} if codec.startswith("libx") else {}
        stream = movie.add_stream(codec, fps, options)
        pictures = [
            cv2.resize(np.rot90(each, -turn // 90), None, fx=scale / squeeze, fy=scale)
            for each in images
        ]
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        stream.cctx.bit_rate = 8_000_000
        stream.cctx.sample_aspect_ratio = Fraction(squeeze)
        if turn:
            stream.set_display_rotation(turn)
        for index, picture in zip(stamps or range(len(images)), pictures):
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = index, Fraction(1, fps)
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    return path


def assert_same(evidence, plain):
    assert (evidence.timeline.frame_count, evidence.timeline.fps, len(evidence.recording.cuts)) == (
        12,
        30,
        0,
    )
    scale = np.divide(plain.recording.image_size, evidence.recording.image_size)
    assert scale[0] == pytest.approx(scale[1], rel=0.01)
    assert length(evidence.track.pixels * scale - plain.track.pixels)[:, :12].mean() < 3


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        *((f"tag {turn}.mov", {"turn": turn}) for turn in (90, 180, 270)),
        ("ten bits.mp4", {"codec": "libx265", "pixels": "yuv420p10le"}),
        ("prores.mov", {"codec": "prores_ks", "pixels": "yuv422p10le"}),
        ("vp9.webm", {"codec": "libvpx-vp9"}),
        ("mjpeg.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("late start.ts", {"stamps": range(300, 312)}),
        ("no count.h264", {}),
        ("anamorphic.mp4", {"squeeze": 2}),
        ("été 100%d 4K.MP4", {"scale": 6}),
    ],
)
def test_the_same_footage_saved_another_way_gives_the_same_points(
    name, saved, images, plain, tmp_path
):
    assert_same(seen(Video(encode(tmp_path / name, images[:12], **saved))), plain)


def test_an_image_sequence_is_a_video_and_a_photograph_one_pose(images, plain, tmp_path):
    for number, image in enumerate(images[:12], 5):
        cv2.imwrite(str(tmp_path / f"shot2_{number}.png"), image[..., ::-1].astype("u2") * 257)
    (tmp_path / ".DS_Store").write_text("left by a file manager")
    assert_same(seen(open_footage(tmp_path, 30)), plain)
    with pytest.raises(SolocapError, match="--fps"):
        open_footage(tmp_path, None)

    jpeg = cv2.imencode(".jpg", np.rot90(images[0][..., ::-1]))[1].tobytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"  # turn right
    (tmp_path / "photo.jpg").write_bytes(
        jpeg[:2] + b"\xff\xe1\0" + bytes([len(exif) + 2]) + exif + jpeg[2:]
    )
    [take] = pipeline.takes_of(Job(tmp_path / "photo.jpg", tmp_path, Options()), lambda *_: None)
    assert length(take.evidence.track.pixels[0] - plain.track.pixels[0])[:12].mean() < 4
    assert (len(take.keyed_motion().root), 0 in take.performance.finds.searched) == (
        1,
        True,
    )


def test_keys_follow_the_timestamps_of_a_variable_rate(images, tmp_path):
    stamps = [*range(10), *range(10, 30, 3), *range(30, 40)]
    evidence = seen(Video(encode(tmp_path / "a.mp4", [images[i] for i in stamps], stamps=stamps)))
    assert (
        evidence.recording.times * 30,
        evidence.timeline.frame_count,
        len(evidence.recording.cuts),
    ) == (
        pytest.approx(stamps),
        40,
        0,
    )


@pytest.mark.parametrize(
    ("fps", "slow_motion", "looks", "keys"), [(5, 1, 8, 8), (240, 1, 1, 8), (30, 4, 2, 3)]
)
def test_any_rate_lasts_as_long_as_it_did_in_life(fps, slow_motion, looks, keys, images):
    evidence = seen(Reel(images[:8], fps), slow_motion=slow_motion)
    assert (
        len(evidence.recording.times),
        len(capture(evidence, Settings()).keyed_motion().root),
    ) == (
        looks,
        keys,
    )


def test_a_trim_reads_only_its_frames_and_a_draft_every_second(plain):
    evidence = seen(Video(DEMO_CLIP), trim=(0.2, 0.3))
    assert (evidence.timeline.start, evidence.timeline.frame_count) == (pytest.approx(0.2), 4)
    assert length(evidence.track.pixels - plain.track.pixels[6:10])[:, :12].mean() < 4
    draft = seen(Video(DEMO_CLIP), "draft", trim=(0, 0.4))
    assert (len(draft.recording.times), draft.timeline.frame_count) == (7, 13)


def test_footage_past_the_limits_is_refused_unread(images, tmp_path):
    long = Reel([])
    long.duration = 3601
    with pytest.raises(SolocapError, match="longer than 60 minutes"):
        seen(long)
    cv2.imwrite(str(tmp_path / "wide.png"), np.zeros((2, 17000), "u1"))
    with pytest.raises(SolocapError, match="larger than 16384"):
        open_footage(tmp_path / "wide.png", None)


def crossing(images):
    """The demo's performer goes right, behind a smaller double in other colours who goes left."""
    bones = [*EDGES, (0, 9), (3, 6), (12, 12)]
    size, made = images[0].shape[1::-1], []
    for image, points, shift in zip(
        images, seen(Reel(images)).track.pixels, np.linspace(-170, 170, len(images))
    ):
        cut_out, picture = np.zeros(size[::-1], "u1"), np.full_like(image, 150)
        for bone in bones:
            cv2.line(
                cut_out, *points[list(bone)].astype(int).tolist(), 1, 60 if bone[0] == 12 else 36
            )
        for colours, scale, at in ((image, 1, shift), (image[..., [1, 2, 0]], 0.85, 50 - shift)):
            move = np.array([[scale, 0, at], [0, scale, 400 * (1 - scale)]])
            where = cv2.warpAffine(cut_out, move, size) > 0
            picture[where] = cv2.warpAffine(np.ascontiguousarray(colours), move, size)[where]
        made.append(picture)
    return Reel(made)


def test_two_people_who_cross_each_keep_their_own_take(images):
    footage = crossing(images[:60])
    assert len(find_identities(detector(), footage, WHOLE)) == 2
    for person, way in ((1, 1), (2, -1)):
        evidence = seen(footage, person=person)
        across = way * (
            evidence.track.pixels[:, :12, 0].mean(1) - evidence.recording.image_size[0] / 2
        )
        assert enough_joints(evidence.track.confidence)[[0, -1]].all()
        assert across[0] < -100 and across[-1] > 100
    with pytest.raises(SolocapError, match="no person 3: 2 found"):
        seen(footage, person=3)


def side_by_side(image, other, scale):
    """The performer at the picture's edge, and `other` scaled, in its middle."""
    left, middle = (each[:, 160:-160] for each in (image, other))
    middle = cv2.resize(middle, None, fx=scale, fy=scale)
    rows = len(left) - len(middle)
    return np.hstack([left, np.pad(middle, ((rows, 0), (0, 300), (0, 0)), "edge")])


def test_a_dancer_comes_before_their_reflection(images):
    footage = Reel([side_by_side(image, image[:, ::-1], 0.85) for image in images[:9]])
    people = find_identities(detector(), footage, WHOLE)
    on_the_left = [{a.next_box.centre[0] < 320 for a in each.appearances} for each in people]
    assert on_the_left == [{True}, {False}]
    assert (seen(footage).track.pixels[:, :12, 0].mean(1) < 320).all()


def test_a_persons_number_holds_whatever_the_trim(images):
    """The second person is the more prominent while they are there, but comes late."""
    others = [image[..., [1, 2, 0]] if i >= 12 else 0 * image for i, image in enumerate(images)]
    footage = Reel([side_by_side(a, b, 1) for a, b in zip(images[:18], others)])
    for person, on_the_left in ((1, True), (2, False)):
        evidence = seen(footage, "draft", trim=(0.45, 0.55), person=person)
        assert ((evidence.track.pixels[:, :12, 0].mean(1) < 320) == on_the_left).all()


def test_a_stall_is_no_cut(images):
    evidence = seen(Reel([*images[10:22], *[images[21]] * 8, *images[30:42]]))
    assert evidence.recording.times * 30 == pytest.approx([*range(12), *range(20, 32)])
    assert not len(evidence.recording.cuts)


def test_a_short_gap_is_bridged_and_a_long_one_held_and_marked(images):
    blank = np.isin(range(90), [10, 11, *range(35, 65)])
    take = capture(
        seen(Reel([np.full_like(i, 110) if b else i for i, b in zip(images, blank)])), Settings()
    )
    assert gaps(take)[:65].tolist() == blank[:65].tolist() and not gaps(take)[69:].any()
    steps = length(np.diff(take.motion.places(), axis=0)).max(1)
    assert steps[8:13].max() < 0.2 and steps[40:60].max() < 0.05
    assert np.ptp(take.motion.root, axis=0).max() < 0.6


@pytest.mark.parametrize("resumes", [28, 46, 73])
def test_a_jump_cut_amid_fast_motion_is_found(resumes, images):
    assert seen(Reel(images[8:20] + images[resumes : resumes + 12])).recording.cuts.tolist() == [12]


def test_a_waist_up_crop_has_calm_legs_that_are_marked(images):
    take = capture(seen(Reel([image[:270] for image in images[:45]])), Settings())
    assert unseen(take)[:, ::2].all()
    assert length(np.diff(take.motion.places()[:, 13] - take.motion.root, axis=0)).max() < 0.03


@pytest.mark.parametrize("change", ["small", "lying"])
def test_someone_small_or_lying_is_found_and_kept(change, images):
    if change == "small":
        changed = [
            np.pad(image, ((300, 300), (1100, 180), (0, 0)), "edge") for image in images[:10]
        ]
    else:
        changed = [np.rot90(image) for image in images[:10]]
    assert enough_joints(seen(Reel(changed)).track.confidence).all()


def test_a_rotation_tag_of_a_real_phone_is_applied(shared):
    plain, tagged = (
        seen(Video(shared / "footage" / n))
        for n in ("basketball_portrait.mp4", "basketball_rotation_tag.mov")
    )
    assert tagged.recording.image_size == plain.recording.image_size == (1080, 1920)
    assert np.median(length(tagged.track.pixels - plain.track.pixels)) < 10


def test_a_trimmed_clip_has_the_frames_that_play(shared):
    evidence = seen(Video(shared / "footage/trimmed_phone_clip.mp4"))
    assert (evidence.timeline.frame_count, evidence.timeline.fps, evidence.recording.times[0]) == (
        75,
        60,
        0,
    )


def test_the_cuts_of_a_real_edit_are_found(shared):
    evidence = seen(Video(shared / "footage/walk_styles_cuts.mp4"), trim=(2, 8))
    frames = (
        evidence.timeline.footage_seconds(evidence.recording.times[evidence.recording.cuts])
        * evidence.timeline.fps
    )
    assert frames == pytest.approx([105, 218], abs=0.5)
