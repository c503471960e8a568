"""The prior on the orientation of the bones that joints alone do not settle."""

import numpy as np

from ...body import EXTREMITIES, ORIENTED
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

_PINNED = 25.0  # times the weight, where the animator has pinned the orientation
_OBSERVED = 2.0  # and where it was measured from a close crop


class OrientationPrior:
    """Keeps the feet, hands, hips, chest and head facing as their targets do in the world."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.inverses = rot.inverse(targets.rotations[:, ORIENTED])
        weights = np.ones(targets.oriented.shape)
        weights[:, EXTREMITIES] += (_OBSERVED - 1) * targets.observed
        self.weights = np.where(targets.oriented, _PINNED, weights)[:, ORIENTED] / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames, :, None]
        errors = rot.to_vector(state.rotations[:, ORIENTED] @ self.inverses[frames])
        jacobian = weights[..., None] * rot.inverse_left_jacobian(errors)
        return Residuals(Variable.ROTATION, ORIENTED, weights * errors, jacobian)
