"""The square of an image that the detector looks at."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Crop:
    centre: FloatArray  # (2,), pixels
    up: FloatArray  # (2,), pixels from the centre to the middle of the crop's top edge
    mirrored: bool = False

    @property
    def side(self) -> float:
        return 2 * float(np.hypot(*self.up))

    @property
    def right(self) -> FloatArray:
        """Pixels from the centre to the middle of the crop's right edge."""
        return np.array([-self.up[1], self.up[0]]) * (-1 if self.mirrored else 1)

    def to_image(self, cells: int) -> FloatArray:
        """(2, 3) affine map to image pixels from a grid of `cells` a side, 0 at the corner."""
        corner: FloatArray = self.centre + self.up - self.right
        return np.column_stack([2 * self.right / cells, -2 * self.up / cells, corner])

    def locate(self, positions: FloatArray, cells: int) -> FloatArray:
        """Image pixels of `positions` (..., 2) on a grid of `cells` a side."""
        affine = self.to_image(cells)
        return positions @ affine[:, :2].T + affine[:, 2]

    def cut(self, image: IntArray, cells: int) -> IntArray:
        """The crop as RGB bytes, black outside the image."""
        affine = self.to_image(cells)
        affine[:, 2] = self.locate(np.full(2, 0.5), cells) - 0.5  # OpenCV counts pixel centres
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, affine, (cells, cells), flags=flags)
