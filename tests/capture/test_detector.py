"""The detector, its models and the background."""

from itertools import islice

import cv2
import numpy as np
import pytest

from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.detectors.blazepose import OUTPUTS, BlazePose
from solocap.blender_addon.footage.detectors.detector import Box, flip_test
from solocap.blender_addon.footage.detectors.model import Model
from solocap.blender_addon.footage.detectors.weights import (
    FOLDER_VARIABLE,
    LANDMARK_MODEL,
    PERSON_MODEL,
    read_model,
)
from solocap.blender_addon.footage.readers.frames import nearest_standard
from solocap.blender_addon.footage.readers.video import Video
from solocap.blender_addon.footage.tracking.background import BackgroundTracker, find_edges
from solocap.blender_addon.footage.tracking.tracker import Tracker
from solocap.core.errors import SolocapError
from solocap.core.evidence.camera import Lens, camera_rotations
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length


@pytest.fixture(scope="module")
def images():
    return [frame.image() for frame in islice(Video(DEMO_CLIP).frames(), 12)]


@pytest.fixture(scope="module")
def detector():
    return BlazePose()


@pytest.mark.parametrize("mirrored", [False, True])
def test_heat_maps_peak_on_the_joints_in_either_kind_of_crop(images, detector, mirrored):
    first = Tracker(detector).follow(images[0], 0)
    found = detector.detect(images[0], Box(first.next_box.centre, first.next_box.up, mirrored))
    peaks = found.peaks()
    assert (np.diff(peaks[..., 2]) <= 0).all() and peaks[:, 0, 2].mean() > 0.6 > 5 * peaks[
        :, 1, 2
    ].mean()
    assert np.median(length(peaks[:, 0, :2] - found.pixels[:12])) < found.box.side / 50
    assert length(found.pixels - first.pixels)[:12].mean() < found.box.side / 40


def test_someone_upside_down_is_found(images, detector):
    upright = Tracker(detector).follow(images[0], 0)
    flipped = Tracker(detector).follow(np.rot90(images[0], 2).copy(), 0)
    assert length(images[0].shape[1::-1] - flipped.pixels - upright.pixels)[:12].mean() < 10


def test_pruning_the_mask_changes_no_other_output():
    image = np.random.default_rng(0).random((256, 256, 3), "f4")
    outputs, pruned = (Model(LANDMARK_MODEL, 1, each)(image) for each in ((), OUTPUTS))
    assert [a.tolist() for a in pruned] == [a.tolist() for a in outputs[:2] + outputs[3:]]


def test_models_are_read_from_a_named_folder_and_checked(tmp_path, monkeypatch):
    folder = tmp_path / "mes modèles 模型"
    folder.mkdir()
    model = read_model(PERSON_MODEL)
    (folder / PERSON_MODEL).write_bytes(model)
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    assert read_model(PERSON_MODEL) == model
    with pytest.raises(SolocapError, match="cannot read"):
        read_model(LANDMARK_MODEL)
    (folder / LANDMARK_MODEL).write_bytes(model)
    with pytest.raises(SolocapError, match="is not the model"):
        read_model(LANDMARK_MODEL)


@pytest.mark.parametrize("degrees_a_frame", [0.0, 0.6])
def test_the_background_shows_how_the_camera_turned(degrees_a_frame):
    rng, lens = np.random.default_rng(0), Lens(30, (640, 360))
    wall = cv2.resize(
        rng.integers(0, 255, (40, 120, 3), "u1"), (1920, 640), interpolation=cv2.INTER_NEAREST
    )
    to_wall = np.array([[lens.pixels, 0, 960], [0, lens.pixels, 320], [0, 0, 1]])
    from_image = np.linalg.inv([[lens.pixels, 0, 320], [0, lens.pixels, 180], [0, 0, 1]])
    tracker, steps = BackgroundTracker(), []
    for frame in range(41):
        turn = rot.from_vector(np.radians(frame * degrees_a_frame) * rot.Y)
        image = cv2.warpPerspective(
            wall, to_wall @ turn @ from_image, lens.image_size, flags=cv2.WARP_INVERSE_MAP | 1
        )
        left = 100 + 8 * frame  # somebody crosses the picture
        image[60:340, left : left + 100] = wall[:280, :100]
        steps.append(
            tracker.follow(
                image, np.array([[[left, 60], [left + 100, 60], [left + 100, 340], [left, 340]]])
            )[0]
        )
    assert np.degrees(rot.angle(camera_rotations(np.array(steps), lens)[-1] @ turn)) < 0.3


def test_edges_are_found_except_on_the_performer():
    image = np.zeros((480, 640, 3), "u1")
    image[50:400, 100:140] = image[100:300, 450:470] = 255
    edges = find_edges(image, np.array([[[440, 100], [480, 300], [440, 300], [480, 100]]]))
    tall = edges[abs(edges[:, 0, 1] - edges[:, 1, 1]) > 100]
    assert sorted(tall[:, 0, 0]) == pytest.approx([100, 140], abs=1)


@pytest.mark.parametrize(
    ("fps", "standard"), [(23.98, 23.976), (29.83, 29.97), (30.02, 30), (59.75, 59.94), (12.1, 12)]
)
def test_frame_rates_become_standard(fps, standard):
    assert nearest_standard(fps) == pytest.approx(standard, abs=1e-3)


def test_a_second_look_lies_between_the_two(images, detector):
    first = Tracker(detector).follow(images[0], 0)
    mirrored = detector.detect(images[0], Box(first.box.centre, first.box.up, True))
    both = flip_test(first, detector, images[0])
    apart = length(first.pixels - mirrored.pixels)[:12]
    assert length(both.pixels - first.pixels)[:12] == pytest.approx(apart / 2, rel=0.3)
    assert flip_test(first, detector, 0 * images[0]) is first
