"""States have no order, so the search moves among the poses that they stand for."""

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, IntArray, dot
from .latent import LatentModel

_ROOT_AXES, _LIMB_AXES = 3, 3
SIZE = _ROOT_AXES + 4 * _LIMB_AXES


def _principal(points: FloatArray, axes: int) -> FloatArray:
    """Along the directions in which they differ most, scaled to a spread of 1 in the first."""
    flat = points.reshape(-1, points.shape[-1])
    spots = (flat - flat.mean(0)) @ np.linalg.svd(flat - flat.mean(0))[2][:axes].T
    return (spots / max(spots[:, 0].std(), 1e-9)).reshape(*points.shape[:-1], axes)


@dataclass(frozen=True)
class Embedding:
    roots: FloatArray  # (states, axes)
    limbs: FloatArray  # (limbs, root, state, axes)

    @classmethod
    def of(cls, model: LatentModel) -> "Embedding":
        means = model.limb_poses.mean(2).swapaxes(0, 1).reshape(len(model.root), -1)
        limbs = np.array([_principal(poses, _LIMB_AXES) for poses in model.limb_poses])
        return cls(_principal(means, _ROOT_AXES), limbs)

    def spots(self, states: IntArray) -> FloatArray:
        """(poses, SIZE)."""
        limbs = self.limbs[range(4), states[:, :1], states[:, 1:]]
        return np.hstack([self.roots[states[:, 0]], limbs.reshape(len(states), -1)])

    def states(self, spots: FloatArray) -> IntArray:
        """The nearest root state, and under it each limb's nearest."""
        away = spots[:, None, :_ROOT_AXES] - self.roots
        roots = dot(away, away).argmin(1)
        away = spots[:, _ROOT_AXES:].reshape(-1, 4, 1, _LIMB_AXES) - self.limbs[:, roots].swapaxes(
            0, 1
        )
        return np.column_stack([roots, dot(away, away).argmin(2)])
