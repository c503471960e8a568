"""The doubt network, which has learned where the proposal tends to be far off."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from ..body import limb_bones
from ..evidence.observations import Observations
from ..geometry.arrays import FloatArray, centred, smooth
from ..models import weights_of
from .network import CAMERA_FEATURES, Proposal, Tensor, features, joint_features
from .posing import hinge_axes

FAR_OFF = np.radians(30)  # of a limb bone's direction
DOUBTFUL = 0.2  # a limb's doubt from which it is worth a look
LAYERS = 3
_STEADY_FRAMES = 1.0
_AROUND_FRAMES = 3.0


def doubt_features(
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


def doubt_logits(weights: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
    """The forward pass, which gives the logit (frames, limbs) of each limb's being far off."""
    hidden = inputs
    for layer in range(LAYERS):
        hidden = (hidden @ weights[f"layer{layer}"] + weights[f"bias{layer}"]).clip(0)
    return hidden @ weights["leave"] + weights["leave_bias"]


def find_doubt(proposal: Proposal, observations: Observations, up: FloatArray) -> FloatArray:
    """The probability (frames, limbs) that a limb has a bone more than `FAR_OFF` from the truth."""
    camera, hinges = observations.virtual_camera(), hinge_axes(proposal.rotations)
    shown = features(camera, observations.confidence, observations.visibility_depth, up)
    inputs = doubt_features(shown, proposal.joints, proposal.joint_error, proposal.radius, hinges)
    return expit(smooth(doubt_logits(weights_of("doubt"), inputs), _STEADY_FRAMES))
