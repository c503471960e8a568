"""Trains the networks that turn the head and hands, on what the real detector saw."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.core.evidence.virtual_camera import aim_at
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray
from solocap.core.lifting.extremities import EXTREMITIES, extremity_axes, extremity_features
from solocap.core.lifting.network import features, forward

from ..studio.detections import load_reels
from .examples import with_mirror_images
from .parameters import load_weights

_WIDTH, _STEPS, _BATCH = 128, 6000, 256
_INPUT_NOISE = 0.1  # there are few characters, and the networks must not learn them


def _examples(reels: Path, proposal: Path, held_out: bool) -> tuple[Tensor, Tensor]:
    """Inputs and true axes, each (parts, frames, n)."""
    shots, seen = with_mirror_images(*load_reels(reels, held_out))
    view = aim_at(seen.rays, seen.confidence, np.eye(3))
    weights = load_weights(proposal)
    inputs = torch.from_numpy(features(view, seen.confidence, seen.hints, shots.up))
    axes = torch.cat(
        [forward(weights, some, functional.silu)["axes"] for some in inputs.split(256)]
    )
    close = extremity_features(view, seen.confidence, seen.hints, axes.numpy())
    true = rot.inverse(view.axes[:, :, None] @ shots.rotations[:, :, EXTREMITIES])[..., :2, :]
    found = seen.confidence.any(-1)
    x, y = (torch.from_numpy(a[found]).float().flatten(2).transpose(0, 1) for a in (close, true))
    return x, y


def _degrees(axes: Tensor, true: Tensor) -> FloatArray:
    found, wanted = (rot.frame(a.numpy()[..., :3], a.numpy()[..., 3:]) for a in (axes, true))
    return np.degrees(rot.angle(found @ rot.inverse(wanted))).mean(1).round(1)


def train_extremities(reels: Path, proposal: Path, output: Path) -> None:
    torch.manual_seed(0)
    inputs, true = _examples(reels, proposal, held_out=False)
    parts, sizes = len(EXTREMITIES), (inputs.shape[-1], _WIDTH)
    weights = {f"layer{i}": torch.randn(parts, n, _WIDTH) / n**0.5 for i, n in enumerate(sizes)}
    weights |= {f"bias{i}": torch.zeros(parts, 1, _WIDTH) for i in range(len(sizes))}
    weights["leave"] = torch.zeros(parts, _WIDTH, 6)
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(inputs.shape[1], (_BATCH,))
        noisy = inputs[:, batch]
        noisy[..., 12:] += _INPUT_NOISE * torch.randn_like(noisy[..., 12:])
        optimiser.zero_grad()
        (extremity_axes(weights, noisy) - true[:, batch]).norm(dim=-1).mean().backward()
        optimiser.step()
        schedule.step()

    weights = {name: tensor.detach() for name, tensor in weights.items()}
    inputs, true = _examples(reels, proposal, held_out=True)
    before, after = _degrees(inputs[..., :6], true), _degrees(extremity_axes(weights, inputs), true)
    print(f"held-out degrees of head and hands: {before} before, {after} after")
    np.savez(output, **{name: tensor.numpy() for name, tensor in weights.items()})
