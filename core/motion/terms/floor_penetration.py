"""The term that keeps the body out of the floor."""

from ...body import CLEARANCE
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray, ramp
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable

# Metres over which the penalty sets in. With a sharp corner, a site would bounce between steps.
_ROUNDING = 0.0015


class FloorPenetration:
    """Pushes up any site whose flesh would be below the floor. It also bends the toes."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.sigma = sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        depths = CLEARANCE[:, None] - state.positions[..., 2:]
        slopes = ramp(depths, -_ROUNDING, _ROUNDING)
        values = _ROUNDING * slopes**2 + (depths - _ROUNDING).clip(0)
        jacobian = -slopes[..., None] / self.sigma * rot.Z
        return Residuals(Variable.POSITION, slice(None), values / self.sigma, jacobian)
