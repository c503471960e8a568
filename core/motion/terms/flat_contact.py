"""The term that lays planted feet and hands flat."""

import numpy as np

from ...body import FOOT_CONTACTS, HAND_CONTACTS, paired
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray, smooth
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

_BONES = np.concatenate([paired("Foot"), paired("Hand")])
_LOOSENESS = np.array([1, 1, 8, 8])


class FlatContact:
    """Levels a foot that rests on both heel and ball, and a hand that rests on the floor."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        feet, hands = targets.firm[:, FOOT_CONTACTS].min(2), targets.grounded[:, HAND_CONTACTS]
        flat = smooth(np.hstack([feet, hands]).clip(max=1), 0.7)
        self.weights = flat**2 / (sigma * _LOOSENESS)

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights, up = self.weights[frames, :, None], state.rotations[:, _BONES] @ rot.Z
        jacobian = -weights[..., None] * rot.cross_matrix(up)
        return Residuals(Variable.ROTATION, _BONES, weights * (up - rot.Z), jacobian)
