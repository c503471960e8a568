"""Fits poses to the picture by sparse lifting, and holds what lifting knows of each frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import JOINTS, Body
from ..evidence.keypoints import JOINT_KEYPOINTS
from ..evidence.virtual_camera import VirtualCamera
from ..geometry.arrays import BoolArray, FloatArray, Framewise, IntArray
from .anatomy import edge_lengths, with_extension
from .network import Proposal
from .sparse import Problem, Weights, lift, shipped_bases
from .swaps import find_swaps, swap

WEIGHTS = Weights(sparsity=0.006, limbs=3.0, prior=0.003, rounding=0.03, iterations=3)
_COMPLETION = replace(WEIGHTS, sparsity=0.03, limbs=20.0, iterations=12)
_SURENESS = 3  # exponent on confidence: the network has already made the most of doubtful points
_FRAMES_AT_ONCE = 256


def project(points: FloatArray, distance: FloatArray) -> FloatArray:
    """Projects view-space points (..., 3) onto the hips' plane, `distance` (...) away."""
    return points[..., :2] / (1 + points[..., 2] / distance).clip(0.1)[..., None]


@dataclass(frozen=True)
class ImagePoints(Framewise):
    """Where the joints were detected, with left and right as the proposal has them."""

    points: FloatArray  # (frames, JOINTS, 2), from the view's axis, metres at the hips' distance
    confidence: FloatArray  # (frames, JOINTS)
    distance: FloatArray  # (frames,), from the camera to the hips, metres

    @classmethod
    def of(cls, proposal: Proposal, camera: VirtualCamera, confidence: FloatArray) -> "ImagePoints":
        distance = proposal.radius / camera.size
        points = camera.points[:, JOINT_KEYPOINTS] * proposal.radius[:, None, None]
        confidence = confidence[:, JOINT_KEYPOINTS]
        expected = project(proposal.joints, distance[:, None])
        seen = swap(np.dstack([points, confidence]), find_swaps(points, confidence > 0, expected))
        return cls(seen[..., :2], seen[..., 2], distance)


@dataclass(frozen=True)
class Lifting:
    """What lifting made of one performer's track. It can be computed again from the track."""

    body: Body  # of the standard stature; a motion's has the performer's height
    proposal: Proposal
    image: ImagePoints
    joints: FloatArray  # (frames, JOINTS, 3), the best guess, in view space and centred
    doubt: FloatArray  # (frames, limbs), the probability that a bone is far off

    @classmethod
    def of(cls, body: Body, proposal: Proposal, image: ImagePoints, doubt: FloatArray) -> "Lifting":
        """The lifting whose best guess is the proposal, fitted to the picture."""
        whole = cls(body, proposal, image, proposal.joints, doubt)
        starts = range(0, len(whole), _FRAMES_AT_ONCE)
        parts = (whole[start : start + _FRAMES_AT_ONCE] for start in starts)
        fitted = [p.fitted(p.joints[:, None], p.proposal.joint_error[:, None]) for p in parts]
        joints = with_extension(np.concatenate(fitted, dtype=float)[:, 0], proposal.joints)
        return replace(whole, joints=joints)

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, frames: slice | IntArray) -> "Lifting":
        parts = self.proposal[frames], self.image[frames], self.joints[frames], self.doubt[frames]
        return Lifting(self.body, *parts)

    @property
    def lengths(self) -> FloatArray:
        """The body's lengths, of `anatomy.EDGES`."""
        return edge_lengths(self.body.rest[JOINTS])

    @property
    def centres(self) -> FloatArray:
        """Where a centred pose's centre is in view space (frames, 3)."""
        return self.proposal.joints.mean(1)

    def completed(self, start: FloatArray, errors: FloatArray, known: BoolArray) -> FloatArray:
        """Completes one frame's pose (JOINTS, 3) around joints whose position is `known`.

        Their detections no longer count. The others are found from the picture and the bases.
        """
        image = replace(self.image, confidence=self.image.confidence * ~known)
        [[pose]] = replace(self, image=image).fitted(start[None, None], errors, _COMPLETION)
        return pose + (start - pose)[known].mean(0)

    def fitted(
        self, starts: FloatArray, errors: FloatArray, weights: Weights = WEIGHTS
    ) -> FloatArray:
        """Fits poses (frames, n, JOINTS, 3) to the picture, and returns them centred.

        Each joint stays near its start by its expected `errors`, which broadcast to the starts.
        """
        problem = Problem(
            self.image.points[:, None],
            self.image.confidence[:, None] ** _SURENESS,
            self.lengths,
            starts + self.centres[:, None, None] - starts.mean(2, keepdims=True),
            errors,
            1 / self.image.distance[:, None],
        )
        return lift(problem, shipped_bases(), weights).joints
