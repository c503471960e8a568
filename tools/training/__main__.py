"""Retrains everything in `core/models`, seeded, from a folder of motion capture.

    python -m tools.training MOCAP_FOLDER

The conformed corpus and the rendered reels are kept in `runs/`, and reused while they are there.
"""

import argparse
from functools import partial
from pathlib import Path

from ..motion_data.corpus import cached_corpus
from ..synthetic.reels import Split, record_reels
from . import bases, latent
from .doubt import train_doubt
from .examples import Examples, fit_noise_model
from .extremities import train_extremities
from .proposal import train_proposal

_REELS, _STEPS = 23, 1400
_PARTS = ("bases", "latent", "proposal", "extremities", "doubt", "parts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path, help="the packed corpus, or any folder of BVH files")
    parser.add_argument("--work", type=Path, default=Path("runs"))
    parser.add_argument("--models", type=Path, default=Path(__file__).parents[2] / "core/models")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--reels", type=int, default=_REELS, help="of rendered shots")
    parser.add_argument("--steps", type=int, default=_STEPS, help="of the proposal's optimiser")
    parser.add_argument("--start-from", type=Path, help="a proposal network to fine-tune")
    arguments = parser.parse_args()
    if arguments.reels < len(Split):
        parser.error(f"--reels must be at least {len(Split)}")

    corpus = cached_corpus(arguments.mocap, arguments.work)
    arguments.models.mkdir(parents=True, exist_ok=True)
    paths = {part: arguments.models / f"{part}.npz" for part in _PARTS}
    wanted, reels = set(arguments.only), arguments.work / "reels"
    if "bases" in wanted:
        bases.learn_from_corpus(corpus, paths["bases"])
    if "latent" in wanted:
        latent.learn_from_corpus(corpus, paths["latent"])
    if wanted <= {"bases", "latent"}:
        return

    record_reels(corpus, reels, arguments.reels)
    examples = partial(Examples, corpus, reels, noise=fit_noise_model(reels))
    held_out, steps, proposal = examples(Split.HELD_OUT), arguments.steps, paths["proposal"]
    if "proposal" in wanted:
        checks = {"held out": held_out.plain(), "held out, augmented": held_out.augmented(0)}
        train_proposal(examples(Split.TRAINING), checks, steps, arguments.start_from, proposal)
    for part, train in (("extremities", train_extremities), ("doubt", train_doubt)):
        if part in wanted:
            train(examples(Split.CALIBRATION), held_out, proposal, paths[part])
    if "parts" in wanted:
        latent.learn_part_weights(reels, paths["parts"])


if __name__ == "__main__":
    main()
