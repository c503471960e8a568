"""Follows a performer's two hands from frame to frame, led by the body."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....core.body import JOINTS, SITES, Body
from ....core.evidence.hands import LANDMARK_COUNT, HandTrack
from ....core.evidence.keypoints import JOINT_KEYPOINTS, KEYPOINTS
from ....core.geometry.arrays import FloatArray, IntArray, length, ramp, unit
from ..detectors.detector import Box, Detection
from ..detectors.hand_landmarks import HandDetection, HandLandmarks

_ARMS = KEYPOINTS.paired("elbow", "wrist", "index", "pinky").reshape(2, -1)
# Pairs of joints whose length in the picture gives its scale, unless all point at the camera.
_RULERS = [("LeftArm", "RightArm")] + [
    (side + first, side + second)
    for side in ("Left", "Right")
    for first, second in (("Arm", "ForeArm"), ("ForeArm", "Hand"), ("UpLeg", "Arm"))
]
_ENDS = np.array([[list(JOINTS).index(SITES.index(name)) for name in two] for two in _RULERS]).T
_PALM = 0.09  # metres from the wrist to the knuckles
_RULER_PALMS = length(np.subtract(*Body.standard().rest[JOINTS][_ENDS])) / _PALM

_SMALLEST_PALM = 20.0  # pixels; the fingers of a smaller hand cannot be read
_SIZE_FRAMES = 15
_PRESENT, _HANDED = (0.3, 0.9), (0.3, 0.7)  # chances over which confidence rises from 0 to 1
_HINT = 0.1  # presence from which a detection is worth following
_FIRST_BOX = 2.7  # palms a side
_FROM_WRIST = 1.2  # palms between the hand's wrist and the arm's, at most
_SIZES = (0.4, 1.7)  # of a hand's palm, against what the body leads one to expect
_SAME_HAND = 0.35  # palms between the landmarks of two detections of one hand, on average
_MISSES = 3  # frames in a row on which a lost hand is looked for; after that, on one in so many


class HandTracker:
    """Tracks both hands of one person. The model is loaded when a hand is first large enough."""

    def __init__(self, detector: Callable[[], HandLandmarks]) -> None:
        self._detector = detector
        self._rows: list[tuple[FloatArray, ...]] = []
        self._palms = deque[float](maxlen=_SIZE_FRAMES)
        self._last: list[HandDetection | None] = [None, None]
        self._last_wrists, self._misses = np.zeros((2, 2)), [0, 0]
        self._frames = 0

    def follow(self, image: IntArray, body: Detection | None) -> None:
        """Reads the next frame, in which the performer's `body` was or was not found."""
        self._frames += 1
        hands: list[HandDetection | None] = [None, None]
        if body and (palm := self._palm(body)) >= _SMALLEST_PALM:
            hands = _apart([self._detect(image, body, side, palm) for side in (0, 1)], palm)
            self._last_wrists = body.pixels[_ARMS[:, 1]]
        for side, hand in enumerate(hands):
            sure = bool(hand and _sure(hand, side))
            self._misses[side] = 0 if sure else self._misses[side] + 1
            # A doubtful hand still shows where to look next, but only once.
            hint = (
                hand and hand.presence > _HINT and (self._misses[side] < 2 or not self._last[side])
            )
            self._last[side] = hand if hint else None
            self._rows.append(_row(hand if sure else None, side))

    def track(self) -> HandTrack | None:
        """The hands on all frames so far, or None if neither was ever read."""
        wrists, *rest = (np.reshape(each, (-1, 2, *each[0].shape)) for each in zip(*self._rows))
        return HandTrack(wrists, *rest) if rest[-1].any() else None

    def _palm(self, body: Detection) -> float:
        """The length in pixels that a palm of this body has."""
        joints, sure = body.pixels[JOINT_KEYPOINTS][_ENDS], body.confidence[_ENDS].min(0) > 0.3
        self._palms.append(float((length(joints[0] - joints[1]) / _RULER_PALMS * sure).max()))
        return float(np.median(self._palms))

    def _detect(
        self, image: IntArray, body: Detection, side: int, palm: float
    ) -> HandDetection | None:
        """Looks for the hand on one arm: where it just was, or else where the body shows it."""
        elbow, wrist, *knuckles = body.pixels[_ARMS[side]]
        ahead = np.mean(knuckles, 0) - wrist
        if not ((wrist + ahead > 0) & (wrist + ahead < image.shape[1::-1])).all():
            return None
        if last := self._last[side]:
            box = last.box(palm)
            box = replace(box, centre=box.centre + wrist - self._last_wrists[side])
        elif self._misses[side] < _MISSES or not self._frames % _MISSES:
            up = unit(unit(wrist - elbow) * 0.3 * palm + ahead)
            box = Box(wrist + ahead, _FIRST_BOX * palm * up / 2)
        else:
            return None
        # Every second box is mirrored, so that the detector's bias cancels.
        hand = self._detector().detect(image, replace(box, mirrored=self._frames % 2 == 0))
        near = length(hand.wrist - wrist) < _FROM_WRIST * palm
        return hand if near and _SIZES[0] < hand.palm / palm < _SIZES[1] else None


def _sure(hand: HandDetection, side: int) -> float:
    """The confidence that this is a hand, and one of this side."""
    handed = hand.right if side else 1 - hand.right
    return float(ramp(hand.presence, *_PRESENT) * ramp(handed, *_HANDED))


def _apart(hands: list[HandDetection | None], palm: float) -> list[HandDetection | None]:
    """The two hands, without the less sure one if both are the same hand."""
    left, right = hands
    if left and right:
        apart = length((left.landmarks - right.landmarks)[:, :2]).mean()
        if apart < _SAME_HAND * palm:
            return [left, None] if _sure(left, 0) > _sure(right, 1) else [None, right]
    return hands


def _row(hand: HandDetection | None, side: int) -> tuple[FloatArray, ...]:
    """One hand's part of a `HandTrack`."""
    if not hand:
        return np.zeros(2), np.zeros((LANDMARK_COUNT, 3), "f2"), np.zeros(())
    return (
        hand.wrist,
        (hand.landmarks - hand.landmarks[0]).astype("f2"),
        np.array(_sure(hand, side)),
    )
