"""What the gait says about travel: the performer's, and the camera's."""

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, ramp, smooth
from ..body import CONTACTS
from ..lifting.proposal import Proposal
from .figure import Figure
from .path_equations import Term

_VELOCITY = 3.5  # of the proposal's error in velocity, which neighbouring frames share
_SLIP = 0.012  # metres a frame
_PACE_EVIDENCE = 0.01  # summed squares of steps, in metres, that count as much as the gait
_PACE_GAINS = (0.65, 1.5)  # beyond these it is the camera that moves
_TRAVEL_S = 0.7
_TRAVEL_SPEED = (0.3, 0.5)  # m/s by which footsteps outrun the picture, from doubtful to sure


def gait_terms(
    figure: Figure, proposal: Proposal, to_world: FloatArray, sighted: FloatArray
) -> list[Term]:
    """Each frame's step by the contacts, which stay put, and by the proposal's velocity."""
    hips = rot.rotate(to_world, figure.sites[:, 0])
    velocity = rot.rotate(to_world, proposal.velocity) - np.gradient(hips, axis=0)
    velocity = (velocity[1:] + velocity[:-1]) / 2

    firm = np.minimum(figure.firm[1:], figure.firm[:-1]) ** 2
    grip = firm.sum(1, keepdims=True)
    touch = figure.sites[:, CONTACTS] @ rot.inverse(to_world)
    stride = -(firm[..., None] * np.diff(touch, axis=0)).sum(1) / np.maximum(grip, 1e-9)

    across, along = to_world[1:, :, 0], to_world[1:, :, 2]
    gain = _pace_gain(velocity, sighted, across, figure)
    stride += (gain - 1) * dot(stride, along)[:, None] * along
    velocity_error = _VELOCITY * proposal.velocity_error[1:, None] + 0.002
    return [
        Term((-1, 1), np.eye(3), stride, np.sqrt(grip.clip(0, 2)) / _SLIP),
        Term((-1, 1), np.eye(3), gain * velocity, 1 / velocity_error),
    ]


def _pace_gain(
    velocity: FloatArray, sighted: FloatArray, across: FloatArray, figure: Figure
) -> float:
    """How much faster the performer goes than their gait suggests.

    Across the view the picture shows it, and the same must hold in depth, where it does not.
    """
    both = figure.seen[1:] & figure.seen[:-1]
    steps = (velocity, np.diff(sighted, axis=0))
    guessed, shown = (smooth(dot(step, across) * both, 3) for step in steps)
    gain = (guessed @ shown + _PACE_EVIDENCE) / (guessed @ guessed + _PACE_EVIDENCE)
    return float(gain) if _PACE_GAINS[0] < gain < _PACE_GAINS[1] else 1.0


def camera_path(gait: list[Term], sighted: FloatArray, figure: Figure) -> FloatArray:
    """The camera's travel: whatever the footsteps cover and the picture clearly does not."""
    precisions = np.array([term.weights**2 for term in gait])
    walked = (precisions * [term.values for term in gait]).sum(0) / precisions.sum(0)
    both = (figure.seen[1:] & figure.seen[:-1])[:, None]
    excess = (walked - np.diff(sighted, axis=0)) * both * (1, 1, 0)
    frames = _TRAVEL_S * figure.rate
    pace, shown = (
        length(smooth(v * both, frames)) * figure.rate for v in (walked, walked - excess)
    )
    moving = smooth(ramp(0.75 * pace - shown, *_TRAVEL_SPEED), frames)
    steps = smooth(excess, frames / 3) * ramp(moving, 0.15, 0.5)[:, None]
    return np.concatenate([np.zeros((1, 3)), steps.cumsum(0)])
