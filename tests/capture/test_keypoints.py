"""Other tools' keypoint files."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import puppet
from solocap.blender_addon.footage.keypoints import read_keypoints as read_everyone
from solocap.blender_addon.footage.sources import clips_in
from solocap.core.capture import capture
from solocap.core.errors import SolocapError
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.settings import Reading, Settings

READING = Reading(30, puppet.SIZE)
# Where each tool puts our twelve joints, by its own documentation.
COCO = [11, 13, 15, 5, 7, 9, 12, 14, 16, 6, 8, 10]
BODY_25 = [12, 13, 14, 5, 6, 7, 9, 10, 11, 2, 3, 4]
COCO_18 = [11, 12, 13, 5, 6, 7, 8, 9, 10, 2, 3, 4]


def read_keypoints(source, reading):
    [evidence] = read_everyone(source, reading)
    return evidence


def laid_out(person, places, count):
    rows = np.zeros((count, 3))
    rows[places] = person
    return rows


def write(form, frames, folder):
    """`frames` holds each frame's people, as (12, 3)."""

    def flat(person, places=COCO, count=17):
        return laid_out(person, places, count).ravel().tolist()

    everyone = [(frame, person) for frame, people in enumerate(frames) for person in people]
    if form.startswith("openpose"):
        layout = (BODY_25, 25) if form.endswith("25") else (COCO_18, 18)
        for frame, people in enumerate(frames):
            found = {"people": [{"pose_keypoints_2d": flat(person, *layout)} for person in people]}
            (folder / f"take2_{frame + 98:012}_keypoints.json").write_text(json.dumps(found))
        return folder
    instances = [
        [
            {
                "keypoints": (rows := laid_out(p, COCO, 133))[:, :2].tolist(),
                "keypoint_scores": rows[:, 2].tolist(),
            }
            for p in people
        ]
        for people in frames
    ]
    mmpose = [{"frame_id": frame + 1, "instances": each} for frame, each in enumerate(instances)]
    document = {
        "coco": {
            "images": [
                {"id": frame, "width": 1920, "height": 1080} for frame in range(len(frames))
            ][::-1],
            "annotations": [
                {"image_id": f, "category_id": 1, "keypoints": p[::-1].ravel().tolist()}
                for f, p in everyone
            ],
            "categories": [{"id": 1, "keypoints": KEYPOINTS.names[:12][::-1]}],
        },
        "alphapose": [
            {"image_id": f"{frame}.jpg", "keypoints": flat(person, count=26)}
            for frame, person in everyone
        ][::-1],
        "mmpose": {"meta_info": {}, "instance_info": mmpose},
        "mmpose inferencer": mmpose,
        "mmpose predictions": instances,
    }[form]
    (folder / "take.json").write_text(json.dumps(document), encoding="utf-8-sig")
    return folder / "take.json"


def people_of(joints, **camera):
    return np.dstack(
        [puppet.film(joints, **camera).track.pixels[:, :12], np.full((len(joints), 12), 0.75)]
    )


FORMS = ["coco", "openpose 25", "openpose 18", "alphapose", "mmpose", "mmpose inferencer"]
FORMS += ["mmpose predictions"]


@pytest.mark.parametrize("form", FORMS)
@given(
    st.sets(st.integers(2, 9), max_size=4),
    st.sets(st.integers(0, 11), max_size=5),
    st.sampled_from([0, np.nan, 1e30]),
)
def test_every_format_gives_the_same_points_with_gaps_and_lost_joints(form, empty, lost, spoilt):
    person = people_of(puppet.walk(0.4))
    written = person.copy()
    written[5, list(lost), :2], person[5, list(lost)], person[list(empty)] = spoilt, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        frames = [[] if frame in empty else [each] for frame, each in enumerate(written)]
        evidence = read_keypoints(write(form, frames, Path(folder)), READING)
    assert (np.dstack([evidence.track.pixels, evidence.track.confidence])[:, :12] == person).all()
    assert not evidence.track.confidence[:, 12:].any()


def test_two_people_who_cross_and_hide_each_other_stay_apart(tmp_path):
    near, far = people_of(puppet.walk()), people_of(puppet.walk(heading=-90), eye=(0, -5, 1.2))
    rng = np.random.default_rng(0)
    frames = [
        list(rng.permutation([a, b])) if abs(i - 45) > 4 else [a]
        for i, (a, b) in enumerate(zip(near, far))
    ]
    path = write("alphapose", frames, tmp_path)
    for number, person in enumerate((near, far), 1):
        evidence = read_keypoints(path, Reading(30, puppet.SIZE, person=number))
        found = evidence.track.confidence[:, 0] > 0
        assert (
            evidence.track.pixels[found, :12] == person[found, :, :2]
        ).all() and found.sum() >= 81


def test_a_persons_number_holds_whatever_the_trim(tmp_path):
    first, second = (people_of(puppet.walk(2), eye=(x, y, 1.2)) for x, y in ((0, -5), (3, -4)))
    frames = [[a] * (i < 50) + [b] * (i >= 40) for i, (a, b) in enumerate(zip(first, second))]
    path = write("alphapose", frames, tmp_path)
    for number, person in enumerate((first, second), 1):
        evidence = read_keypoints(path, replace(READING, trim=(1.4, 1.9), person=number))
        assert (evidence.track.pixels[0, :12] == person[42, :, :2]).all()
    assert read_keypoints(path, replace(READING, trim=(1.7, 1.9))).track.person == 2
    with pytest.raises(SolocapError, match="person 2 is not in the trimmed part"):
        read_keypoints(path, replace(READING, trim=(0, 1), person=2))


def write_numbered(form, people, folder):
    """`people` has one person for each frame number. Nothing but names gives their order."""
    shuffled = np.random.default_rng(0).permutation(list(people)).tolist()
    rows = {frame: laid_out(people[frame], COCO, 17) for frame in shuffled}
    if form == "sep-json":
        for frame in shuffled:
            points = laid_out(people[frame], COCO_18, 18).ravel().tolist()
            document = {"version": "AlphaPose v0.3", "people": [{"pose_keypoints_2d": points}]}
            (folder / f"{frame}.json").write_text(json.dumps(document))
        return folder
    if form == "mmpose":
        for frame, row in rows.items():
            document = [{"keypoints": row[:, :2].tolist(), "keypoint_scores": row[:, 2].tolist()}]
            (folder / f"frame_{frame:04}.json").write_text(json.dumps(document))
        return folder
    listed = [{"image_id": f"{f}.jpg", "keypoints": r.ravel().tolist()} for f, r in rows.items()]
    coco = {
        "images": [{"id": i, "file_name": f"take2/f{f}_720p.jpg"} for i, f in enumerate(rows)],
        "annotations": [each | {"image_id": i} for i, each in enumerate(listed)],
    }
    (folder / "a.json").write_text(json.dumps(coco if form == "coco" else listed))
    return folder / "a.json"


@pytest.mark.parametrize(
    "kept", [range(25), range(0, 25, 2), [*range(8), *range(16, 25)]], ids=["all", "half", "gap"]
)
@pytest.mark.parametrize("form", ["coco", "alphapose", "sep-json", "mmpose"])
def test_frames_are_ordered_and_timed_by_their_file_names(form, kept, tmp_path):
    person = people_of(puppet.walk(1))
    source = write_numbered(form, {frame: person[frame] for frame in kept}, tmp_path)
    assert clips_in(tmp_path) == [source]
    evidence = read_keypoints(source, READING)
    seen = evidence.track.confidence[:, 0] > 0
    assert evidence.timeline.frame_count == 25
    assert evidence.recording.times[seen] * 30 == pytest.approx(list(kept))
    assert (evidence.track.pixels[seen, :12] == person[list(kept), :, :2]).all()


def test_repeated_keypoints_are_left_out(tmp_path):
    person = people_of(puppet.walk(0.5)).repeat(2, axis=0)
    evidence = read_keypoints(write("coco", person[:, None], tmp_path), READING)
    assert evidence.recording.times * 30 == pytest.approx(range(0, 30, 2))


@pytest.mark.parametrize("form", ["coco", "alphapose"])
def test_points_outside_the_picture_are_refused_until_its_size_is_given(form, tmp_path):
    path = write(form, people_of(puppet.walk(0.2))[:, None] * (4, 4, 1), tmp_path)
    with pytest.raises(SolocapError, match="outside the picture of 1920x1080"):
        read_keypoints(path, READING)
    assert read_keypoints(path, Reading(30, (7680, 4320))).recording.image_size == (7680, 4320)


def test_a_leap_of_the_whole_body_is_a_cut(tmp_path):
    person = people_of(np.concatenate([puppet.walk(1), puppet.walk(1) - (1.5, 0, 0)]))
    assert read_keypoints(
        write("coco", person[:, None], tmp_path), READING
    ).recording.cuts.tolist() == [30]


def test_whole_body_annotations_bring_feet_and_hands(tmp_path):
    document = puppet.as_coco(puppet.film(puppet.walk(0.1)))
    for each in document["annotations"]:
        each["foot_kpts"] = np.column_stack([np.arange(1, 7), np.ones((6, 2))]).ravel().tolist()
        each["righthand_kpts"] = (
            np.column_stack([np.arange(1, 22), np.ones((21, 2))]).ravel().tolist()
        )
    (tmp_path / "a.json").write_text(json.dumps(document))
    found = dict(
        zip(KEYPOINTS.names, read_keypoints(tmp_path / "a.json", READING).track.pixels[0, :, 0])
    )
    names = (
        "left_toe",
        "left_heel",
        "right_toe",
        "right_heel",
        "right_thumb",
        "right_index",
        "right_pinky",
    )
    assert [found[name] for name in names] == [1, 3, 4, 6, 4, 6, 18]


words = st.sampled_from(
    [
        "people",
        "images",
        "annotations",
        "keypoints",
        "instances",
        "image_id",
        "frame_id",
        "id",
        "instance_info",
        "meta_info",
        "pose_keypoints_2d",
    ]
)
anything = st.recursive(
    st.none() | st.floats() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner),
    max_leaves=12,
)


@given(anything)
def test_any_other_json_is_refused_with_a_message(document):
    with tempfile.TemporaryDirectory() as folder, pytest.raises(SolocapError):
        (path := Path(folder) / "a.json").write_text(json.dumps(document))
        read_keypoints(path, READING)


def test_what_is_missing_or_too_much_is_named(tmp_path):
    person = people_of(puppet.walk(0.2))
    path = write("alphapose", person[:, None], tmp_path)
    for reading, cause in ((Reading(30), "--image-size"), (Reading(None, puppet.SIZE), "--fps")):
        with pytest.raises(SolocapError, match=cause):
            read_keypoints(path, reading)
    with pytest.raises(SolocapError, match="fractions of the picture"):
        read_keypoints(write("alphapose", person[:, None] / (1920, 1080, 1), tmp_path), READING)
    write("alphapose", person[:, None], tmp_path).write_text(
        path.read_text().replace('"5.jpg"', '"999999999999.jpg"')
    )
    with pytest.raises(SolocapError, match="longer than 60 minutes"):
        read_keypoints(path, READING)
    with path.open("wb") as file:
        file.truncate(501_000_000)
    with pytest.raises(SolocapError, match="larger than 500 MB"):
        read_keypoints(path, READING)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("alphapose_coco17.json", 122),
        ("openpose_body25", 81),
        ("openpose_coco18_keypoints.json", 1),
        ("deeplabcut_mouse.csv", "not a human body's"),
        ("mmpose_3d_h36m.json", "holds 3D points"),
        ("coco_wholebody_annotations.json", "not the frames of one video"),
    ],
)
def test_real_files_are_captured_or_refused_with_the_reason(name, expected, shared):
    if isinstance(expected, str):
        with pytest.raises(SolocapError, match=expected):
            capture(read_keypoints(shared / "keypoints" / name, READING), Settings())
    else:
        motion = capture(
            read_keypoints(shared / "keypoints" / name, READING), Settings()
        ).keyed_motion()
        assert (len(motion.root), 0.4 < np.median(motion.root[:, 2]) < 1.1) == (expected, True)
