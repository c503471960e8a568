"""The interface that all footage readers share, and the sizes and rates that they use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ....core.errors import SolocapError
from ....core.geometry.arrays import FloatArray, IntArray
from ....core.settings import FRAME_RATES, LONGEST_SIDE, check_range

PHOTO_FPS = 30.0  # the rate that a single picture is given
_WORKING_SIDE = 1920  # pixels; the detector sees 256, so more only costs time
_THUMBNAIL_SIDE = 320
_STANDARD = np.array([24000 / 1001, 24, 25, 30000 / 1001, 30, 48, 50, 60000 / 1001, 60])
_STANDARD = np.append(_STANDARD, [100, 120000 / 1001, 120, 240000 / 1001, 240])


@dataclass(frozen=True)
class Frame:
    """One picture and its time. The pixels are converted only when they are asked for."""

    time: float  # seconds from the footage's first frame
    image: Callable[[], IntArray]  # RGB bytes (height, width, 3), upright, with square pixels
    # Grey bytes of `thumbnail_size`, where they can be had without making the image.
    thumbnail: Callable[[], IntArray] | None = None


class Footage(Protocol):
    """A source of frames: a video, an image sequence or a photograph."""

    fps: float  # as the header has it
    duration: float | None  # seconds

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        """Yields the frames from the one nearest to `start` on."""

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        """Yields a frame at or soon after each of the increasing `times`, where there is one."""


def check_size(width: float, height: float) -> None:
    if max(width, height) > LONGEST_SIDE:
        raise SolocapError(f"it is larger than {LONGEST_SIDE} pixels a side; scale it down")


def working_size(width: float, height: float) -> tuple[int, int]:
    check_size(width, height)
    return _scaled(width, height, min(1, _WORKING_SIDE / max(width, height)))


def thumbnail_size(width: float, height: float) -> tuple[int, int]:
    """Returns the size of a frame's thumbnail. Each side is a multiple of four."""
    columns, rows = _scaled(width, height, _THUMBNAIL_SIDE / 4 / max(width, height))
    return 4 * columns, 4 * rows


def _scaled(width: float, height: float, scale: float) -> tuple[int, int]:
    return max(round(width * scale), 1), max(round(height * scale), 1)


def images_at(footage: Footage, times: FloatArray) -> Iterator[IntArray]:
    """Yields the picture that is on screen at each of the increasing `times`, to half a frame."""
    frames, half = footage.frames(times[0]), 0.5 / footage.fps
    if (shown := next(frames, None)) is None:
        raise SolocapError("it ends before the take starts, so it is not the take's footage")
    coming = next(frames, None)
    for time in times:
        while coming and coming.time - time < min(time - shown.time, half):
            shown, coming = coming, next(frames, None)
        yield shown.image()


def nearest_standard(fps: float) -> float:
    """Returns the standard rate within 2% of `fps` or else the nearest whole number."""
    check_range("the frame rate", fps, FRAME_RATES)
    nearest = float(_STANDARD[abs(_STANDARD - fps).argmin()])
    return nearest if abs(nearest / fps - 1) < 0.02 else float(round(fps))
