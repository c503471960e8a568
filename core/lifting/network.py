"""The proposal network's forward pass, written once for numpy arrays and for training tensors.

A window of frames is cut into short patches. Each block mixes the patches over time, a group of
channels at a time, and then passes each patch through a gated layer.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..body import BONES, CONTACTS, JOINTS, PROPORTIONS
from ..evidence import HINTS

WINDOW, PATCH = 48, 3

# All in view space, for a body of the standard stature.
OUTPUTS: dict[str, tuple[int, ...]] = {
    "joints": (len(JOINTS), 3),  # metres; X and Y from the view's axis, Z from the hips
    "follow": (len(JOINTS), 1),  # metres a radius: how much of each 2D point goes into `joints`
    "depth": (1,),  # log of the hips' distance times the view's size
    "axes": (len(BONES), 2, 3),  # each bone's X and Y
    "velocity": (3,),  # of the hips over the ground, decimetres a frame
    "up": (3,),
    "contacts": (len(CONTACTS),),  # logits
    "proportions": (len(PROPORTIONS),),  # logs
    "joint_error": (len(JOINTS), 2),  # log of the expected error, across the view and along it
    "other_error": (3,),  # the same for depth, velocity and up
}
_ENDS = np.cumsum([math.prod(shape) for shape in OUTPUTS.values()]).tolist()
OUTPUT_SIZE = _ENDS[-1]

Tensor = Any


def _normalise(x: Tensor) -> Tensor:
    return x * ((x * x).mean(-1)[..., None] + 1e-6) ** -0.5


def forward(
    weights: Mapping[str, Tensor], features: Tensor, silu: Callable[[Tensor], Tensor]
) -> dict[str, Tensor]:
    """`OUTPUTS`, each with leading axes (windows, WINDOW), from features with the same."""
    count, patches = len(features), WINDOW // PATCH
    x = features.reshape(count * patches, -1) @ weights["enter"] + weights["enter_bias"]
    for block in range(sum(name.startswith("mix") for name in weights)):
        mix = weights[f"mix{block}"]  # (groups, patches, patches)
        h = _normalise(x).reshape(count, patches, len(mix), -1).swapaxes(0, 2)
        mixed = mix @ h.reshape(len(mix), patches, -1)
        h = mixed.reshape(h.shape).swapaxes(0, 2).reshape(x.shape)
        gate = silu(h @ weights[f"gate{block}"] + weights[f"gate_bias{block}"])
        x = x + (gate * (h @ weights[f"value{block}"])) @ weights[f"merge{block}"]
    y = (x @ weights["leave"]).reshape(count, WINDOW, OUTPUT_SIZE) + weights["leave_bias"]
    out = {
        name: y[..., start:end].reshape(count, WINDOW, *shape)
        for (name, shape), start, end in zip(OUTPUTS.items(), [0, *_ENDS], _ENDS)
    }
    # Each point's features begin with its X and Y; `flat` keeps those and blanks the third.
    per_point = 4 + len(HINTS)
    seen = features[..., : len(JOINTS) * per_point].reshape(count, WINDOW, -1, per_point)[..., :3]
    out["joints"] = out["joints"] + out.pop("follow") * seen * weights["flat"]
    return out
