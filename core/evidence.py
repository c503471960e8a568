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
PEAKS = 3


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
    peaks: FloatArray  # (frames, 12, PEAKS, 3), of the heat maps: x, y and heat, strongest first
    background: FloatArray  # (frames, 3, 3), homography of pixels to the frame before
    edges: FloatArray  # (edges, 2, 2), the ends of straight lines in the background
    edge_frames: IntArray  # (edges,), the frame that each was found on
    cuts: IntArray  # the frames that start a new shot
    image_size: tuple[int, int]  # width, height
    fps: float  # the footage's frame rate
    frame_count: int  # the footage's length at that rate
    start: float = 0.0  # seconds of the file before the first frame
    slow_motion: float = 1.0  # seconds of the file to one of `times`
    person: int = 0  # as --person numbers them; 0 in takes that did not record it

    @classmethod
    def of_points(
        cls, points: FloatArray, times: FloatArray, size: tuple[int, int], fps: float
    ) -> "Evidence":
        """From x, y and confidence (frames, POINTS, 3) alone. Each joint is its own one peak."""
        peaks = np.zeros((len(points), 12, PEAKS, 3))
        peaks[:, :, 0] = points[:, :12]
        hints = np.zeros((*points.shape[:2], len(HINTS)))
        still = np.tile(np.eye(3), (len(points), 1, 1))
        edges, none, count = np.zeros((0, 2, 2)), np.zeros(0, int), round(times[-1] * fps) + 1
        return cls(
            times,
            points[..., :2],
            points[..., 2],
            hints,
            peaks,
            still,
            edges,
            none,
            none,
            size,
            fps,
            count,
        )

    def footage_time(self, times: FloatArray) -> FloatArray:
        return self.start + times * self.slow_motion
