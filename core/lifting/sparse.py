"""Lifts 2D joints to 3D with sparse bases, many poses at once (Wang et al., equations 5 and 6).

Reweighting turns each L1 term into least squares. The basis coefficients `a` then act only through
the covariance `B diag(|a|) B^T / sparsity` of the pose, so one Gauss-Newton step on pose and camera
together is a 42 x 42 solve, however many bases there are. `docs/method.md` derives it.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..body import JOINTS, torso_axes
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, centred, dot, length, unit
from ..models import weights_of
from .anatomy import EDGES, SIDE_EDGES, WIDTH_EDGES, edge_lengths

_JOINTS, _POSE = len(JOINTS), 3 * len(JOINTS)
_CAMERA = 6  # its unknowns: a turn, log scale and a shift
_INCIDENCE = (np.eye(_JOINTS)[EDGES[:, 1]] - np.eye(_JOINTS)[EDGES[:, 0]]).astype("f4")
_STIFFNESS = np.ones(len(EDGES), "f4")
_STIFFNESS[WIDTH_EDGES], _STIFFNESS[SIDE_EDGES] = 0.1, 0.03  # the torso gives
_CAMERA_STEP = np.array([0.2, 0.2, 0.2, 0.1, 0.2, 0.2], "f4")  # damping, as expected sizes
_SMALLEST_COEFFICIENT = 0.003


@dataclass(frozen=True)
class Bases:
    """A dictionary of poses: any pose is the mean plus a few atoms (Wang et al., section 3.1.3).

    Poses are centred joints in metres, turned as `torso_axes` says.
    """

    mean: FloatArray  # (JOINTS, 3)
    atoms: FloatArray  # (bases, JOINTS * 3), each of length 1
    lengths: FloatArray  # (EDGES,), the training poses' mean

    @cached_property
    def outer(self) -> FloatArray:
        """The outer product (bases, (JOINTS * 3) ** 2) of each atom with itself."""
        return np.einsum("bi,bj->bij", self.atoms, self.atoms).reshape(len(self.atoms), -1)


@cache
def shipped_bases() -> Bases:
    return Bases(**weights_of("bases"))


@dataclass(frozen=True)
class Weights:
    """The objective's weights. Reprojection has weight 1; lengths are metres."""

    sparsity: float = 0.4
    limbs: float = 20.0  # on squared errors of length
    prior: float = 0.0  # on the L1 distance from the start, counted in its expected errors
    rounding: float = 0.02  # errors below this count as squares; a large value makes it L2
    diversity: float = 2.0  # on the squared shortfall from `spacing`
    spacing: float = 0.3  # between candidates, as a norm over all joints
    iterations: int = 20


@dataclass(frozen=True)
class Problem:
    """What is to be lifted, in view space. Leading axes broadcast to (frames, candidates)."""

    points: FloatArray  # (..., JOINTS, 2), in metres at the performer's distance
    weights: FloatArray  # (..., JOINTS), 0 for a missing joint
    lengths: FloatArray  # (EDGES,)
    starts: FloatArray  # (..., JOINTS, 3)
    errors: FloatArray  # (..., JOINTS, 3), the starts' expected errors
    nearness: FloatArray  # (...), 1 / distance; 0 is the paper's weak perspective


@dataclass(frozen=True)
class Lifted:
    """The fitted poses."""

    joints: FloatArray  # (frames, candidates, JOINTS, 3), centred
    costs: FloatArray  # (frames, candidates), the L1 error with the sparsity and limb terms


def lift(problem: Problem, bases: Bases, terms: Weights) -> Lifted:
    """Fits sparse poses to the points, each kept apart from those before it in its frame."""
    starts = centred(problem.starts).astype("f4")
    shape = starts.shape[:2]
    mean, weights = bases.mean.ravel(), problem.weights[..., None]
    axes = torso_axes(starts).astype("f4")
    pose = (starts @ axes).reshape(*shape, _POSE) - mean
    sizes = abs(pose @ bases.atoms.T) / 4 + 0.01
    scale, shift = np.ones((*shape, 1, 1), "f4"), problem.starts[..., :2].mean(-2, keepdims=True)

    for step in range(terms.iterations + 1):
        joints = (mean + pose).reshape(starts.shape) @ rot.inverse(axes)
        points = problem.points * (1 + joints[..., 2:] * problem.nearness[..., None, None])
        residual = points - scale * joints[..., :2] - shift
        if step == terms.iterations:
            break
        robust = weights / np.maximum(abs(residual), terms.rounding)
        hessian, descent = _joint_terms(joints, starts, problem, terms)
        hessian, descent = _with_camera(hessian, descent, joints, axes, scale, residual, robust)

        variances = sizes / terms.sparsity
        covariance = np.zeros_like(hessian)
        covariance[..., :_POSE, :_POSE] = (
            variances.reshape(-1, len(bases.atoms)) @ bases.outer
        ).reshape(*shape, _POSE, _POSE)
        covariance[..., _POSE:, _POSE:] = np.diag(_CAMERA_STEP**2 * 10)
        descent = descent[..., None] + hessian[..., :_POSE] @ pose[..., None]
        force = np.linalg.solve(np.eye(_POSE + _CAMERA, dtype="f4") + hessian @ covariance, descent)
        solution = (covariance @ force)[..., 0]

        sizes = abs(variances * (force[..., :_POSE, 0] @ bases.atoms.T)) + _SMALLEST_COEFFICIENT
        pose = solution[..., :_POSE]
        axes = rot.from_vector(solution[..., _POSE : _POSE + 3]).astype("f4") @ axes
        scale = scale * np.exp(solution[..., None, -3:-2].clip(-0.3, 0.3))
        shift = shift + solution[..., None, -2:]

    stretch = edge_lengths(joints) - problem.lengths
    implausibility = terms.sparsity * sizes.sum(-1) + terms.limbs / 2 * (stretch**2 @ _STIFFNESS)
    return Lifted(centred(joints), (weights * abs(residual)).sum((-1, -2)) + implausibility)


def _joint_terms(
    joints: FloatArray, starts: FloatArray, problem: Problem, terms: Weights
) -> tuple[FloatArray, FloatArray]:
    """Normal equations, over view-space joints, of the limb lengths, the prior and diversity."""
    count, candidates = joints.shape[:2]
    edges = _INCIDENCE @ joints
    rows = [
        (_INCIDENCE[:, :, None] * unit(edges)[..., None, :]).reshape(count, candidates, -1, _POSE)
    ]
    residuals = [problem.lengths - length(edges)]
    weights = [np.broadcast_to(terms.limbs * _STIFFNESS, residuals[0].shape)]

    # The paper rewards distance without end. Here the reward stops at `spacing`.
    flat = joints.reshape(count, candidates, _POSE)
    apart = flat[:, :, None] - flat[:, None]
    rows.append(unit(apart))
    residuals.append(terms.spacing - length(apart))
    weights.append(terms.diversity * np.tri(candidates, k=-1) * (residuals[-1] > 0))

    jacobian = np.concatenate(rows, 2)
    weighted = jacobian.swapaxes(-1, -2) * np.concatenate(weights, -1, dtype="f4")[..., None, :]
    hessian = weighted @ jacobian
    descent = dot(weighted, np.concatenate(residuals, -1, dtype="f4")[..., None, :])
    stray = np.maximum(abs(starts - joints), problem.errors)
    precision = (terms.prior / (problem.errors * stray)).reshape(flat.shape)
    hessian[..., range(_POSE), range(_POSE)] += precision
    descent += precision * (starts - joints).reshape(flat.shape)
    return hessian, descent


def _with_camera(
    hessian: FloatArray,
    descent: FloatArray,
    joints: FloatArray,
    axes: FloatArray,
    scale: FloatArray,
    residual: FloatArray,
    robust: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Adds reprojection, and changes the unknowns to the pose in its own axes and the camera."""
    shape = joints.shape[:2]
    jacobian = np.zeros((*shape, _JOINTS, 3, _POSE + _CAMERA), "f4")  # of the joints, per unknown
    for joint in range(_JOINTS):
        jacobian[..., joint, :, 3 * joint : 3 * joint + 3] = axes
    jacobian[..., _POSE : _POSE + 3] = np.cross(joints[..., None, :], np.eye(3, dtype="f4"))
    projected = scale[..., None] * jacobian[..., :2, :]
    projected[..., -3] = scale * joints[..., :2]
    projected[..., -2:] = np.eye(2)

    jacobian, projected = (m.reshape(*shape, -1, _POSE + _CAMERA) for m in (jacobian, projected))
    rows = np.concatenate([jacobian, projected], -2).swapaxes(-1, -2)
    weighted = np.concatenate(
        [hessian @ jacobian, robust.reshape(*shape, -1, 1) * projected], -2, dtype="f4"
    )
    descents = np.concatenate([descent, (robust * residual).reshape(*shape, -1)], -1, dtype="f4")
    return rows @ weighted, dot(rows, descents[..., None, :])
