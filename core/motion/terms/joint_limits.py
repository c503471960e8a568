"""The joint limits, as a penalty."""

from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..term import Posed, Residuals, Variable

_MARGIN = 0.002  # radians, so that a joint that starts on its limit feels it


class JointLimits:
    """Keeps every joint angle inside its range."""

    def __init__(self, targets: Posed, sigma: float) -> None:
        low, high = targets.state.skeleton.limits
        self.low, self.high, self.sigma = low + _MARGIN, high - _MARGIN, sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        excess = state.angles - state.angles.clip(self.low, self.high)
        weights = (excess != 0) / self.sigma
        return Residuals(Variable.ANGLE, slice(None), (weights * excess)[..., None], weights)
