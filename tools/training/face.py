"""Trains what `core/face` needs, on what the face detector saw of rendered portraits.

    python -m tools.training.face

It is seeded. The portraits are kept in `runs/portraits`, and reused while they are there.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from solocap.core.evidence.faces import IRISES, OPPOSITE, FaceTrack, landmarks
from solocap.core.face.curves import CURVES, MIRRORED
from solocap.core.face.network import LAYERS, LOWER, UPPER, Half, Sample, features, forward
from solocap.core.face.pose import FACING_CAMERA, Aligned, correction_features, crop_axes
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, centred, length
from solocap.core.models import FOLDER

from ..synthetic.heads import Heads
from ..synthetic.portraits import FRAMES, NEUTRAL, record_portraits
from .parameters import save_weights

_PEOPLE, _HELD_OUT = 700, 30
_WIDTH, _BATCH, _STEPS = 160, 256, 9000
_ALONE = 0.25  # share of the examples whose neutral face is the face itself, as in a photograph
# All the heads come from one mesh, and the networks must not learn it. So each input gets a share
# of the difference between two other people, and noise, in distances between the eyes.
_OTHERS = {"change": 0.07, "neutral": 0.5}
_NOISE = {"change": 0.002, "neutral": 0.005}
_DISTORTION = (-0.2, 1.2)  # a turn distorts a real face's landmarks less than a rendered one's
_SURFACE = 1.5  # the weight of the error of the skin, beside that of the curves
_RIDGE = 0.02  # the noise that the correction of the head's rotation is made to bear


@dataclass(frozen=True)
class _Portraits:
    """The frames of all people, one person's after another's."""

    faces: Sample
    curves: FloatArray

    @cached_property
    def looks(self) -> FloatArray:
        """Each person's neutral shape. The irises lie between the eyes' corners, for no gaze."""
        shapes = self.faces.shapes
        looks = shapes.reshape(-1, FRAMES, *shapes.shape[1:])[:, :NEUTRAL].mean(1)
        looks[:, landmarks(*IRISES)] = looks[:, landmarks(263, 362, 33, 133).reshape(2, 2)].mean(2)
        return looks

    @cached_property
    def distortion(self) -> FloatArray:
        """How the detector's shapes (2, LANDMARKS, 2) change with each part of the view."""
        shapes, views = (
            centred(each.reshape(len(self.looks), FRAMES, -1)[:, :NEUTRAL]).reshape(
                -1, each[0].size
            )
            for each in vars(self.faces).values()
        )
        return _ridge(views, shapes, 0.0).reshape(2, -1, 2).astype("f4")

    def batch(self, rows: IntArray, rng: Generator) -> tuple[Sample, Sample, FloatArray]:
        """These frames, each with a neutral face as a clip might give it, and their curves."""
        count, first = len(rows), rows // FRAMES * FRAMES
        # Some neutral frames, and a little of one that has an expression.
        mixed = first[:, None] + np.column_stack(
            [rng.integers(NEUTRAL, size=(count, 4)), rng.integers(FRAMES, size=count)]
        )
        shares = rng.dirichlet([1, 1, 1, 1, 0.15], count).astype("f4")
        alone = rng.random(count) < _ALONE
        mixed[alone] = rows[alone, None]
        shapes, views = self.faces.shapes, self.faces.views
        neutral = np.einsum("fm,fmpi->fpi", shares, shapes[mixed])
        change, usual = shapes[rows] - neutral, (shares[..., None] * views[mixed]).sum(1)
        gains = rng.uniform(*_DISTORTION, (count, 2)).astype("f4") - 1
        change += np.tensordot(gains * (views[rows] - usual), self.distortion, 1)
        neutral += np.tensordot(gains * usual, self.distortion, 1)
        others = rng.integers(len(self.looks), size=(2, 2, count))
        for (name, share), values, (a, b) in zip(_OTHERS.items(), (change, neutral), others):
            values += share * (self.looks[a] - self.looks[b])
            values += _NOISE[name] * rng.standard_normal(values.shape, "f4")
        change *= ~alone[:, None, None]
        faces = Sample(neutral + change, views[rows])
        return faces, Sample(neutral, usual), self.curves[rows]

    def with_mirror_images(self) -> "_Portraits":
        both = zip(vars(self.faces).values(), vars(self.faces.mirrored()).values())
        faces = Sample(*(np.concatenate(each, dtype="f4") for each in both))
        return _Portraits(
            faces, np.concatenate([self.curves, self.curves[:, MIRRORED]], dtype="f4")
        )


def _template(points: FloatArray, turns: FloatArray) -> FloatArray:
    """The mean of faces that are turned back by their true rotations, made symmetric."""
    facing = rot.angle(turns) < np.radians(15)
    shapes = centred(points[facing].astype(float)) @ turns[facing]
    mean = (shapes / shapes.std((1, 2), keepdims=True)).mean(0)
    mean = mean + mean[OPPOSITE] * (-1, 1, 1)
    left, right = mean[landmarks(*IRISES)]
    return (mean - (left + right) / 2) / length(left - right)


def _ridge(inputs: FloatArray, outputs: FloatArray, noise: FloatArray | float) -> FloatArray:
    gram = inputs.T @ inputs / len(inputs) + np.eye(inputs.shape[1]) * noise**2
    return np.linalg.solve(gram, inputs.T @ outputs / len(inputs))


def _surface_metric(half: Half, shapes: FloatArray) -> Tensor:
    """The matrix that takes errors of the curves to those of the skin, in a shape's size."""
    flat = shapes[half.curves].reshape(len(half.curves), -1).astype(float)
    sizes, axes = np.linalg.eigh(flat @ flat.T)
    return torch.from_numpy(axes * np.sqrt(sizes.clip(0) / np.median((flat**2).sum(1)))).float()


def _train(half: Half, data: _Portraits, metric: Tensor) -> dict[str, Tensor]:
    rng = np.random.default_rng(0)
    inputs = features(half, data.faces, data.faces).shape[1]
    sizes = [inputs, *[_WIDTH] * (LAYERS - 1), len(half.curves)]
    weights = {}
    for layer in range(LAYERS):
        scale = (0.1 if layer == LAYERS - 1 else 1) / sizes[layer] ** 0.5
        weights[f"{half.name}_layer{layer}"] = scale * torch.randn(sizes[layer : layer + 2])
        weights[f"{half.name}_bias{layer}"] = torch.zeros(sizes[layer + 1])
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        faces, neutral, curves = data.batch(rng.integers(len(data.curves), size=_BATCH), rng)
        true = torch.from_numpy(curves[:, half.curves])
        found = forward(weights, half, torch.from_numpy(features(half, faces, neutral)))
        # Beyond 0 and 1 a curve is clipped, so going further where the truth is there is no error.
        errors = found.clamp(true.where(true == 0, -torch.inf), true.where(true == 1, torch.inf))
        errors = errors - true
        loss = errors.norm(dim=1) + _SURFACE * (errors @ metric).norm(dim=1)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
        schedule.step()
    return weights


def _report(weights: dict[str, Tensor], half: Half, data: _Portraits) -> None:
    faces, neutral, curves = data.batch(np.arange(len(data.curves)), np.random.default_rng(0))
    found = forward(weights, half, torch.from_numpy(features(half, faces, neutral))).detach()
    for own, curve in zip(found.numpy().clip(0, 1).T, half.curves):
        if own.any() and curves[:, curve].any() and "Right" not in CURVES[curve]:
            print(f"{CURVES[curve]} {np.corrcoef(own, curves[:, curve])[0, 1]:.2f}", end=", ")
    print("are the correlations on people who were held out", flush=True)


def train_face(folder: Path, output: Path) -> None:
    """Renders the portraits into `folder`, unless they are there, and writes the model."""
    torch.manual_seed(0)
    data = {n: a.reshape(-1, *a.shape[2:]) for n, a in record_portraits(folder, _PEOPLE).items()}
    curves, true = data.pop("weights"), data.pop("rotation") @ FACING_CAMERA.T
    track = FaceTrack(**data)
    true = rot.inverse(crop_axes(track)) @ true
    is_neutral = np.arange(len(track)) % FRAMES < NEUTRAL
    template = _template(track.points[is_neutral], true[is_neutral])
    faces, split = Aligned.of(track.points.astype(float), template), _HELD_OUT * FRAMES

    inputs = correction_features(faces, template)
    errors = rot.to_vector(rot.inverse(faces.turns) @ true)
    correction = _ridge(inputs[split:], errors[split:], _RIDGE)
    before, after = (
        np.degrees(length(e[:split]).mean()) for e in (errors, errors - inputs @ correction)
    )
    print(f"the head, held out: {before:.1f} degrees before the correction, {after:.1f} after")

    sample = Sample.of(faces, template)
    # How each curve moves the landmarks, to draw a face by.
    own = sample.shapes.reshape(-1, FRAMES, template[:, :2].size)
    moved = (own - own[:, :NEUTRAL].mean(1, keepdims=True)).reshape(len(track), -1)
    arrays = {"template": template, "correction": correction, "basis": _ridge(curves, moved, 0.02)}
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    held_out, training = (
        _Portraits(Sample(sample.shapes[s], sample.views[s]), curves[s]).with_mirror_images()
        for s in (slice(split), slice(split, None))
    )
    shapes = Heads().shapes
    for half in (UPPER, LOWER):
        weights |= _train(half, training, _surface_metric(half, shapes))
        _report(weights, half, held_out)
    save_weights(weights, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs"))
    parser.add_argument("--models", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)
    train_face(arguments.work / "portraits", arguments.models / "face.npz")
