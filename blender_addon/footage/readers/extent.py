"""Finds where a video ends, and whether it breaks off before it should."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from .container import Demuxer, frame_rate, is_broadcast, is_mp4, opened, timestamp

_SLACK_S, _SLACK = 0.1, 2.5  # seconds and frames that a whole file may end short of its header
_TS_PACKETS = (188, 192, 204)  # bytes
_UNREAD = 0.1  # share of a whole transport stream that may come after its last picture and sound
_LAST_BYTES = {"gif": b"\0;", "apng": b"IEND"}
_MXF_INDEX = bytes.fromhex("060e2b34020501010d01020101110100")  # the random index pack, its last
_OGG_PAGE, _OGG_LAST = b"OggS", 4  # a page's mark, and the flag of a stream's last page
_TAIL, _TIP = 2**16, 256  # bytes
_AVI_UNKNOWN = 2**30  # the frame count of an AVI that was written to a pipe


@dataclass(frozen=True)
class Extent:
    """Where a file ends, in seconds on its own clock."""

    end: float  # of its last picture
    stated_end: float | None  # only of a file that breaks off; `end` if it states none
    seekable: bool


def extent_of(path: Path, stream: av.VideoStream) -> Extent:
    """Finds a file's extent, reading no more than is needed. `stream` is left at any position."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        tail = file.read()
    # After a seek past its end, an MXF file's packets get the times that were asked for.
    cut_mxf = stream.container.format.name == "mxf" and _MXF_INDEX not in tail
    if not cut_mxf and (extent := _indexed(stream) or _from_last_packets(stream, tail)):
        return extent
    with opened(path, headers_only=True) as afresh:
        return _from_packets(Demuxer(afresh, seekable=False), tail)


def _indexed(stream: av.VideoStream) -> Extent | None:
    """Returns an MP4's extent from its index. Other headers are too often wrong or missing."""
    container = cast(InputContainer, stream.container)
    if not is_mp4(stream) or not stream.index_entries:
        return None
    tick = float(stream.time_base)
    lengths = ((stream.duration or 0) * tick, (container.duration or 0) / av.time_base)
    start = (stream.start_time or 0) * tick
    end = start + min(filter(None, lengths), default=1 / frame_rate(stream))
    entries, size = stream.index_entries, container.size or 0
    if entries[-1].pos + entries[-1].size <= size:
        return Extent(end, None, True)
    lost = next(entry for entry in entries if entry.pos + entry.size > size)
    reached = start + (lost.timestamp - entries[0].timestamp) * tick
    return Extent(min(reached, end), end, True)


def _from_last_packets(stream: av.VideoStream, tail: bytes) -> Extent | None:
    """Returns the extent if the last packets agree with the header, or else None."""
    if (stated_end := _stated_end(stream)) is None:
        return None
    try:
        last = int((stated_end - 1 / frame_rate(stream)) / float(stream.time_base))
        cast(InputContainer, stream.container).seek(last, stream=stream)
    except av.FFmpegError:
        return None
    extent = _from_packets(demuxer := Demuxer(stream, seekable=True), tail)
    return extent if extent.end and extent.stated_end is None and not demuxer.restarted else None


def _from_packets(demuxer: Demuxer, tail: bytes) -> Extent:
    stream = demuxer.stream
    container, stated_end = cast(InputContainer, stream.container), _stated_end(stream)
    step = 1 / frame_rate(stream)
    end, reached, last = _ends(demuxer.demuxed(*container.streams), stream, step)
    short = stated_end is not None and reached < stated_end - _SLACK_S - _SLACK * step
    broken = short or last is None or _stops_midway(container, last, tail)
    return Extent(end, max(stated_end or end, end) if broken else None, demuxer.seekable)


def _ends(
    packets: Iterable[av.Packet], stream: av.VideoStream, step: float
) -> tuple[float, float, av.Packet | None]:
    """Returns the end of the video, the end of all streams, and the last video or audio packet."""
    end, reached, last = 0.0, 0.0, None
    others = {each.index for each in stream.container.streams.video}
    for packet in packets:
        own, tick = packet.stream_index == stream.index, float(packet.time_base)
        stamp = timestamp(packet)
        start = (end if own else 0.0) if stamp is None else stamp * tick
        stop = start + ((packet.duration or 0) * tick or step)
        end, reached = max(end, stop) if own else end, max(reached, stop)
        ours = own or packet.stream_index not in others
        if ours and (last is None or (packet.pos or 0) >= (last.pos or 0)):
            last = packet
    return end, reached, last


def _stated_end(stream: av.VideoStream) -> float | None:
    """Returns the time that some stream must reach, if the header states one."""
    container = cast(InputContainer, stream.container)
    if container.format.name == "avi":  # FFmpeg fits its duration to the bytes that are there
        return stream.frames * float(stream.time_base) if 0 < stream.frames < _AVI_UNKNOWN else None
    stated = container.duration_estimation_method == "stream" and container.duration
    return stated / av.time_base if stated and not is_broadcast(stream) else None


def _stops_midway(container: InputContainer, last: av.Packet, tail: bytes) -> bool:
    """Whether the file's last bytes show a break, which is all that one without a length does."""
    name, size = container.format.name, container.size or 0
    if name in _LAST_BYTES:
        return _LAST_BYTES[name] not in tail[-_TIP:]
    if name == "ogg":
        header = tail.rpartition(_OGG_PAGE)[2]
        return len(header) < 2 or not header[1] & _OGG_LAST
    if name != "mpegts":
        return last.is_corrupt
    if not any(tail[-_TIP:]):  # space that was reserved for a copy, and never filled
        return True
    rest = size - (last.pos or 0)
    unread = rest - last.size * max(_TS_PACKETS) / (min(_TS_PACKETS) - 4)
    return all(rest % each for each in _TS_PACKETS) or unread > max(_UNREAD * size, 2**15)
