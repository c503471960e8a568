"""A pinhole camera that may turn. Camera space: X right, Y down, Z ahead."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, length, unit
from .framewise import Framewise

_FULL_FRAME_DIAGONAL_MM = 43.27
_PAN_FRAMES = 12  # a lens shows in the background's motion over this many frames, not in one step
_PAN_PRECISION = 0.002  # of the picture's diagonal


@dataclass(frozen=True)
class Lens:
    focal: float  # millimetres, full-frame equivalent
    image_size: tuple[int, int]

    @property
    def pixels(self) -> float:
        """The focal length in pixels."""
        return self.focal * float(np.hypot(*self.image_size)) / _FULL_FRAME_DIAGONAL_MM

    def rays(self, pixels: FloatArray) -> FloatArray:
        offsets = pixels - np.array(self.image_size) / 2
        return unit(np.concatenate([offsets, np.full_like(offsets[..., :1], self.pixels)], -1))

    def project(self, points: FloatArray) -> FloatArray:
        depths = np.maximum(points[..., 2:], 1e-3)
        return points[..., :2] / depths * self.pixels + np.array(self.image_size) / 2


@dataclass(frozen=True)
class Camera(Framewise):
    """The camera in the world of a motion, on the same frames."""

    axes: FloatArray  # (frames, 3, 3), from the world to camera space
    position: FloatArray  # (frames, 3)


def _fit_turns(background: FloatArray, lens: Lens) -> tuple[FloatArray, FloatArray]:
    """The rotation that best explains each homography, and the angle that it leaves unexplained."""
    shares = np.linspace(0.2, 0.8, 3)
    grid = np.stack(np.meshgrid(shares, shares), -1).reshape(-1, 2) * lens.image_size
    moved = np.column_stack([grid, np.ones(len(grid))]) @ background.swapaxes(-1, -2)
    now, before = lens.rays(grid), lens.rays(moved[..., :2] / moved[..., 2:])
    turns = rot.nearest(now.T @ before)
    return turns, length(now @ turns - before).mean(-1)


def track_turns(background: FloatArray, lens: Lens) -> FloatArray:
    """(frames, 3, 3): from the first frame's camera space to each frame's."""
    turns = np.tile(np.eye(3), (len(background), 1, 1))
    moved = (background != np.eye(3)).any((1, 2))
    if moved.any():
        turns[moved], _ = _fit_turns(background[moved], lens)
        for span in 1 << np.arange(len(turns).bit_length()):  # a running product, by doubling
            turns[span:] = turns[span:] @ turns[:-span]
    return turns


def pan_misfit(background: FloatArray, lens: Lens) -> float:
    """How badly a camera with this lens, turning on the spot, explains the background's motion."""
    count = len(background) // _PAN_FRAMES
    if not count or (background == np.eye(3)).all():
        return 0.0
    steps = background[: count * _PAN_FRAMES].reshape(count, _PAN_FRAMES, 3, 3).swapaxes(0, 1)
    _, left = _fit_turns(reduce(np.matmul, steps), lens)
    return float(
        np.log1p((left * lens.focal / _FULL_FRAME_DIAGONAL_MM / _PAN_PRECISION) ** 2).sum()
    )
