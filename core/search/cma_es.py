"""CMA-ES over a pose's rotation, translation and latent states (Simo-Serra et al., 3.4)."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, centred
from ..lifting.anatomy import with_lengths
from .heat_maps import HeatMaps
from .latent import EMBEDDING_SIZE, Embedding, LatentModel


@dataclass(frozen=True)
class Effort:
    """The search's size, and the spreads of its first generation around the start."""

    population: int = 48
    generations: int = 20
    turn: tuple[float, float, float] = (0.15, 0.35, 0.1)  # radians about the view's axes
    shift: tuple[float, float, float] = (0.03, 0.03, 0.05)  # metres across the view, and log size
    states: float = 0.45
    prior: float = 0.3  # the weight of the log prior beside the evidence


@dataclass(frozen=True)
class Searcher:
    """Searches for the pose of one body that best explains a frame's heat maps."""

    model: LatentModel
    part_weights: FloatArray  # (JOINTS,), with a mean of 1
    lengths: FloatArray  # (EDGES,)
    effort: Effort = Effort()

    @cached_property
    def _embedding(self) -> Embedding:
        return Embedding.of(self.model)

    def _poses(self, coordinates: FloatArray) -> tuple[FloatArray, FloatArray]:
        poses, prior = self.model.decompress(self._embedding.states(coordinates))
        return with_lengths(poses, self.lengths), prior

    def search(self, maps: HeatMaps, starts: FloatArray, seed: int) -> FloatArray:
        """Searches around the first of `starts`, trying the others too.

        It returns the best pose (JOINTS, 3) that it found.
        """
        # It is slow to load, and warns that it misses matplotlib.
        with warnings.catch_warnings(action="ignore"):
            from cma import CMAEvolutionStrategy

        effort, coordinates = self.effort, self._embedding.embed(self.model.compress(starts))
        turns = rot.nearest(centred(starts).swapaxes(1, 2) @ self._poses(coordinates)[0])
        shifts = (starts - starts[0]).mean(1) * (1, 1, 0)
        spreads = np.array([*effort.turn, *effort.shift, *[effort.states] * EMBEDDING_SIZE])
        first = np.hstack([rot.to_vector(turns @ turns[0].T), shifts, coordinates]) / spreads

        def placed(population: FloatArray) -> tuple[FloatArray, FloatArray]:
            values = population * spreads
            poses, prior = self._poses(values[:, 6:])
            poses = poses @ rot.inverse(rot.from_vector(values[:, :3]) @ turns[0])
            poses = poses * np.exp(values[:, 5, None, None]) + starts[0].mean(0)
            poses[..., :2] += values[:, None, 3:5]
            return poses, prior

        rng = np.random.default_rng(seed)
        options: dict[str, Any] = {"popsize": effort.population, "verbose": -9, "seed": np.nan}
        options |= {"randn": lambda *shape: rng.standard_normal(shape), "CMA_mirrors": 0}
        strategy = CMAEvolutionStrategy(first[0], 1.0, options)
        strategy.inject(list(first), force=True)
        tried = []
        for _ in range(effort.generations):
            population = strategy.ask()
            poses, prior = placed(np.array(population))
            scores = maps.log_scores(maps.project(poses)) @ self.part_weights + effort.prior * prior
            strategy.tell(population, (-scores).tolist())
            tried.append((poses, scores))
        poses, scores = map(np.concatenate, zip(*tried))
        return poses[scores.argmax()]
