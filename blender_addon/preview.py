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
from .drawing import LEFT, MIDDLE, RIGHT, draw_line
from .footage.frames import Footage, images_at
from .footage.opening import open_footage
from .footage.video import write_video
from .sources import kind_of

_HEIGHT = 540
_BACKDROP, _GRID, _SHADOW, _CONTACT = (40, 42, 46), (86, 90, 96), (22, 23, 26), (120, 255, 120)
_COLOURS = [LEFT if "Left" in name else RIGHT if "Right" in name else MIDDLE for name in SITES]
_LINES = [(parent, site) for site, parent in enumerate(PARENTS) if parent >= 0]
_LINES += [*paired("Heel", "Ball").reshape(2, 2).tolist(), sites("Crown", "Nose").tolist()]
_SIDE_LENS = Lens(56.0, (_HEIGHT, _HEIGHT))
_SIDE_EYE = np.array([2.7, 0.0, 0.5])  # from what it looks at, in body heights
_SIDE_AXES = rot.camera_axes(-_SIDE_EYE, rot.Z)
_TILE = 0.5  # metres


def write_preview(take: Take, source: Path, fps: float | None, path: Path) -> None:
    """`fps` is the rate of an image sequence."""
    footage = open_footage(source, fps) if kind_of(source) in ("video", "images") else None
    write_video(pictures(take, footage), take.evidence.fps, path)


def pictures(take: Take, footage: Footage | None) -> Iterator[IntArray]:
    """One RGB picture for each keyed frame."""
    motion, camera = take.keyed_motion(), take.camera
    places, height = motion.places(), float(motion.body.height)
    frames, solved = take.keyed_frames(), np.arange(len(camera))
    axes, eyes = (interpolate(frames, solved, values) for values in (camera.axes, camera.position))
    follow = smooth(motion.root, motion.rate / 8)
    follow[:, 2] = np.maximum(follow[:, 2], 0.5 * height)
    scale = _HEIGHT / take.lens.image_size[1]
    size = (2 * max(round(take.lens.image_size[0] * scale / 2), 1), _HEIGHT)
    blank = np.full((2, 2, 3), _BACKDROP, "u1")
    times = take.evidence.footage_time(np.arange(len(places)) / motion.rate)
    for frame, image in zip(
        range(len(places)), images_at(footage, times) if footage else repeat(blank)
    ):
        over = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        _draw_skeleton(
            over, scale * take.lens.project((places[frame] - eyes[frame]) @ axes[frame].T)
        )
        side = _side_view(places[frame], motion.contacts[frame], follow[frame], height)
        yield np.hstack([over, side])


def _side_view(
    places: FloatArray, contacts: FloatArray, target: FloatArray, height: float
) -> IntArray:
    def project(points: FloatArray) -> FloatArray:
        return _SIDE_LENS.project((points - target - height * _SIDE_EYE) @ _SIDE_AXES.T)

    picture = np.full((_HEIGHT, _HEIGHT, 3), _BACKDROP, "u1")
    middle, reach = (target / _TILE).round() * _TILE * (1, 1, 0), 1.5 * height // _TILE * _TILE
    for offset in np.arange(-reach, reach + _TILE / 2, _TILE):
        for along, across in ((rot.X, rot.Y), (rot.Y, rot.X)):
            draw_line(
                picture,
                project(middle + offset * across + np.outer((-reach, reach), along)),
                _GRID,
                1,
            )
    shadow = project(places * (1, 1, 0))
    for line in _LINES:
        draw_line(picture, shadow[list(line)], _SHADOW, 4)
    pixels = project(places)
    for site in CONTACTS[contacts > 0.5]:
        draw_line(picture, pixels[[site, site]], _CONTACT, 9)
    _draw_skeleton(picture, pixels)
    return picture


def _draw_skeleton(picture: IntArray, pixels: FloatArray) -> None:
    for start, end in _LINES:
        draw_line(picture, pixels[[start, end]], _COLOURS[end], 2)
