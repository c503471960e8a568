"""Which sites rest on something, which of those on the floor, and when the body flies."""

import numpy as np

from ..arrays import FloatArray, ramp, runs, smooth
from ..body import CONTACTS, SITES

# How far above the floor a site lies when the flesh around it rests there, metres.
_FLESH = {
    "Heel": 0.0,
    "Ball": 0.0,
    "ToeTip": 0.02,
    "ToeBase": 0.02,
    "Knuckles": 0.015,
    "Thumb": 0.01,
}
_FLESH |= {"Hand": 0.03, "ForeArm": 0.04, "Foot": 0.04, "Leg": 0.05, "Crown": 0.0, "Nose": 0.0}
_FLESH |= {"Arm": 0.05, "Shoulder": 0.06, "Neck": 0.06, "Head": 0.06, "UpLeg": 0.07}
CLEARANCE = np.array(
    [_FLESH.get(s.removeprefix("Left").removeprefix("Right"), 0.09) for s in SITES]
)

_FLIGHT_S = (0.12, 1.3)
_GRAVITY = 9.81
_FALLING = (0.45, 1.9)  # of gravity: the scale is a guess, and so is each end of the flight


def firmness(chances: FloatArray) -> FloatArray:
    """(frames, CONTACTS) in 0..1, from the proposal's chances. It fades, or knees would pop."""
    return ramp(smooth(chances, 0.5), 0.2, 0.65)


def stances(firm: FloatArray) -> list[tuple[slice, int]]:
    """Each unbroken contact: its frames and its index in `CONTACTS`."""
    return [(frames, site) for site in range(len(CONTACTS)) for frames in runs(firm[:, site] > 0.3)]


def flights(firm: FloatArray, height: FloatArray, rate: float) -> list[tuple[slice, float]]:
    """Each jump: its frames, and how fast `height` falls in metres a frame squared.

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
