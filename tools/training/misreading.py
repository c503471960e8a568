"""A detector that is wrong mostly reports another possible pose, which no network can see through.

Noise that is merely added to the true pose can be filtered out again, and teaches false confidence.
"""

import numpy as np
from numpy.random import Generator

from solocap.core.body import TORSO, torso_axes
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, length, ramp, smooth

from ..motion_data.shots import drift

_LEGS, _ARMS = (
    KEYPOINTS.paired(*names).reshape(2, -1)
    for names in (("knee", "ankle", "heel", "toe"), ("elbow", "wrist", "pinky", "index", "thumb"))
)
_LIMBS = (_LEGS[0], _ARMS[0], _LEGS[1], _ARMS[1])
_MISREAD = 0.7  # share of the limbs whose lapses become another pose
_LAPSE = (0.03, 0.25)  # metres that a limb's end strays by, from none of that pose to all of it
_DEPTH = (0.15, 0.2)  # mean and spread of the share that any limb's depth has of it
_LEAN = (0.1, 0.13, 0.0)  # radians about the view's axes, by which depths are off together


def misread(
    anchors: FloatArray, strays: FloatArray, rng: Generator
) -> tuple[FloatArray, FloatArray]:
    """The poses (shots, frames, POINTS, 3) that the detector believes in, and the strays left.

    A limb's lasting `strays` (..., 2) are spent on going towards that limb of another shot.
    """
    count, frames = anchors.shape[:2]
    believed, strays = anchors.copy(), strays.copy()
    axes = torso_axes(anchors[..., :12, :])
    carried = np.roll(axes, 1, axis=0) @ rot.inverse(axes)
    for root, own in zip(TORSO, _LIMBS):
        limb = anchors[:, :, own] - anchors[:, :, root, None]
        lasting = smooth(strays[:, :, own], 1.5, axis=1)
        misses = length(lasting[:, :, 1]) * (rng.random((count, 1)) < _MISREAD)
        across = ramp(misses, *_LAPSE)
        along = (_DEPTH[0] + _DEPTH[1] * drift(rng, (count, frames), 25)).clip(across, 1)
        shares = np.stack([across, across, along], -1)[:, :, None]
        believed[:, :, own] += shares * (np.roll(limb, 1, axis=0) @ carried - limb)
        strays[:, :, own] -= lasting * ramp(misses, 0.03, 0.1)[..., None, None]
    lean = drift(rng, (count, frames, 3), 40) * np.array(_LEAN, "f4")
    believed[..., 2] += np.cross(lean[:, :, None], anchors)[..., 2]
    return believed, strays
