"""Sparse bases: a pose is the mean pose plus a few of them (Wang et al., section 3.1.3)."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, length
from ..models import weights_of

# Pairs of `body.JOINTS` a fixed length apart: the eight limb bones, the hips and the shoulders.
# The last two are the torso's sides, which only keep it from running away.
_LIMB_BONES = [(joint, joint + 1) for joint in range(12) if joint % 3 < 2]
EDGES = np.array([*_LIMB_BONES, (0, 6), (3, 9), (0, 3), (6, 9)])
TORSO = np.array([0, 3, 6, 9])


@dataclass(frozen=True)
class Bases:
    """Poses are centred joints in metres, turned as `torso_axes` says."""

    mean: FloatArray  # (JOINTS, 3)
    atoms: FloatArray  # (bases, JOINTS * 3), each of length 1
    lengths: FloatArray  # (EDGES,), the training poses' mean

    @cached_property
    def outer(self) -> FloatArray:
        """(bases, (JOINTS * 3) ** 2): each atom times itself."""
        return np.einsum("bi,bj->bij", self.atoms, self.atoms).reshape(len(self.atoms), -1)


@cache
def shipped_bases() -> Bases:
    return Bases(**weights_of("bases"))


def centred(joints: FloatArray) -> FloatArray:
    return joints - joints.mean(-2, keepdims=True)


def edge_lengths(joints: FloatArray) -> FloatArray:
    return length(joints[..., EDGES[:, 1], :] - joints[..., EDGES[:, 0], :])


def torso_axes(joints: FloatArray) -> FloatArray:
    """Rotations (..., 3, 3) with X up the torso and Y to its left."""
    left_hip, left_shoulder, right_hip, right_shoulder = np.moveaxis(joints[..., TORSO, :], -2, 0)
    up = left_shoulder + right_shoulder - left_hip - right_hip
    return rot.frame(up, left_hip + left_shoulder - right_hip - right_shoulder)
