"""The proposal network: its input features, its forward pass and its outputs.

A window of frames is cut into short patches. Each block mixes the patches over time, a group of
channels at a time, and then passes each patch through a gated layer. The forward pass is written
once, for numpy arrays and for training tensors.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body import BONES, CONTACTS, JOINTS, PROPORTIONS
from ..evidence.keypoints import KEYPOINTS
from ..evidence.tracks import VISIBILITY_DEPTH
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, Framewise

WINDOW, PATCH = 48, 3
KEYPOINT_FEATURES, CAMERA_FEATURES = 4 + len(VISIBILITY_DEPTH), 10
FEATURES = len(KEYPOINTS) * KEYPOINT_FEATURES + CAMERA_FEATURES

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


@dataclass(frozen=True)
class Proposal(Framewise):
    """The network's estimate of each frame, in view space, for a body of the standard stature."""

    joints: FloatArray  # (frames, JOINTS, 3), X and Y from the view's axis, Z from the hips
    radius: FloatArray  # (frames,), metres that the view's size spans at the hips
    rotations: FloatArray  # (frames, BONES, 3, 3)
    velocity: FloatArray  # (frames, 3), of the hips over the ground, metres a frame
    up: FloatArray  # (frames, 3)
    contacts: FloatArray  # (frames, CONTACTS), probabilities
    proportions: FloatArray  # (frames, PROPORTIONS)
    joint_error: FloatArray  # (frames, JOINTS, 3), expected along each axis, metres
    radius_error: FloatArray  # (frames,), as a share
    velocity_error: FloatArray  # (frames,)
    up_error: FloatArray  # (frames,), radians
    observed: FloatArray  # (frames, EXTREMITIES), 0..1: the rotation was measured from a close crop


def features(
    camera: VirtualCamera, confidence: FloatArray, visibility_depth: FloatArray, up: FloatArray
) -> FloatArray:
    """The network's input (..., frames, FEATURES).

    `up` is in the stabilised frame. It and `visibility_depth` are zero where they are not known.
    """
    present = (confidence > 0)[..., None]
    has_depth = (visibility_depth[..., 0] * confidence).any(-1, keepdims=True)
    each = [
        camera.points,
        np.ones_like(confidence)[..., None],
        confidence[..., None],
        visibility_depth * (1, 3, 3),
    ]
    flat = (np.concatenate(each, -1, dtype="f4") * present).reshape(*confidence.shape[:-1], -1)
    up = rot.rotate(camera.axes, up)
    has_up = up.any(-1, keepdims=True)
    whole = [
        has_depth,
        np.log(camera.size)[..., None] + 2,
        3 * camera.elevation[..., None],
        (camera.drift * (8, 8, 40)).clip(-5, 5),
        4 * (up + has_up * rot.Y),
        has_up,
    ]
    return np.concatenate([flat, *whole], -1, dtype="f4")


def joint_features(features: Tensor) -> Tensor:
    """The features (..., JOINTS, KEYPOINT_FEATURES) of the joints. They begin with X and Y."""
    own = features[..., : len(JOINTS) * KEYPOINT_FEATURES]
    return own.reshape(*own.shape[:-1], len(JOINTS), KEYPOINT_FEATURES)


def _normalise(x: Tensor) -> Tensor:
    return x * ((x * x).mean(-1)[..., None] + 1e-6) ** -0.5


def forward(
    weights: Mapping[str, Tensor], features: Tensor, silu: Callable[[Tensor], Tensor]
) -> dict[str, Tensor]:
    """Computes `OUTPUTS`, each with leading axes (windows, WINDOW), from features with the same."""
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
    # `flat` keeps each joint's X and Y, and blanks its third feature.
    seen = joint_features(features)[..., :3] * weights["flat"]
    out["joints"] = out["joints"] + out.pop("follow") * seen
    return out


def joint_errors(logs: FloatArray) -> FloatArray:
    """Converts the output `joint_error` to expected errors along X, Y and Z."""
    return np.exp(logs)[..., [0, 0, 1]] * (0.7, 0.7, 1.0)
