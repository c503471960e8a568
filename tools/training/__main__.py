"""Retrains everything in `core/models`, seeded, from a folder of motion capture.

    python -m tools.training MOCAP_FOLDER

The conformed corpus and the rendered reels are kept in `runs/`, and reused while they are there.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from ..motion_data.corpus import cached_corpus
from ..studio.detections import record_reels
from . import bases, latent
from .examples import Examples
from .extremities import train_extremities
from .proposal import train
from .second_guess import gather, train_second_guess

_REELS, _STEPS = 160, 26_000
_PARTS = ("bases", "latent", "proposal", "extremities", "second_guess", "parts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path, help="the packed corpus, or any folder of BVH files")
    parser.add_argument("--work", type=Path, default=Path("runs"))
    parser.add_argument("--models", type=Path, default=Path(__file__).parents[2] / "core/models")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--reels", type=int, default=_REELS, help="25 rendered shots each")
    parser.add_argument("--steps", type=int, default=_STEPS)
    parser.add_argument("--start-from", type=Path, help="a proposal.npz to go on training")
    arguments = parser.parse_args()

    corpus = cached_corpus(arguments.mocap, arguments.work)
    arguments.models.mkdir(parents=True, exist_ok=True)
    paths = {part: arguments.models / f"{part}.npz" for part in _PARTS}
    reels = arguments.work / "reels"
    if set(arguments.only) - {"bases", "latent"}:
        workers = os.cpu_count() or 1
        shares = [range(first, arguments.reels, workers) for first in range(workers)]
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            list(pool.map(partial(record_reels, corpus, reels), shares))

    def train_proposal(output: Path) -> None:
        checkpoint = arguments.work / "proposal.npz"
        train(corpus, reels, checkpoint, arguments.steps, arguments.start_from)
        halved: dict[str, Any] = {name: w.astype("f2") for name, w in np.load(checkpoint).items()}
        np.savez(output, **halved)

    steps: dict[str, Callable[[Path], None]] = {
        "bases": partial(bases.learn_from_corpus, corpus),
        "latent": partial(latent.learn_from_corpus, corpus),
        "proposal": train_proposal,
        "extremities": partial(train_extremities, reels, paths["proposal"]),
        "second_guess": lambda output: train_second_guess(
            gather(Examples(corpus, reels), paths["proposal"]), output
        ),
        "parts": partial(latent.learn_part_weights, reels),
    }
    for part in (part for part in _PARTS if part in arguments.only):
        steps[part](paths[part])


if __name__ == "__main__":
    main()
