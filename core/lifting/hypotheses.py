"""The hypothesis network, which has learned how the proposal tends to be wrong.

It offers other poses, gives each alternative its probability of being the nearest to the truth,
and gives each limb its probability of being far off.
"""

from collections.abc import Mapping

import numpy as np

from ..body import JOINTS, LIMBS, limb_bones
from ..geometry.arrays import FloatArray, centred, smooth
from .ambiguities import AMBIGUOUS_POSES
from .network import CAMERA_FEATURES, Tensor, joint_features

HYPOTHESES = 7
FAR_OFF = np.radians(30)  # of a limb bone's direction
_ENDS = np.cumsum(
    [HYPOTHESES * len(JOINTS) * 3, 1 + HYPOTHESES + AMBIGUOUS_POSES, len(LIMBS)]
).tolist()
OUTPUT_SIZE, LAYERS = _ENDS[-1], 3
_AROUND_FRAMES = 3.0


def hypothesis_features(
    features: FloatArray,
    joints: FloatArray,
    errors: FloatArray,
    radius: FloatArray,
    hinges: FloatArray,
) -> FloatArray:
    """The network's input (..., frames, n), from the proposal network's input and output."""
    frames, shown = features.shape[:-1], joint_features(features)
    residuals = (shown[..., :2] * radius[..., None, None] - joints[..., :2]) * shown[..., 2:3]
    residuals = residuals.clip(-0.4, 0.4)
    parts = [
        3 * centred(joints),
        4 * limb_bones(joints),
        15 * np.gradient(centred(joints), axis=-3).clip(-0.15, 0.15),
        np.log(errors[..., 1:]) + 3.3,
        hinges,
        15 * residuals,
        20 * smooth(abs(residuals).sum(-1), _AROUND_FRAMES, axis=-2),
        shown[..., 2:],
        features[..., -CAMERA_FEATURES:],
    ]
    return np.concatenate([part.reshape(*frames, -1) for part in parts], -1, dtype="f4")


def hypothesise(weights: Mapping[str, Tensor], inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The forward pass: each frame's shifts (HYPOTHESES, JOINTS, 3), and two kinds of logit.

    The first kind is for the proposal itself, the hypotheses, and then the `ambiguous_poses`.
    The second is for each limb's being far off.
    """
    hidden = inputs
    for layer in range(LAYERS):
        hidden = (hidden @ weights[f"layer{layer}"] + weights[f"bias{layer}"]).clip(0)
    out = hidden @ weights["leave"] + weights["leave_bias"]
    shifts = out[:, : _ENDS[0]].reshape(-1, HYPOTHESES, len(JOINTS), 3) / 10
    return shifts, out[:, _ENDS[0] : _ENDS[1]], out[:, _ENDS[1] :]
