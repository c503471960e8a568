"""A video to judge a take by: the skeleton over the footage, beside a side view with the floor."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from ..core import rotations as rot
from ..core.arrays import FloatArray, IntArray, interpolate, smooth
from ..core.body import CONTACTS, PARENTS, SITES, paired, sites
from ..core.camera import Lens
from ..core.take import Take
from .footage.video import open_video, write_video
from .pipeline import is_keypoint_file

_HEIGHT = 540
_BACKDROP, _GRID, _SHADOW, _CONTACT = (40, 42, 46), (86, 90, 96), (22, 23, 26), (120, 255, 120)
_COLOURS = [
    (255, 140, 50) if "Left" in name else (70, 180, 255) if "Right" in name else (240, 240, 240)
    for name in SITES
]
_LINES = [(parent, site) for site, parent in enumerate(PARENTS) if parent >= 0]
_LINES += [*paired("Heel", "Ball").reshape(2, 2).tolist(), sites("Crown", "Nose").tolist()]
_SIDE_LENS = Lens(56.0, (_HEIGHT, _HEIGHT))
_SIDE_EYE = np.array([2.7, 0.0, 0.5])  # from what it looks at, in body heights
_SIDE_AXES = rot.camera_axes(-_SIDE_EYE, rot.Z)
_TILE = 0.5  # metres
_SUBPIXEL = 4  # bits


def write_preview(take: Take, source: Path, path: Path) -> None:
    write_video(pictures(take, source), take.evidence.fps, path)


def pictures(take: Take, source: Path) -> Iterator[IntArray]:
    """One RGB picture for each keyed frame."""
    motion, camera = take.keyed_motion(), take.camera
    places, height = motion.places(), float(motion.body.height)
    times, solved = (
        np.arange(len(places)) / motion.rate,
        np.arange(len(camera.axes)) / take.motion.rate,
    )
    axes, eyes = (interpolate(times, solved, values) for values in (camera.axes, camera.position))
    follow = smooth(motion.root, motion.rate / 8)
    follow[:, 2] = np.maximum(follow[:, 2], 0.5 * height)
    scale = _HEIGHT / camera.lens.image_size[1]
    size = (2 * max(round(camera.lens.image_size[0] * scale / 2), 1), _HEIGHT)
    blank = np.full((2, 2, 3), _BACKDROP, "u1")
    footage = repeat(blank) if is_keypoint_file(source) else _footage_at(source, times)
    for frame, image in zip(range(len(places)), footage):
        over = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        _draw_skeleton(
            over, scale * camera.lens.project((places[frame] - eyes[frame]) @ axes[frame].T)
        )
        side = _side_view(places[frame], motion.contacts[frame], follow[frame], height)
        yield np.hstack([over, side])


def _footage_at(source: Path, times: FloatArray) -> Iterator[IntArray]:
    with open_video(source) as video:
        shown, coming = next(video.frames), next(video.frames, None)
        for time in times:
            while coming and coming.time - time < time - shown.time:
                shown, coming = coming, next(video.frames, None)
            yield shown.image()


def _side_view(
    places: FloatArray, contacts: FloatArray, target: FloatArray, height: float
) -> IntArray:
    def project(points: FloatArray) -> FloatArray:
        return _SIDE_LENS.project((points - target - height * _SIDE_EYE) @ _SIDE_AXES.T)

    picture = np.full((_HEIGHT, _HEIGHT, 3), _BACKDROP, "u1")
    middle, reach = (target / _TILE).round() * _TILE * (1, 1, 0), 1.5 * height // _TILE * _TILE
    for offset in np.arange(-reach, reach + _TILE / 2, _TILE):
        for along, across in ((rot.X, rot.Y), (rot.Y, rot.X)):
            _draw_line(
                picture,
                project(middle + offset * across + np.outer((-reach, reach), along)),
                _GRID,
                1,
            )
    shadow = project(places * (1, 1, 0))
    for line in _LINES:
        _draw_line(picture, shadow[list(line)], _SHADOW, 4)
    pixels = project(places)
    for site in CONTACTS[contacts > 0.5]:
        _draw_line(picture, pixels[[site, site]], _CONTACT, 9)
    _draw_skeleton(picture, pixels)
    return picture


def _draw_skeleton(picture: IntArray, pixels: FloatArray) -> None:
    for start, end in _LINES:
        _draw_line(picture, pixels[[start, end]], _COLOURS[end], 2)


def _draw_line(
    picture: IntArray, ends: FloatArray, colour: tuple[int, int, int], width: int
) -> None:
    start, end = (ends.clip(-1e5, 1e5) * 2**_SUBPIXEL).astype(int).tolist()
    cv2.line(picture, start, end, colour, width, cv2.LINE_AA, _SUBPIXEL)
