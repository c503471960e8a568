"""Opens one media file with FFmpeg, and finds its pictures' stream."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ....core.errors import SolocapError
from .frames import PHOTO_FPS

# A playlist or a script makes FFmpeg open other files and addresses, each through a protocol.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"<MPD")
_HEAD = 512  # bytes
_OVERLAP_S = 0.1  # that time may run back by before it is a restart, as in FFmpeg's own command
_LEAP_S = 10.0  # that a broadcast stream's time may skip before it is a restart, likewise
_REORDER = 17  # frames that a picture may be stored ahead of its time


@contextmanager
def opened(
    path: Path, expected: str = "a video", headers_only: bool = False
) -> Iterator[av.VideoStream]:
    """Opens a file's video stream. FFmpeg's errors in the block become a `SolocapError`."""
    with path.open("rb", buffering=0) as file:
        # The content decides the format. FFmpeg takes a name for a hint, a pattern or an address.
        file.name = ""
        options = {"skip_frame": "all"} if headers_only else {}
        try:
            with av.open(file, "r", options=options, container_options=_NO_PROTOCOLS) as container:
                yield _picture_stream(container)
        except (av.FFmpegError, OSError) as error:  # a damaged index can lead to a seek that fails
            file.seek(0)
            raise SolocapError(_why_unreadable(file.read(_HEAD), expected, error)) from error


def is_mp4(stream: av.VideoStream) -> bool:
    """Whether it is in the family of MP4, MOV, HEIC and AVIF, whose header lists every frame."""
    return "mp4" in stream.container.format.name


def is_broadcast(stream: av.VideoStream) -> bool:
    """Whether its format, such as MPEG-TS, lets the timestamps start over at any point."""
    return bool(stream.container.format.flags & Flags.ts_discont.value)


def _picture_stream(container: InputContainer) -> av.VideoStream:
    """Returns the main video stream, never a cover, a thumbnail or one tile of a picture."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise SolocapError("it holds no picture")
    whole = [s for s in streams if not s.disposition & Disposition.dependent]
    moving = [s for s in whole if s.frames != 1]
    primary = [s for s in whole if s.disposition & Disposition.default]
    if not (moving or primary) and len(whole) < len(streams):
        raise SolocapError("it is stored in tiles, as phones do; export it as a JPEG or PNG")
    stream = (moving or primary or whole)[0]
    if not stream.cctx:
        raise SolocapError("its codec cannot be decoded; convert it to H.264 or ProRes")
    return stream


def _why_unreadable(head: bytes, expected: str, error: av.FFmpegError | OSError) -> str:
    if any(mark in head for mark in _PLAYLISTS):
        return "it is a playlist, and only the named file is read; give the video itself"
    if head[4:8] == b"ftyp":
        return "it is damaged: it breaks off before its first picture or its index; copy it again"
    return f"it is damaged, or not {expected} ({error.strerror})"


def frame_rate(stream: av.VideoStream) -> float:
    """Returns the rate that the header states."""
    return PHOTO_FPS if stream.frames == 1 else float(stream.guessed_rate or 25)


def timestamp(packet: av.Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


class Demuxer:
    """Reads the packets of one stream, and makes timestamps that restart run on.

    A seek would lose count of the restarts, so a stream that can have them is not `seekable`: it is
    read up to a time, which costs little beside decoding.
    """

    def __init__(self, stream: av.VideoStream, seekable: bool) -> None:
        self.stream, self.seekable = stream, seekable
        self.restarted = False
        self._container = cast(InputContainer, stream.container)
        self._tick = float(stream.time_base)
        self._broadcast = is_broadcast(stream)
        self.packets = self.demuxed(stream)

    def demuxed(self, *streams: av.stream.Stream) -> Iterator[av.Packet]:
        """Yields packets from the current position. Only the demuxer's own are restamped."""
        step, joinable = 1 / frame_rate(self.stream) / self._tick, not is_mp4(self.stream)
        offset, latest = 0, None
        with suppress(av.FFmpegError):  # it is told from where the packets end
            for packet in self._container.demux(streams):
                if not packet.size:
                    continue
                own = packet.stream_index == self.stream.index
                if joinable and own and (stamp := timestamp(packet)) is not None:
                    if latest is not None and self._is_restart(
                        packet, stamp + offset - latest, step
                    ):
                        offset, self.restarted = round(latest + step) - stamp, True
                    latest = stamp + offset if latest is None else max(latest, stamp + offset)
                    packet.pts = None if packet.pts is None else packet.pts + offset
                    packet.dts = None if packet.dts is None else packet.dts + offset
                yield packet

    def _is_restart(self, packet: av.Packet, ahead: float, step: float) -> bool:
        early = _OVERLAP_S / self._tick + (0 if packet.is_keyframe else _REORDER * step)
        return ahead < -early or (self._broadcast and ahead * self._tick > _LEAP_S)

    def skip_to(self, time: float) -> bool:
        """Goes to the last key frame before `time`. False if none lies ahead, and it stays."""
        if self.seekable and not self._sought(time):
            self._sought(0)
        kept: list[av.Packet] = []
        skipped = self.seekable
        for packet in self.packets:
            early = (timestamp(packet) or 0) * self._tick <= time
            if early and packet.is_keyframe:
                kept, skipped = [], True
            kept.append(packet)
            if not early:
                break
        self.packets = chain(kept, self.packets)
        return skipped

    def _sought(self, time: float) -> bool:
        """Whether a seek lands on a key frame by `time`. Some containers land after it."""
        self.packets = self.demuxed(self.stream)
        with suppress(av.FFmpegError):
            self._container.seek(int(time / self._tick), stream=self.stream)
            if (first := next(self.packets, None)) is not None:
                self.packets = chain([first], self.packets)
                return first.is_keyframe and (timestamp(first) or 0) * self._tick <= time
        return False
