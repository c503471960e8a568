"""The term that holds a hand to what it touches."""

import numpy as np

from ...geometry.arrays import FloatArray, IntArray, length, ramp, smooth, soft_hinge
from ...geometry.skeleton import State
from ...solids import FORCED, HAND_TO_HAND, HAND_TO_PART, PALMS, TOUCHING, Pairs
from ..targets import Targets
from ..term import Couplings

_ROUNDING = 0.005  # metres over which the penalty sets in
_FAINT = 0.02  # strength below which a touch does not count
_GRIP, _GRIP_DEPTH = 0.06, 0.04  # metres between the palms of hands that hold, and along the view
_WIDEST = 0.14  # metres between the palms of hands that touch
_STEADY_FRAMES = 2.5


class Touch:
    """Closes the gap between a hand and the part of the body or the other hand that it touches.

    Two hands keep the distance that the picture shows, so it is their depth that gives way.
    """

    def __init__(self, targets: Targets, sigma: float) -> None:
        self.held: list[tuple[Pairs, FloatArray, FloatArray]] = []  # with weights and allowed gaps
        if targets.touches is None:
            return
        weights = np.where(targets.touches > _FAINT, targets.touches**2, 0) / sigma
        between = (PALMS.offsets(targets.state.positions)[0] @ targets.view_axes)[:, 0]
        shown = smooth(np.hypot(length(between[:, :2]), _GRIP_DEPTH), _STEADY_FRAMES * targets.pace)
        found = ramp(targets.touches[:, HAND_TO_HAND], FORCED, 1)
        allowed = _GRIP + found * (shown.clip(_GRIP, _WIDEST) - _GRIP) - PALMS.radii
        self.held.append((PALMS, weights[:, HAND_TO_HAND], allowed))
        for of_hand, columns in zip(TOUCHING, HAND_TO_PART):
            self.held += [(p, weights[:, column], 0 * shown) for p, column in zip(of_hand, columns)]

    def linearise(self, state: State, frames: IntArray) -> Couplings:
        found = [Couplings.none(state)]
        for pairs, weights, allowed in self.held:
            if len(rows := np.flatnonzero(weights[frames])):
                offsets, along = pairs.offsets(state.positions[rows])
                gaps, own = length(offsets) - pairs.radii, weights[frames[rows]]
                _, which = nearest = np.arange(len(rows)), gaps.argmin(1)
                values, slopes = soft_hinge(gaps[nearest] - allowed[frames[rows]], _ROUNDING)
                gradients = pairs.gradients(which, offsets[nearest], along[nearest])
                found.append(
                    Couplings(rows, own * values, (own * slopes)[:, None, None] * gradients)
                )
        return Couplings.joined(found)
