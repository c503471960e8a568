"""The clocks of a take, and the conversions between them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.arrays import FloatArray

NOMINAL_RATE = 30.0  # frames a second that the networks and the solver's weights are made for
FEWEST_FRAMES = 3  # that the solver can work on


def solver_rate(fps: float) -> float:
    """The multiple or whole fraction of a frame rate that is nearest to 30 a second."""
    factors = np.arange(1, 41)
    rates = np.concatenate([fps / factors, fps * factors])
    return float(rates[abs(np.log(rates / NOMINAL_RATE)).argmin()])


@dataclass(frozen=True)
class Timeline:
    """Converts between seconds of the take, of its footage, solver frames and scene frames.

    Take seconds are real time from the first captured frame; edits are stored in them. Footage
    seconds are the file's own, which a trim shifts and slow motion stretches. Solver frames come
    at `rate`. Scene frames come at the rate of the keys. Both kinds of frame count from 0.
    """

    fps: float  # captured frames in a second of the take
    frame_count: int  # the take's length at that rate
    start: float = 0.0  # footage seconds before the first frame
    slow_motion: float = 1.0  # footage seconds in one second of the take

    @classmethod
    def spanning(cls, times: FloatArray, fps: float) -> "Timeline":
        """The timeline that lasts until the last of these take seconds."""
        return cls(fps, round(times[-1] * fps) + 1)

    @cached_property
    def rate(self) -> float:
        return solver_rate(self.fps)

    def __len__(self) -> int:
        """The number of solver frames."""
        last = math.ceil((self.frame_count - 1) * self.rate / self.fps - 1e-6)
        return max(last + 1, FEWEST_FRAMES)

    def seconds(self, frames: ArrayLike) -> FloatArray:
        """Converts solver frames to take seconds."""
        return np.asarray(frames) / self.rate

    def frame(self, seconds: float) -> int:
        """The solver frame nearest to a time of the take."""
        return min(max(round(seconds * self.rate), 0), len(self) - 1)

    def span(self, start: float, end: float) -> slice:
        """The solver frames from one time of the take to another, both included."""
        return slice(self.frame(start), self.frame(end) + 1)

    def footage_seconds(self, seconds: ArrayLike) -> FloatArray:
        """Converts take seconds to footage seconds."""
        return self.start + np.asarray(seconds) * self.slow_motion

    def scene_seconds(self, scene_rate: float | None = None) -> FloatArray:
        """The take seconds of every scene frame. The rate is the footage's unless it is given."""
        scene_rate = scene_rate or self.fps
        return np.arange(round((self.frame_count - 1) * scene_rate / self.fps) + 1) / scene_rate

    def to_scene(self, frames: ArrayLike, scene_rate: float | None = None) -> FloatArray:
        """Converts solver frames to scene frames."""
        return self.seconds(frames) * (scene_rate or self.fps)

    def from_scene(self, frames: ArrayLike, scene_rate: float | None = None) -> FloatArray:
        """Converts scene frames to solver frames."""
        return np.asarray(frames) * self.rate / (scene_rate or self.fps)
