"""Spreads work over the machine: tensors on the GPU if there is one, numpy on the other cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import cv2
import torch
from torch import Tensor
from torch.utils.data import DataLoader

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WORKERS = max((os.cpu_count() or 1) - 1, 1)


def in_workers(
    function: Callable[[int], Mapping[str, Any]], numbers: Sequence[int]
) -> Iterator[dict[str, Tensor]]:
    """The function's arrays for each number, in order, from worker processes that run ahead."""
    return iter(
        DataLoader(
            _Results(function, numbers),
            batch_size=None,
            num_workers=WORKERS,
        )
    )


class _Results(torch.utils.data.Dataset[Mapping[str, Any]]):
    def __init__(
        self, function: Callable[[int], Mapping[str, Any]], numbers: Sequence[int]
    ) -> None:
        self._function, self._numbers = function, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> Mapping[str, Any]:
        cv2.setNumThreads(0)
        return self._function(self._numbers[index])


def joined(batches: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The batches as one, on `DEVICE`."""
    moved = [{n: t.to(DEVICE) for n, t in each.items()} for each in batches]
    return {name: torch.cat([each[name] for each in moved]) for name in moved[0]}
