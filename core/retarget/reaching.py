"""Keeps a hand's place beside the body and the other hand, on a character of other proportions.

Arms that only point as the performer's do would cross on narrow shoulders, and would miss the mouth
of a large head. So near the head, the chest or the other hand, a hand's place counts instead.
"""

import numpy as np

from ..body import ARMS, HAND_CONTACTS, LIMBS, paired, sites
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, ease, length, ramp, smooth, unit
from ..solids import HAND_TO_HAND, HAND_TO_PART, PINNED
from ..take.motion import Motion
from .skeleton import RigidTransform
from .solid import Volume
from .target import Target
from .volume import ARM_LENGTH, body_boxes, carriers

_CARRIERS = sites("Head", "Spine2", "LeftUpLeg", "RightUpLeg")
_HEAD, _TRUNK = range(2)
# Metres of an average adult. Over each range, a hand's place comes to count.
_NEAR_HEAD, _NEAR_CHEST, _NEAR_HAND = (0.2, 0.06), (0.42, 0.25), (0.3, 0.14)
_BESIDE, _LOW = (1.25, 0.7), (0.1, 0.4)  # shares of the trunk's half width, and of its height
_BENT = np.cos(np.radians([25, 60]))  # a straight arm keeps its direction, so that a punch lands
_SLIGHT, _FURTHEST = 0.025, 0.25  # metres of an offset: one that is left out, and the most
_STRAIGHTEST = 0.98  # share of its length to which this straightens an arm
_SMOOTH_S = 0.06


def hand_offsets(
    motion: Motion, target: Target, volume: Volume, pose: dict[str, RigidTransform]
) -> FloatArray:
    """The offsets (frames, sides, 3) that take the hands of a `pose` to the performer's places."""
    assert motion.touches is not None
    rotations, places, touches = motion.rotations(), motion.places(), motion.touches.clip(0, 1)
    bones = np.diff(places[:, LIMBS[ARMS]], axis=2)
    size = float(length(motion.body.offsets[LIMBS[ARMS[0], 1:]]).sum()) / ARM_LENGTH
    scale, palms = (
        volume.size / size,
        (places[:, paired("Hand")] + places[:, paired("Knuckles")]) / 2,
    )

    knuckles = np.array([arm.knuckles for arm in volume.arms])
    own = target.joints(pose, "Hand") + rot.rotate(rotations[:, paired("Hand")], knuckles / 2)
    weights = np.zeros((len(_CARRIERS), *own.shape[:2]))
    bent = ease(ramp(dot(*np.moveaxis(unit(bones), 2, 0)), *_BENT))
    shifts = []
    for part, (box, theirs, bone) in enumerate(
        zip(body_boxes(motion.body), volume.boxes, carriers(target))
    ):
        turn = rotations[:, _CARRIERS[part]]
        local = (palms - places[:, _CARRIERS[part], None]) @ turn
        inside = local.clip(*box)
        shares, gaps = (local - box[0]) / np.ptp(box, axis=0), length(local - inside) / size
        mapped = theirs[0] + shares.clip(0, 1) * np.ptp(theirs, axis=0) + scale * (local - inside)
        origin = pose[bone](target.skeleton.heads[bone])[:, None]
        shifts.append(origin + mapped @ rot.inverse(turn) - own)
        if part == _HEAD:
            weights[part] = bent * ramp(gaps, *_NEAR_HEAD)
        elif part == _TRUNK:
            ahead = ramp(abs(2 * shares[..., 0] - 1), *_BESIDE) * ramp(shares[..., 2], *_LOW)
            weights[part] = bent * ramp(gaps, *_NEAR_CHEST) * ahead * (1 - weights[_HEAD])
    held = np.moveaxis(touches[:, HAND_TO_PART], 2, 0)
    weights = smooth(held + (1 - held.max(0)) * weights, _SMOOTH_S * motion.rate, axis=1)
    total = (weights[..., None] * shifts).sum(0) / weights.sum(0).clip(1)[..., None]

    between = np.diff(palms, axis=1)
    near = np.maximum(ramp(length(between[:, 0]) / size, *_NEAR_HAND), touches[:, HAND_TO_HAND])
    miss = scale * between - np.diff(own + total, axis=1)
    total += smooth(near, _SMOOTH_S * motion.rate)[:, None, None] * miss * [[-0.5], [0.5]]

    total /= np.hypot(1, (length(total) / (_FURTHEST * volume.size)) ** 2)[..., None] ** 0.5
    total *= 1 - np.exp(-((length(total) / (_SLIGHT * volume.size)) ** 2))[..., None]
    spans = target.joints(pose, "Hand") - target.joints(pose, "Arm")
    reach = np.maximum(_STRAIGHTEST * target.lengths[ARMS].sum(1), length(spans))
    total -= (length(spans + total) - reach).clip(0)[..., None] * unit(spans + total)
    free = 1 - smooth(motion.contacts[:, HAND_CONTACTS], 2 * _SMOOTH_S * motion.rate)
    free *= (1 - motion.contacts[:, HAND_CONTACTS]) * (1 - touches[:, PINNED])
    return total * free[..., None]
