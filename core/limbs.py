"""Arms and legs as two bones with a hinge between them."""

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, dot, unit
from .body import HINGE_AXES, LIMBS, Body

REST_DIRECTIONS = unit(Body.standard().offsets[LIMBS[:, 1]])
_REST_FRAMES = rot.frame(REST_DIRECTIONS, HINGE_AXES)


def bend_limbs(joints: FloatArray, hinges: FloatArray, trust: float) -> FloatArray:
    """World rotations (..., limbs, 2, 3, 3) of the upper and lower bones.

    `joints` is (..., limbs, 3, 3). A bent limb shows its hinge; a straight one does not, and there
    the guess `hinges` (..., limbs, 3) decides. They count alike where sin(bend) equals `trust`.
    """
    upper, lower = np.moveaxis(unit(np.diff(joints, axis=-2)), -2, 0)
    shown = np.cross(upper, lower)
    shown_share = dot(shown, shown)[..., None] / trust**2
    # A limb that is slightly overstretched must not turn its hinge around.
    overstretched = (dot(shown, hinges)[..., None] < 0) & (shown_share < 4)
    axis = hinges + shown_share * unit(np.where(overstretched, -shown, shown))
    first = rot.frame(upper, axis) @ rot.inverse(_REST_FRAMES)
    bend = np.arctan2(dot(shown, rot.rotate(first, HINGE_AXES)), dot(upper, lower))
    bend = np.where(bend < -np.pi / 2, bend + 2 * np.pi, bend)
    return np.stack([first, first @ rot.from_vector(bend[..., None] * HINGE_AXES)], axis=-3)
