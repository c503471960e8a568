"""Runs the proposal network over a shot."""

import numpy as np
from scipy.special import expit

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, fill_gaps, runs, unit
from ..body import OPPOSITE_CONTACTS, mirror_rotations
from ..evidence import OPPOSITE_POINTS
from ..models import weights_of
from ..sightings import Sightings
from .extremities import TURNED, close_ups, turned_axes
from .hanging import free_hanging_feet
from .network import WINDOW, forward
from .proposal import Proposal
from .unseen import rest_unseen
from .view import View, aim_at, features

# Frames between windows. They are no multiples of the patch, so that the seams differ.
_HOP, _QUICK_HOP = 8, 23
_WINDOWS_AT_ONCE = 64
_LONGEST_BRIDGE = 15  # frames
_FLIP = np.array([-1.0, 1.0, 1.0])


def propose(sightings: Sightings, up: FloatArray | None, thorough: bool) -> Proposal:
    """The mean of the network's answers for the evidence and its mirror image, over many windows.

    Knowing `up`, in steady space, settles how far the body leans towards the camera.
    """
    up = np.zeros(3) if up is None else up
    frames = np.arange(max(len(sightings.rays), WINDOW))  # after a short clip, nobody is seen
    real = frames.clip(0, len(sightings.rays) - 1)
    rays, hints, turns = sightings.rays[real], sightings.hints[real], sightings.turns[real]
    still = (rays == rays[0]).all()  # but a photograph lasts
    confidence = sightings.confidence[real] * ((frames == real) | still)[:, None]
    hop = _HOP if thorough else _QUICK_HOP
    out = _run(features(aim_at(rays, confidence, turns), confidence, hints, up), hop)

    rays, confidence, hints = (
        array[:, OPPOSITE_POINTS] for array in (rays * _FLIP, confidence, hints)
    )
    mirror = aim_at(rays, confidence, turns * np.outer(_FLIP, _FLIP))
    mirrored = _unmirror(_run(features(mirror, confidence, hints, up * _FLIP), hop))

    out = {name: (out[name] + mirrored[name])[frames == real] / 2 for name in out}
    view = aim_at(sightings.rays, sightings.confidence, sightings.turns)
    # The closer look has learned our own detector's points only.
    if up.any() and sightings.hints.any():
        out["axes"][:, TURNED] = _turn_extremities(out["axes"], view, sightings)
    out = _held_through_gaps(out, sightings.seen)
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
    )
    return rest_unseen(free_hanging_feet(proposal, view), sightings.confidence)


def joint_errors(logs: FloatArray) -> FloatArray:
    """Along X, Y and Z, from the network's errors across the view and along it."""
    return np.exp(logs)[..., [0, 0, 1]] * (0.7, 0.7, 1.0)


def _turn_extremities(rotations: FloatArray, view: View, sightings: Sightings) -> FloatArray:
    close = close_ups(
        view, sightings.confidence, sightings.hints, rot.inverse(rotations)[..., :2, :]
    )
    axes = turned_axes(weights_of("extremities"), close.swapaxes(0, 1)).swapaxes(0, 1)
    return rot.frame(axes[..., :3], axes[..., 3:])


def _held_through_gaps(out: dict[str, FloatArray], seen: BoolArray) -> dict[str, FloatArray]:
    """The network bridges a short gap. In a long one it would invent, so the pose rests."""
    frames = np.arange(len(seen))
    known, source = seen.copy(), frames.copy()
    for gap in runs(~seen):
        known[gap] = gap.stop - gap.start <= _LONGEST_BRIDGE
        if gap.start and not known[gap.start]:  # it stays as it was, until shortly before the end
            source[gap.start : gap.stop - _LONGEST_BRIDGE] = gap.start - 1
    held = {
        name: fill_gaps(values.reshape(len(values), -1)[source], known[source]).reshape(
            values.shape
        )
        for name, values in out.items()
    }
    held["velocity"][~known] = 0
    held["contacts"][~known] = -5
    return held


def _unmirror(out: dict[str, FloatArray]) -> dict[str, FloatArray]:
    opposite = OPPOSITE_POINTS[:12]
    return out | {
        "joints": out["joints"][:, opposite] * _FLIP,
        "axes": mirror_rotations(out["axes"]),
        "velocity": out["velocity"] * _FLIP,
        "up": out["up"] * _FLIP,
        "contacts": out["contacts"][:, OPPOSITE_CONTACTS],
        "joint_error": out["joint_error"][:, opposite],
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
        for name, values in forward(
            weights_of("proposal"), inputs[frames], lambda x: x * expit(x)
        ).items():
            total = totals.setdefault(name, np.zeros((len(inputs), *values.shape[2:])))
            for window, value in zip(frames, values):
                total[window] += (value.T * taper).T
        for window in frames:
            weight[window] += taper
    out = {name: (total.T / weight).T for name, total in totals.items()}
    x, y = np.moveaxis(out["axes"], -2, 0)
    return out | {"axes": np.stack([x, y, np.cross(x, y)], -1)}
