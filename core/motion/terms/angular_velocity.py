"""The smoothness term on the joint angles."""

import numpy as np

from ...geometry.arrays import IntArray, length
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import VELOCITY, Residuals, Variable


class AngularVelocity:
    """Keeps each joint from turning fast. It alone smooths a bone's twist, which moves no site."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        state = targets.state
        bones = state.skeleton.dof_bones
        # A rotation vector jumps to its opposite at half a turn, though the bone goes on smoothly.
        continuous = length(np.diff(state.vectors, axis=0))[:, bones] < np.pi
        self.weights = continuous * targets.smoothing[bones].clip(0, 2) * targets.pace / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames[:-1]]
        values = weights * np.diff(state.angles, axis=0)
        return Residuals(Variable.ANGLE, slice(None), values[..., None], weights, VELOCITY)
