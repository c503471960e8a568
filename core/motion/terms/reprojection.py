"""The reprojection term."""

import numpy as np

from ...body import JOINTS
from ...geometry import rotations as rot
from ...geometry.arrays import FloatArray, IntArray, dot
from ...geometry.skeleton import State
from ...lifting.fitting import project
from ..targets import Targets
from ..term import Residuals, Variable

_OUTLIER = 0.03  # metres between a detection and its target, at which its weight is halved


class Reprojection:
    """Keeps each joint on the ray through its detected keypoint.

    A detection far from the target is an outlier, and loses weight by a Cauchy loss. That is
    evaluated once, at the target, so that the objective is fixed.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.image, self.axes, self.origin = targets.image, targets.view_axes, targets.view_origin
        in_view = self._in_view(targets.joints, slice(None))
        offsets = project(in_view, self.image.distance[:, None]) - self.image.points
        robust = 1 / (1 + dot(offsets, offsets) / _OUTLIER**2)
        self.weights = robust * self.image.confidence**2 / sigma

    def _in_view(self, points: FloatArray, frames: IntArray | slice) -> FloatArray:
        return (points - self.origin[frames, None]) @ self.axes[frames]

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        image, weights = self.image[frames], self.weights[frames, :, None]
        points = self._in_view(state.positions[:, JOINTS], frames)
        distance = image.distance[:, None, None]
        projected = project(points, distance[..., 0])
        slopes = np.zeros((*projected.shape, 3))
        slopes[..., :2], slopes[..., 2] = np.eye(2), -projected / distance
        scale = weights / (1 + points[..., 2:] / distance).clip(0.1)
        jacobian = scale[..., None] * slopes @ rot.inverse(self.axes[frames, None])
        return Residuals(Variable.POSITION, JOINTS, weights * (projected - image.points), jacobian)
