"""Fits the hand's skeleton to a track's landmarks, which gives the fingers and the palms."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_opening

from ..body import paired
from ..evidence.camera import Lens
from ..evidence.hands import DIGIT_LANDMARKS, KNUCKLES, HandTrack
from ..evidence.tracks import Evidence
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, ease, interpolate, length, ramp, smooth, unit
from ..lifting.orientations import Orientations
from ..motion.optimiser import Convergence, solve
from .skeleton import (
    DIGIT_SITES,
    MIRRORS,
    SKELETON,
    angles_of,
    landmarks_of,
    palm_rotation,
    posed,
    preset,
)
from .terms import HandTargets, objective

_SHORTEST_RUN = 3  # frames; a hand that is read for fewer in a row would flicker
_NEIGHBOURS = 2.0  # frames, over which a palm must agree with itself
_AGREEING = np.radians([60, 30])
_SHARP = 35.0  # pixels; a shorter palm is trusted less, and so smoothed more
_COUPLING, _COUPLED = (
    0.65,
    0.7,
)  # a finger's last joint bends this share of the one before; how much
_RELAXING_S = (1.0, 2.0)  # from the nearest reading, over which a hidden hand relaxes
_BLEND_FRAMES = 2.0
_CONVERGENCE = Convergence(iterations=4, tolerance=0.001)
_MIDDLE, _LAST = (np.isin(SKELETON.dof_bones, DIGIT_SITES[1:, joint]) for joint in (1, 2))


def palm_orientations(track: HandTrack, lens: Lens) -> list[Orientations]:
    """How each hand faces, from its wrist and knuckles."""
    palms = MIRRORS @ palm_rotation(track.landmarks @ MIRRORS) @ MIRRORS
    # The detector takes its crop for the centre of the picture.
    palms = rot.between(rot.Z, lens.rays(track.wrists)) @ palms
    sides = zip(paired("Hand"), palms.swapaxes(0, 1), _reliability(track).T)
    return [Orientations(*each) for each in sides]


def solve_fingers(evidence: Evidence, smoothing: float) -> FloatArray | None:
    """The angles (solver frames, sides, dofs) of both hands, or None if neither was read."""
    if not (track := evidence.track.hands) or not (confidence := _reliability(track)).any():
        return None
    times, timeline = evidence.recording.times, evidence.timeline
    seconds = timeline.seconds(np.arange(len(timeline)))
    relaxed = angles_of(preset("relaxed")[None])
    fingers = np.tile(relaxed, (len(seconds), 2, 1))
    for side, mirror in enumerate(MIRRORS):
        if not len(read := np.flatnonzero(confidence[:, side])):
            continue
        joined = (np.diff(read, append=-1) == 1) & ~np.isin(read + 1, evidence.recording.cuts)
        landmarks = track.landmarks[read, side] @ mirror
        targets = _targets(landmarks, confidence[read, side], joined, smoothing)
        free = np.tile(SKELETON.step_bones > 0, (len(read), 1))
        angles = solve(targets.state, objective(targets), free, _CONVERGENCE).angles
        for shot in evidence.shots:
            if (own := (read >= shot.sources.start) & (read < shot.sources.stop)).any():
                fingers[shot.frames, side] = _through_gaps(
                    seconds[shot.frames], times[read[own]], angles[own], relaxed
                )
    return fingers


def hand_sizes(evidence: Evidence) -> FloatArray:
    """Each palm's length (recording's frames, sides) in pixels, times how surely it was read."""
    if not (track := evidence.track.hands):
        return np.zeros((len(evidence.recording.times), len(MIRRORS)))
    return _reliability(track) * length(track.landmarks[:, :, KNUCKLES].mean(2, dtype=float))


def _reliability(track: HandTrack) -> FloatArray:
    """The confidence (frames, sides), without glimpses and palms that flip for a moment."""
    palms = palm_rotation(track.landmarks @ MIRRORS)
    usual = rot.nearest(smooth(palms * track.confidence[..., None, None], _NEIGHBOURS))
    confidence = track.confidence * ramp(rot.angle(palms @ rot.inverse(usual)), *_AGREEING)
    shortest = min(_SHORTEST_RUN, len(confidence))
    return confidence * binary_opening(confidence > 0, np.ones((shortest, 1)))


def _targets(
    landmarks: FloatArray, confidence: FloatArray, joined: BoolArray, smoothing: float
) -> HandTargets:
    """The targets of a left hand. Only its bones' directions count, so any proportions fit."""
    palms = palm_rotation(landmarks)
    directions = unit(np.diff(landmarks[:, DIGIT_LANDMARKS], axis=2)) @ palms[:, None]
    angles = angles_of(directions)
    angles[:, _LAST] += _COUPLED * (_COUPLING * angles[:, _MIDDLE] - angles[:, _LAST])
    state = replace(posed(angles), root_rotation=palms)
    wanted = landmarks_of(directions) @ rot.inverse(palms)
    size = np.median(length(landmarks[:, KNUCKLES].mean(1)))
    return HandTargets(state, wanted, confidence * min(size / _SHARP, 1), joined * 1.0, smoothing)


def _through_gaps(
    seconds: FloatArray, times: FloatArray, angles: FloatArray, relaxed: FloatArray
) -> FloatArray:
    """Resamples the angles that were read at `times`. In a long gap they hold, and then relax."""
    frames = np.arange(len(times))
    nearest = times[np.interp(seconds, times, frames).round().astype(int)]
    away = abs(seconds - nearest)[:, None]
    filled = interpolate(seconds, times, angles)
    filled += ease(ramp(away, *_RELAXING_S)) * (relaxed - filled)
    hidden = smooth(ramp(away, 0.05, 0.1), _BLEND_FRAMES)
    return filled + (2 * hidden).clip(max=1) * (smooth(filled, _BLEND_FRAMES) - filled)
