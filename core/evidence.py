"""What was seen of the performer, frame by frame."""

from dataclasses import dataclass

import numpy as np

from .arrays import BoolArray, FloatArray, IntArray

_LIMB_POINTS = ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
_OTHER_POINTS = ("eye", "ear", "pinky", "index", "thumb", "heel", "toe")
# The first twelve are `body.JOINTS`, in that order. Names are COCO's where it has them.
POINTS = (
    *(f"{side}_{name}" for side in ("left", "right") for name in _LIMB_POINTS),
    "nose",
    *(f"{side}_{name}" for side in ("left", "right") for name in _OTHER_POINTS),
)
# What only our own detector gives: the chance that a point is not hidden, and its two guesses at
# the point's depth behind the hips, in body sizes and in metres.
HINTS = ("visibility", "image_depth", "metric_depth")


def points(*names: str) -> IntArray:
    """The named points of the left side, then those of the right."""
    return np.array([POINTS.index(f"{side}_{n}") for side in ("left", "right") for n in names])


OPPOSITE_POINTS = np.arange(len(POINTS))
_sided = points(*_LIMB_POINTS, *_OTHER_POINTS)
OPPOSITE_POINTS[_sided] = np.roll(_sided, len(_sided) // 2)


def enough_joints(confidence: FloatArray) -> BoolArray:
    """Whether enough of the limbs' joints (..., POINTS) were found to say where the body is."""
    return (confidence[..., :12] > 0).sum(-1) >= 4


@dataclass(frozen=True)
class Evidence:
    """2D points of one performer, and how the background moved behind them."""

    times: FloatArray  # (frames,), seconds from the footage's first frame, increasing
    pixels: FloatArray  # (frames, POINTS, 2), x right and y down
    confidence: FloatArray  # (frames, POINTS), 0..1; 0 where the point is missing
    hints: FloatArray  # (frames, POINTS, HINTS); all zero for keypoint files
    background: FloatArray  # (frames, 3, 3), homography of pixels to the frame before
    edges: FloatArray  # (edges, 2, 2), the ends of straight lines in the background
    edge_frame: int  # the frame that they were found on
    image_size: tuple[int, int]  # width, height
    fps: float  # the footage's frame rate
    frame_count: int  # the footage's length at that rate
