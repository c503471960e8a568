"""The prior on the orientation of the bones that joints alone do not settle."""

import numpy as np

from ...body import paired, sites
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

_BONES = np.concatenate([paired("Foot", "Hand"), sites("Hips", "Spine2", "Head")])


class OrientationPrior:
    """Keeps the feet, hands, hips, chest and head facing as their targets do in the world."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.inverses, self.sigma = rot.inverse(targets.rotations[:, _BONES]), sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        errors = rot.to_vector(state.rotations[:, _BONES] @ self.inverses[frames])
        jacobian = rot.inverse_left_jacobian(errors)
        return Residuals(Variable.ROTATION, _BONES, errors / self.sigma, jacobian / self.sigma)
