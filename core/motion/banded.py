"""Normal equations in which each frame's unknowns meet only those of the next two frames."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded

from ..arrays import FloatArray

REACH = 3


class Banded:
    """A symmetric, positive definite matrix, to be filled and solved again and again.

    `blocks` (frames, n, REACH, n) holds each frame's rows from its own diagonal block onward. It is
    a view of LAPACK's storage: fresh memory and a copy would take a third of a solve's time.
    """

    def __init__(self, frames: int, size: int) -> None:
        self._bands = np.zeros((frames * size, REACH * size + 1))
        row, item = self._bands.strides
        strides = (size * row, row - item, size * item, item)
        self.blocks = as_strided(self._bands, (frames, size, REACH, size), strides)

    def solve(self, right: FloatArray) -> FloatArray:
        """The solution (frames, n, ...), in linear time. The matrix is all zero afterwards."""
        for row in range(1, self.blocks.shape[1]):  # these lie in the ends of the rows above
            self.blocks[:, row, 0, :row] = 0
        flat = right.reshape(len(self._bands), -1)
        solution = solveh_banded(self._bands.T, flat, True, lower=True, check_finite=False)
        self._bands[:] = 0
        return solution.reshape(right.shape)
