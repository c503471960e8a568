"""Opens one media file with FFmpeg, and finds its pictures' stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ...core.errors import SolocapError

# A playlist or a script makes FFmpeg open other files and addresses, each through a protocol.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"<MPD")
_HEAD = 512  # bytes


@contextmanager
def opened(
    path: Path, expected: str = "a video", headers_only: bool = False
) -> Iterator[av.VideoStream]:
    """The stream of pictures. Whatever FFmpeg fails at in the block is a `SolocapError`."""
    with path.open("rb", buffering=0) as file:
        # The content decides the format. FFmpeg takes a name for a hint, a pattern or an address.
        file.name = ""
        options = {"skip_frame": "all"} if headers_only else {}
        try:
            with av.open(file, "r", options=options, container_options=_NO_PROTOCOLS) as container:
                yield _picture_stream(container)
        except av.FFmpegError as error:
            file.seek(0)
            raise SolocapError(_why_unreadable(file.read(_HEAD), expected, error)) from error


def is_mp4(stream: av.VideoStream) -> bool:
    """Whether it is in the family of MP4, MOV, HEIC and AVIF, whose header lists every frame."""
    return "mp4" in stream.container.format.name


def is_broadcast(stream: av.VideoStream) -> bool:
    """Whether its format, such as MPEG-TS, lets the timestamps start over at any point."""
    return bool(stream.container.format.flags & Flags.ts_discont.value)


def _picture_stream(container: InputContainer) -> av.VideoStream:
    """Never a cover, a thumbnail or one tile of a picture."""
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


def _why_unreadable(head: bytes, expected: str, error: av.FFmpegError) -> str:
    if any(mark in head for mark in _PLAYLISTS):
        return "it is a playlist, and only the named file is read; give the video itself"
    if head[4:8] == b"ftyp":
        return "it is damaged: it breaks off before its first picture or its index; copy it again"
    return f"it is damaged, or not {expected} ({error.strerror})"
