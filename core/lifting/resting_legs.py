"""Poses for legs that are out of sight: they stand on planted feet, step along, or sit."""

from dataclasses import dataclass

import numpy as np

from ..body import (
    CONTACTS,
    FOOT_CONTACTS,
    LEGS,
    LIMBS,
    Body,
    reach_for,
)
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, ease, length, smooth

_STANDING = 0.985  # of a leg's length, from the hip down to the ankle
_SEAT = 0.03  # metres from the level of the knees up to the hips, which the seat's height gives
_STANCE_WIDTH = np.array([[0.11], [-0.11]])  # metres to the left of the hips' centre
_STEP_FRAMES, _STEP_HEIGHT = 12, 0.04
_STEP_AT = 0.16  # metres between a foot and its place under the hips
_TURN = 0.22  # metres that count as much as a turn of one radian
_CALM_FRAMES = 10.0
_HIPS_CONTACT = list(CONTACTS).index(0)


@dataclass(frozen=True)
class RestingLegs:
    """Both legs on each frame of a stretch, in a space that does not move."""

    rotations: FloatArray  # (frames, sides, thigh and shin and foot, 3, 3)
    contacts: FloatArray  # (frames, CONTACTS), 0..1

    @classmethod
    def under(
        cls, hips: FloatArray, left: FloatArray, up: FloatArray, seated: bool, body: Body
    ) -> "RestingLegs":
        """The legs under hip joints (frames, sides, 3), of a body with this `left` (frames, 3)."""
        thigh, shin = sizes = length(body.offsets[LIMBS[LEGS[0], 1:]])
        facing = _level(calmed(left, seated, _CALM_FRAMES), up)
        centre = hips.mean(1)
        places = (
            calmed(centre, seated, _CALM_FRAMES)[:, None] + _STANCE_WIDTH * facing[:, None, :, 0]
        )
        places -= seated * thigh * facing[:, None, :, 1]
        lefts = np.broadcast_to(facing[:, None, :, 0], places.shape)
        steps, lifts = _footsteps(
            np.dstack([places - (places @ up)[..., None] * up, _TURN * lefts])
        )

        drop = shin + _SEAT if seated else _STANDING * sizes.sum()
        heights = (centre @ up)[:, None, None] - drop + _STEP_HEIGHT * lifts[..., None]
        feet = _level(steps[..., 3:], up)
        ahead = hips - feet[..., 1] + seated * up
        joints = reach_for(hips, ahead, steps[..., :3] + heights * up, sizes)
        contacts = np.zeros((len(hips), len(CONTACTS)))
        contacts[:, FOOT_CONTACTS] = (lifts == 0)[..., None]
        contacts[:, _HIPS_CONTACT] = seated
        downward = np.diff(joints, axis=2, prepend=hips[:, :, None])
        bones = _level(feet[:, :, None, :, 0], -downward)
        return cls(np.concatenate([bones, feet[:, :, None]], 2), contacts)


def calmed(values: FloatArray, seated: bool, frames: float) -> FloatArray:
    """The values smoothed over `frames`, or constant if the body is `seated`."""
    return 0 * values + np.median(values, axis=0) if seated else smooth(values, frames)


def _level(left: FloatArray, up: FloatArray) -> FloatArray:
    """The rotations of an upright body whose left is as near to `left` as can be."""
    return rot.frame(up, left)[..., [1, 2, 0]]


def _footsteps(places: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Where the feet are, given their `places` (frames, sides, n), and how far each is lifted.

    A foot stays until its place is about to be far away. It then steps to where that will be.
    """
    count = len(places)
    feet, lifts = np.empty_like(places), np.zeros(places.shape[:2])
    feet[:] = np.median(places[: 3 * _STEP_FRAMES], axis=0)
    frame, shares = 0, np.arange(1, _STEP_FRAMES + 1) / (_STEP_FRAMES + 1)
    while frame < count - _STEP_FRAMES:
        away = length(places[frame + _STEP_FRAMES // 2] - feet[frame])
        if away.max() < _STEP_AT:
            feet[frame + 1] = feet[frame]
            frame += 1
            continue
        side, swing = away.argmax(), slice(frame + 1, frame + 1 + _STEP_FRAMES)
        stride = places[min(frame + 3 * _STEP_FRAMES // 2, count - 1), side] - feet[frame, side]
        feet[swing] = feet[frame]
        feet[swing, side] += ease(shares)[:, None] * stride
        lifts[swing, side] = np.sin(np.pi * shares)
        frame += _STEP_FRAMES
    feet[frame:] = feet[frame]
    return feet, lifts
