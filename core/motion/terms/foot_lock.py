"""The term against sliding contacts."""

import numpy as np

from ...body import CONTACTS
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import VELOCITY, Residuals, Variable


class FootLock:
    """Holds a foot still while it is in contact, and likewise a hand, a knee or the hips."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        firm = np.minimum(targets.firm[1:], targets.firm[:-1])
        self.weights = firm**4 * targets.pace / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames[:-1]]
        values = weights[..., None] * np.diff(state.positions[:, CONTACTS], axis=0)
        return Residuals(Variable.POSITION, CONTACTS, values, weights, VELOCITY)
