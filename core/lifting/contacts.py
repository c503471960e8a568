"""Contacts over time: how firm each is, its stances, and the flights between them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import morphological_gradient

from ..body import CONTACTS, ENDS, FOOT_CONTACTS, LEGS, TORSO
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, ramp, runs, smooth
from .network import Proposal

STANCE = 0.3  # the firmness from which a contact counts

_FLIGHT_S = (0.12, 1.3)
_GRAVITY = 9.81
_FALLING = (0.45, 1.9)  # of gravity: the scale is a guess, and so is each end of the flight
_TOUCHING = 0.2  # probability
_HANGING_FRAMES = 45
_CARRIED = (0.2, 0.13)  # metres in that time; rising on the toes comes to less


def firmness(probabilities: FloatArray) -> FloatArray:
    """How firmly each contact (frames, CONTACTS) holds, 0..1. It fades, or knees would pop."""
    return ramp(smooth(probabilities, 0.5), 0.2, 0.65)


def stances(firm: FloatArray) -> list[tuple[slice, int]]:
    """Each unbroken contact, as its frames and its index in `CONTACTS`."""
    return [(run, site) for site in range(len(CONTACTS)) for run in runs(firm[:, site] > STANCE)]


def flights(firm: FloatArray, height: FloatArray, rate: float) -> list[tuple[slice, float]]:
    """Each jump, as its frames and how fast `height` falls in metres a frame squared.

    Time without contacts is a jump only if the body does fall. Hanging and vaulting are not.
    """
    found = []
    for frames in runs(firm.max(1) < 0.1):
        count = frames.stop - frames.start
        if count >= 4 and _FLIGHT_S[0] <= count / rate <= _FLIGHT_S[1]:
            fall = -2 * np.polyfit(np.arange(count), height[frames], 2)[0]
            if _FALLING[0] < fall * rate**2 / _GRAVITY < _FALLING[1]:
                found.append((frames, float(fall)))
    return found


def free_hanging_feet(proposal: Proposal, camera: VirtualCamera) -> Proposal:
    """Removes the contact of a foot that the hips carry up or down the picture.

    Someone who hangs with straight legs looks as if they stood, until their feet rise with them.
    """
    points = proposal.joints + (proposal.radius / camera.size)[:, None, None] * rot.Z
    steps = np.diff(points @ camera.axes, axis=0, prepend=points[:1] @ camera.axes[0])
    upward = (proposal.up * (1, 1, 0))[:, None] @ camera.axes
    heights, contacts = smooth(dot(steps, upward).cumsum(0), 1.0), proposal.contacts.copy()
    for leg, own in zip(LEGS, FOOT_CONTACTS):
        hip, ankle = heights[:, TORSO[leg]], heights[:, ENDS[leg]]
        for run in runs(contacts[:, own].max(1) > _TOUCHING):
            carried = _span(ankle[run]) - _span(ankle[run] - hip[run])
            contacts[run, own] *= ramp(carried, *_CARRIED)[:, None]
    return replace(proposal, contacts=contacts)


def _span(values: FloatArray) -> FloatArray:
    return morphological_gradient(values, _HANGING_FRAMES)
