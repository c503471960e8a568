"""Sparse least squares for a path of one point a frame, and three shared unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import FloatArray


@dataclass(frozen=True)
class Term:
    """Rows `direction . (taps over neighbouring points) + shared . (shared unknowns) = value`."""

    taps: tuple[float, ...]
    directions: FloatArray  # broadcasts to (*values.shape, 3), as `shared` does
    values: FloatArray  # (frames that the taps fit, rows a frame)
    weights: FloatArray  # 1 / expected error; broadcasts to `values`
    shared: FloatArray | float = 0.0

    def rows(self, frames: int) -> tuple[sparse.csr_array, FloatArray]:
        weights = np.broadcast_to(self.weights, self.values.shape)
        used = np.nonzero(weights)
        direction, shared = (
            np.broadcast_to(a, (*weights.shape, 3))[used] for a in (self.directions, self.shared)
        )
        data = np.hstack([*(tap * direction for tap in self.taps), shared]) * weights[used][:, None]
        columns = 3 * used[0][:, None] + np.arange(data.shape[1])
        columns[:, -3:] = 3 * frames + np.arange(3)
        starts = np.arange(len(data) + 1) * data.shape[1]
        rows = sparse.csr_array(
            (data.ravel(), columns.ravel(), starts), (len(data), 3 * frames + 3)
        )
        return rows, self.values[used] * weights[used]


def solve_path(
    terms: Sequence[Term], frames: int, robust: bool
) -> tuple[FloatArray, FloatArray, float]:
    """The path (frames, 3), the shared unknowns, and the misfit."""
    blocks, sides = zip(*(term.rows(frames) for term in terms))
    rows, values = sparse.vstack(blocks, "csr"), np.concatenate(sides)
    rows.eliminate_zeros()
    ridge, trust = 1e-8 * sparse.eye_array(rows.shape[1]), np.ones(len(values))
    for _ in range(1 + robust):
        weighted = rows.T * trust
        # Positive definite, so it needs no pivoting, which would mix the shared rows into the band.
        factors = splu((weighted @ rows + ridge).tocsc(), "NATURAL", diag_pivot_thresh=0)
        solution = factors.solve(weighted @ values)
        trust = (1 + (rows @ solution - values) ** 2) ** -0.5
    return solution[:-3].reshape(-1, 3), solution[-3:], float(2 * (1 / trust - 1).sum())
