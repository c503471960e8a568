"""A video's packets on one unbroken clock, and how to skip ahead in them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import cast

import av
from av.container import InputContainer

from .container import is_broadcast, is_mp4

_PHOTO_FPS = 30.0
_OVERLAP_S = 0.1  # that time may run back by before it is a restart, as in FFmpeg's own command
_LEAP_S = 10.0  # that a broadcast stream's time may skip before it is a restart, likewise
_REORDER = 17  # frames that a picture may be stored ahead of its time


def frame_rate(stream: av.VideoStream) -> float:
    """As the header has it."""
    return _PHOTO_FPS if stream.frames == 1 else float(stream.guessed_rate or 25)


def timestamp(packet: av.Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


class Timeline:
    """The packets of one stream. Where their timestamps restart, they are made to run on.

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
        """From where the file is on. Only those of the timeline's own stream are restamped."""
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
