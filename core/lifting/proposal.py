"""Runs the proposal network over a shot, which gives the first estimate of every frame."""

import numpy as np
from scipy.special import expit

from ..body import EXTREMITIES, OPPOSITE_CONTACTS, OPPOSITE_JOINTS, mirror_rotations
from ..evidence.keypoints import KEYPOINTS
from ..evidence.observations import Observations
from ..evidence.virtual_camera import aim_at
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, fill_gaps, runs, unit
from ..models import weights_of
from .contacts import free_hanging_feet, free_moving_feet
from .extremities import refine_extremities
from .network import WINDOW, Proposal, features, forward, joint_errors
from .occlusion import rest_unseen

# Frames between windows. They are no multiples of the patch, so that the seams differ.
_HOP, _QUICK_HOP = 8, 23
_WINDOWS_AT_ONCE = 64
_LONGEST_BRIDGED_GAP = 15  # frames
_FLIP = np.array([-1.0, 1.0, 1.0])


def propose(
    observations: Observations, up: FloatArray | None, thorough: bool, posture: str = "auto"
) -> Proposal:
    """The mean of the network's outputs over overlapping windows and over the mirror image.

    Knowing `up`, in the stabilised frame, settles how far the body leans towards the camera.
    """
    up = np.zeros(3) if up is None else up
    hop, camera = _HOP if thorough else _QUICK_HOP, observations.virtual_camera()
    out = _flip_test(observations, up, hop)
    # The networks for the head and hands have learned our own detector's keypoints only.
    if up.any() and observations.visibility_depth.any():
        out["axes"][:, EXTREMITIES] = refine_extremities(out["axes"], camera, observations)
    out = _held_through_gaps(out, observations.seen)
    radius_error, velocity_error, up_error = np.exp(out["other_error"]).T
    proposal = Proposal(
        out["joints"],
        np.exp(out["depth"][:, 0]),
        rot.nearest(out["axes"]),
        out["velocity"] / 10,
        unit(out["up"]),
        expit(out["contacts"]),
        np.exp(out["proportions"]),
        joint_errors(out["joint_error"]),
        radius_error,
        velocity_error / 10,
        up_error,
        np.zeros((len(up_error), len(EXTREMITIES))),
    )
    proposal = free_moving_feet(free_hanging_feet(proposal, camera), camera, observations)
    return rest_unseen(proposal, camera, observations.confidence, up, posture)


def _flip_test(observations: Observations, up: FloatArray, hop: int) -> dict[str, FloatArray]:
    """The mean of the outputs for the keypoints and for their mirror image."""
    count = len(observations)
    frames = np.arange(max(count, WINDOW))  # after a short clip, nobody is seen
    padded = observations[frames.clip(0, count - 1)]
    rays, depths, rotations = padded.rays, padded.visibility_depth, padded.camera_rotations
    still = (rays == rays[0]).all()  # but a photograph lasts
    confidence = padded.confidence * ((frames < count) | still)[:, None]
    out = _run(features(aim_at(rays, confidence, rotations), confidence, depths, up), hop)

    rays, confidence, depths = (
        a[:, KEYPOINTS.opposite] for a in (rays * _FLIP, confidence, depths)
    )
    mirror = aim_at(rays, confidence, rotations * np.outer(_FLIP, _FLIP))
    mirrored = _unmirror(_run(features(mirror, confidence, depths, up * _FLIP), hop))
    return {name: (out[name] + mirrored[name])[:count] / 2 for name in out}


def _held_through_gaps(out: dict[str, FloatArray], seen: BoolArray) -> dict[str, FloatArray]:
    """Holds the pose through long gaps, in which the network would invent motion."""
    known, source = seen.copy(), np.arange(len(seen))
    for gap in runs(~seen):
        known[gap] = gap.stop - gap.start <= _LONGEST_BRIDGED_GAP
        if gap.start and not known[gap.start]:  # it stays as it was, until shortly before the end
            source[gap.start : gap.stop - _LONGEST_BRIDGED_GAP] = gap.start - 1
    held = {}
    for name, values in out.items():
        flat = values.reshape(len(values), -1)
        held[name] = fill_gaps(flat[source], known[source]).reshape(values.shape)
    held["velocity"][~known] = 0
    held["contacts"][~known] = -5
    return held


def _unmirror(out: dict[str, FloatArray]) -> dict[str, FloatArray]:
    return out | {
        "joints": out["joints"][:, OPPOSITE_JOINTS] * _FLIP,
        "axes": mirror_rotations(out["axes"]),
        "velocity": out["velocity"] * _FLIP,
        "up": out["up"] * _FLIP,
        "contacts": out["contacts"][:, OPPOSITE_CONTACTS],
        "joint_error": out["joint_error"][:, OPPOSITE_JOINTS],
    }


def _run(inputs: FloatArray, hop: int) -> dict[str, FloatArray]:
    """The network's outputs for every frame, blended over the windows that hold it."""
    last = len(inputs) - WINDOW
    starts = np.unique([*range(0, last, hop), last])
    taper = np.hanning(WINDOW + 2)[1:-1]
    totals: dict[str, FloatArray] = {}
    weight = np.zeros(len(inputs))
    for batch in np.array_split(starts, -(-len(starts) // _WINDOWS_AT_ONCE)):
        frames = batch[:, None] + np.arange(WINDOW)
        outputs = forward(weights_of("proposal"), inputs[frames], lambda x: x * expit(x))
        for name, values in outputs.items():
            total = totals.setdefault(name, np.zeros((len(inputs), *values.shape[2:])))
            for window, value in zip(frames, values):
                total[window] += (value.T * taper).T
        for window in frames:
            weight[window] += taper
    out = {name: (total.T / weight).T for name, total in totals.items()}
    x, y = np.moveaxis(out["axes"], -2, 0)
    return out | {"axes": np.stack([x, y, np.cross(x, y)], -1)}
