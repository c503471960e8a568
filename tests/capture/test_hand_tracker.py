"""Which hand the tracker accepts for an arm, and when it does not look at all."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import puppet
from solocap.blender_addon.footage.detectors.hand_landmarks import HandDetection
from solocap.blender_addon.footage.tracking.hand_tracker import HandTracker
from solocap.blender_addon.jobs import pipeline
from solocap.blender_addon.jobs.job import Job, Options
from solocap.core.body import Body
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length
from solocap.core.hands.skeleton import directions_of, from_wrists, preset

IMAGE = np.zeros((*puppet.SIZE[::-1], 3), "u1")
WRISTS = KEYPOINTS.paired("wrist")


def body_at(distance):
    track = puppet.film(puppet.turned(puppet.punch()[:1], 65), (0, -distance, 1.2)).track
    pixels = track.pixels[0]
    pixels[KEYPOINTS.paired("index", "pinky")] = pixels[WRISTS].repeat(2, 0) - (0, 100 / distance)
    return SimpleNamespace(pixels=pixels, confidence=track.confidence[0])


BODY = body_at(3)


def hand(side, wrist=None, size=1.0):
    shape = 500 * size * from_wrists(Body.standard(), preset("flat")) @ rot.inverse(puppet.PALMS)
    wrist = BODY.pixels[WRISTS[side]] if wrist is None else wrist
    return HandDetection(shape[side] + np.append(wrist, 0), 1.0, side)


def follow(hands, body=BODY, frames=4):
    """How often each side was read, by a detector that gives the hand nearest to the box."""
    boxes = []

    def detect(_, box):
        boxes.append(box)
        return min(hands, key=lambda each: length(each.landmarks[:, :2].mean(0) - box.centre))

    tracker = HandTracker(lambda: SimpleNamespace(detect=detect))
    for _ in range(frames):
        tracker.follow(IMAGE, body)
    track = tracker.track()
    return (track.confidence > 0).sum(0).tolist() if track else [0, 0], len(boxes)


def test_a_tracked_hand_costs_one_detection_a_frame():
    assert follow([hand(0), hand(1)]) == ([4, 4], 2 * 4)


def test_hands_too_small_to_read_cost_nothing():
    assert follow([hand(0), hand(1)], body_at(9)) == ([0, 0], 0)


def test_a_hidden_hand_does_not_take_the_other_hand():
    assert follow([hand(1)])[0] == [0, 4]


def test_one_hand_of_doubtful_side_goes_to_one_arm():
    middle = BODY.pixels[WRISTS].mean(0)
    close = SimpleNamespace(pixels=BODY.pixels.copy(), confidence=BODY.confidence)
    close.pixels[WRISTS] = middle
    assert follow([replace(hand(0, middle), right=0.45)], close)[0] == [4, 0]


@pytest.mark.parametrize(
    "other",
    [hand(0, BODY.pixels[WRISTS[0]] + (90, 0)), hand(0, size=2.5), hand(0, size=0.25)],
    ids=["beside", "nearer", "further"],
)
def test_another_persons_hand_is_not_taken(other):
    assert follow([other])[0] == [0, 0]


def test_a_lost_hand_is_looked_for_less_often():
    assert follow([replace(hand(0), presence=0.0)], frames=30)[1] < 25


def test_the_sign_for_no_has_two_fingers_out_and_two_in(shared):
    job = Job(shared / "footage/signs/no.mkv", shared, Options.of(trim=(1.0, 1.5), face="off"))
    [take] = pipeline.takes_of(job, lambda *_: None)
    ahead = np.median(directions_of(take.performance.fingers[:, 1])[:, 1:, 1, 0], 0)
    assert ahead[:2].min() > 0.6 and ahead[2:].max() < 0.2
