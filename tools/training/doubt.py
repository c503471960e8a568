"""Trains the doubt network, which tells where a limb of the proposal is far off."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from solocap.core.body import LIMBS, limb_bones
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, unit
from solocap.core.lifting.doubt import FAR_OFF, LAYERS, doubt_features, doubt_logits
from solocap.core.lifting.network import forward, joint_errors
from solocap.core.lifting.posing import hinge_axes

from ..synthetic.devices import DEVICE, in_workers, joined
from .examples import Batch, Examples
from .losses import Tensors
from .parameters import load_weights, save_weights

_BATCHES, _EVERY = 80, 3  # of the proposal's examples, and of their frames
_SHOTS_A_USE = 50
_WIDTH, _BATCH, _STEPS, _INPUT_NOISE = 192, 512, 4000, 0.2
_SOFTNESS = math.radians(4)  # of the label about `FAR_OFF`


def _examples(batches: Callable[[int], Batch], proposal: Tensors, number: int) -> Batch:
    """By frame: the inputs, and the angle by which each limb's worse bone is off."""
    batch = batches(number)
    outputs = forward(proposal, torch.from_numpy(batch["features"]), functional.silu)
    out = {name: tensor.numpy() for name, tensor in outputs.items()}
    rotations = rot.frame(out["axes"][..., 0, :], out["axes"][..., 1, :])
    hinges = np.array([hinge_axes(window) for window in rotations])
    errors, radius = joint_errors(out["joint_error"]), np.exp(out["depth"][..., 0])
    inputs = doubt_features(batch["features"], out["joints"], errors, radius, hinges)
    found, true = (unit(limb_bones(each["joints"])) for each in (out, batch))
    angles = np.arccos(dot(found, true).min(-1).clip(-1, 1))
    kept = (batch["seen"] > 0) & (np.arange(inputs.shape[1]) % _EVERY == number % _EVERY)
    return {"inputs": inputs[kept], "angles": angles[kept]}


def _gather(batches: Callable[[int], Batch], count: int, proposal: Path) -> Tensors:
    return joined(in_workers(partial(_examples, batches, load_weights(proposal)), range(count)))


def train_doubt(examples: Examples, held_out: Examples, proposal: Path, output: Path) -> None:
    torch.manual_seed(0)
    data = _gather(partial(examples.augmented, shots_a_use=_SHOTS_A_USE), _BATCHES, proposal)
    labels = torch.sigmoid((data["angles"] - FAR_OFF) / _SOFTNESS)
    sizes = [data["inputs"].shape[1], *[_WIDTH] * (LAYERS - 1)]
    weights = {f"layer{i}": torch.randn(n, _WIDTH) / n**0.5 for i, n in enumerate(sizes)}
    weights |= {f"bias{i}": torch.zeros(_WIDTH) for i in range(LAYERS)}
    weights |= {"leave": torch.zeros(_WIDTH, len(LIMBS)), "leave_bias": labels.mean(0).logit()}
    weights = {name: each.to(DEVICE).requires_grad_() for name, each in weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, _STEPS, pct_start=0.1)
    for _ in range(_STEPS):
        rows = torch.randint(len(labels), (_BATCH,), device=DEVICE)
        inputs = data["inputs"][rows]
        logits = doubt_logits(weights, inputs + _INPUT_NOISE * torch.randn_like(inputs))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, labels[rows]).backward()
        optimiser.step()
        schedule.step()
    save_weights(weights, output)

    data = _gather(lambda _: held_out.plain(), _EVERY, proposal)
    doubt = doubt_logits(weights, data["inputs"]).detach().sigmoid().flatten().cpu()
    far_off = (data["angles"] > FAR_OFF).float().flatten().cpu()
    print(f"doubt, held out: {far_off.mean():.1%} of limbs are far off,", end=" ")
    print(f"{doubt.mean():.1%} are expected to be, and AUC is {roc_auc_score(far_off, doubt):.3f}")
