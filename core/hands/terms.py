"""The objective of a hand's solve: its targets, its own terms, and the weights of all of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import FloatArray, IntArray, length, smooth
from ..geometry.skeleton import State
from ..motion.term import VELOCITY, Residuals, Term, Variable
from ..motion.terms.angle_prior import AnglePrior
from ..motion.terms.joint_limits import JointLimits
from .skeleton import DIGIT_SITES, LANDMARK_SITES, SKELETON

_DEPTH = 2.0  # times less exact than the position across the picture
_DELIBERATE = 0.04  # radians a frame; a digit that turns faster is smoothed less
_TREND_FRAMES = 1.5


@dataclass(frozen=True)
class HandTargets:
    """What the terms are made from, on the frames where one hand was read."""

    state: State  # the first guess, whose angles a hand can have
    landmarks: FloatArray  # (frames, landmarks, 3), with Z along the line of sight
    confidence: FloatArray  # (frames,), 0..1
    joined: FloatArray  # (frames,), 1 where the next frame follows at once, and else 0
    smoothing: float


class Landmarks:
    """Keeps each site on its detected landmark, and more loosely so in depth."""

    def __init__(self, targets: HandTargets, sigma: float) -> None:
        self.landmarks = targets.landmarks
        self.weights = targets.confidence[:, None, None] * (1, 1, 1 / _DEPTH) / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames]
        values = weights * (state.positions[:, LANDMARK_SITES] - self.landmarks[frames])
        jacobian = np.broadcast_to(weights[..., None] * np.eye(3), (*values.shape, 3))
        return Residuals(Variable.POSITION, LANDMARK_SITES, values, jacobian)


class FingerVelocity:
    """Keeps a digit still, unless the landmarks show it to move over several frames."""

    def __init__(self, targets: HandTargets, sigma: float) -> None:
        angles = targets.state.angles
        steps = np.diff(angles, axis=0, append=angles[-1:]) * targets.joined[:, None]
        of_digit = (SKELETON.dof_bones[:, None] == DIGIT_SITES[:, None]).any(-1)
        speeds = length(smooth(steps, _TREND_FRAMES)[:, None] * of_digit) @ of_digit
        calm = 1 / np.sqrt(1 + speeds / _DELIBERATE)
        self.weights = targets.smoothing * targets.joined[:, None] * calm / sigma

    def linearise(self, state: State, frames: IntArray) -> Residuals:
        weights = self.weights[frames[:-1]] * (np.diff(frames) == 1)[:, None]
        values = weights * np.diff(state.angles, axis=0)
        return Residuals(Variable.ANGLE, slice(None), values[..., None], weights, VELOCITY)


@dataclass(frozen=True)
class Weights:
    """Each term's standard deviation, in metres, radians and frames."""

    landmarks: float = 0.006
    angle_prior: float = 0.35
    joint_limits: float = 0.02
    finger_velocity: float = 0.04


TERMS: dict[str, Callable[[HandTargets, float], Term]] = {
    "landmarks": Landmarks,
    "angle_prior": AnglePrior,
    "joint_limits": JointLimits,
    "finger_velocity": FingerVelocity,
}
WEIGHTS = Weights()


def objective(targets: HandTargets) -> list[Term]:
    return [make(targets, getattr(WEIGHTS, name)) for name, make in TERMS.items()]
