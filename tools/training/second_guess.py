"""Trains the network that second-guesses the proposal. Its nearest guess learns from each pose."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.core.body import HINGE_AXES, LIMBS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, centred, dot, ramp, unit
from solocap.core.lifting.hypotheses import (
    FAR_OFF,
    HYPOTHESES,
    LAYERS,
    OUTPUT_SIZE,
    hypothesis_features,
    hypothesise,
)
from solocap.core.lifting.network import forward, joint_errors
from solocap.core.lifting.swaps import ambiguous_poses

from .examples import Batch, Examples
from .parameters import load_weights

_BATCHES, _EVERY = 400, 3  # of the proposal's examples, and of their frames
_WIDTH, _STEPS, _BATCH = 256, 12000, 384
_APART = 0.125  # metres at some joint, between any two guesses
_POINTING, _UNNOTICED = 0.05, 0.3  # metres a radian of a bone's error, beyond these radians
_BY_LIMB = (
    0.05  # a limb can be picked alone, so some guess should be near it even when it is far off
)
_LOSERS = 0.04  # share of the loss that goes to all guesses, so that none is forgotten


def _turned_onto(true: FloatArray, joints: FloatArray) -> FloatArray:
    """The truth at the proposal's size and, unless it faces quite another way, its rotation."""
    turn = rot.nearest(true.swapaxes(1, 2) @ joints)
    true = true @ rot.partway(turn, ramp(rot.angle(turn), 0.7, 0.4))
    return true * np.sqrt((joints**2).sum((1, 2)) / (true**2).sum((1, 2)))[:, None, None]


def _distances(offsets: Tensor) -> Tensor:
    return (offsets.square().sum(-1) + 1e-6).sqrt()


def _misdirection(poses: Tensor, true: Tensor) -> Tensor:
    """(n, k, limbs) of poses (n, k, JOINTS, 3): about the radians that an animator would notice."""
    found, wanted = (
        functional.normalize(each.unflatten(-2, (4, 3)).diff(dim=-2), dim=-1)
        for each in (poses, true)
    )
    return (_distances(found - wanted[:, None]) - _UNNOTICED).relu().sum(-1)


def _errors(poses: Tensor, true: Tensor) -> Tensor:
    """(n, k), in metres. A limb that points the wrong way counts extra."""
    return _distances(poses - true[:, None]).mean(-1) + _POINTING * _misdirection(poses, true).sum(
        -1
    )


def _examples(batch: Batch, proposal: dict[str, Tensor]) -> list[FloatArray]:
    """Clues; the proposal; the truth; the fixed alternatives' errors; which limbs are far off."""
    outputs = forward(proposal, torch.from_numpy(batch["features"]), functional.silu)
    out = {name: tensor.numpy() for name, tensor in outputs.items()}
    uppers = out["axes"][:, :, LIMBS[:, 0]]
    hinges = rot.rotate(rot.frame(uppers[..., 0, :], uppers[..., 1, :]), HINGE_AXES)
    errors, radius = joint_errors(out["joint_error"]), np.exp(out["depth"][..., 0])
    inputs = hypothesis_features(batch["features"], out["joints"], errors, radius, hinges)

    kept = (batch["seen"] > 0) & (np.arange(inputs.shape[1]) % _EVERY == 1)
    joints, true = centred(out["joints"][kept]), centred(batch["joints"][kept])
    found, real = (unit(np.diff(each.reshape(-1, 4, 3, 3), axis=2)) for each in (joints, true))
    far_off = dot(found, real).min(-1) < np.cos(FAR_OFF)
    true = _turned_onto(true, joints)
    fixed = _errors(
        *map(torch.from_numpy, (centred(ambiguous_poses(joints, hinges[kept])), true))
    ).numpy()
    return [array.astype("f4") for array in (inputs[kept], joints, true, fixed, far_off)]


def gather(examples: Examples, proposal: Path) -> list[Tensor]:
    weights = load_weights(proposal)
    batches = (examples.training(64, np.random.default_rng([2, n])) for n in range(_BATCHES))
    parts = zip(*(_examples(batch, weights) for batch in batches))
    return [torch.from_numpy(np.concatenate(part)) for part in parts]


def _losses(weights: dict[str, Tensor], batch: list[Tensor]) -> dict[str, Tensor]:
    inputs, joints, true, fixed, far_off = batch
    shifts, odds, doubts = hypothesise(weights, inputs)
    shifts = functional.pad(shifts, (0, 0, 0, 0, 1, 0))
    poses = joints[:, None] + shifts
    errors = _errors(poses, true)
    pairs = torch.triu_indices(HYPOTHESES + 1, HYPOTHESES + 1, 1)
    some = shifts[: len(shifts) // 4]
    apart = ((some[:, pairs[0]] - some[:, pairs[1]]).square().sum(-1).amax(-1) + 1e-6).sqrt()
    return {
        "first": errors[:, 0].mean().detach(),
        "nearest": errors.amin(1).mean(),
        "nearest by limb": _BY_LIMB * _misdirection(poses, true).amin(1).square().sum(1).mean(),
        "all": _LOSERS * errors.mean(),
        "apart": 0.5 * (_APART - apart).relu().mean(),
        "odds": 0.005 * functional.cross_entropy(odds, torch.cat([errors, fixed], 1).argmin(1)),
        "doubt": 0.02 * functional.binary_cross_entropy_with_logits(doubts, far_off),
    }


def train_second_guess(data: list[Tensor], output: Path) -> None:
    torch.manual_seed(0)
    sizes = [data[0].shape[1], *[_WIDTH] * (LAYERS - 1)]
    weights = {f"layer{i}": torch.randn(n, _WIDTH) / n**0.5 for i, n in enumerate(sizes)}
    weights |= {f"bias{i}": torch.zeros(_WIDTH) for i in range(LAYERS)}
    weights |= {
        "leave": torch.zeros(_WIDTH, OUTPUT_SIZE),
        "leave_bias": 0.2 * torch.randn(OUTPUT_SIZE),
    }
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, total_steps=_STEPS, pct_start=0.1
    )
    checked = len(data[0]) // 40  # the first rows are only checked on
    for _ in range(_STEPS):
        rows = torch.randint(checked, len(data[0]), (_BATCH,))
        optimiser.zero_grad()
        torch.stack(list(_losses(weights, [each[rows] for each in data]).values())).sum().backward()
        optimiser.step()
        schedule.step()
    losses = _losses(weights, [each[:checked] for each in data])
    print(
        "second guess, mm:", *(f"{name} {1000 * loss.item():.1f}" for name, loss in losses.items())
    )
    np.savez(
        output, **{name: tensor.detach().numpy().astype("f2") for name, tensor in weights.items()}
    )
