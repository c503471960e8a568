"""Trains the hypothesis network, which offers other poses for each limb, with their odds.

Each limb's nearest hypothesis alone learns from an example (winner takes all), so that together
they cover the ways in which the proposal goes wrong.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.core.body import HINGE_AXES, LIMBS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import centred
from solocap.core.lifting.ambiguities import ambiguous_poses
from solocap.core.lifting.hypotheses import (
    FAR_OFF,
    HYPOTHESES,
    LAYERS,
    OUTPUT_SIZE,
    hypothesis_features,
    hypothesise,
)
from solocap.core.lifting.network import forward, joint_errors

from ..synthetic.devices import DEVICE, ON_GPU, in_workers, joined
from .examples import Batch, Examples
from .losses import Tensors, limb_bones, norm
from .parameters import load_weights, save_weights

_BATCHES, _EVERY = 400 if ON_GPU else 80, 3  # of the proposal's examples, and of their frames
_SHOTS_A_USE = 50
_WIDTH, _BATCH, _INPUT_NOISE = 256, 4096 if ON_GPU else 512, 0.1
_RIGHT, _SOFTNESS = 2 * math.sin(FAR_OFF / 2), 0.07  # distances between unit vectors
_NEARLY_RIGHT = 0.04  # the weight of a limb that is not far off
_LOSERS = 0.02  # the weight of all hypotheses, so that none is forgotten
_LIMB_ODDS = len(LIMBS) * (1 + HYPOTHESES)


def _examples(batches: Callable[[int], Batch], proposal: Tensors, number: int) -> Batch:
    """By frame: the inputs, the proposal, the truth, and the fixed alternatives' errors."""
    batch = batches(number)
    outputs = forward(proposal, torch.from_numpy(batch["features"]), functional.silu)
    out = {name: tensor.numpy() for name, tensor in outputs.items()}
    uppers = out["axes"][:, :, LIMBS[:, 0]]
    hinges = rot.rotate(rot.frame(uppers[..., 0, :], uppers[..., 1, :]), HINGE_AXES)
    errors, radius = joint_errors(out["joint_error"]), np.exp(out["depth"][..., 0])
    inputs = hypothesis_features(batch["features"], out["joints"], errors, radius, hinges)

    kept = (batch["seen"] > 0) & (np.arange(inputs.shape[1]) % _EVERY == number % _EVERY)
    joints, true = centred(out["joints"][kept]), centred(batch["joints"][kept])
    fixed = np.linalg.norm(
        centred(ambiguous_poses(joints, hinges[kept])) - true[:, None], axis=-1
    ).mean(-1)
    arrays = {"inputs": inputs[kept], "joints": joints, "true": true, "fixed": fixed}
    return {name: array.astype("f4") for name, array in arrays.items()}


def _gather(batches: Callable[[int], Batch], count: int, proposal: Path) -> Tensors:
    return joined(in_workers(partial(_examples, batches, load_weights(proposal)), range(count)))


def _answer(weights: Tensors, batch: Tensors) -> tuple[Tensor, ...]:
    """Poses (n, 1 + HYPOTHESES, JOINTS, 3), and the logits of poses, of doubt and of limbs."""
    widened = {
        f"leave{end}": torch.cat([weights[f"leave{end}"], weights[f"limb_odds{end}"]], -1)
        for end in ("", "_bias")
    }
    shifts, odds, rest = hypothesise(weights | widened, batch["inputs"])
    poses = batch["joints"][:, None] + functional.pad(shifts, (0, 0, 0, 0, 1, 0))
    doubts, limb_odds = rest.split([len(LIMBS), _LIMB_ODDS], 1)
    return poses, odds, doubts, limb_odds.unflatten(1, (len(LIMBS), -1)).mT


def _misdirection(poses: Tensor, true: Tensor) -> Tensor:
    """(n, k, limbs, 2): the distance between each bone's direction and the true one."""
    found, wanted = (functional.normalize(limb_bones(each), dim=-1) for each in (poses, true))
    return norm(found - wanted[:, None])


def _loss(weights: Tensors, batch: Tensors) -> Tensor:
    poses, odds, doubts, limb_odds = _answer(weights, batch)
    off = _misdirection(poses, batch["true"])
    worst = off.amax(-1)
    far_off = (worst[:, 0] > _RIGHT).float()
    weight = far_off + _NEARLY_RIGHT
    errors = (off.mean(-1) + worst) / 2
    uncovered = torch.sigmoid((worst - _RIGHT) / _SOFTNESS).prod(1)
    by_limb = errors.amin(1).log1p() + 0.3 * uncovered + _LOSERS * errors.mean(1)

    # Hypotheses turn bones. They keep their lengths, and leave the hips and shoulders in place.
    lengths = norm(limb_bones(poses))
    roots = (poses - poses[:, :1]).unflatten(2, LIMBS.shape)[..., 0, :]
    rigidity = (lengths - lengths[:, :1]).abs().mean() + roots.abs().mean()
    whole = torch.cat([norm(poses - batch["true"][:, None]).mean(-1), batch["fixed"]], 1)
    return (
        (by_limb * weight).sum() / weight.sum()
        + 0.5 * rigidity
        + 0.2 * functional.cross_entropy(limb_odds, errors.argmin(1))
        + 0.02 * functional.cross_entropy(odds, whole.argmin(1))
        + 0.3 * functional.binary_cross_entropy_with_logits(doubts, far_off)
    )


def train_hypotheses(
    examples: Examples, held_out: Examples, proposal: Path, steps: int, output: Path
) -> None:
    torch.manual_seed(0)
    data = _gather(partial(examples.augmented, shots_a_use=_SHOTS_A_USE), _BATCHES, proposal)
    sizes = [data["inputs"].shape[1], *[_WIDTH] * (LAYERS - 1)]
    weights = {f"layer{i}": torch.randn(n, _WIDTH) / n**0.5 for i, n in enumerate(sizes)}
    weights |= {f"bias{i}": torch.zeros(_WIDTH) for i in range(LAYERS)}
    weights |= {
        "leave": torch.zeros(_WIDTH, OUTPUT_SIZE),
        "leave_bias": 0.5 * torch.randn(OUTPUT_SIZE),
        "limb_odds": torch.zeros(_WIDTH, _LIMB_ODDS),
        "limb_odds_bias": torch.zeros(_LIMB_ODDS),
    }
    weights = {name: each.to(DEVICE).requires_grad_() for name, each in weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    for _ in range(steps):
        rows = torch.randint(len(data["inputs"]), (_BATCH,), device=DEVICE)
        batch = {name: each[rows] for name, each in data.items()}
        batch["inputs"] += _INPUT_NOISE * torch.randn_like(batch["inputs"])
        optimiser.zero_grad()
        _loss(weights, batch).backward()
        optimiser.step()
        schedule.step()
    save_weights(weights, output)

    data = _gather(lambda _: held_out.plain(), _EVERY, proposal)
    with torch.no_grad():
        right = _misdirection(_answer(weights, data)[0], data["true"]).amax(-1) < _RIGHT
    far_off, covered = (~right[:, 0]).float(), right.any(1)[~right[:, 0]].float()
    print(f"hypotheses, held out: {far_off.mean():.1%} of limbs are far off, and", end=" ")
    print(f"{covered.mean():.1%} of those have a right hypothesis", flush=True)
