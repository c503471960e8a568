"""Trains the proposal network."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch
from pytorch_optimizer import SOAP
from torch.nn import functional
from torch.utils.data import default_convert

from solocap.core.lifting.network import forward

from ..synthetic.devices import DEVICE, in_workers, joined
from .examples import BATCH, Batch, Examples
from .losses import WEIGHTS, Tensors, figures, losses, retained, retention
from .parameters import WIDTH, Parameters, load_weights, save_weights

_BATCH, _RATE, _LATER_RATE, _DECAY = 64, 3e-3, 7e-4, 0.1
_STEPS_A_BATCH = 4 * BATCH // _BATCH  # examples are costly, so each is learned from four times
# The replay buffer's batches at the start, and the most windows that it holds.
_FIRST_BATCHES, _CAPACITY = 8, 8000
_REPORTS = 8


def _replayed(first: Tensors, fresh: Iterator[Tensors]) -> Iterator[Tensors]:
    """Random batches from a replay buffer, in which fresh examples replace the oldest."""
    buffer = {name: each.new_empty(_CAPACITY, *each.shape[1:]) for name, each in first.items()}
    written, arrived = 0, first
    while True:
        rows = torch.arange(written, written + len(arrived["seen"]), device=DEVICE) % _CAPACITY
        for name, each in arrived.items():
            buffer[name][rows] = each
        written += len(rows)
        for _ in range(_STEPS_A_BATCH):
            rows = torch.randint(min(written, _CAPACITY), (_BATCH,), device=DEVICE)
            yield {name: each[rows] for name, each in buffer.items()}
        arrived = next(fresh)


def train_proposal(
    examples: Examples, checks: dict[str, Batch], steps: int, start: Path | None, output: Path
) -> None:
    """Trains from scratch, or on from the network in `start`. It reports on the `checks`."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    started = time.monotonic()

    @torch.no_grad()
    def report(step: int) -> None:
        weights = parameters.weights()
        for name, check in checks.items():
            batch = joined([default_convert(check)])
            scores = figures(forward(weights, batch["features"], functional.silu), batch)
            label = f"step {step} after {time.monotonic() - started:.0f} s, {name}:"
            print(label, *(f"{n} {v}" for n, v in scores.items()), flush=True)
        save_weights(weights, output)

    def answered(batch: Tensors) -> Tensors:
        batch = joined([batch])
        if teacher:
            batch |= retained(forward(teacher, batch["features"], functional.silu))
        return batch

    teacher = joined([load_weights(start)]) if start else None
    numbers = range(_FIRST_BATCHES + steps // _STEPS_A_BATCH)
    fresh = map(answered, in_workers(examples.augmented, numbers))
    first = joined(islice(fresh, _FIRST_BATCHES))
    parameters = Parameters(first["features"], teacher)
    free = list(parameters.free.values())
    optimiser = SOAP(
        free,
        lr=_LATER_RATE if start else _RATE,
        betas=(0.9, 0.99),
        weight_decay=_DECAY,
        precondition_frequency=40,
        max_precondition_dim=WIDTH,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 40, 1.0, 0.01 + (1 - step / steps) / 0.85)
    )
    report(0)
    for step, batch in zip(range(1, steps + 1), _replayed(first, fresh)):
        optimiser.zero_grad()
        out = forward(parameters.weights(), batch["features"], functional.silu)
        terms = [WEIGHTS[name] * term for name, term in losses(out, batch).items()]
        torch.stack([*terms, retention(out, batch)] if teacher else terms).sum().backward()
        torch.nn.utils.clip_grad_norm_(free, 0.5)
        optimiser.step()
        schedule.step()
        if step * _REPORTS % steps < _REPORTS:
            report(step)
