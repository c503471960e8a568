"""What is extracted from footage: each performer's keypoints, and the background behind them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..body import JOINTS
from ..geometry.arrays import FloatArray, IntArray
from .faces import FaceTrack
from .hands import HandTrack
from .keypoints import JOINT_KEYPOINTS, enough_joints
from .timeline import FEWEST_FRAMES, Timeline

# What only our own detector gives: the chance that a keypoint is not hidden, and its two estimates
# of the keypoint's depth behind the hips, in body sizes and in metres.
VISIBILITY_DEPTH = ("visibility", "image_depth", "metric_depth")
PEAKS = 3  # that are kept of each joint's heat map


@dataclass(frozen=True)
class Recording:
    """What one camera saw apart from the people, on the frames that were looked at."""

    image_size: tuple[int, int]  # width, height
    times: FloatArray  # (frames,), take seconds, increasing
    homographies: FloatArray  # (frames, 3, 3), of the background's pixels to the frame before
    edges: FloatArray  # (edges, 2, 2), the ends of straight lines in the background
    edge_frames: IntArray  # (edges,), the frame that each was found on
    cuts: IntArray  # the frames that start a new shot

    @classmethod
    def still(cls, image_size: tuple[int, int], times: FloatArray) -> "Recording":
        """A recording by a fixed camera, with no cuts and nothing in the background."""
        homographies, none = np.tile(np.eye(3), (len(times), 1, 1)), np.zeros(0, int)
        return cls(image_size, times, homographies, np.zeros((0, 2, 2)), none, none)


@dataclass(frozen=True)
class Track:
    """One performer's keypoints on the frames of one camera's recording."""

    pixels: FloatArray  # (frames, KEYPOINTS, 2), x right and y down
    confidence: FloatArray  # (frames, KEYPOINTS), 0..1; 0 where the keypoint is missing
    visibility_depth: FloatArray  # (frames, KEYPOINTS, VISIBILITY_DEPTH); zero for keypoint files
    peaks: FloatArray  # (frames, JOINTS, PEAKS, 3), of the heat maps: x, y and score, best first
    camera: int = 0  # its place among the take's cameras
    person: int = 0  # as --person numbers them; 0 in takes that did not record it
    hands: HandTrack | None = None  # None if no hand was read
    face: FaceTrack | None = None  # None if the face was never read

    @classmethod
    def of_points(cls, points: FloatArray) -> "Track":
        """A track from x, y and confidence (frames, KEYPOINTS, 3). Each joint is its own peak."""
        peaks = np.zeros((len(points), len(JOINTS), PEAKS, 3))
        peaks[:, :, 0] = points[:, JOINT_KEYPOINTS]
        unknown = np.zeros((*points.shape[:2], len(VISIBILITY_DEPTH)))
        return cls(points[..., :2], points[..., 2], unknown, peaks)

    def going_on_as(self, other: "Track", frame: int) -> "Track":
        """The track with another's from this frame on."""

        def spliced(own: Any, new: Any) -> Any:
            if isinstance(own, np.ndarray):
                return np.concatenate([own[:frame], new[frame:]])
            either: Any = own or new
            if not hasattr(either, "__dict__"):  # a number, or hands or a face that neither has
                return own
            nothing = {name: 0 * values for name, values in vars(either).items()}
            own, new = (vars(each) if each else nothing for each in (own, new))
            return type(either)(**{name: spliced(own[name], new[name]) for name in own})

        return replace(
            self, **{name: spliced(own, vars(other)[name]) for name, own in vars(self).items()}
        )


@dataclass(frozen=True)
class Shot:
    """A stretch between cuts."""

    frames: slice  # the solver's
    sources: slice  # the recording's


@dataclass(frozen=True)
class Evidence:
    """One performer as one camera saw them, which is what a reader of footage gives."""

    timeline: Timeline
    recording: Recording
    track: Track

    @classmethod
    def of_points(
        cls, points: FloatArray, times: FloatArray, size: tuple[int, int], fps: float
    ) -> "Evidence":
        """Evidence from x, y and confidence (frames, KEYPOINTS, 3) alone."""
        timeline = Timeline.spanning(times, fps)
        return cls(timeline, Recording.still(size, times), Track.of_points(points))

    @cached_property
    def shots(self) -> list[Shot]:
        """The shots. One with nobody in it, or too short to solve, is part of its neighbour."""
        seen, count = enough_joints(self.track.confidence), len(self.timeline)
        bounds = [(0, 0)]
        for cut in self.recording.cuts.tolist():
            frame = int(np.ceil(self.recording.times[cut] * self.timeline.rate - 0.25))
            last_frame, last_cut = bounds[-1]
            if (
                last_frame + FEWEST_FRAMES <= frame <= count - FEWEST_FRAMES
                and min(seen[last_cut:cut].sum(), seen[cut:].sum()) >= FEWEST_FRAMES
            ):
                bounds.append((frame, cut))
        bounds.append((count, len(seen)))
        return [Shot(slice(a, b), slice(c, d)) for (a, c), (b, d) in pairwise(bounds)]
