"""A pinhole camera, and its rotation from the background's motion.

Camera space has X right, Y down and Z ahead.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, unit

_FULL_FRAME_DIAGONAL_MM = 43.27
_PAN_FRAMES = 12  # a lens shows in the background's motion over this many frames, not in one step
_PARALLAX = 2.5  # the mean cost over such a span; a hand-held camera stays under 1
_PAN_PRECISION = 0.002  # of the picture's diagonal


@dataclass(frozen=True)
class Lens:
    """A camera's intrinsics, with the principal point at the picture's centre."""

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


def _fit_rotations(homographies: FloatArray, lens: Lens) -> tuple[FloatArray, FloatArray]:
    """The rotation that best explains each homography, and the angle that it leaves unexplained."""
    shares = np.linspace(0.2, 0.8, 3)
    grid = np.stack(np.meshgrid(shares, shares), -1).reshape(-1, 2) * lens.image_size
    moved = np.column_stack([grid, np.ones(len(grid))]) @ homographies.swapaxes(-1, -2)
    now, before = lens.rays(grid), lens.rays(moved[..., :2] / moved[..., 2:])
    rotations = rot.nearest(now.T @ before)
    return rotations, length(now @ rotations - before).mean(-1)


def camera_rotations(homographies: FloatArray, lens: Lens) -> FloatArray:
    """The rotations (frames, 3, 3) from the first frame's camera space to each frame's."""
    rotations = np.tile(np.eye(3), (len(homographies), 1, 1))
    moved = (homographies != np.eye(3)).any((1, 2))
    if moved.any():
        rotations[moved], _ = _fit_rotations(homographies[moved], lens)
        for span in 1 << np.arange(len(rotations).bit_length()):  # a running product, by doubling
            rotations[span:] = rotations[span:] @ rotations[:-span]
    return rotations


def has_parallax(homographies: FloatArray, lens: Lens) -> bool:
    """Whether the background moves as no turn on the spot explains, so that the camera travels."""
    return pan_cost(homographies, lens) > _PARALLAX * max(len(homographies) // _PAN_FRAMES, 1)


def pan_cost(homographies: FloatArray, lens: Lens) -> float:
    """How badly a camera with this lens, turning on the spot, explains the background's motion."""
    count = len(homographies) // _PAN_FRAMES
    if not count or (homographies == np.eye(3)).all():
        return 0.0
    steps = homographies[: count * _PAN_FRAMES].reshape(count, _PAN_FRAMES, 3, 3).swapaxes(0, 1)
    _, left = _fit_rotations(reduce(np.matmul, steps), lens)
    return float(
        np.log1p((left * lens.focal / _FULL_FRAME_DIAGONAL_MM / _PAN_PRECISION) ** 2).sum()
    )
