"""Retrains everything in `core/models`, seeded, from a folder of motion capture.

    python -m tools.training MOCAP_FOLDER

The conformed corpus and the rendered reels are kept in `runs/`, and reused while they are there.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from ..motion_data.corpus import cached_corpus
from ..studio.detections import record_reels
from .bases import learn_from_corpus
from .extremities import train_extremities
from .proposal import train

_REELS, _STEPS = 72, 8000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path, help="the packed corpus, or any folder of BVH files")
    parser.add_argument("--work", type=Path, default=Path("runs"))
    parser.add_argument("--models", type=Path, default=Path(__file__).parents[2] / "core/models")
    parser.add_argument("--only", choices=("bases", "proposal"))
    parser.add_argument("--reels", type=int, default=_REELS, help="25 rendered shots each")
    parser.add_argument("--steps", type=int, default=_STEPS)
    arguments = parser.parse_args()

    corpus = cached_corpus(arguments.mocap, arguments.work)
    arguments.models.mkdir(parents=True, exist_ok=True)
    if arguments.only != "proposal":
        learn_from_corpus(corpus, arguments.models / "bases.npz")
    if arguments.only != "bases":
        reels, checkpoint = arguments.work / "reels", arguments.work / "proposal.npz"
        workers = os.cpu_count() or 1
        shares = [range(first, arguments.reels, workers) for first in range(workers)]
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            list(pool.map(partial(record_reels, corpus, reels), shares))
        train(corpus, reels, checkpoint, arguments.steps)
        halved: dict[str, Any] = {name: w.astype("f2") for name, w in np.load(checkpoint).items()}
        np.savez(arguments.models / "proposal.npz", **halved)
        train_extremities(
            reels, *(arguments.models / f"{n}.npz" for n in ("proposal", "extremities"))
        )


if __name__ == "__main__":
    main()
