"""Turns FFmpeg's decoded frames into the pictures that a player shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc, VideoReformatter

from ....core.geometry.arrays import IntArray
from .frames import thumbnail_size, working_size

_HDR_WHITE = 203.0  # nits, by ITU-R BT.2408
_BRIGHT, _MOST_GAIN = 150, 12.0  # what the highlights of a dark picture are raised to, and by


class Display:
    """Crops, scales and orients a stream's frames. Every picture has the first one's size."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        cropping = stream.cctx.coded_side_data.get("frame_cropping", bytes(16))
        top, bottom, left, right = np.frombuffer(cropping, "<u4").tolist()
        shape = float(stream.sample_aspect_ratio or 1)
        self._size = working_size(first.width * shape, first.height)
        self._window = np.s_[
            _inside(top, bottom, first.height, self._size[1]),
            _inside(left, right, first.width, self._size[0]),
        ]
        self._tones = _pq_tones() if first.color_trc == ColorTrc.SMPTE2084 else None
        self._to_rgb, self._to_grey = VideoReformatter(), VideoReformatter()

    def image(self, frame: av.VideoFrame) -> IntArray:
        """Returns the frame as RGB bytes."""
        rgb = self._to_rgb.reformat(frame, *self._size, "rgb24", interpolation="AREA", threads=1)
        image = np.ascontiguousarray(rgb.to_ndarray()[self._window])
        return _oriented(image if self._tones is None else cv2.LUT(image, self._tones), frame)

    def thumbnail(self, frame: av.VideoFrame) -> IntArray:
        """Returns a `Frame.thumbnail`, for a fraction of the cost of `image`."""
        size, layout = thumbnail_size(*self._size), frame.format
        if layout.is_planar and not layout.is_rgb and layout.components[0].bits == 8:
            plane = frame.planes[0]
            luma = np.frombuffer(plane, "u1").reshape(plane.height, -1)[:, : plane.width]
            return cv2.resize(luma, size, interpolation=cv2.INTER_NEAREST)
        grey = self._to_grey.reformat(frame, *size, "gray", interpolation="POINT", threads=1)
        return grey.to_ndarray()


def _pq_tones() -> IntArray:
    """Returns a tone-mapping table for HDR's PQ curve (SMPTE ST 2084), with soft highlights.

    FFmpeg's own tone mapping costs more than detection does. HLG is made to look right without any.
    """
    power = np.linspace(0, 1, 256) ** (1 / 78.84375)
    nits = 1e4 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    return np.rint(255 * np.tanh(nits / _HDR_WHITE) ** (1 / 2.4)).astype("u1")


def _inside(before: int, after: int, side: int, scaled: int) -> slice:
    start, stop = round(before * scaled / side), round((side - after) * scaled / side)
    return slice(start, stop) if start < stop else slice(None)


def _oriented(image: IntArray, frame: av.VideoFrame) -> IntArray:
    """Applies the display matrix, which FFmpeg also makes of an EXIF orientation.

    It shows the pixel (x, y) at (a x + c y, b x + d y). An odd angle gets the nearest quarter turn.
    """
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return image
    (a, b), (c, d) = np.frombuffer(matrix, "i4").reshape(3, 3)[:2, :2].tolist()
    if abs(b) + abs(c) > abs(a) + abs(d):
        image, a, d = cv2.transpose(image), c, b
    flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((a < 0, d < 0))
    return image if flip is None else cv2.flip(image, flip)


def brightened(image: IntArray) -> IntArray:
    """Raises the exposure of a picture that is dark throughout, and leaves others as they are."""
    spots = image[::12, ::12]
    if spots.max() >= _BRIGHT:
        return image
    highlights = np.sort(spots, None)[-12:].mean()
    return cv2.convertScaleAbs(image, alpha=min(_BRIGHT / max(highlights, 1), _MOST_GAIN))


def deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Replaces each interlaced frame with the picture at its first field."""
    for layout, run in groupby(
        frames, lambda each: each.interlaced_frame and (each.width, each.height, each.format.name)
    ):
        yield from (_through_yadif if layout else iter)(run)


def _through_yadif(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    first, graph = next(frames), Graph()
    graph.threads = 1
    graph.link_nodes(graph.add_buffer(first), graph.add("yadif"), graph.add("buffersink"))
    for frame in chain([first], frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
