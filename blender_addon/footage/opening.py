"""Opens whatever holds pictures."""

from pathlib import Path

from ...core.errors import SolocapError
from ..sources import files_of, kind_of
from .frames import Footage
from .stills import Stills, is_plain_image
from .video import Video

_PHOTO_FPS = 30.0


def open_footage(source: Path, fps: float | None) -> Footage:
    """`fps` is the rate of an image sequence."""
    files = files_of(source)
    if len(files) == 1 and (kind_of(source) == "video" or not is_plain_image(source)):
        return Video(source)
    if len(files) > 1 and fps is None:
        raise SolocapError("an image sequence has no frame rate; give one with --fps")
    return Stills(files, fps or _PHOTO_FPS)
