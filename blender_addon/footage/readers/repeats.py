"""Finds frames that only repeat the one before, and the times at which the others were filmed.

A stalled recording repeats frames, and so does a conversion to a higher rate. A performer who keeps
still looks the same, but comes to rest gradually: a repeat has full motion on both sides of it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ....core.geometry.arrays import FloatArray
from .frames import Frame, thumbnail_size
from .pictures import brightened

# A change is the 4-norm of the difference of two signatures, so a small moving limb counts.
_NOISE = 32.0  # the most that compression changes a repeat by, and the least that is clear motion
_FAINT = 0.2  # a repeat's change, as a share of the motion before and after it
_LEAP = 1.4  # times the motion before a stall, that the picture changes by after it
_BRIEF_S, _BRIEF = 0.25, 2  # seconds or frames; a longer run with no leap is a pose that is held
_BUFFERED = 8  # frames of a run whose own pictures are kept
_RECENT = 64  # frames, enough for a brief run at 240 frames a second
_CATCHING_UP = 0.3  # the power of an interval that its change grows with, if frames were lost in it
_SPREAD = 4.0  # frames that a repeat's time is shared among


@dataclass(frozen=True)
class _Step:
    """The change from one frame that is kept to the next."""

    time: float  # of the later one
    change: float
    repeated: float = 0.0  # seconds of it that repeats took up


class Repeats:
    """A filter for repeated frames, which also recovers the times of the others.

    `signature` gives a small array of what a frame shows, on the scale of grey bytes.
    """

    def __init__(self, signature: Callable[[Frame], FloatArray]) -> None:
        self._signature = signature
        self._steps: list[_Step] = []

    def removed_from(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Yields the frames that show something new, and those of a performer who keeps still."""
        run: list[tuple[Frame, float]] = []  # what may be repeats, with their changes
        shown, motion = None, math.inf
        for frame in frames:
            signature = self._signature(frame)
            change = math.inf if shown is None else _change(signature, shown)
            # Before any motion is seen, only what follows can tell a repeat.
            waiting = motion < math.inf or len(run) < _BUFFERED
            if waiting and motion > _NOISE > change and change < _FAINT * motion:
                held = replace(run[-1][0], time=frame.time) if len(run) >= _BUFFERED else frame
                run.append((held, change))
                continue
            repeated = 0.0
            if run and self._are_repeats(run, change):
                repeated = run[-1][0].time - self._steps[-1].time
            else:
                yield from self._kept(run)
            self._steps.append(_Step(frame.time, change, repeated))
            yield frame
            run, shown = [], signature
            motion = self._motion()
        if not (run and motion < math.inf and self._is_brief(len(run), run[-1][0].time)):
            yield from self._kept(run)

    def _motion(self) -> float:
        """Returns the last change, as far as a recent one matches it: a cut alone is no motion."""
        *earlier, last = self._steps[-_RECENT:]
        recent = [step for step in earlier[:-1] if last.time - step.time <= _BRIEF_S]
        changes = [step.change for step in recent if step.change < math.inf]
        return min(last.change, max([*changes, earlier[-1].change]) if earlier else math.inf)

    def _is_brief(self, count: int, until: float) -> bool:
        return count <= _BRIEF or until - self._steps[-1].time <= _BRIEF_S

    def _are_repeats(self, run: list[tuple[Frame, float]], after: float) -> bool:
        before = max(step.change for step in self._steps[-2:])
        resumes = after > _NOISE and max(change for _, change in run) < _FAINT * after
        return resumes and (self._is_brief(len(run), run[-1][0].time) or after > _LEAP * before)

    def _kept(self, run: list[tuple[Frame, float]]) -> Iterator[Frame]:
        for frame, change in run:
            self._steps.append(_Step(frame.time, change))
            yield frame

    def filmed_at(self, times: FloatArray) -> FloatArray:
        """Returns when the frames were filmed that are first shown at these times.

        If a repeat stands in for a frame that was lost, the picture catches up after it and the
        times are right. If not, as with 24 frames a second saved at 30, they were filmed evenly.
        """
        shown, changes, repeated = np.array([list(vars(s).values()) for s in self._steps]).T
        intervals, changes, repeated = np.diff(shown), changes[1:], repeated[1:]
        if not repeated.any():
            return times
        stalled = intervals > 2.5 * np.median(intervals)
        longer = np.diff(np.log(intervals))
        telling = (np.diff(repeated > 0) | (repeated[1:] > 0)) & (abs(longer) > 0.15)
        telling &= ~stalled[1:] & ~stalled[:-1]
        powers = np.diff(np.log(changes + 1))[telling] / longer[telling]
        if not len(powers) or np.median(powers) > _CATCHING_UP:
            return times
        repeated = np.where(stalled, np.median(repeated), repeated)
        shifts = np.cumsum(gaussian_filter1d(repeated, _SPREAD) - repeated)
        return times + np.interp(times, shown, np.append(0, shifts))


def signature_of(frame: Frame) -> FloatArray:
    """Returns a frame's thumbnail, averaged over blocks of four by four to cancel noise."""
    if frame.thumbnail:
        grey = frame.thumbnail()
    else:
        image = frame.image()
        size = thumbnail_size(*image.shape[1::-1])
        small = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    means = cv2.resize(brightened(grey), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return means.astype("f4")


def _change(one: FloatArray, other: FloatArray) -> float:
    squares = np.square(one - other).ravel()
    return float(squares @ squares) ** 0.25
