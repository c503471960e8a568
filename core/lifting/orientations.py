"""Gives the proposal the orientations of the head and hands that close crops have measured."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import EXTREMITIES
from ..evidence.observations import Observations
from ..evidence.tracks import Evidence, Shot
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, interpolate, smooth
from .network import Proposal

_BRIDGED_FRAMES = 3.0  # the scale over which a correction carries into frames without a measurement
_SMOOTHING_FRAMES = 0.7
_KNOWN = 0.15  # smoothed confidence from which a correction applies for the most part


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

    Between measurements the proposal's own motion goes on, with the correction of the frames around
    it, which fades in a long gap.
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
    # Rotations are averaged as matrices, and projected back: the chordal mean.
    bridged = smooth(seen @ rot.inverse(proposed), _BRIDGED_FRAMES) + _KNOWN**2 * np.eye(3)
    share = smooth(confidence, _SMOOTHING_FRAMES)
    mean = smooth(seen, _SMOOTHING_FRAMES) + _KNOWN * (1 - share[:, None, None]) * (
        rot.nearest(bridged) @ proposed
    )
    rotations, observed = proposal.rotations.copy(), proposal.observed.copy()
    rotations[:, measured.bone] = rot.nearest(mean)
    observed[:, list(EXTREMITIES).index(measured.bone)] = smooth(confidence, _BRIDGED_FRAMES)
    return replace(proposal, rotations=rotations, observed=observed)
