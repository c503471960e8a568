"""Which frames are searched, and the poses that are found there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body import LIMB_JOINTS, LIMBS, TORSO, from_limb_bones, limb_bones, with_limb
from ..evidence.observations import Observations
from ..geometry.arrays import BoolArray, FloatArray, IntArray, dot, length, runs, unit
from ..lifting.candidates import candidates_at, cover, fit_limbs, limb_posterior
from ..lifting.doubt import DOUBTFUL
from ..lifting.fitting import Lifting
from ..models import weights_of
from .cma_es import Searcher
from .heat_maps import HeatMaps
from .latent import shipped_model

# Frames that take five times as long as one search, with and without the detector's time.
_FRAMES_A_SEARCH = {True: 60, False: 200}
MOST_FINDS = 6  # of each limb on a frame
_BROADER, _HEAT = 0.6, 0.2  # exponents on a word's posterior, and on its heat-map score
_SAME = np.cos(np.radians(15))  # of two limbs' bones
_LOADING = 3  # searches that loading the optimiser counts as


@dataclass(frozen=True)
class Finds:
    """The limbs that the search has added to the candidates. They change no motion until picked."""

    searched: IntArray  # the frames that were searched
    frames: IntArray  # (finds,), the frame of each; a frame's likeliest come first
    limbs: IntArray  # (finds,)
    bones: FloatArray  # (finds, 2, 3), in view space

    @classmethod
    def none(cls) -> "Finds":
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2, 3)))

    @classmethod
    def joined(cls, parts: Sequence["Finds"]) -> "Finds":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))

    def at(self, frame: int, limb: int | None) -> list[tuple[int, FloatArray]]:
        """The limb and the bones of each find on a frame, for one limb or for all."""
        own = (self.frames == frame) & (limb is None or self.limbs == limb)
        return list(zip(self.limbs[own].tolist(), self.bones[own]))


def frames_to_search(search: str, seen: BoolArray, doubt: FloatArray, detected: bool) -> list[int]:
    """The frames that a capture searches. Its budget counts work, so that results repeat."""
    if search != "auto":
        return np.flatnonzero(seen & (search == "all")).tolist()
    doubt = doubt.max(1)
    worst = [int(run.start + doubt[run].argmax()) for run in runs(seen & (doubt > DOUBTFUL))]
    budget = len(seen) // _FRAMES_A_SEARCH[bool(detected)] - _LOADING
    return sorted(worst, key=lambda frame: -doubt[frame])[: max(budget, 0)]


def search_frames(frames: IntArray, observations: Observations, lifting: Lifting) -> Finds:
    """Searches these frames of one shot, and keeps the limbs that the candidates lack."""
    searcher = Searcher(shipped_model(), weights_of("parts")["weights"], lifting.lengths)
    camera, parts = observations.virtual_camera(), []
    for frame in frames.tolist():
        distance = float(lifting.image.distance[frame])
        rays = observations.peak_rays[frame] @ camera.axes[frame].T
        peaks = rays[..., :2] / rays[..., 2:].clip(0.1) * distance
        maps = HeatMaps(peaks, observations.peak_scores[frame], distance)
        limbs, bones = _new_limbs(searcher, maps, lifting[frame : frame + 1], frame)
        parts.append(Finds(np.array([frame]), np.full(len(limbs), frame), limbs, bones))
    return Finds.joined(parts)


def _new_limbs(
    searcher: Searcher, maps: HeatMaps, lifting: Lifting, seed: int
) -> tuple[IntArray, FloatArray]:
    """One frame's finds, as their limbs and their bones, with the most doubtful limb's first.

    The best pose of CMA-ES may lie on other peaks than the detector chose. The other finds are the
    latent model's words that lie best on the heat maps, among those that no candidate covers.
    """
    first, sizes = lifting.joints[0], length(limb_bones(lifting.joints[0]))[..., None]
    offered = np.stack(
        [limb_bones(candidates_at(lifting, 0, n))[:, n] for n in range(len(LIMBS))], 1
    )
    starts = from_limb_bones(first[TORSO], offered) + lifting.centres
    [best] = limb_bones(maps.refine(searcher.search(maps, starts, seed)[None], lifting.lengths))
    limbs: list[int] = []
    found = []
    for limb in np.argsort(-lifting.doubt[0]).tolist():
        known, (words, posterior) = unit(offered[:, limb]), limb_posterior(lifting, limb)
        placed = with_limb(first, limb, words * sizes[limb]) + lifting.centres
        heat = maps.log_scores(maps.project(placed))[..., LIMB_JOINTS[limb, 1:]].sum(-1)
        others, _ = cover(words, _BROADER * posterior + _HEAT * heat, known[None], MOST_FINDS)
        [others] = fit_limbs(lifting, limb, others * sizes[limb])
        for bones in (best[limb], *others):
            if limbs.count(limb) < MOST_FINDS and dot(unit(bones), known).min(-1).max() < _SAME:
                known = np.concatenate([known, unit(bones)[None]])
                limbs.append(limb)
                found.append(bones)
    return np.array(limbs, int), np.reshape(found, (-1, 2, 3))
