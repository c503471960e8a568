"""Finds where one shot ends and the next begins."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from ....core.body import OPPOSITE_JOINTS
from ....core.evidence.keypoints import JOINT_KEYPOINTS, enough_joints
from ....core.evidence.tracks import Evidence
from ....core.geometry.arrays import BoolArray, FloatArray, IntArray, length

NEW_SCENE = 0.07  # change of the whole picture
_SPIKE, _SLIGHT_SPIKE = 2.2, 1.4  # times the change of the frames around
_SUDDEN = 1.8  # times the body's usual step
_JUMP, _LEAP = 0.12, 1.0  # of the body's radius: beside a spike in the picture, and by itself
_SHORTEST_S = 0.3
_STALL = 4.5  # times the usual interval


def _spikes(values: FloatArray, floor: float) -> FloatArray:
    """Returns how many times larger each value is than the two before and the two after."""
    padded = np.pad(values, 2)
    around = np.max([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)
    return values / (around + floor)


def find_cuts(
    evidence: Evidence, changes: FloatArray | None, lost: BoolArray | None = None
) -> IntArray:
    """Returns the cuts: frames that differ far more from the last than their neighbours do.

    `changes` is how much each picture differs from the last. Keypoints have only the body to tell.
    `lost` is where the background could not be followed from the last picture.
    """
    if len(evidence.recording.times) < 3:
        return np.zeros(0, int)
    pixels, known = (
        evidence.track.pixels[:, JOINT_KEYPOINTS],
        evidence.track.confidence[:, JOINT_KEYPOINTS] > 0,
    )
    both = known[1:] & known[:-1]
    counts = both.sum(1).clip(1)
    spokes = (
        pixels[1:] - (pixels[1:] * both[..., None]).sum(1, keepdims=True) / counts[:, None, None]
    )
    radius = np.sqrt((length(spokes) ** 2 * both).sum(1) / counts).clip(1)
    # Left taken for right is no jump.
    moved = np.minimum(
        *(length(pixels[1:] - pixels[:-1, o]) for o in (slice(None), OPPOSITE_JOINTS))
    )
    intervals = np.diff(evidence.recording.times)
    pace = np.maximum(intervals / np.median(intervals), 1)  # dropped frames are no cut
    jumps = (moved * both).sum(1) / counts / radius / pace * enough_joints(both)
    if changes is None:
        strength = _spikes(jumps, 0.02) / 2 * (jumps > _LEAP)
    else:
        # After a stall, another background is another shot, however long the stall was.
        elsewhere = (pace > _STALL) & (changes[1:] > NEW_SCENE) & (lost is not None and lost[1:])
        changed = changes[1:] / np.where(elsewhere, 1, pace)
        # A codec's key frame is a spike too, but the body goes on through it.
        jumped = (jumps > _JUMP) & (jumps > _SUDDEN * median_filter(jumps, 7))
        spikes = _spikes(changed, 0.0005)
        # Amid fast motion a cut adds little to the picture's change, and the body's jump helps.
        helped = np.sqrt(spikes * _spikes(jumps, 0.02)) * (spikes > _SLIGHT_SPIKE)
        strength = np.maximum(spikes, helped) * ((changed > NEW_SCENE) | jumped)
    shortest = max(round(_SHORTEST_S / np.median(intervals)), 1)
    cuts = 1 + np.flatnonzero(
        (strength > _SPIKE) & (strength == maximum_filter1d(strength, 2 * shortest + 1))
    )
    return cuts[(cuts >= shortest) & (cuts <= len(evidence.recording.times) - shortest)]
