"""Bone lengths, and what makes twelve joints a possible body."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from ..body import (
    ARMS,
    ENDS,
    JOINTS,
    LEGS,
    LIMB_JOINTS,
    MIDDLES,
    PROPORTIONS,
    TORSO,
    Body,
    from_limb_bones,
    limb_bones,
    reach_for,
    torso_axes,
)
from ..geometry.arrays import BoolArray, FloatArray, centred, dot, length, ramp, smooth, unit
from .network import Proposal

# Pairs of `JOINTS` a fixed length apart: the limbs' bones, the hips and shoulders, and the torso's
# sides, which give as the spine bends.
_BONES = np.stack([TORSO, MIDDLES, MIDDLES, ENDS], 1).reshape(-1, 2)
_WIDTHS, _SIDES = TORSO[[LEGS, ARMS]], TORSO[[LEGS, ARMS]].T
EDGES = np.concatenate([_BONES, _WIDTHS, _SIDES])
BONE_EDGES, WIDTH_EDGES, SIDE_EDGES = np.split(np.arange(len(EDGES)), [len(_BONES), -len(_SIDES)])

# The proportion that each of `EDGES` measures.
_MEASURED = ("thigh", "shin", "arm", "forearm") * 2 + ("hips", "shoulders", "torso", "torso")
_MEASURES = np.array([[name == measured for name in PROPORTIONS] for measured in _MEASURED])
_SQUARE_ON = 6  # exponent on the share of a length that lies across the view
_SHRINKAGE = 0.5  # of a joint's expected error, by which an estimate falls short of the length

_AROUND_FRAMES = 10.0
_PEAK_FRAMES, _NEAR_PEAK = 7, (0.5, 0.15)  # radians from the straightest of these frames
_STRIKE = (0.15, 0.4)  # radians by which a limb is straighter than on the frames around

_TIGHTEST = np.radians(155)  # a knee's or elbow's bend
_BACKWARD = 0.3  # sine of a knee's bend the wrong way
_TRUNK = 0.06  # metres around the line from hips to shoulders
_TORSO_GIVE = (0.6, 1.2)  # of a torso side's length, as the spine and shoulders move


def edge_vectors(joints: FloatArray) -> FloatArray:
    return joints[..., EDGES[:, 1], :] - joints[..., EDGES[:, 0], :]


def edge_lengths(joints: FloatArray) -> FloatArray:
    return length(edge_vectors(joints))


def fit_body(proposal: Proposal) -> Body:
    """One body for all frames. Each length comes from the frames that show it clearly."""
    clear = proposal.joint_error.mean((1, 2)) ** -3
    body = Body(np.average(proposal.proportions, axis=0, weights=clear))
    edges, error = edge_vectors(proposal.joints), proposal.joint_error[:, EDGES[:, 1]]
    lengths = np.sqrt(dot(edges, edges) + _SHRINKAGE * dot(error, error))
    weights = (length(edges[..., :2]) / lengths) ** _SQUARE_ON / dot(error, error) + 1e-9
    posed = edge_lengths(body.place(proposal.rotations)[:, JOINTS])
    logs = (weights * np.log(lengths / posed)).sum(0) @ _MEASURES
    change = logs / np.maximum(weights.sum(0) @ _MEASURES, 1e-9)
    return Body(body.proportions * np.exp(change.clip(-0.7, 0.4)))


def with_lengths(joints: FloatArray, lengths: FloatArray) -> FloatArray:
    """Centred poses (..., JOINTS, 3) whose hips, shoulders and limbs have the `EDGES`' lengths."""
    torso = joints[..., TORSO, :]
    for (left, right), width in zip((LEGS, ARMS), lengths[WIDTH_EDGES]):
        across = torso[..., left, :] - torso[..., right, :]
        widening = (width * unit(across) - across) / 2
        torso[..., left, :] += widening
        torso[..., right, :] -= widening
    upper, lower = np.moveaxis(unit(limb_bones(joints)), -2, 0)
    along = dot(upper, lower)[..., None]
    opened = upper * np.cos(_TIGHTEST) + unit(lower - along * upper) * np.sin(_TIGHTEST)
    bones = np.stack([upper, np.where(along < np.cos(_TIGHTEST), opened, lower)], -2)
    return centred(from_limb_bones(torso, bones * lengths[BONE_EDGES].reshape(-1, 2, 1)))


def bends(joints: FloatArray) -> FloatArray:
    """How far each knee and elbow (..., limbs) is from straight, in radians."""
    upper, lower = np.moveaxis(unit(limb_bones(joints)), -2, 0)
    return np.arccos(dot(upper, lower).clip(-1, 1))


def with_extension(joints: FloatArray, proposed: FloatArray) -> FloatArray:
    """The poses (frames, JOINTS, 3), with each limb as straight as proposed where it strikes out.

    A detector finds a fast hand short of where it is, so fitting to the picture bends the arm.
    """
    own, wanted, sizes = bends(joints), bends(proposed), length(limb_bones(joints))
    striking = ramp(smooth(wanted, _AROUND_FRAMES) - wanted, *_STRIKE)
    striking *= ramp(wanted - minimum_filter1d(wanted, _PEAK_FRAMES, axis=0), *_NEAR_PEAK)
    bend = own + striking * (wanted - own).clip(max=0)
    reach = np.sqrt(dot(sizes, sizes) + 2 * sizes.prod(-1) * np.cos(bend))
    roots = joints[:, TORSO]
    ends = roots + unit(joints[:, ENDS] - roots) * reach[..., None]
    extended = joints.copy()
    extended[:, LIMB_JOINTS[:, 1:]] = reach_for(roots, joints[:, MIDDLES], ends, sizes)
    return extended


def possible_limbs(joints: FloatArray) -> BoolArray:
    """Marks the limbs (..., limbs) that stay outside the trunk and bend no knee backward."""
    hips, shoulders = (joints[..., None, None, pair, :].mean(-2) for pair in _WIDTHS)
    ends, trunk = joints[..., np.column_stack([MIDDLES, ENDS]), :] - hips, shoulders - hips
    along = (dot(ends, trunk) / dot(trunk, trunk)).clip(0, 1)[..., None]
    possible = (length(ends - along * trunk) > _TRUNK).all(-1)
    thighs, shins = np.moveaxis(unit(limb_bones(joints)[..., LEGS, :, :]), -2, 0)
    left = torso_axes(joints)[..., None, :, 1]
    possible[..., LEGS] &= dot(np.cross(thighs, shins), left) > -_BACKWARD
    return possible


def is_possible(joints: FloatArray, lengths: FloatArray) -> BoolArray:
    """Marks the poses whose limbs are all possible, and whose trunk has about its length."""
    hips, shoulders = (joints[..., pair, :].mean(-2) for pair in _WIDTHS)
    size = length(shoulders - hips) / lengths[SIDE_EDGES[0]]
    return possible_limbs(joints).all(-1) & (size > _TORSO_GIVE[0]) & (size < _TORSO_GIVE[1])
