"""The prior on the joints' positions."""

from ...body import JOINTS
from ...geometry import rotations as rot
from ...geometry.arrays import IntArray
from ...geometry.skeleton import State
from ..targets import Targets
from ..term import Residuals, Variable


class PositionPrior:
    """Keeps each joint near its target, by the error that is expected across and along the view."""

    def __init__(self, targets: Targets, sigma: float) -> None:
        to_view = rot.inverse(targets.view_axes)[:, None]
        self.joints = targets.joints
        self.whitening = to_view / (sigma * targets.joint_error[..., None])

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        whitening = self.whitening[frames]
        values = rot.rotate(whitening, state.positions[:, JOINTS] - self.joints[frames])
        return Residuals(Variable.POSITION, JOINTS, values, whitening)
