"""Normal equations in which each frame's unknowns meet only those of the next two frames."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded

from ..arrays import FloatArray

REACH = 3


def solve_banded(blocks: FloatArray, right: FloatArray) -> FloatArray:
    """The solution (frames, n, ...) of a symmetric, positive definite system, in linear time.

    `blocks` (frames, n, REACH + 1, n) holds each frame's rows from its own diagonal block onward.
    The last block of every row is padding, and zero.
    """
    frames, size = right.shape[:2]
    rows = np.ascontiguousarray(blocks, float).reshape(frames, size, -1)
    by_frame, by_row, by_column = rows.strides
    bands = as_strided(
        rows, (frames, size, REACH * size), (by_frame, by_row + by_column, by_column)
    )
    bands = bands.reshape(frames * size, -1).T
    return solveh_banded(
        bands, right.reshape(frames * size, -1), True, lower=True, check_finite=False
    ).reshape(right.shape)
