"""Block-banded normal equations, in which a frame's unknowns meet only those of the next two."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded

from .arrays import FloatArray, IntArray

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


def add_rows(
    blocks: FloatArray,
    gradient: FloatArray,
    frames: IntArray,
    values: FloatArray,
    jacobian: FloatArray,
) -> None:
    """Adds residuals that each lie on one of `frames` to J^T J and J^T r, in place.

    `jacobian` is (rows, n), and `blocks` are a `Banded` matrix's.
    """
    if not len(frames):
        return
    order = np.argsort(frames, kind="stable")
    frames, first, which = np.unique(frames[order], return_index=True, return_inverse=True)
    rank = np.arange(len(order)) - first[which]
    stacked = np.zeros((len(frames), rank.max() + 1, jacobian.shape[1]))
    stacked[which, rank] = jacobian[order]
    blocks[frames, :, 0] += stacked.swapaxes(1, 2) @ stacked
    gradient[frames] += np.add.reduceat((jacobian * values[:, None])[order], first)
