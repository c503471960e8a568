"""Reads a video's frames as a player would show them, and writes H.264."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from ...core.arrays import IntArray
from ...core.errors import SolocapError
from ..files import replacing

_LONGEST_SIDE = 1920  # pixels; the detector sees 256, so more only costs time


@dataclass(frozen=True)
class Frame:
    time: float  # seconds from the first frame
    _picture: av.VideoFrame
    _pixel_shape: float

    def image(self) -> IntArray:
        """RGB bytes (height, width, 3), upright, with square pixels."""
        picture = self._picture
        size = np.array([picture.width * self._pixel_shape, picture.height])
        width, height = np.rint(size * min(1, _LONGEST_SIDE / size.max())).astype(int).tolist()
        rgb = picture.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
        return np.ascontiguousarray(np.rot90(rgb, round(picture.rotation / 90)))


@dataclass(frozen=True)
class Video:
    frames: Iterator[Frame]
    fps: float  # as the header has it
    duration: float | None  # seconds, likewise


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise SolocapError("it holds no picture")
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            fps = float(stream.guessed_rate or 25)
            duration = container.duration and container.duration / av.time_base
            shape = float(stream.sample_aspect_ratio or 1)
            yield Video(_frames(container.decode(stream), fps, shape), fps, duration)
    except av.FFmpegError as error:
        raise SolocapError(f"it is damaged, or not a video ({error.strerror})") from error


def _frames(pictures: Iterator[av.VideoFrame], fps: float, pixel_shape: float) -> Iterator[Frame]:
    first, last = None, -np.inf
    for index, picture in enumerate(pictures):
        stamp = index / fps if picture.pts is None else picture.time
        first = stamp if first is None else first
        if stamp > last:
            last = stamp
            yield Frame(stamp - first, picture, pixel_shape)


def write_video(images: Iterable[IntArray], fps: float, path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file, av.open(file, "w", "mp4") as movie:
        stream = movie.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        for picture in images:
            if not (codec := stream.codec_context).is_open:
                codec.height, codec.width = picture.shape[:2]
                codec.options = {"preset": "veryfast"}
            movie.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        movie.mux(stream.encode())
