"""The proposal network's weights in the form that trains fastest.

Inputs are whitened and each output has its natural size. Both fold into the first and last
matrices, so the shipped network knows of neither.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.blender_addon.system.files import replacing
from solocap.core.lifting.network import FEATURES, OUTPUT_SIZE, OUTPUTS, PATCH, WINDOW

WIDTH, HIDDEN, BLOCKS, GROUPS = 320, 448, 6, 40
_WHITENING = 0.3  # exponent on the inputs' variances; 0.5 would give noise the weight of the pose
_LEAST_VARIANCE = 1e-3
_OUTPUT_GAIN = 0.3
_USUAL = {"follow": 0.4, "depth": -0.8, "joint_error": -3.0, "other_error": -2.5}
_SIZES = {"joints": 0.12, "follow": 0.04, "depth": 0.08, "axes": 0.5, "velocity": 0.15, "up": 0.15}
_SIZES |= {"contacts": 2.0, "proportions": 0.05, "joint_error": 0.5, "other_error": 0.4}
_PATCHES = WINDOW // PATCH


def load_weights(path: Path) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).float() for name, array in np.load(path).items()}


def save_weights(weights: Mapping[str, Tensor], path: Path) -> None:
    """Writes them at half precision."""
    arrays: dict[str, Any] = {name: w.detach().half().cpu().numpy() for name, w in weights.items()}
    with replacing(path) as unfinished:
        np.savez(unfinished, **arrays)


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
    def __init__(self, features: Tensor, start: Mapping[str, Tensor] | None) -> None:
        """`features` (windows, WINDOW, FEATURES) is a sample of the input, on the device to use.

        With trained weights to `start` from, the free parameters are the change to those.
        """
        patches, device = features.reshape(-1, PATCH * FEATURES), features.device
        variances, directions = torch.linalg.eigh(patches.double().T.cov())
        gains = (variances + _LEAST_VARIANCE) ** -_WHITENING
        self._mean = patches.mean(0)
        self._whiten = (directions * gains / (variances * gains**2).mean().sqrt()).float()
        self._sizes = _OUTPUT_GAIN * _per_output(_SIZES).to(device)
        self._usual = _per_output(_USUAL).to(device)
        order = torch.arange(_PATCHES, device=device)
        self._lags = functional.one_hot(order - order[:, None] + _PATCHES - 1).float()
        self._flat = torch.tensor([1.0, 1.0, 0.0], device=device)
        free = {
            "enter": _matrix(PATCH * FEATURES, WIDTH),
            "enter_bias": torch.zeros(WIDTH),
            "leave": torch.zeros(WIDTH, PATCH * OUTPUT_SIZE),
            "leave_bias": torch.zeros(OUTPUT_SIZE),
        }
        for block in range(BLOCKS):
            free |= {
                f"mix{block}": _kernels(),
                f"gate{block}": _matrix(WIDTH, HIDDEN),
                f"gate_bias{block}": torch.zeros(HIDDEN),
                f"value{block}": _matrix(WIDTH, HIDDEN),
                f"merge{block}": _matrix(HIDDEN, WIDTH, 0.3),
            }
        self.free = {name: (0 * each if start else each).to(device) for name, each in free.items()}
        folded = self._folded()
        self._offsets = {name: w.to(device) - folded[name] for name, w in (start or {}).items()}
        for tensor in self.free.values():
            tensor.requires_grad_()

    def weights(self) -> dict[str, Tensor]:
        """The weights as `network.forward` takes them."""
        return {name: w + self._offsets.get(name, 0) for name, w in self._folded().items()}

    def _folded(self) -> dict[str, Tensor]:
        free, enter = self.free, self._whiten @ self.free["enter"]
        return (
            free
            | {name: torch.inner(free[name], self._lags) for name in free if name.startswith("mix")}
            | {
                "enter": enter,
                "enter_bias": free["enter_bias"] - self._mean @ enter,
                "leave": free["leave"] * self._sizes.repeat(PATCH),
                "leave_bias": self._usual + 10 * self._sizes * free["leave_bias"],
                "flat": self._flat,
            }
        )
