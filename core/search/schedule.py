"""Which frames are searched, and the poses that are found there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body import JOINTS
from ..evidence.observations import Observations
from ..geometry.arrays import BoolArray, FloatArray, IntArray, length, runs
from ..lifting.candidates import DISTINCT, DOUBTFUL, Candidates
from ..lifting.network import Proposal
from ..models import weights_of
from .cma_es import Searcher
from .heat_maps import HeatMaps
from .latent import shipped_model

# Frames that take five times as long as one search, with and without the detector's time.
_FRAMES_A_SEARCH = {True: 60, False: 200}
_LOADING = 3  # searches that loading the optimiser counts as


@dataclass(frozen=True)
class Finds:
    """The poses that the search has added to the candidates. They change no motion until picked."""

    searched: IntArray  # the frames that were searched
    frames: IntArray  # (finds,), the frame of each
    joints: FloatArray  # (finds, JOINTS, 3), as the candidates'

    @classmethod
    def none(cls) -> "Finds":
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(JOINTS), 3)))

    @classmethod
    def joined(cls, parts: Sequence["Finds"]) -> "Finds":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))

    def at(self, frame: int) -> FloatArray:
        return self.joints[self.frames == frame]


def frames_to_search(search: str, seen: BoolArray, doubt: FloatArray, detected: bool) -> list[int]:
    """The frames that a capture searches. Its budget counts work, so that results repeat."""
    if search != "auto":
        return np.flatnonzero(seen & (search == "all")).tolist()
    doubt = doubt.max(1)
    worst = [int(run.start + doubt[run].argmax()) for run in runs(seen & (doubt > DOUBTFUL))]
    budget = len(seen) // _FRAMES_A_SEARCH[bool(detected)] - _LOADING
    return sorted(worst, key=lambda frame: -doubt[frame])[: max(budget, 0)]


def search_frames(
    frames: IntArray,
    observations: Observations,
    proposal: Proposal,
    candidates: Candidates,
    lengths: FloatArray,
) -> Finds:
    """Searches these frames of one shot, and keeps the poses that are not yet offered."""
    searcher = Searcher(shipped_model(), weights_of("parts")["weights"], lengths)
    camera, parts = observations.virtual_camera(), []
    for frame in frames.tolist():
        distance = float(proposal.radius[frame] / camera.size[frame])
        rays = observations.peak_rays[frame] @ camera.axes[frame].T
        peaks = rays[..., :2] / rays[..., 2:].clip(0.1) * distance
        maps = HeatMaps(peaks, observations.peak_scores[frame], distance)
        offered = candidates.joints[frame, np.isfinite(candidates.costs[frame])]
        coarse = searcher.search(maps, offered + proposal.joints[frame].mean(0), frame)
        found = maps.refine(coarse[None], lengths)
        new = found[length(found[:, None] - offered).max(-1).min(1) > DISTINCT]
        parts.append(Finds(np.array([frame]), np.full(len(new), frame), new))
    return Finds.joined(parts)
