"""Keypoint layouts: which 2D points a detector or a file gives, and in what order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body import JOINTS
from ..geometry.arrays import BoolArray, FloatArray, IntArray

_FEWEST_JOINTS, _FEWEST_OF_FACE = 4, 3  # that say where a body is, and where a head is


@dataclass(frozen=True)
class KeypointLayout:
    """The names of a detector's keypoints, in its own order. They are COCO's where it has them."""

    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def paired(self, *names: str) -> IntArray:
        """The named keypoints of the left side, then those of the right."""
        return np.array([self.names.index(f"{s}_{n}") for s in ("left", "right") for n in names])

    @cached_property
    def opposite(self) -> IntArray:
        """For each keypoint, its twin on the other side, or itself."""
        other = {"left": "right", "right": "left"}
        parts = (name.partition("_") for name in self.names)
        return np.array([self.names.index(other.get(a, a) + b + c) for a, b, c in parts])


def _both_sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for side in ("left", "right") for name in names)


# The layout of a track, which the networks were trained on.
KEYPOINTS = KeypointLayout(
    (
        *_both_sides("hip", "knee", "ankle", "shoulder", "elbow", "wrist"),
        "nose",
        *_both_sides("eye", "ear", "pinky", "index", "thumb", "heel", "toe"),
    )
)
JOINT_KEYPOINTS = slice(len(JOINTS))  # those that show the sites `body.JOINTS`, in their order
_FACE = [KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("eye", "ear")]


def enough_joints(confidence: FloatArray) -> BoolArray:
    """Whether enough joints of (..., KEYPOINTS) were found to say where the body is."""
    return (confidence[..., JOINT_KEYPOINTS] > 0).sum(-1) >= _FEWEST_JOINTS


def shows_a_face(confidence: FloatArray) -> BoolArray:
    """Whether enough of the nose, eyes and ears of (..., KEYPOINTS) were found to place a head."""
    return (confidence[..., _FACE] > 0).sum(-1) >= _FEWEST_OF_FACE
