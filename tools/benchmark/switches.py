"""Switches that leave one stage or one term out of a capture, for the ablation and the tests."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from solocap.core.calibration.lens import USUAL_FOCAL
from solocap.core.geometry.arrays import centred, unit
from solocap.core.lifting.sparse import Bases, shipped_bases
from solocap.core.motion.objective import TERMS, WEIGHTS


def random_bases() -> Bases:
    """The shipped bases' mean and lengths, with random atoms."""
    atoms = np.random.default_rng(0).normal(size=shipped_bases().atoms.shape)
    return replace(shipped_bases(), atoms=unit(atoms).astype("f4"))


@contextmanager
def _patched(new: Any, *names: str) -> Iterator[None]:
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(patch(f"solocap.core.{name}", new))
        yield


def _unchanged(first: Any, *_: Any) -> Any:
    return first


_STAGES: dict[str, tuple[Any, ...]] = {
    "selection over time": (
        _unchanged,
        "stages.lifted.select_sides",
        "calibration.lens.select_sides",
    ),
    "sparse lifting": (lambda _, starts, *__: centred(starts), "lifting.fitting.Lifting.fitted"),
    "restored extension": (_unchanged, "lifting.fitting.with_extension"),
    "the learned bases": (random_bases, "lifting.fitting.shipped_bases"),
    "the lens estimate": (lambda *_: USUAL_FOCAL, "calibration.lens.PosedShot.focal"),
    "vertical edges": (_unchanged, "calibration.gravity._plumbed"),
    "camera rotations": (
        lambda homographies, _: np.tile(np.eye(3), (len(homographies), 1, 1)),
        "evidence.observations.camera_rotations",
    ),
    "the whole solve": (lambda state, *_, **__: state, "stages.solved.solve"),
}
STAGES = {name: partial(_patched, *how) for name, how in _STAGES.items()}
WITHOUT: dict[str, Callable[[], AbstractContextManager[None]]] = STAGES | {
    name: partial(_patched, replace(WEIGHTS, **{name: np.inf}), "motion.objective.WEIGHTS")
    for name in TERMS
}
