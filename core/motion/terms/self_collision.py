"""The term that keeps the parts of the body out of each other."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...body import LIMBS, SKELETON
from ...geometry.arrays import IntArray, length, smooth, soft_hinge
from ...geometry.skeleton import State
from ...solids import COLLIDING
from ..targets import Targets
from ..term import Couplings

_ROUNDING = 0.005  # metres over which the penalty sets in
_PIN_FRAMES = 7
_BELOW = SKELETON.lineage[:, LIMBS[:, 1]]  # (SITES, limbs): from the knee or the elbow on
_LIMB_OF_PAIR = (COLLIDING.points[0] @ _BELOW).argmax(1)


class SelfCollision:
    """Pushes hands and forearms out of the head, trunk and thighs, and limbs out of their twins.

    A limb that the animator has pinned goes where it was put.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        pinned = np.isfinite(targets.pins[..., 0]) @ _BELOW > 0
        free = 1 - smooth(maximum_filter1d(pinned * 1.0, _PIN_FRAMES, axis=0), 1)
        self.weights = free * (targets.touches is not None) / sigma

    def linearise(self, state: State, frames: IntArray) -> Couplings:
        if not self.weights.any():
            return Couplings.none(state)
        offsets, along = COLLIDING.offsets(state.positions)
        depths = COLLIDING.radii - length(offsets)
        rows, pairs = near = np.nonzero(depths > -_ROUNDING)
        weights = self.weights[frames[rows], _LIMB_OF_PAIR[pairs]]
        values, slopes = soft_hinge(depths[near], _ROUNDING)
        gradients = COLLIDING.gradients(pairs, offsets[near], along[near])
        return Couplings(rows, weights * values, -(weights * slopes)[:, None, None] * gradients)
