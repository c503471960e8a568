"""Batches for the proposal network: what it sees of random shots, and what it should answer."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from solocap.core.body import JOINTS
from solocap.core.evidence.keypoints import KEYPOINTS, enough_joints
from solocap.core.evidence.virtual_camera import aim_at
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, unit
from solocap.core.lifting.network import WINDOW, features

from ..motion_data.corpus import Corpus
from ..motion_data.shots import ShotDrawer, Shots
from ..studio.detections import Detections, load_reels
from .imitation import Imitation, Sight
from .mishaps import spoil

Batch = dict[str, FloatArray]
_Arrays = TypeVar("_Arrays", Shots, Detections)
_RENDERED_SHARE, _KEYPOINT_SHARE = 0.14, 0.16
_COCO_POINTS = [*range(15), 20, 21]  # limbs, nose, eyes and ears
_FOCAL_DOUBT = 0.35  # log; how wrong the first guess at a lens may be
_UP_TOLD, _UP_DOUBT = 0.6, (0.02, 0.02, 0.035)  # how often up is given, and how wrong, in radians


def _join(*parts: _Arrays) -> _Arrays:
    names = [field.name for field in fields(parts[0])]
    return type(parts[0])(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


def _take(arrays: _Arrays, rows: IntArray) -> _Arrays:
    return type(arrays)(*(getattr(arrays, field.name)[rows] for field in fields(arrays)))


def with_mirror_images(shots: Shots, seen: Detections) -> tuple[Shots, Detections]:
    rays, confidence, hints = (array[:, :, KEYPOINTS.opposite] for array in vars(seen).values())
    mirrored = Detections(rays * np.array([-1, 1, 1], "f4"), confidence, hints)
    return _join(shots, shots.mirrored()), _join(seen, mirrored)


class Examples:
    def __init__(self, corpus: Corpus, reels: Path) -> None:
        self._corpus, self._reels = corpus, reels
        self._chances = corpus.chances(held_out=False)
        self._rendered = with_mirror_images(*load_reels(reels, held_out=False))
        self._imitation = Imitation(*self._rendered)

    def training(self, count: int, rng: Generator) -> Batch:
        drawer = ShotDrawer(self._corpus, self._chances, rng)
        rendered, keypoints = round(count * _RENDERED_SHARE), round(count * _KEYPOINT_SHARE)
        imitated = count - rendered - keypoints
        rows = rng.integers(len(self._rendered[0].root), size=rendered)
        odd = (np.arange(imitated + keypoints) >= imitated) & (
            rng.random(imitated + keypoints) < 0.6
        )
        drawn = drawer.draw(imitated + keypoints, WINDOW, odd)
        shots = _join(_take(self._rendered[0], rows), drawn)

        bias, noise = np.ones(len(odd)), np.exp(rng.normal(0, 0.25, len(odd)))
        bias[imitated:] = rng.random(keypoints) * ~odd[imitated:]
        noise[imitated:] *= rng.uniform(-0.5, 1.0, keypoints).clip(0)
        sight = Sight.of(shots)
        real = _part(sight, slice(rendered)).report(_take(self._rendered[1], rows))
        made = self._imitation.report(_part(sight, slice(rendered, None)), bias, noise, rng)
        _as_keypoint_file(made[imitated:], rng)
        return _batch(shots, sight.detections(spoil(np.concatenate([real, made]), rng)), rng)

    def held_out(self) -> dict[str, Batch]:
        """Subjects never trained on: as the real detector saw them, and as exact keypoints."""
        rng = np.random.default_rng(0)
        shots, seen = load_reels(self._reels, held_out=True)
        sight = Sight.of(shots)
        exact = np.zeros((*seen.confidence.shape, 6))
        exact[..., :2], exact[..., : len(JOINTS), 2] = sight.anchors[..., :2], 1
        return {
            "video": _batch(shots, seen, rng),
            "keypoints": _batch(shots, sight.detections(exact), rng),
        }


def _part(sight: Sight, rows: slice) -> Sight:
    return Sight(sight.axes[rows], sight.distance[rows], sight.anchors[rows])


def _as_keypoint_file(report: FloatArray, rng: Generator) -> None:
    """Other detectors give 12, 17 or more points, no hints, and their own confidences or none."""
    report[..., 3:] = 0
    layouts = [range(len(JOINTS)), _COCO_POINTS, range(report.shape[2])]
    for shot in report:
        kept = layouts[rng.choice(3, p=[0.45, 0.45, 0.1])]
        shot[:, np.isin(range(shot.shape[1]), kept, invert=True), 2] = 0
        shot[..., 2] = (shot[..., 2] > 0) * shot[..., 2] ** rng.choice([0, 0, 0.3, 1])


def _batch(shots: Shots, seen: Detections, rng: Generator) -> Batch:
    usable = np.flatnonzero(enough_joints(seen.confidence).sum(1) >= 4)
    shots, seen = _take(shots, usable), _take(seen, usable)
    view = aim_at(seen.rays, seen.confidence, np.eye(3))
    zoom = np.exp(rng.normal(0, _FOCAL_DOUBT, (len(usable), 1)))
    guessed = replace(view, size=view.size * zoom, elevation=view.elevation * zoom)
    doubt = rng.normal(0, _UP_DOUBT, shots.up.shape) * np.exp(
        rng.normal(0, 0.5, (len(usable), 1, 1))
    )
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
