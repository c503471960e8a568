"""Robust linear least squares for a path of one point a frame, and three shared unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import FloatArray, dot
from ..geometry.banded import Banded

_RIDGE = 1e-8 * np.eye(3)


@dataclass(frozen=True)
class Equations:
    """Rows `direction . (stencil over the path) + shared . (shared unknowns) = value`."""

    stencil: tuple[float, ...]
    directions: FloatArray  # broadcasts to (*values.shape, 3), as `shared` does
    values: FloatArray  # (frames that the stencil fits, rows a frame)
    weights: FloatArray  # 1 / expected error; broadcasts to `values`
    shared: FloatArray | float = 0.0

    def rows(self) -> FloatArray:
        """The weighted rows (*values.shape, 7): the direction, the shared part and the value."""
        rows = np.empty((*self.values.shape, 7))
        rows[..., :3], rows[..., 3:6], rows[..., 6] = self.directions, self.shared, self.values
        return rows * np.asarray(self.weights)[..., None]


def solve_path(
    equations: Sequence[Equations], frames: int, robust: bool
) -> tuple[FloatArray, FloatArray, float]:
    """Solves for the path (frames, 3), the shared unknowns, and the cost.

    The path's own equations are banded, and the shared unknowns follow from their Schur complement.
    """
    all_rows = [each.rows() for each in equations]
    trusts: list[FloatArray] = [np.ones(each.values.shape) for each in equations]
    matrix = Banded(frames, 3)
    for _ in range(1 + robust):
        blocks, border, corner = matrix.blocks, np.zeros((frames, 3, 4)), np.zeros((3, 4))
        for each, rows, trust in zip(equations, all_rows, trusts):
            products, count = (rows * trust[..., None]).swapaxes(1, 2) @ rows, len(rows)
            corner += products[:, 3:6, 3:].sum(0)
            for i, tap in enumerate(each.stencil):
                border[i : i + count] += tap * products[:, :3, 3:]
                for gap, other in enumerate(each.stencil[i:]):
                    blocks[i : i + count, :, gap] += tap * other * products[:, :3, :3]
        blocks[:, :, 0] += _RIDGE
        paths = matrix.solve(border)
        reduced = corner - border[..., :3].reshape(-1, 3).T @ paths.reshape(-1, 4)
        shared = np.linalg.solve(reduced[:, :3] + _RIDGE, reduced[:, 3])
        path = paths[..., 3] - paths[..., :3] @ shared

        trusts = []
        for each, rows in zip(equations, all_rows):
            moved = sum(tap * path[i : i + len(rows), None] for i, tap in enumerate(each.stencil))
            residuals = (
                dot(rows[..., :3], np.asarray(moved)) + rows[..., 3:6] @ shared - rows[..., 6]
            )
            trusts.append((1 + residuals**2) ** -0.5)
    return path, shared, float(2 * sum((1 / trust - 1).sum() for trust in trusts))
