"""Reads a video's frames as a player would show them, and writes H.264."""

import io
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path

import av

from ....core.errors import SolocapError
from ....core.geometry.arrays import IntArray
from ...system.files import replacing
from .container import Demuxer, frame_rate, opened
from .extent import extent_of
from .frames import Frame, check_size
from .pictures import Display, deinterlaced

_LONG_S = 30.0  # over a longer stretch, key frames alone are enough samples
_SEEK_S, _EARLY_S = 4.0, 0.02  # a sample further on than this is sought, not decoded up to
_LEAD_S = 1.0  # decoding starts this early, for the frames that lean on the ones before a key frame
_REORDERED = 4  # frames before a break that may be lost with it, since they are stored out of order


class Video:
    """A video or an animated image. Each pass through it opens the file afresh."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with opened(path) as stream:
            check_size(stream.cctx.width, stream.cctx.height)
            self.fps = frame_rate(stream)
            stream.cctx.thread_count = 1  # more would decode ahead
            if (first := next(_Decoder(Demuxer(stream, False)).frames(), None)) is None:
                raise SolocapError("it is damaged: no picture in it can be decoded")
            self._origin, self._display = first.time, Display(stream, first)
            self._extent = extent_of(path, stream)
        self._end = self._extent.end - (self._origin or 0)
        stated_end = self._extent.stated_end
        self.duration: float | None = max(
            (stated_end or self._extent.end) - (self._origin or 0), 1 / self.fps
        )

    def _decoder(self, stream: av.VideoStream) -> "_Decoder":
        stream.cctx.thread_type = "AUTO"
        return _Decoder(Demuxer(stream, self._extent.seekable))

    def _decoded(self, decoder: "_Decoder", start: float) -> Iterator[Frame]:
        """Yields the frames from the key frame before `start` on."""
        if start > 0 and self._origin is not None:
            decoder.skip_to(self._origin + start)
        last = -math.inf
        for picture in deinterlaced(decoder.frames()):
            if picture.time is not None and self._origin is not None:
                time = picture.time - self._origin
            else:
                time = max(last + 1 / self.fps, 0)
            if time > last:
                last = time
                yield Frame(
                    time,
                    partial(self._display.image, picture),
                    partial(self._display.thumbnail, picture),
                )

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        last = None
        with opened(self._path) as stream:
            decoder = self._decoder(stream)
            for frame in self._decoded(decoder, start - _LEAD_S):
                if (last := frame.time) > start - 0.5 / self.fps:
                    yield frame
        reached = self._end if last is None else last + 1 / self.fps
        short = decoder.failed and reached < self._end - 0.5 / self.fps
        if self._extent.stated_end is not None or short or decoder.ends_corrupt:
            raise self._broken_at(min(reached, self._end))

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        with opened(self._path) as stream:
            if self._origin is not None:
                stream.cctx.skip_frame = "NONKEY" if times[-1] - times[0] > _LONG_S else "NONREF"
            decoder = self._decoder(stream)
            frames, last = self._decoded(decoder, 0), -math.inf
            for time in times:
                if time < last:
                    continue
                if time - max(last, 0) > _SEEK_S and self._origin is not None:
                    frames = self._decoded(decoder, time)
                if frame := next((each for each in frames if each.time > time - _EARLY_S), None):
                    last = frame.time
                    yield frame
        if self._extent.stated_end is not None and times[-1] >= self._end:
            raise self._broken_at(self._end)

    def _broken_at(self, time: float) -> SolocapError:
        whole = self.duration or 0
        where = f"{time:.1f} of {whole:.1f}" if round(whole, 1) > round(time, 1) else f"{time:.1f}"
        safe = math.floor(10 * (time - _REORDERED / self.fps)) / 10
        rest = f", or capture what is there with --trim :{safe:g}" if safe > 0 else ""
        return SolocapError(f"it is damaged: it breaks off at {where} seconds; copy it again{rest}")


class _Decoder:
    """Decodes a demuxer. Like FFmpeg's own command, it goes on past a packet that is damaged."""

    def __init__(self, demuxer: Demuxer) -> None:
        self._demuxer, self._codec = demuxer, demuxer.stream.cctx
        self.failed = False
        self._corrupt = deque[bool](maxlen=_REORDERED)

    @property
    def ends_corrupt(self) -> bool:
        """Whether part of one of the last pictures was missing."""
        return any(self._corrupt)

    def skip_to(self, time: float) -> None:
        if self._demuxer.skip_to(time):
            self._codec.flush_buffers()

    def frames(self) -> Iterator[av.VideoFrame]:
        stream = self._demuxer.stream
        # AVI stores no time of display, and FFmpeg's guess at one is out of order with B-frames.
        by_decoding_time = stream.container.format.name == "avi"
        stamp = -1
        for packet in chain(self._demuxer.packets, [None]):
            try:
                pictures = self._codec.decode(packet)
            except av.FFmpegError:
                self.failed = True
                continue
            for picture in pictures:
                self._corrupt.append(picture.is_corrupt)
                picture.time_base = stream.time_base
                if by_decoding_time:
                    step = round(1 / frame_rate(stream) / float(stream.time_base))
                    picture.pts = stamp = stamp + step if picture.dts is None else picture.dts
                yield picture


def write_video(images: Iterable[IntArray], fps: float, path: Path, key_frames: int = 250) -> None:
    """Writes RGB images as H.264, with a key frame at least every `key_frames`."""
    with replacing(path) as written, written.open("wb", buffering=0) as raw:
        raw.name = ""  # PyAV cannot encode a name that is not UTF-8
        with io.BufferedWriter(raw) as file, av.open(file, "w", "mp4") as movie:
            stream = movie.add_stream("libx264", Fraction(fps).limit_denominator(1001))
            for picture in images:
                if not (codec := stream.cctx).is_open:
                    codec.height, codec.width = picture.shape[:2]
                    codec.options = {"preset": "veryfast", "g": str(key_frames)}
                movie.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
            movie.mux(stream.encode())
