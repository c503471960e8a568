"""Contacts over time: how firm each is, its stances, and the flights between them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d, morphological_gradient

from ..body import CONTACTS, ENDS, FOOT_CONTACTS, LEGS, TORSO
from ..evidence.keypoints import KEYPOINTS
from ..evidence.observations import Observations
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, ramp, runs, smooth
from .network import Proposal

STANCE = 0.3  # the firmness from which a contact counts

_FLIGHT_S = (0.12, 1.3)
_GRAVITY = 9.81
_FALLING = (0.45, 1.9)  # of gravity: the scale is a guess, and so is each end of the flight
_SOLES = KEYPOINTS.paired("heel", "toe")
_MOVING, _MOVING_FRAMES = (0.003, 0.007), 2.0  # metres a frame, smoothed over these frames
_LASTING = 15  # frames for which the contact, and the foot's new place, must last
_TRAVEL_ERROR, _SURE = 0.4, 0.5  # of the hips' speed; confidence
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


def free_moving_feet(
    proposal: Proposal, camera: VirtualCamera, observations: Observations
) -> Proposal:
    """Breaks a long contact of a heel or a ball where the picture shows it move for good.

    It must move both against the background and against the ground as the hips' velocity has it,
    because a planted foot does the first on a treadmill or before a following camera.
    """
    metres = (proposal.radius / camera.size)[:, None, None]
    soles, hips = (
        observations.rays[:, _SOLES],
        observations.rays[:, TORSO[LEGS]].mean(1, keepdims=True),
    )

    def across_view(rays: FloatArray) -> FloatArray:
        steps = np.gradient(
            smooth(median_filter(rays, _LASTING, axes=0), _MOVING_FRAMES), axis=0
        ) @ rot.inverse(camera.axes)
        return steps[..., :2] * metres

    in_picture = length(across_view(soles))
    over_ground = length(across_view(soles - hips) + proposal.velocity[:, None, :2])
    speed = np.minimum(in_picture, over_ground - _TRAVEL_ERROR * length(proposal.velocity)[:, None])
    confidence = (
        observations.confidence[:, _SOLES] * observations.confidence[:, TORSO[LEGS]].all(1)[:, None]
    )
    sure = minimum_filter1d(confidence, round(6 * _MOVING_FRAMES), axis=0) > _SURE
    contacts = proposal.contacts.copy()
    sure &= minimum_filter1d(contacts[:, FOOT_CONTACTS.ravel()], _LASTING, axis=0) > _TOUCHING
    contacts[:, FOOT_CONTACTS.ravel()] *= 1 - sure * ramp(speed, *_MOVING)
    return replace(proposal, contacts=contacts)


def _span(values: FloatArray) -> FloatArray:
    return morphological_gradient(values, _HANGING_FRAMES)
