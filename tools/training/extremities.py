"""Trains the networks that turn the head and hands, on what the detector saw of the renders."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.core.body import EXTREMITIES
from solocap.core.evidence.virtual_camera import aim_at
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray
from solocap.core.lifting.extremities import extremity_axes, extremity_features
from solocap.core.lifting.network import features, forward

from ..synthetic.devices import DEVICE, in_workers, joined
from .augmentation import Projection, perturb
from .examples import Batch, Examples
from .losses import Tensors
from .parameters import load_weights, save_weights

_WIDTH, _BATCH, _STEPS, _SHOTS = 128, 2048, 6000, 256
_INPUT_NOISE = 0.1  # all the characters come from one mesh, and the networks must not learn it
_AXES = 12  # the leading inputs: the proposal's axes of the part and of its parent


def _close_ups(examples: Examples, proposal: Tensors, number: int) -> Batch:
    """Inputs and true axes, each (frames, parts, n)."""
    rng = np.random.default_rng(number)
    shots, seen = examples.rendered(_SHOTS, rng)
    projection = Projection.of(shots)
    keypoints = projection.keypoints(seen)
    perturb(keypoints, projection, rng)
    seen = projection.detections(keypoints)
    view = aim_at(seen.rays, seen.confidence, np.eye(3))
    inputs = torch.from_numpy(features(view, seen.confidence, seen.hints, shots.up))
    axes = forward(proposal, inputs, functional.silu)["axes"].numpy()
    close = extremity_features(view, seen.confidence, seen.hints, axes)
    true = rot.inverse(view.axes[:, :, None] @ shots.rotations[:, :, EXTREMITIES])[..., :2, :]
    found, true = seen.confidence.any(-1), true.reshape(*true.shape[:-2], -1).astype("f4")
    return {"inputs": close[found], "true": true[found]}


def _gather(examples: Examples, proposal: Path) -> list[Tensor]:
    """Inputs and true axes, each (parts, frames, n)."""
    close = partial(_close_ups, examples, load_weights(proposal))
    data = joined(in_workers(close, range(1 + 2 * len(examples) // _SHOTS)))
    return [data[name].transpose(0, 1) for name in ("inputs", "true")]


def _degrees(axes: Tensor, true: Tensor) -> FloatArray:
    found, wanted = (rot.frame(*np.split(a.detach().cpu().numpy(), 2, -1)) for a in (axes, true))
    return np.degrees(rot.angle(found @ rot.inverse(wanted))).mean(1).round(1)


def train_extremities(examples: Examples, held_out: Examples, proposal: Path, output: Path) -> None:
    torch.manual_seed(0)
    inputs, true = _gather(examples, proposal)
    parts, sizes = len(EXTREMITIES), (inputs.shape[-1], _WIDTH)
    weights = {f"layer{i}": torch.randn(parts, n, _WIDTH) / n**0.5 for i, n in enumerate(sizes)}
    weights |= {f"bias{i}": torch.zeros(parts, 1, _WIDTH) for i in range(len(sizes))}
    weights["leave"] = torch.zeros(parts, _WIDTH, 6)
    weights = {name: each.to(DEVICE).requires_grad_() for name, each in weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        rows = torch.randint(inputs.shape[1], (_BATCH,), device=DEVICE)
        noisy = inputs[:, rows]
        noisy[..., _AXES:] += _INPUT_NOISE * torch.randn_like(noisy[..., _AXES:])
        optimiser.zero_grad()
        (extremity_axes(weights, noisy) - true[:, rows]).norm(dim=-1).mean().backward()
        optimiser.step()
        schedule.step()
    save_weights(weights, output)

    inputs, true = _gather(held_out, proposal)
    before, after = _degrees(inputs[..., :6], true), _degrees(extremity_axes(weights, inputs), true)
    print(f"head and hands, held out: {before} degrees before, {after} after", flush=True)
