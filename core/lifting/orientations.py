"""Gives the proposal the orientations of the head and hands that close crops have measured."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.ndimage import median_filter
from scipy.sparse.linalg import spsolve

from ..body import EXTREMITIES
from ..evidence.observations import Observations
from ..evidence.tracks import Evidence, Shot
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, interpolate, smooth
from .network import Proposal

_NOISE, _LEAST_NOISE = np.radians([4, 1.5])  # of a measurement of weight 1, and of the best
_NOISE_FRAMES = 15
_STEADY, _SMOOTH = 4.0, 3.0  # weights on a correction's first and second differences
_FADE_FRAMES = 30  # over which a correction fades where nothing is measured
_OBSERVED_FRAMES = 3.0


@dataclass(frozen=True)
class Orientations:
    """One bone's measured rotations from its rest pose, on the frames of a recording."""

    bone: int  # one of `EXTREMITIES`
    rotations: FloatArray  # (frames, 3, 3), into camera space
    confidence: FloatArray  # (frames,), 0..1; 0 where there is no measurement


def with_orientations(
    proposal: Proposal,
    measured: Orientations,
    evidence: Evidence,
    shot: Shot,
    observations: Observations,
) -> Proposal:
    """A shot's proposal with one bone turned as it was measured.

    What is smoothed is the correction to the proposal, and the more so the noisier it is. Between
    measurements the proposal's own motion goes on, with a correction that fades in a long gap.
    """
    own, times = measured.confidence[shot.sources], evidence.recording.times[shot.sources]
    if not own.any():
        return proposal
    seconds = evidence.timeline.seconds(np.arange(shot.frames.start, shot.frames.stop))
    confidence = interpolate(seconds, times, own)
    to_view = observations.virtual_camera().axes @ rot.inverse(observations.camera_rotations)
    seen = to_view @ interpolate(
        seconds, times, own[:, None, None] * measured.rotations[shot.sources]
    )
    proposed = proposal.rotations[:, measured.bone]
    corrections = rot.inverse(proposed) @ seen / confidence.clip(1e-9)[:, None, None]
    weights = (
        confidence * (_NOISE / np.hypot(_noise(corrections, confidence > 0), _LEAST_NOISE)) ** 2
    )
    rotations, observed = proposal.rotations.copy(), proposal.observed.copy()
    rotations[:, measured.bone] = proposed @ _smoothed(corrections, weights)
    observed[:, list(EXTREMITIES).index(measured.bone)] = smooth(confidence, _OBSERVED_FRAMES)
    return replace(proposal, rotations=rotations, observed=observed)


def _noise(rotations: FloatArray, known: BoolArray) -> FloatArray:
    """The noise in radians around each frame, from the median of the second differences."""
    whole = np.flatnonzero(known[:-2] & known[1:-1] & known[2:])
    if not len(whole):
        return np.full(len(known), _NOISE)
    # A small turn changes a matrix by √2 times its angle, and differencing twice gives √6 more.
    sizes = np.linalg.norm(np.diff(rotations, 2, axis=0)[whole], axis=(1, 2)) / np.sqrt(12)
    return np.interp(np.arange(len(known)), whole + 1, median_filter(sizes, _NOISE_FRAMES))


def _smoothed(rotations: FloatArray, weights: FloatArray) -> FloatArray:
    """Whittaker smoothing of the matrices' entries. Without weight, they tend to the identity."""
    count, fade = len(weights), _STEADY / _FADE_FRAMES**2
    first = sparse.eye_array(count - 1, count, k=1) - sparse.eye_array(count - 1, count)
    second = first.tocsr()[:-1, :-1] @ first
    matrix = sparse.diags_array(weights + fade) + _STEADY * first.T @ first
    wanted = weights[:, None, None] * rotations + fade * np.eye(3)
    solved = spsolve((matrix + _SMOOTH * second.T @ second).tocsc(), wanted.reshape(count, -1))
    return rot.nearest(solved.reshape(rotations.shape))
