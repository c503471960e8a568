"""Rotation matrices (..., 3, 3) that act on column vectors, over any leading axes."""

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import FloatArray, dot, length, unit

X, Y, Z = np.eye(3)


def inverse(rotations: FloatArray) -> FloatArray:
    return rotations.swapaxes(-1, -2)


def rotate(rotations: FloatArray, vectors: FloatArray) -> FloatArray:
    return np.einsum("...ij,...j->...i", rotations, vectors)


def from_vector(vectors: FloatArray) -> FloatArray:
    """Rotations about each vector, by its length in radians."""
    flat = Rotation.from_rotvec(np.array(vectors, float).reshape(-1, 3))
    return flat.as_matrix().reshape((*vectors.shape, 3))


def about_z(angles: FloatArray) -> FloatArray:
    return from_vector(np.asarray(angles)[..., None] * Z)


def to_vector(rotations: FloatArray) -> FloatArray:
    """The inverse of `from_vector`.

    Written out because scipy checks and repairs every matrix, which costs ten times as much.
    """
    wxyz = to_quaternion(rotations)
    sine = length(wxyz[..., 1:])
    return wxyz[..., 1:] * (2 * np.arctan2(sine, wxyz[..., 0]) / np.maximum(sine, 1e-12))[..., None]


def cross_matrix(vectors: FloatArray) -> FloatArray:
    """The matrices that take the cross product of each vector with another."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., [2, 0, 1], [1, 2, 0]] = vectors
    matrices[..., [1, 2, 0], [2, 0, 1]] = -vectors
    return matrices


def left_jacobian(vectors: FloatArray) -> FloatArray:
    """The left Jacobian of SO(3): the turn that a small change of a rotation vector adds."""
    angle, cross = np.maximum(length(vectors), 1e-4)[..., None, None], cross_matrix(vectors)
    first, second = (1 - np.cos(angle)) / angle**2, (angle - np.sin(angle)) / angle**3
    return np.eye(3) + first * cross + second * (cross @ cross)


def inverse_left_jacobian(vectors: FloatArray) -> FloatArray:
    """The inverse of `left_jacobian`."""
    angle, cross = np.maximum(length(vectors), 1e-3)[..., None, None], cross_matrix(vectors)
    second = (1 - angle / 2 / np.tan(angle / 2)) / angle**2
    return np.eye(3) - cross / 2 + second * (cross @ cross)


def from_quaternion(wxyz: FloatArray) -> FloatArray:
    flat = Rotation.from_quat(wxyz.reshape(-1, 4), scalar_first=True)
    return flat.as_matrix().reshape((*wxyz.shape[:-1], 3, 3))


def to_quaternion(rotations: FloatArray) -> FloatArray:
    """Unit quaternions wxyz with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotations, (-2, -1), (0, 1))
    # The rows of 4 q q^T. The row with the largest diagonal is the best-conditioned multiple of q.
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = outer[range(4), range(4)].argmax(0)
    wxyz = unit(np.moveaxis(np.take_along_axis(outer, best[None, None], 0)[0], 0, -1))
    return np.where(wxyz[..., :1] < 0, -wxyz, wxyz)


def continuous(wxyz: FloatArray) -> FloatArray:
    """The same rotations (frames, ..., 4), each signed to lie beside the one before it."""
    flips = np.cumprod(np.where(dot(wxyz[1:], wxyz[:-1]) < 0, -1, 1), axis=0)
    return np.concatenate([wxyz[:1], wxyz[1:] * flips[..., None]])


def to_euler(rotations: FloatArray, order: str) -> FloatArray:
    """Angles (frames, 3) about X, Y and Z, applied in `order`, that run on without jumps."""
    axes = ["XYZ".index(axis) for axis in order]
    sign = 1 if (axes[1] - axes[0]) % 3 == 1 else -1
    m = rotations[:, axes][:, :, axes]
    first = np.arctan2(sign * m[:, 2, 1], m[:, 2, 2])
    x, y, z = m[:, :, 0].T
    middle = np.arctan2(-sign * z, np.hypot(x, y))
    # The last angle is solved given the first, which is arbitrary in gimbal lock.
    sine, cosine = np.sin(first), np.cos(first)
    last = np.arctan2(
        sine * m[:, 0, 2] - sign * cosine * m[:, 0, 1],
        cosine * m[:, 1, 1] - sign * sine * m[:, 1, 2],
    )
    angles = np.column_stack([first, middle, last])
    other = np.pi + angles * (1, -1, 1)  # the same rotation
    steps = np.array([angles, other])[:, 1:] - angles[:-1]
    stay, change = np.cos(steps).sum(2)
    changed = np.append(0, np.cumsum(change > stay)) % 2 == 1
    return np.unwrap(np.where(changed[:, None], other, angles), axis=0)[:, np.argsort(axes)]


def between(source: FloatArray, target: FloatArray) -> FloatArray:
    """The shortest rotations that turn `source` into the direction of `target`."""
    source, target = unit(source), unit(target)
    # The nudge settles the axis of an exact half turn, which any perpendicular would serve.
    axis = np.cross(source, target + np.array([3e-9, 2e-9, 1e-9]))
    angle = np.arctan2(length(axis), dot(source, target))
    return from_vector(axis * (angle / np.maximum(length(axis), 1e-30))[..., None])


def frame(first: FloatArray, second: FloatArray) -> FloatArray:
    """Rotations whose X axis is along `first` and whose Y axis is nearest to `second`."""
    x = unit(first)
    y = unit(second - dot(second, x)[..., None] * x)
    return np.stack([np.broadcast_to(x, y.shape), y, np.cross(x, y)], axis=-1)


def camera_axes(ahead: FloatArray, up: FloatArray) -> FloatArray:
    """Rotations into the space (X right, Y down, Z ahead) of level cameras that face `ahead`."""
    return inverse(frame(ahead, -up)[..., [2, 1, 0]] * (-1, 1, 1))


def nearest(matrices: FloatArray) -> FloatArray:
    """The rotations closest to any 3 x 3 matrices."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., -1] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def partway(rotations: FloatArray, share: FloatArray | float) -> FloatArray:
    """The given share of each rotation, about the same axis."""
    return from_vector(to_vector(rotations) * np.asarray(share)[..., None])


def slerp(start: FloatArray, end: FloatArray, share: FloatArray | float) -> FloatArray:
    """Spherical linear interpolation between rotations."""
    return partway(end @ inverse(start), share) @ start


def angle(rotations: FloatArray) -> FloatArray:
    return length(to_vector(rotations))


def twist(rotations: FloatArray, axis: FloatArray) -> FloatArray:
    """The angle by which each rotation turns about `axis`, in -pi..pi."""
    wxyz = to_quaternion(rotations)
    return 2 * np.arctan2(dot(wxyz[..., 1:], axis), wxyz[..., 0])
