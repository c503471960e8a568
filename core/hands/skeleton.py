"""The skeleton of a left hand. A right hand is its mirror image, with the same angles.

At rest every digit points along X, the palm faces down and the thumb is on the side of -Y, as on
the body's T-pose. Lengths are metres, of the standard body.
"""

from collections.abc import Iterator

import numpy as np

from ..body import PROPORTIONS, SIDES, Body, paired
from ..evidence.hands import DIGIT_LANDMARKS, DIGITS, KNUCKLES
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, unit
from ..geometry.skeleton import JointRange, Skeleton, State

# Each digit's first joint from the wrist, and the lengths of its three bones.
_DIGITS = (
    ((0.024, -0.021, -0.008), (0.042, 0.032, 0.027)),
    ((0.091, -0.031, 0.0), (0.041, 0.024, 0.021)),
    ((0.093, -0.009, 0.0), (0.045, 0.028, 0.022)),
    ((0.087, 0.011, 0.0), (0.042, 0.027, 0.022)),
    ((0.079, 0.029, 0.0), (0.033, 0.019, 0.020)),
)
# A finger bends about Y. The thumb bends about Z, towards the little finger.
_THUMB: tuple[JointRange, ...] = (
    ((-60, 20), (-10, 65), (-70, 5)),
    (None, (-20, 25), (-20, 70)),
    (None, None, (-35, 85)),
)
_FINGER: tuple[JointRange, ...] = (
    (None, (-25, 95), (-25, 25)),
    (None, (0, 110), None),
    (None, (-5, 80), None),
)

BONES = tuple(f"{digit}{joint}" for digit in DIGITS for joint in (1, 2, 3))
_SITES: dict[str, tuple[str, tuple[float, ...]]] = {"Wrist": ("", (0, 0, 0))}
for _joint in range(4):
    for _digit, (_first, _lengths) in zip(DIGITS, _DIGITS):
        _SITES[f"{_digit}{_joint + 1}"] = (
            (f"{_digit}{_joint}", (_lengths[_joint - 1], 0, 0)) if _joint else ("Wrist", _first)
        )
SKELETON = Skeleton.of(_SITES, dict(zip(BONES, _THUMB + 4 * _FINGER)))
# The site of each landmark, and those of each digit from its first joint to its tip.
LANDMARK_SITES = np.array(
    [0, *(SKELETON.sites.index(f"{digit}{joint}") for digit in DIGITS for joint in (1, 2, 3, 4))]
)
DIGIT_SITES = LANDMARK_SITES[DIGIT_LANDMARKS]

MIRRORS = np.array([np.eye(3), np.diag([-1.0, 1, 1])])  # that make each side a left hand

# Per preset: each finger joint's bend in degrees, and where the thumb's three bones point.
_PRESETS = {
    "flat": ((0, 0, 0), ((0.75, -0.6, -0.25), (0.85, -0.5, -0.15), (0.85, -0.5, -0.15))),
    "relaxed": ((14, 22, 12), ((0.7, -0.6, -0.4), (0.85, -0.4, -0.35), (0.92, -0.2, -0.3))),
    "fist": ((85, 100, 55), ((0.6, -0.5, -0.6), (0.75, 0.1, -0.65), (0.4, 0.85, -0.3))),
    "grip": ((45, 55, 35), ((0.55, -0.5, -0.7), (0.65, -0.1, -0.75), (0.8, 0.3, -0.5))),
}


def preset(name: str) -> FloatArray:
    """The direction (DIGITS, bones, 3) of each bone in a preset pose."""
    bends, thumb = _PRESETS[name]
    finger = rot.from_vector(np.radians(np.cumsum(bends))[:, None] * rot.Y) @ rot.X
    return unit(np.array([thumb, *[finger] * len(KNUCKLES)]))


def posed(angles: FloatArray) -> State:
    """The hand at the origin with these angles (frames, dofs)."""
    count = len(angles)
    facing = np.tile(np.eye(3), (count, 1, 1))
    return State(SKELETON, SKELETON.offsets, np.zeros((count, 3)), facing, angles)


def directions_of(angles: FloatArray) -> FloatArray:
    """The direction (..., DIGITS, bones, 3) of each bone, given the angles (..., dofs)."""
    directions = posed(angles.reshape(-1, angles.shape[-1])).rotations[..., 0][
        :, DIGIT_SITES[:, :-1]
    ]
    return directions.reshape(*angles.shape[:-1], *directions.shape[1:])


def angles_of(directions: FloatArray) -> FloatArray:
    """Roughly the inverse of `directions_of`, and within the joints' limits."""
    local = np.tile(np.eye(3), (len(directions), SKELETON.bone_count, 1, 1))
    parents = np.eye(3)
    for joint, bones in enumerate(DIGIT_SITES.T[:-1]):
        x, y, z = np.moveaxis(rot.rotate(rot.inverse(parents), directions[:, :, joint]), -1, 0)
        # A finger that is bent past a right angle has not swung around its knuckle.
        local[:, bones] = rot.from_vector(np.arctan2(-z, x)[..., None] * rot.Y) @ rot.about_z(
            np.arcsin(y.clip(-1, 1))
        )
        local[:, bones[0]] = rot.between(rot.X, np.stack([x, y, z], -1)[:, 0])
        parents = parents @ local[:, bones]
    state = State.of(SKELETON, SKELETON.offsets, np.zeros((len(local), 3)), local)
    return state.within_limits().angles


def palm_rotation(landmarks: FloatArray) -> FloatArray:
    """The rotation (..., 3, 3) from rest of the palm of a left hand (..., landmarks, 3)."""
    knuckles = landmarks[..., KNUCKLES, :]
    across = dot(knuckles.swapaxes(-1, -2), SKELETON.offsets[LANDMARK_SITES[KNUCKLES], 1])
    return rot.frame(knuckles.mean(-2) - landmarks[..., 0, :], across)


def landmarks_of(directions: FloatArray) -> FloatArray:
    """The landmarks (..., landmarks, 3) of the hand at the origin whose bones point these ways."""
    offsets = SKELETON.offsets[DIGIT_SITES]
    first = np.broadcast_to(offsets[:, :1], (*directions.shape[:-2], 1, 3))
    digits = np.concatenate([first, directions * offsets[:, 1:, :1]], -2).cumsum(-2)
    points = digits.reshape(*digits.shape[:-3], -1, 3)
    return np.concatenate([0 * points[..., :1, :], points], -2)


def from_wrists(body: Body, directions: FloatArray) -> FloatArray:
    """The landmarks (..., sides, landmarks, 3) of a body's two hands, from each wrist at rest.

    `directions` are (..., sides, DIGITS, bones, 3), or one pose for both sides.
    """
    return landmarks_of(directions) @ MIRRORS * body.proportions[PROPORTIONS.index("forearm")]


def resting_digits(body: Body) -> Iterator[tuple[str, list[str], FloatArray]]:
    """Each digit of the flat hands of a T-pose: its hand, its bones, and their ends (4, 3)."""
    hands = body.rest[paired("Hand"), None] + from_wrists(body, preset("flat"))
    for side, landmarks in zip(SIDES, hands):
        for digit, joints in zip(DIGITS, landmarks[DIGIT_LANDMARKS]):
            yield f"{side}Hand", [f"{side}Hand{digit}{joint}" for joint in (1, 2, 3)], joints
