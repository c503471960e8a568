"""Pictures in time, whatever file they come from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ...core.arrays import FloatArray, IntArray
from ...core.errors import SolocapError
from ...core.settings import LONGEST_SIDE

_WORKING_SIDE = 1920  # pixels; the detector sees 256, so more only costs time


@dataclass(frozen=True)
class Frame:
    time: float  # seconds from the footage's first frame
    image: Callable[[], IntArray]  # RGB bytes (height, width, 3), upright, with square pixels


class Footage(Protocol):
    fps: float  # as the header has it
    duration: float | None  # seconds, likewise

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        """From the one nearest to `start` on."""

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        """A frame at or soon after each of the increasing `times`, as far as there is one."""


def working_size(width: float, height: float) -> tuple[int, int]:
    if max(width, height) > LONGEST_SIDE:
        raise SolocapError(f"its pictures are larger than {LONGEST_SIDE} pixels a side")
    scale = min(1, _WORKING_SIDE / max(width, height))
    return max(round(width * scale), 1), max(round(height * scale), 1)


def images_at(footage: Footage, times: FloatArray) -> Iterator[IntArray]:
    """The picture that is nearest to each of the increasing `times`."""
    frames = footage.frames(times[0])
    shown, coming = next(frames), next(frames, None)
    for time in times:
        while coming and coming.time - time < time - shown.time:
            shown, coming = coming, next(frames, None)
        yield shown.image()
