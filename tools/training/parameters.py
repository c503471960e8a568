"""The proposal network's weights in the form that trains fastest.

Inputs are whitened and each output has its natural size. Both fold into the first and last
matrices, so the shipped network knows of neither.
"""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from solocap.core.geometry.arrays import FloatArray
from solocap.core.lifting.network import FEATURES, OUTPUT_SIZE, OUTPUTS, PATCH, WINDOW

WIDTH, HIDDEN, BLOCKS, GROUPS = 320, 448, 6, 40
_INPUTS = 256  # directions of a patch's features that are kept
_WHITENING = 0.3  # exponent on their variances; 0.5 would give noise the weight of the pose
_OUTPUT_GAIN = 0.3
_USUAL = {"follow": 0.4, "depth": -0.8, "joint_error": -3.0, "other_error": -2.5}
_SIZES = {"joints": 0.12, "follow": 0.04, "depth": 0.08, "axes": 0.5, "velocity": 0.15, "up": 0.15}
_SIZES |= {"contacts": 2.0, "proportions": 0.05, "joint_error": 0.5, "other_error": 0.4}
_PATCHES = WINDOW // PATCH


def load_weights(path: Path) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).float() for name, array in np.load(path).items()}


def _per_output(values: dict[str, float]) -> Tensor:
    return torch.cat([torch.full((math.prod(s),), values.get(n, 0.0)) for n, s in OUTPUTS.items()])


def _matrix(rows: int, columns: int, gain: float = 1.0) -> Tensor:
    return torch.randn(rows, columns) * gain / rows**0.5


def _kernels() -> Tensor:
    """One over time for each group: the patch itself, or its neighbours at some reach."""
    lags, reach = torch.arange(1 - _PATCHES, _PATCHES), torch.logspace(-0.3, 1.1, GROUPS)[:, None]
    kernels = torch.exp(-(((lags - 0.6 * reach * torch.randn(GROUPS, 1)) / reach) ** 2))
    kernels[torch.rand(GROUPS) < 0.4] = 1.0 * (lags == 0)
    return kernels / kernels.sum(1, keepdim=True)


class Parameters:
    def __init__(self, features: FloatArray, start: Mapping[str, Tensor] | None) -> None:
        """`features` (windows, WINDOW, FEATURES) is a sample of the input.

        With trained weights to `start` from, the free parameters are the change to those.
        """
        patches = torch.from_numpy(features).reshape(-1, PATCH * FEATURES)
        variances, directions = torch.linalg.eigh(patches.T.cov())
        variances, directions = variances[-_INPUTS:], directions[:, -_INPUTS:]
        gains = variances**-_WHITENING
        self._mean = patches.mean(0)
        self._whiten = directions * gains / (variances * gains**2).mean().sqrt()
        self._sizes = _OUTPUT_GAIN * _per_output(_SIZES)
        self.free = {
            "enter": _matrix(_INPUTS, WIDTH),
            "enter_bias": torch.zeros(WIDTH),
            "leave": torch.zeros(WIDTH, PATCH * OUTPUT_SIZE),
            "leave_bias": torch.zeros(OUTPUT_SIZE),
        }
        for block in range(BLOCKS):
            self.free |= {
                f"mix{block}": _kernels(),
                f"gate{block}": _matrix(WIDTH, HIDDEN),
                f"gate_bias{block}": torch.zeros(HIDDEN),
                f"value{block}": _matrix(WIDTH, HIDDEN),
                f"merge{block}": _matrix(HIDDEN, WIDTH, 0.3),
            }
        self._offsets: dict[str, Tensor] = {}
        if start:
            self.free = {name: 0 * tensor for name, tensor in self.free.items()}
            self._offsets = {name: start[name] - w for name, w in self._folded().items()}
        for tensor in self.free.values():
            tensor.requires_grad_()

    def weights(self) -> dict[str, Tensor]:
        """As `network.forward` takes them."""
        return {name: w + self._offsets.get(name, 0) for name, w in self._folded().items()}

    def _folded(self) -> dict[str, Tensor]:
        free, patches = self.free, torch.arange(_PATCHES)
        lags, enter = patches - patches[:, None] + _PATCHES - 1, self._whiten @ free["enter"]
        return (
            free
            | {name: free[name][:, lags] for name in free if name.startswith("mix")}
            | {
                "enter": enter,
                "enter_bias": free["enter_bias"] - self._mean @ enter,
                "leave": free["leave"] * self._sizes.repeat(PATCH),
                "leave_bias": _per_output(_USUAL) + 10 * self._sizes * free["leave_bias"],
                "flat": torch.tensor([1.0, 1.0, 0.0]),
            }
        )
