"""Finding a face in pictures, and what the command makes of one without Blender."""

from functools import cache
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from faces import shapes

from solocap import api
from solocap.blender_addon.footage.detectors.face_mesh import FaceMesh
from solocap.blender_addon.footage.tracking.face_tracker import FaceTracker
from solocap.blender_addon.jobs.face_output import draw_face
from solocap.blender_addon.jobs.pipeline import write_take
from solocap.core.evidence.faces import IRISES, landmarks, line
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.face.curves import CURVES, named
from solocap.core.geometry.arrays import length

mesh = cache(FaceMesh)


def draw(picture, points, between_eyes, size):
    """Paints one face, whose eyes are `size` pixels apart. Returns its landmarks' pixels."""
    pixels = points[:, :2] * size + between_eyes

    def fill(name, colour):
        cv2.fillPoly(picture, [(16 * pixels[line(name)]).astype("i4")], colour, cv2.LINE_AA, 4)

    fill("outline", (215, 165, 135))
    fill("nostrils", (140, 95, 80))
    fill("outer_lips", (175, 95, 90))
    fill("inner_lips", (40, 15, 15))
    for side, iris in zip(("left", "right"), pixels[landmarks(*IRISES)]):
        fill(f"{side}_brow", (70, 45, 30))
        fill(f"{side}_eye", (235, 230, 225))
        cv2.circle(picture, iris.round().astype(int).tolist(), round(0.08 * size), (45, 30, 20), -1)
    return pixels


def portrait(*places, size=70, **weights):
    """A picture with a face at each place, the last one's landmarks, and a body that has it."""
    picture = np.full((400, 700, 3), 90, "u1")
    for place in places:
        pixels = draw(picture, shapes(1, **weights)[0], place, size)
    body = np.zeros((len(KEYPOINTS), 2))
    own = [KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("eye"), *KEYPOINTS.paired("ear")]
    body[own] = pixels[landmarks(4, *IRISES, 356, 127)]
    body[KEYPOINTS.paired("shoulder")] = np.add(
        place, [(2 * size, 3 * size), (-2 * size, 3 * size)]
    )
    return picture, pixels, Mock(pixels=body)


def test_the_lips_and_irises_are_found_where_they_are_drawn():
    picture, pixels, body = portrait((200, 150), jawOpen=0.7)
    (tracker := FaceTracker(mesh)).follow(picture, body, 0.0)
    chosen = np.concatenate([line("inner_lips"), landmarks(*IRISES)])
    assert length(tracker.track().pixels(chosen)[0] - pixels[chosen]).mean() < 3


def test_the_face_is_that_of_the_body_and_not_the_one_that_was_there():
    tracker, places = FaceTracker(mesh), [(200, 150), (480, 150)]
    for time, order in enumerate((places, places[::-1])):
        picture, _, body = portrait(*order)
        tracker.follow(picture, body, time / 30)
    assert tracker.track().centre[:, 0] == pytest.approx([480, 200], abs=10)


def test_a_face_is_followed_only_briefly_without_its_body():
    (picture, _, body), tracker = portrait((200, 150)), FaceTracker(mesh)
    for time, seen in ((0.0, body), (0.2, None), (1.0, None)):
        tracker.follow(picture, seen, time)
    assert (tracker.track().presence > 0).tolist() == [True, True, False]


@pytest.mark.parametrize(("size", "from_behind"), [(15, False), (70, True)])
def test_no_detector_is_made_for_a_face_that_cannot_be_read(size, from_behind):
    picture, _, body = portrait((200, 150), size=size)
    body.pixels = body.pixels[KEYPOINTS.opposite] if from_behind else body.pixels
    (tracker := FaceTracker(unused := Mock())).follow(picture, body, 0.0)
    assert (tracker.track(), unused.called) == (None, False)


def test_a_preview_shows_an_open_mouth_lower():
    lowest = []
    for weight in (0, 1):
        picture, curves = np.zeros((540, 540, 3), "u1"), np.zeros(len(CURVES))
        curves[named("jawOpen")] = weight
        draw_face(picture, curves)
        lowest.append(np.flatnonzero((picture[..., 0] > 128).any(1))[-1])
    assert lowest[1] > lowest[0] + 5


def test_a_csv_has_a_row_for_each_frame_of_the_mirrored_face(walk_take, tmp_path):
    face = np.zeros((len(walk_take.timeline), len(CURVES)))
    face[:, named("eyeBlinkLeft")] = 1
    write_take(walk_take.revised(face=face), take := tmp_path / "take.solocap")
    api.capture(take, tmp_path / "face.csv", mirror=True)
    table = np.genfromtxt(tmp_path / "face.csv", delimiter=",", names=True)
    assert table["EyeBlinkRight"].tolist() == [1] * len(face)


def test_a_csv_of_a_take_without_a_face_is_refused(walk_take, tmp_path):
    write_take(walk_take, take := tmp_path / "take.solocap")
    assert "no face was captured" in api.capture(take, tmp_path / "face.csv")[0].error
    assert list(tmp_path.iterdir()) == [take]


def test_a_close_up_without_shoulders_is_captured(shared, tmp_path):
    clip = shared / "footage/faces/talking.mp4"
    api.capture(clip, tmp_path / "face.csv", trim=(9.2, 10.3))
    jaw = np.genfromtxt(tmp_path / "face.csv", delimiter=",", names=True)["JawOpen"]
    assert (jaw[0] < 0.05, jaw[-1] > 0.5) == (True, True)
