"""Reads a video's frames as a player would show them, and writes H.264."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ...core.arrays import IntArray
from ...core.errors import SolocapError
from ..files import replacing
from .frames import Frame, working_size

_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_SHORTFALL = (0.9, 1.0)  # a stream that ends before this share of its length, less these seconds
_LONG_S = 30.0  # over a longer stretch, key frames alone are enough samples
_SEEK_S, _EARLY_S = 4.0, 0.02  # a sample further on than this is sought, not decoded up to


class Video:
    """Each pass through it opens the file afresh: a stream without an index cannot seek back."""

    def __init__(self, path: Path) -> None:
        self._path, self._reformatter = path, VideoReformatter()
        with self._opened() as (movie, stream):
            self._pixel_shape = float(stream.sample_aspect_ratio or 1)
            working_size(stream.codec_context.width, stream.codec_context.height)
            self.fps = float(stream.guessed_rate or 25)
            whole = movie.duration and movie.duration / av.time_base
            own = stream.duration and float(stream.duration * (stream.time_base or 0))
            self.duration: float | None = min(filter(None, (own, whole)), default=None)
            # The sound may outlast the picture, so only the picture's own length is a promise.
            self._promised = self.duration if own or len(movie.streams) == 1 else None
            if (first := next(movie.decode(stream), None)) is None:
                raise SolocapError("it holds no picture")
            self._origin = first.time
            self._size = working_size(first.width * self._pixel_shape, first.height)

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            with self._path.open("rb") as file, av.open(file, "r") as container:
                cover = av.stream.Disposition.attached_pic
                streams = [each for each in container.streams.video if not each.disposition & cover]
                if not streams:
                    raise SolocapError("it holds no picture")
                if not streams[0].codec_context:
                    raise SolocapError("its codec cannot be decoded; convert it to H.264 or ProRes")
                streams[0].codec_context.thread_type = "AUTO"
                yield container, streams[0]
        except av.FFmpegError as error:
            raise SolocapError(f"it is damaged, or not a video ({error.strerror})") from error

    def _image(self, picture: av.VideoFrame) -> IntArray:
        """Every frame has the first one's size."""
        scaled = self._reformatter.reformat(picture, *self._size, "rgb24", interpolation="AREA")
        turn = _TURNS.get(round(picture.rotation / 90) % 4)
        return scaled.to_ndarray() if turn is None else cv2.rotate(scaled.to_ndarray(), turn)

    def _decoded(
        self, movie: InputContainer, stream: av.VideoStream, start: float
    ) -> Iterator[Frame]:
        """From the key frame before `start`."""
        if start > 0 and self._origin is not None:
            movie.seek(int((self._origin + start) / (stream.time_base or 1)), stream=stream)
        last = -np.inf
        for index, picture in enumerate(movie.decode(stream)):
            time = index / self.fps
            if picture.time is not None and self._origin is not None:
                time = picture.time - self._origin
            if time > last:
                last = time
                yield Frame(time, partial(self._image, picture))

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        last = start
        with self._opened() as (movie, stream):
            # Some containers seek to after the time.
            for frame in self._decoded(movie, stream, start - 1):
                if (last := frame.time) > start - 0.5 / self.fps:
                    yield frame
        if self._promised and last + 1 / self.fps < _SHORTFALL[0] * self._promised - _SHORTFALL[1]:
            raise SolocapError(
                f"it is damaged: it breaks off at {last:.1f} of {self._promised:.1f} seconds"
            )

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        with self._opened() as (movie, stream):
            if self._origin is not None:
                stream.codec_context.skip_frame = (
                    "NONKEY" if times[-1] - times[0] > _LONG_S else "NONREF"
                )
            frames, last = self._decoded(movie, stream, 0), -np.inf
            for time in times:
                if time < last:
                    continue
                if time - max(last, 0) > _SEEK_S and self._origin is not None:
                    frames = self._decoded(movie, stream, time)
                if frame := next((each for each in frames if each.time > time - _EARLY_S), None):
                    last = frame.time
                    yield frame


def write_video(images: Iterable[IntArray], fps: float, path: Path, key_frames: int = 250) -> None:
    """`key_frames` is the most frames from one to the next."""
    with replacing(path) as written, written.open("wb") as file, av.open(file, "w", "mp4") as movie:
        stream = movie.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        for picture in images:
            if not (codec := stream.codec_context).is_open:
                codec.height, codec.width = picture.shape[:2]
                codec.options = {"preset": "veryfast", "g": str(key_frames)}
            movie.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        movie.mux(stream.encode())
