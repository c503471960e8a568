"""A photograph, or a sequence of numbered images, as footage."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import IntArray
from ...core.errors import SolocapError
from ..quiet import STDERR, silenced
from ..sources import frame_numbers
from .frames import Frame, working_size


def _read(path: Path) -> IntArray:
    """Upright, as its EXIF tag says."""
    data = np.fromfile(path, "u1")
    try:
        with silenced(STDERR):
            image = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise SolocapError(f"{path.name} is damaged, or not an image")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


class Stills:
    def __init__(self, paths: Sequence[Path], fps: float) -> None:
        self._paths, self._times = paths, np.array(frame_numbers([p.name for p in paths])) / fps
        self.fps = fps
        self.duration: float | None = self._times[-1] + 1 / fps
        self._shape = _read(paths[0]).shape
        self._size = working_size(self._shape[1], self._shape[0])

    def _image(self, path: Path) -> IntArray:
        if (image := _read(path)).shape != self._shape:
            raise SolocapError(
                f"{path.name} differs in size, so these are not the frames of one video"
            )
        return cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)

    def frames(self, start: float = 0.0) -> Iterator[Frame]:
        for time, path in zip(self._times, self._paths):
            if time > start - 0.5 / self.fps:
                yield Frame(float(time), partial(self._image, path))

    def samples(self, times: Sequence[float]) -> Iterator[Frame]:
        return (frame for time in times if (frame := next(self.frames(time), None)))
