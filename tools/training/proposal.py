"""Trains the proposal network."""

import time
from pathlib import Path

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.nn import functional

from solocap.blender_addon.system.files import replacing
from solocap.core.body import BONES
from solocap.core.lifting.network import forward

from ..motion_data.corpus import Corpus
from .examples import Batch, Examples
from .parameters import WIDTH, Parameters, load_weights

_BATCH = 64
_RATE, _LATER_RATE = 3e-3, 1.5e-3
_REPORT_STEPS = 250
# Metres of joint error that a unit of error in a bone's axes is worth. Nothing else shows how the
# head, hands and feet are turned.
_AXES_WORTH = (
    torch.tensor([1.0 if b.endswith(("Head", "Hand", "Foot", "Hips")) else 0.4 for b in BONES])
    * 0.12
)


def _norm(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-6).sqrt()


def losses(weights: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
    """Each term, in metres of joint error that it is worth."""
    true = {name: torch.from_numpy(array) for name, array in batch.items()}
    out = forward(weights, true["features"], functional.silu)
    seen = true["seen"]
    counts = 0.3 + 0.7 * seen

    miss = out["joints"] - true["joints"]
    shift = miss.mean(2, keepdim=True)
    miss = miss - shift
    depth, velocity, up = (_norm(out[n] - true[n]) for n in ("depth", "velocity", "up"))
    axes = _norm((out["axes"] - true["axes"]).flatten(-2)) * _AXES_WORTH
    contacts = functional.binary_cross_entropy_with_logits(
        out["contacts"], true["contacts"], reduction="none"
    )

    # The expected errors are fitted to the errors made, without excusing them.
    joint_errors = torch.stack([_norm(miss[..., :2]), _norm(miss[..., 2:])], -1).detach()
    other_errors = torch.stack([depth, velocity, up], -1).detach()
    surprise = [
        (errors / out[name].exp() + out[name]).flatten(2).mean(-1)
        for name, errors in (("joint_error", joint_errors), ("other_error", other_errors))
    ]
    return {
        "joints": (_norm(miss).mean(-1) * counts).mean(),
        "steps": 0.7 * (_norm(miss.diff(dim=1)).mean(-1) * counts[:, 1:]).mean(),
        "shift": 0.25 * (_norm(shift)[..., 0] * seen).mean(),
        "depth": 0.15 * (depth * seen).mean()
        + 0.3 * ((out["depth"] - true["depth"]).diff(dim=1).abs()[..., 0] * seen[:, 1:]).mean(),
        "axes": (axes.mean(-1) * counts).mean(),
        "velocity": 0.08 * (velocity * counts).mean(),
        "up": 0.12 * (up * counts).mean(),
        "contacts": 0.008 * (contacts.sum(-1) * counts).mean(),
        "proportions": 0.08 * (out["proportions"] - true["proportions"]).abs().mean(),
        "errors": 0.006 * (surprise[0] + 0.5 * surprise[1]).mean(),
    }


class _Batches(torch.utils.data.Dataset[Batch]):
    def __init__(self, examples: Examples, steps: int) -> None:
        self._examples, self._steps = examples, steps

    def __len__(self) -> int:
        return self._steps

    def __getitem__(self, step: int) -> Batch:
        return self._examples.training(_BATCH, np.random.default_rng([1, step]))


def train(corpus: Corpus, reels: Path, output: Path, steps: int, start: Path | None) -> None:
    """From scratch, or on from the network in `start`.

    `output` is rewritten every few hundred steps, so that a run can be tried while it goes.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the other core makes the examples
    torch.set_flush_denormal(True)
    examples = Examples(corpus, reels)
    held_out = examples.held_out()
    sample = examples.training(16 * _BATCH, np.random.default_rng(0))["features"]
    parameters = Parameters(sample, load_weights(start) if start else None)
    free = list(parameters.free.values())
    optimiser = SOAP(
        free,
        lr=_LATER_RATE if start else _RATE,
        betas=(0.9, 0.99),
        weight_decay=0.02,
        precondition_frequency=30,
        max_precondition_dim=WIDTH,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 60, 1.0, 0.01 + (1 - step / steps) / 0.85)
    )
    batches = torch.utils.data.DataLoader(
        _Batches(examples, steps), batch_size=None, num_workers=1, collate_fn=dict
    )
    started = time.monotonic()
    for step, batch in enumerate(batches, 1):
        optimiser.zero_grad()
        torch.stack(list(losses(parameters.weights(), batch).values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(free, 0.5)
        optimiser.step()
        schedule.step()
        if step % _REPORT_STEPS == 0 or step == steps:
            with torch.no_grad(), replacing(output) as partial:
                weights = parameters.weights()
                np.savez(partial, **{n: w.detach().numpy() for n, w in weights.items()})
                for name, shown in (held_out | {"training": batch}).items():
                    terms = " ".join(
                        f"{n} {1000 * v:.1f}" for n, v in losses(weights, shown).items()
                    )
                    print(f"{step} {time.monotonic() - started:.0f}s {name}: {terms}", flush=True)
