"""Block-banded normal equations, in which a frame's unknowns meet only those of the next two."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded

from .arrays import FloatArray

BANDWIDTH = 3  # frames that one residual can span


class Banded:
    """A symmetric, positive definite matrix, to be filled and solved again and again.

    `blocks` (frames, n, BANDWIDTH, n) holds each frame's rows from its own diagonal block onward,
    and of that block only the upper triangle is read. It is a view of LAPACK's storage, because
    fresh memory and a copy would take a third of a solve's time.
    """

    def __init__(self, frames: int, size: int) -> None:
        self._bands = np.zeros((frames * size, BANDWIDTH * size + 1))
        row, item = self._bands.strides
        strides = (size * row, row - item, size * item, item)
        self.blocks = as_strided(self._bands, (frames, size, BANDWIDTH, size), strides)

    def solve(self, right: FloatArray) -> FloatArray:
        """Solves for as many frames as `right` (frames, n, ...) has, and zeroes the matrix."""
        frames, size = right.shape[:2]
        for row in range(1, size):  # these lie in the ends of the rows above
            self.blocks[:frames, row, 0, :row] = 0
        bands, flat = self._bands[: frames * size], right.reshape(frames * size, -1)
        solution = solveh_banded(bands.T, flat, True, lower=True, check_finite=False)
        bands[:] = 0
        return solution.reshape(right.shape)
