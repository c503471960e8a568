"""Finds a rig's fingers, and points them as the performer's do, or as in a preset pose."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, unit
from ..hands.skeleton import directions_of, preset
from .families import ACCESSORIES, THUMBS, TWISTS
from .naming import words
from .skeleton import IDENTITY, RigidTransform, Skeleton

# By a rig's count of fingers: which of the performer's four each of them follows.
_FOLLOWED = {1: [[1, 2, 3, 4]], 2: [[1], [2, 3, 4]], 3: [[1], [2, 3], [4]], 4: [[1], [2], [3], [4]]}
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


def finger_directions(fingers: FloatArray | None, side: int, hands: str) -> FloatArray:
    """Where one hand's bones point: (frames, DIGITS, bones, 3), or without frames for a preset.

    `fingers` are a motion's, and `hands` is the keying's choice. A hand that was never read is
    relaxed.
    """
    if hands == "capture" and fingers is not None:
        return directions_of(fingers[:, side])
    return preset("relaxed" if hands == "capture" else hands)


def pose_hand(
    skeleton: Skeleton, hand: Hand, to_t_pose: FloatArray, directions: FloatArray
) -> dict[str, RigidTransform]:
    """The transforms that point the digits of a hand at rest in these `finger_directions`.

    `to_t_pose` rotates that hand into the T-pose.
    """
    along = to_t_pose @ (skeleton.heads[hand.fingers[0][0]] - skeleton.heads[hand.wrist])
    directions = directions * (np.sign(along[0]), 1, 1) @ to_t_pose
    groups = _FOLLOWED[min(len(hand.fingers), len(_FOLLOWED))]
    transforms = {}
    for digit, followed in zip(
        [hand.thumb, *hand.fingers], chain([[0]], groups, repeat(groups[-1]))
    ):
        steps = unit(np.diff([skeleton.heads[bone] for bone in digit], axis=0))
        aims, transform = np.moveaxis(directions[..., followed, :, :].sum(-3), -2, 0), IDENTITY
        for joint, (bone, aim) in enumerate(zip(digit, aims)):
            pointing = transform.rotation @ steps[min(joint, len(steps) - 1)]
            transform = transform.with_rotation(
                rot.between(pointing, aim) @ transform.rotation, skeleton.heads[bone]
            )
            transforms[bone] = transform
    return transforms
