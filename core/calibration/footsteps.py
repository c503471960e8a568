"""Estimates the travel of the performer and of the camera from the gait (leg odometry)."""

import numpy as np

from ..body import CONTACTS
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, ramp, smooth
from ..lifting.network import Proposal
from ..lifting.posing import PosedBody
from .least_squares import Equations

_VELOCITY = 3.5  # of the proposal's error in velocity, which neighbouring frames share
_SLIP = 0.012  # metres a frame
_PACE_EVIDENCE = 0.01  # summed squares of steps, in metres, that count as much as the gait
_PACE_GAINS = (0.65, 1.5)  # beyond these it is the camera that moves
_TRAVEL_S = 0.7
_TRAVEL_SPEED = (0.3, 0.5)  # m/s by which footsteps outrun the picture, from doubtful to sure


def gait_equations(
    posed: PosedBody, proposal: Proposal, to_world: FloatArray, observed: FloatArray
) -> list[Equations]:
    """Equations for each frame's step, from the contacts and from the proposal's velocity."""
    hips = rot.rotate(to_world, posed.sites[:, 0])
    velocity = rot.rotate(to_world, proposal.velocity) - np.gradient(hips, axis=0)
    velocity = (velocity[1:] + velocity[:-1]) / 2

    firm = np.minimum(posed.firm[1:], posed.firm[:-1]) ** 2
    grip = firm.sum(1, keepdims=True)
    touch = posed.sites[:, CONTACTS] @ rot.inverse(to_world)
    stride = -(firm[..., None] * np.diff(touch, axis=0)).sum(1) / np.maximum(grip, 1e-9)

    across, along = to_world[1:, :, 0], to_world[1:, :, 2]
    gain = _pace_gain(velocity, observed, across, posed)
    stride += (gain - 1) * dot(stride, along)[:, None] * along
    velocity_error = _VELOCITY * proposal.velocity_error[1:, None] + 0.002
    return [
        Equations((-1, 1), np.eye(3), stride, np.sqrt(grip.clip(0, 2)) / _SLIP),
        Equations((-1, 1), np.eye(3), gain * velocity, 1 / velocity_error),
    ]


def _pace_gain(
    velocity: FloatArray, observed: FloatArray, across: FloatArray, posed: PosedBody
) -> float:
    """How much faster the performer goes than their gait suggests.

    Across the view the picture shows it, and the same must hold in depth, where it does not.
    """
    both = posed.seen[1:] & posed.seen[:-1]
    steps = (velocity, np.diff(observed, axis=0))
    guessed, shown = (smooth(dot(step, across) * both, 3) for step in steps)
    gain = (guessed @ shown + _PACE_EVIDENCE) / (guessed @ guessed + _PACE_EVIDENCE)
    return float(gain) if _PACE_GAINS[0] < gain < _PACE_GAINS[1] else 1.0


def camera_path(gait: list[Equations], observed: FloatArray, posed: PosedBody) -> FloatArray:
    """The camera's travel: whatever the footsteps cover and the picture clearly does not."""
    precisions = np.array([each.weights**2 for each in gait])
    walked = (precisions * [each.values for each in gait]).sum(0) / precisions.sum(0)
    both = (posed.seen[1:] & posed.seen[:-1])[:, None]
    excess = (walked - np.diff(observed, axis=0)) * both * (1, 1, 0)
    frames = _TRAVEL_S * posed.rate
    pace, shown = (length(smooth(v * both, frames)) * posed.rate for v in (walked, walked - excess))
    moving = smooth(ramp(0.75 * pace - shown, *_TRAVEL_SPEED), frames)
    steps = smooth(excess, frames / 3) * ramp(moving, 0.15, 0.5)[:, None]
    return np.concatenate([np.zeros((1, 3)), steps.cumsum(0)])
