"""Reads photographs and image sequences, and chooses the reader for any footage."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ....core.errors import SolocapError
from ....core.geometry.arrays import IntArray
from ....core.settings import LONGEST_SIDE
from ...system.libraries import STDERR, silenced
from ..sources import files_of, image_numbers, kind_of
from .container import opened
from .frames import PHOTO_FPS, Footage, Frame, check_size, working_size
from .video import Video

# FFmpeg's names for what OpenCV decodes: it reads more kinds of TIFF, and is quicker on one image.
_BY_OPENCV = ("jpeg_pipe", "png_pipe", "tiff_pipe", "bmp_pipe")
_UNREADABLE = "it is damaged, or not an image"


def is_plain_image(path: Path) -> bool:
    """Whether it is a still JPEG, PNG, TIFF or BMP. One too large is refused from its header."""
    with opened(path, "an image", headers_only=True) as stream:
        if stream.container.format.name not in _BY_OPENCV:
            return False
        if not stream.cctx.width:  # FFmpeg withholds a size that it could not decode
            raise SolocapError(
                f"it is larger than {LONGEST_SIDE} pixels a side, or its header is damaged"
            )
        check_size(stream.cctx.width, stream.cctx.height)
        return True


def _read(path: Path) -> IntArray:
    """Decodes one image to RGB bytes, upright as its EXIF tag says."""
    if not is_plain_image(path):
        first, *more = islice(Video(path).frames(), 2)
        if more:
            raise SolocapError("it is animated, so it is not one frame of a video")
        return first.image()
    data = np.fromfile(path, "u1")
    try:
        with silenced(STDERR):
            image = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error as error:
        raise SolocapError(_UNREADABLE) from error
    if image is None:
        raise SolocapError(_UNREADABLE)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


class Images:
    """Footage from a photograph or from a sequence of numbered images."""

    def __init__(self, paths: Sequence[Path], fps: float) -> None:
        numbered = sorted(zip(image_numbers([path.name for path in paths]), paths))
        self._frames = [(number / fps, path) for number, path in numbered]
        self.fps = fps
        self.duration: float | None = self._frames[-1][0] + 1 / fps
        self._shape: tuple[int, ...] = ()
        self._image(self._frames[0][1])

    def _image(self, path: Path) -> IntArray:
        try:
            image = _read(path)
            self._shape = self._shape or image.shape
            if image.shape != self._shape:
                raise SolocapError("it differs in size, so these are not the frames of one video")
        except SolocapError as error:
            if len(self._frames) == 1:
                raise
            raise SolocapError(f"{path.name}: {error}") from error
        size = working_size(image.shape[1], image.shape[0])
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        for time, path in self._frames:
            if time > start - 0.5 / self.fps:
                yield Frame(time, cache(partial(self._image, path)))

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        return (frame for time in times if (frame := next(self.frames(time), None)))


def open_footage(source: Path, fps: float | None) -> Footage:
    """Returns the reader for a file or a folder. `fps` is the rate of an image sequence."""
    files = files_of(source)
    if len(files) == 1 and (kind_of(source) == "video" or not is_plain_image(source)):
        video = Video(source)
        if kind_of(source) == "video" or len(list(islice(video.frames(), 2))) > 1:
            return video
    if len(files) > 1 and fps is None:
        raise SolocapError("an image sequence has no frame rate; give one with --fps")
    return Images(files, fps or PHOTO_FPS)
