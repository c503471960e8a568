"""A small network that knows how the proposal tends to be wrong.

It offers other poses, says how likely each alternative is to be the nearest to the truth, and how
likely each limb is to be far off.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import FloatArray, smooth
from ..evidence import HINTS
from .bases import centred
from .mistakes import MISTAKES
from .network import Tensor

GUESSES = 7
FAR_OFF = np.radians(30)  # of a limb bone's direction
_ENDS = np.cumsum([GUESSES * 36, 1 + GUESSES + MISTAKES, 4]).tolist()
OUTPUT_SIZE, LAYERS = _ENDS[-1], 3
_AROUND_FRAMES = 3.0


def clues(
    features: FloatArray,
    joints: FloatArray,
    errors: FloatArray,
    radius: FloatArray,
    hinges: FloatArray,
) -> FloatArray:
    """(..., frames, n), from what the proposal network was shown and what it answered."""
    per_point, frames = 4 + len(HINTS), features.shape[:-1]
    shown = features[..., : 12 * per_point].reshape(*frames, 12, per_point)
    miss = ((shown[..., :2] * radius[..., None, None] - joints[..., :2]) * shown[..., 2:3]).clip(
        -0.4, 0.4
    )
    bones = np.diff(joints.reshape(*frames, 4, 3, 3), axis=-2)
    parts = [
        3 * centred(joints),
        4 * bones,
        15 * np.gradient(centred(joints), axis=-3).clip(-0.15, 0.15),
        np.log(errors[..., 1:]) + 3.3,
        hinges,
        15 * miss,
        20 * smooth(abs(miss).sum(-1), _AROUND_FRAMES, axis=-2),
        shown[..., 2:],
        features[..., -10:],
    ]
    return np.concatenate([part.reshape(*frames, -1) for part in parts], -1, dtype="f4")


def second_guess(weights: Mapping[str, Tensor], inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of each frame: shifts (GUESSES, JOINTS, 3) in metres, and the two kinds of logit.

    The alternatives are the proposal itself, the guesses, then `mistakes.undone`.
    """
    hidden = inputs
    for layer in range(LAYERS):
        hidden = (hidden @ weights[f"layer{layer}"] + weights[f"bias{layer}"]).clip(0)
    out = hidden @ weights["leave"] + weights["leave_bias"]
    shifts = out[:, : _ENDS[0]].reshape(-1, GUESSES, 12, 3) / 10
    return shifts, out[:, _ENDS[0] : _ENDS[1]], out[:, _ENDS[1] :]
