"""Finds a rig's fingers, and poses them in one of the preset hand poses."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, unit
from .families import ACCESSORIES, THUMBS, TWISTS
from .naming import words
from .skeleton import IDENTITY, RigidTransform, Skeleton

# Per pose: each finger joint's bend in degrees, and where the thumb's three bones point. Directions
# are for the left hand in the T-pose, whose fingers point along X, thumb to -Y and palm down.
_POSES = {
    "relaxed": ((14, 22, 12), ((0.7, -0.6, -0.4), (0.85, -0.4, -0.35), (0.92, -0.2, -0.3))),
    "fist": ((85, 100, 55), ((0.6, -0.5, -0.6), (0.75, 0.1, -0.65), (0.4, 0.85, -0.3))),
    "grip": ((45, 55, 35), ((0.55, -0.5, -0.7), (0.65, -0.1, -0.75), (0.8, 0.3, -0.5))),
}
# By a digit's count of bones: one that starts this near the wrist, against the next, is the palm's.
_PALM_BONE = {2: 0.0, 3: 0.25}
_NO_FINGER = {"ik", *TWISTS, *ACCESSORIES}


@dataclass(frozen=True)
class Hand:
    """The bones of one hand. Each digit's run from its knuckle to its tip."""

    wrist: str
    thumb: list[str]
    fingers: list[list[str]]  # from the index to the little finger


def find_hand(skeleton: Skeleton, wrist: str) -> Hand | None:
    """Finds the digits below `wrist`. Returns None unless there is a thumb and a finger."""

    def reach(bone: str) -> float:
        return float(length(skeleton.heads[bone] - skeleton.heads[wrist]))

    lines = [skeleton.below(wrist, leaf) for leaf in skeleton.leaves()]
    lines = [line for line in lines if not any(_NO_FINGER & {*words(bone)} for bone in line)]
    shared = Counter(bone for line in lines for bone in line)
    digits = [own for line in lines if len(own := [b for b in line if shared[b] == 1]) >= 2]
    if len(digits) < 2:
        return None
    thumb = min(digits, key=lambda digit: (THUMBS.isdisjoint(words(digit[1])), reach(digit[-1])))
    fingers = [
        digit[reach(digit[0]) < _PALM_BONE.get(len(digit), 0.6) * reach(digit[1]) :]
        for digit in digits
        if digit is not thumb
    ]
    fingers.sort(key=lambda digit: length(skeleton.heads[digit[0]] - skeleton.heads[thumb[1]]))
    return Hand(wrist, thumb, fingers)


def palm_down(skeleton: Skeleton, hand: Hand, outward: FloatArray, guess: FloatArray) -> FloatArray:
    """The rotation that points the hand `outward`, palm down and thumb forward.

    A hand with fewer than three fingers takes its roll from `guess`.
    """
    knuckles = np.array([skeleton.heads[finger[0]] for finger in hand.fingers])
    along = knuckles.mean(0) - skeleton.heads[hand.wrist]
    if len(knuckles) < 3:
        return rot.between(guess @ along, outward) @ guess
    return rot.frame(outward, -rot.Y) @ rot.frame(along, knuckles[0] - knuckles[-1]).T


def pose_hand(
    skeleton: Skeleton, hand: Hand, to_t_pose: FloatArray, pose: str
) -> dict[str, RigidTransform]:
    """The digits' transforms for a preset pose, on a hand at rest.

    `to_t_pose` rotates that hand into the T-pose.
    """
    bends, thumb = _POSES[pose]
    pitch = np.radians(np.cumsum(bends))
    curled = np.column_stack([np.cos(pitch), np.zeros(3), -np.sin(pitch)])
    along = to_t_pose @ (skeleton.heads[hand.fingers[0][0]] - skeleton.heads[hand.wrist])
    transforms = {}
    for digit, aims in ((hand.thumb, np.array(thumb)), *((each, curled) for each in hand.fingers)):
        steps = unit(np.diff([skeleton.heads[bone] for bone in digit], axis=0))
        transform = IDENTITY
        for joint, (bone, aim) in enumerate(
            zip(digit, aims * (np.sign(along[0]), 1, 1) @ to_t_pose)
        ):
            pointing = transform.rotation @ steps[min(joint, len(steps) - 1)]
            transform = transform.with_rotation(
                rot.between(pointing, aim) @ transform.rotation, skeleton.heads[bone]
            )
            transforms[bone] = transform
    return transforms
