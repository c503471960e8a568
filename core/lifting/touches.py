"""Finds where a hand touches the other hand or the body, from the picture and the best guess.

One camera shows that two things meet in the picture, and hardly how far apart they are in depth.
So a touch is a stretch in which they stay together in the picture, and are near enough in depth.
"""

import numpy as np
from scipy.ndimage import binary_closing

from ..body import ARMS, ENDS, HAND_CONTACTS, SKELETON, paired, sites
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, length, ramp, runs, smooth
from ..solids import HAND_TO_HAND, HAND_TO_PART, PALMS, TOUCHES, TOUCHING
from .contacts import firmness
from .fitting import Lifting
from .occlusion import resting_shares
from .posing import pose_bones

_SHORTEST, _BRIDGED, _FADE = 10, 7, 1.5  # frames
# Metres between the hands. Each pair runs from surely no touch to surely one.
_TOGETHER = 0.15  # in the picture, throughout
_USUALLY = (0.11, 0.085)  # in the picture, on the median
_NEAREST = (0.19, 0.15)  # in space, on the nearest tenth of frames
_CARRIED = (0.4, 0.8, 0.05)  # hands that travel this far as one may be this much further apart
# Between a hand and a part of the body.
_DEPTHS = np.array([-0.06, -0.03, 0, 0.03, 0.06])  # metres by which the hand may be out
_REACHING, _MEETING = 0.035, (0.015, 0.0)  # metres of gap, throughout and on the median
_SLIDING = 0.007  # metres a frame
_CARRIERS = sites("Head", "Spine1", "LeftUpLeg", "RightUpLeg")  # of `PARTS`
_WRISTS = paired("Hand")


def find_touches(lifting: Lifting) -> FloatArray:
    """How firmly each of `TOUCHES` holds on the frames of one shot, from 0 to 1."""
    rotations = pose_bones(lifting.joints, lifting.proposal)
    positions = lifting.body.place(rotations)
    planted = firmness(lifting.proposal.contacts)[:, HAND_CONTACTS]
    seen = smooth(lifting.image.confidence[:, ENDS[ARMS]], _BRIDGED) > 0.05
    free = seen & (planted < 0.5) & (resting_shares(lifting.image.confidence)[:, ARMS] == 0)
    touches = np.zeros((len(lifting), len(TOUCHES)))
    touches[:, HAND_TO_HAND] = _hand_to_hand(positions, rotations, free.all(1))
    for side, columns in enumerate(HAND_TO_PART):
        touches[:, columns] = _hand_to_parts(positions, rotations, side, free[:, side])
    return smooth(touches, _FADE)


def _lasting(mask: BoolArray) -> list[slice]:
    """The stretches in which a mask holds for long enough, short breaks aside."""
    bridged = mask | binary_closing(mask, np.ones(_BRIDGED))
    return [run for run in runs(bridged) if run.stop - run.start >= min(_SHORTEST, len(mask))]


def _hand_to_hand(positions: FloatArray, rotations: FloatArray, free: BoolArray) -> FloatArray:
    between = np.hstack([PALMS.offsets(positions)[0], np.diff(positions[:, _WRISTS], axis=1)])
    across, apart = (smooth(length(each).min(1), 1) for each in (between[..., :2], between))
    carried = (positions[:, None, _WRISTS].mean(2) @ rotations[:, 0])[:, 0]
    touch = np.zeros(len(positions))
    for run in _lasting(free & (across < _TOGETHER)):
        least, most, allowance = _CARRIED
        travel = ramp(length(np.ptp(carried[run], axis=0)), least, most)
        nearest = np.percentile(apart[run], 10) - allowance * travel
        touch[run] = ramp(np.median(across[run]), *_USUALLY) * ramp(nearest, *_NEAREST)
    return touch


def _hand_to_parts(
    positions: FloatArray, rotations: FloatArray, side: int, free: BoolArray
) -> FloatArray:
    """One hand's touches (frames, PARTS). It touches only the nearest part."""
    hand, touches = SKELETON.lineage[:, _WRISTS[side]], np.zeros((len(positions), len(_CARRIERS)))
    shifted = [positions + depth * np.outer(hand, rot.Z) for depth in _DEPTHS]
    gaps = np.array([[pairs.gaps(each).min(1) for each in shifted] for pairs in TOUCHING[side]])
    nearest = smooth(gaps[:, len(_DEPTHS) // 2], _BRIDGED / 2, axis=1).argmin(0)
    for part, carrier in enumerate(_CARRIERS):
        away = positions[:, _WRISTS[side]] - positions[:, carrier]
        place = smooth(rot.rotate(rot.inverse(rotations[:, carrier]), away), 2)
        still = length(np.diff(place, axis=0, prepend=place[:1])) < _SLIDING
        gap = smooth(gaps[part].min(0), 1)
        for run in _lasting(free & still & (gap < _REACHING) & (nearest == part)):
            touches[run, part] = ramp(np.median(gap[run]), *_MEETING)
    return touches
