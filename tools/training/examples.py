"""Training examples: what the proposal network sees of random shots, and what it should answer."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator, default_rng

from solocap.core.body import JOINTS
from solocap.core.evidence.keypoints import KEYPOINTS, enough_joints
from solocap.core.evidence.virtual_camera import aim_at
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, unit
from solocap.core.lifting.network import WINDOW, features

from ..motion_data.corpus import Corpus
from ..motion_data.shots import ShotDrawer, Shots, draw_proportions, film
from ..synthetic.reels import Detections, Split, load_reel, reel_files
from .augmentation import Projection, as_keypoint_files, corrupt, perturb, with_errors_of
from .noise_model import NoiseModel

Batch = dict[str, FloatArray]
_Arrays = TypeVar("_Arrays", Shots, Detections, Projection)
# Shots in a batch. Some of the detected ones lose their hints, and stand for keypoint files too.
_DETECTED, _FILES, _UNHINTED = 216, 40, 10
BATCH = _DETECTED + _FILES
# A batch takes one of so many rendered shots, or they would be learned by heart, within limits.
_SHOTS_A_USE, _FEWEST_RENDERED, _MOST_RENDERED = 200, 16, 180
_MOST_DONORS, _MOST_CHECKED = 1500, 1500  # shots that the noise model is fitted to, and in a check
_FOCAL_DOUBT = 0.35  # log; how wrong the first guess at a lens may be
_UP_TOLD, _UP_DOUBT = 0.7, (0.02, 0.02, 0.035)  # how often up is given, and how wrong, in radians


def _join(*parts: _Arrays) -> _Arrays:
    names = [field.name for field in fields(parts[0])]
    return type(parts[0])(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


def _take(arrays: _Arrays, rows: Any, frames: slice = slice(None)) -> _Arrays:
    """Some shots and frames. What holds for a whole shot has one frame, and keeps it."""
    values = (getattr(arrays, field.name) for field in fields(arrays))
    return type(arrays)(*(a[rows, frames if a.shape[1] > 1 else slice(1)] for a in values))


def _mirrored(shots: Shots, seen: Detections) -> tuple[Shots, Detections]:
    rays, confidence, hints = (array[:, :, KEYPOINTS.opposite] for array in vars(seen).values())
    return shots.mirrored(), Detections(rays * np.array([-1, 1, 1], "f4"), confidence, hints)


def _rendered_shots(files: Sequence[Path]) -> tuple[Shots, Detections]:
    shots, seen = zip(*map(load_reel, files))
    return _join(*shots), _join(*seen)


def fit_noise_model(reels: Path) -> NoiseModel:
    files = reel_files(reels, Split.TRAINING)
    shots, seen = _rendered_shots(files[: -(-_MOST_DONORS // len(load_reel(files[0])[0].root))])
    other_shots, other_seen = _mirrored(shots, seen)
    projection, seen = Projection.of(_join(shots, other_shots)), _join(seen, other_seen)
    return NoiseModel(projection, projection.keypoints(seen))


class Examples:
    """Numbered batches of one split."""

    def __init__(self, corpus: Corpus, reels: Path, split: Split, noise: NoiseModel) -> None:
        self._drawer = ShotDrawer(corpus, corpus.chances(split is Split.HELD_OUT), default_rng())
        self._split, self._noise = split, noise
        self._shots, self._seen = _rendered_shots(reel_files(reels, split))

    def __len__(self) -> int:
        """The number of rendered shots."""
        return len(self._shots.root)

    def plain(self) -> Batch:
        """The first rendered shots, just as the detector saw them."""
        window = slice(_MOST_CHECKED), slice(WINDOW)
        return _batch(_take(self._shots, *window), _take(self._seen, *window), default_rng(0))

    def rendered(self, count: int, rng: Generator) -> tuple[Shots, Detections]:
        """Random windows of the rendered shots."""
        start = rng.integers(self._shots.root.shape[1] - WINDOW + 1)
        window = rng.integers(len(self), size=count), slice(start, start + WINDOW)
        taken = _take(self._shots, *window), _take(self._seen, *window)
        return _mirrored(*taken) if rng.random() < 0.5 else taken

    def augmented(self, number: int, shots_a_use: int = _SHOTS_A_USE) -> Batch:
        """Rendered shots, fresh ones through the noise model, and fresh ones as keypoint files."""
        rng = default_rng([self._split.value, number])
        count = min(max(len(self) // shots_a_use, _FEWEST_RENDERED), _MOST_RENDERED)
        rendered, seen = self.rendered(count, rng)
        odd = np.append(np.zeros(_DETECTED - count, bool), rng.random(_FILES) < 0.6)
        fresh = film(self._drawer.seeded(rng).perform(draw_proportions(odd, rng), WINDOW), rng)
        shots = _join(rendered, fresh)

        projection = Projection.of(shots)
        real = _take(projection, slice(count)).keypoints(seen)
        modelled = self._noise.keypoints(_take(projection, slice(count, _DETECTED)), rng)
        keypoints = np.concatenate([real, modelled])
        files = _take(projection, slice(_DETECTED, None)).true_keypoints()
        donors = slice(_FILES)
        with_errors_of(keypoints[donors], _take(projection, donors), files, rng)
        as_keypoint_files(files, rng)
        perturb(keypoints, _take(projection, slice(_DETECTED)), rng)
        as_keypoint_files(keypoints[-_UNHINTED:], rng)
        keypoints = corrupt(np.concatenate([keypoints, files]), rng)
        return _batch(shots, projection.detections(keypoints), rng)


def _batch(shots: Shots, seen: Detections, rng: Generator) -> Batch:
    usable = np.flatnonzero(enough_joints(seen.confidence).sum(1) >= 4)
    shots, seen = _take(shots, usable), _take(seen, usable)
    view = aim_at(seen.rays, seen.confidence, np.eye(3))
    zoom = np.exp(rng.normal(0, _FOCAL_DOUBT, (len(usable), 1)))
    guessed = replace(view, size=view.size * zoom, elevation=view.elevation * zoom)
    doubt = rng.normal(0, _UP_DOUBT, shots.up.shape) * rng.lognormal(0, 0.5, (len(usable), 1, 1))
    up, told = unit(shots.up + doubt), rng.random((len(usable), 1, 1)) < _UP_TOLD
    depth = rot.rotate(view.axes, shots.root)[..., 2:].clip(0.3)
    batch = {
        "features": features(guessed, seen.confidence, seen.hints, up * told),
        "seen": enough_joints(seen.confidence),
        "joints": shots.places[:, :, JOINTS] @ rot.inverse(view.axes) - depth[..., None] * rot.Z,
        "depth": np.log(depth * view.size[..., None]),
        "axes": rot.inverse(view.axes[:, :, None] @ shots.rotations)[..., :2, :],
        "velocity": 10 * rot.rotate(view.axes, shots.velocity),
        "up": rot.rotate(view.axes, shots.up),
        "contacts": shots.contacts,
        "proportions": np.log(shots.proportions),
    }
    return {name: np.ascontiguousarray(array, "f4") for name, array in batch.items()}
