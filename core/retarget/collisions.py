"""Moves a character's arms out of its body by the least amount, and closes its hands' touches.

It is one least-squares problem over time, solved by damped Gauss-Newton steps. Every residual
is local in time, so a part of a clip comes out as it does in the whole.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..body import HAND_CONTACTS
from ..geometry import rotations as rot
from ..geometry.arrays import (
    FloatArray,
    Framewise,
    IntArray,
    dot,
    length,
    ramp,
    smooth,
    soft_hinge,
    unit,
)
from ..geometry.banded import BANDWIDTH, Banded, add_rows
from ..motion.term import ACCELERATION, VALUE, VELOCITY
from ..solids import HAND_TO_HAND, HAND_TO_PART, PINNED
from ..take.motion import Motion
from .arms import CORE, ELBOW, HAND, UNKNOWNS, WRIST, Arms, PosedArms
from .skeleton import RigidTransform
from .solid import PosedSolid, Volume

_BENDS = np.radians([3, 155])  # an elbow's range
_FAINT = 0.02  # strength below which a touch does not count


@dataclass(frozen=True)
class Weights:
    """Each residual's weight, against 1 for moving a wrist. Lengths are an average adult's."""

    elbow: float = 0.7  # for moving an elbow
    angle: float = 0.2  # metres a radian, for any turn
    hand: float = 10.0  # for each of a hand's spheres that is inside the body
    forearm: float = 2.5
    other_arm: float = 4.0
    touch: float = 5.0
    planted: float = 300.0  # for sliding a planted hand
    lever: float = 0.35  # metres a radian, at which a correction's changes count
    smoothing_s: float = 0.1
    give: float = 0.003  # metres by which flesh and cloth give way
    rounding: float = 0.004  # metres over which a penalty sets in
    near: float = 0.025  # metres of gap, within which a sphere has a residual
    beyond_reach: tuple[float, float] = (0.2, 0.1)  # metres of gap, over which a touch is given up
    dampings: tuple[float, ...] = (0, 0, 0.5, 1, 2, 4)  # of each step, times the prior
    rounds: int = 3  # in a step, of choosing which residuals are active
    longest_step: float = 0.6  # radians
    settled: float = 0.002  # radians, of a step after which no more is taken
    step_s: float = 0.055  # over which a step is smoothed


WEIGHTS = Weights()


@dataclass(frozen=True)
class _Rows(Framewise):
    """Lengths that should not exceed zero, listed one by one."""

    frames: IntArray
    excess: FloatArray
    jacobian: FloatArray  # (rows, unknowns of both arms)
    weights: FloatArray


def without_collisions(
    arms: Arms, motion: Motion, volume: Volume, pose: dict[str, RigidTransform]
) -> FloatArray:
    """The corrected rotations (frames, sides, 3 bones, 3, 3) of the arms of a `pose`."""
    assert motion.touches is not None
    touches = motion.touches.clip(0, 1)
    correction = np.zeros((*arms.bends.shape, UNKNOWNS))
    first = posed = arms.posed(correction)
    body, matrix = _Body(volume, pose, first, arms.radii), Banded(len(motion), correction[0].size)
    for damping in WEIGHTS.dampings:
        rows = [
            *body.rows(posed, touches[:, HAND_TO_PART]),
            *_between_arms(posed, arms.radii, touches[:, HAND_TO_HAND], volume.size),
            _elbow_limits(posed, volume.size),
        ]
        prior, pull = _prior(first, posed, correction, motion, volume.size)
        step = _step(_Rows.joined(rows), (1 + damping) * prior, pull, matrix, volume.size)
        correction += smooth(step, WEIGHTS.step_s * motion.rate).reshape(correction.shape)
        posed = arms.posed(correction)
        if abs(step).max() < WEIGHTS.settled:
            break
    least, most = np.minimum(_BENDS[0], arms.bends), np.maximum(_BENDS[1], arms.bends)
    correction[..., -1] = posed.bends.clip(least, most) - arms.bends
    # Around a pin, an arm is left alone only where it keeps nearly all of the pinned pose.
    return arms.posed(correction * (1 - touches[:, PINNED, None] ** 8)).rotations


class _Body:
    """Measures the arms' spheres against the solids.

    It keeps a lower bound of each gap, and measures only those that may have become small.
    """

    def __init__(
        self, volume: Volume, pose: dict[str, RigidTransform], arms: PosedArms, radii: FloatArray
    ) -> None:
        self._solids = [PosedSolid(solid, pose) for solid in volume.solids]
        self._gaps = (
            np.array([solid.least_distances(arms.points) for solid in self._solids]) - radii
        )
        self._points, self._radii, self._size = arms.points, radii, volume.size

    def rows(self, posed: PosedArms, touches: FloatArray) -> Iterator[_Rows]:
        """The depths of spheres that are near a solid, and the gaps of `touches` of the parts."""
        self._gaps -= length(posed.points - self._points)
        self._points, near = posed.points, WEIGHTS.near * self._size
        for part, (solid, gaps) in enumerate(zip(self._solids, self._gaps)):
            held = touches[..., part] if part < touches.shape[2] else 0 * posed.bends
            wanted = gaps < near
            wanted[held > _FAINT, HAND] = True
            if not wanted.any():
                continue
            frames, sides, spheres = at = np.nonzero(wanted)
            radii = self._radii[sides, spheres]
            within = np.where(held[frames, sides] > _FAINT, np.inf, near + radii)
            distances, normals = solid.distances(posed.points[at], frames, within)
            gaps[at] = own = distances - radii
            close = own < near
            slopes = posed.jacobian(frames[close], sides[close], spheres[close], -normals[close])
            weights = np.where(spheres[close] > WRIST, WEIGHTS.hand, WEIGHTS.forearm)
            yield _Rows(frames[close], -own[close] - WEIGHTS.give * self._size, slopes, weights)
            if held.max() > _FAINT:
                nearest = HAND.start + gaps[..., HAND].argmin(-1)
                one = (held[frames, sides] > _FAINT) & (spheres == nearest[frames, sides])
                slopes = posed.jacobian(frames[one], sides[one], spheres[one], normals[one])
                yield _touch(frames[one], own[one], slopes, held[frames, sides][one], self._size)


def _touch(
    frames: IntArray, gaps: FloatArray, jacobian: FloatArray, strengths: FloatArray, size: float
) -> _Rows:
    weights = WEIGHTS.touch * strengths * ramp(gaps / size, *WEIGHTS.beyond_reach)
    return _Rows(frames, gaps - 2 * WEIGHTS.rounding * size, jacobian, weights)


def _between_arms(
    posed: PosedArms, radii: FloatArray, touch: FloatArray, size: float
) -> Iterator[_Rows]:
    """The overlaps of the forearms and palms, and the gap of hands that touch. Fingers may mesh."""

    def gaps(frames: IntArray, spheres: slice) -> FloatArray:
        left, right = posed.points[frames, :, spheres].swapaxes(0, 1)
        squares = dot(left, left)[..., None] + dot(right, right)[:, None]
        distances = np.sqrt((squares - 2 * left @ right.swapaxes(1, 2)).clip(0))
        return distances - np.add.outer(*radii[:, spheres])

    def slopes(frames: IntArray, left: IntArray, right: IntArray) -> FloatArray:
        apart = unit(posed.points[frames, 0, left] - posed.points[frames, 1, right])
        own = posed.jacobian(frames, 0 * frames, left, apart)
        return own - posed.jacobian(frames, 0 * frames + 1, right, apart)

    found = gaps(np.arange(len(touch)), CORE)
    frames, left, right = close = np.nonzero(found < WEIGHTS.near * size)
    weights = np.full(len(frames), WEIGHTS.other_arm)
    yield _Rows(frames, -found[close], -slopes(frames, left, right), weights)
    if len(frames := np.flatnonzero(touch > _FAINT)):
        found = gaps(frames, HAND)
        left, right = np.divmod(found.reshape(len(frames), -1).argmin(1), found.shape[2])
        jacobian = slopes(frames, HAND.start + left, HAND.start + right)
        yield _touch(frames, found.min((1, 2)), jacobian, touch[frames], size)


def _elbow_limits(posed: PosedArms, size: float) -> _Rows:
    lever, straight = WEIGHTS.lever * size, posed.bends < _BENDS.mean()
    excess = np.where(straight, _BENDS[0] - posed.bends, posed.bends - _BENDS[1]).ravel()
    jacobian = np.where(straight, -1, 1)[..., None] * np.eye(2 * UNKNOWNS)[UNKNOWNS - 1 :: UNKNOWNS]
    frames, weights = np.arange(len(excess)) // 2, np.full(len(excess), WEIGHTS.forearm)
    rows = _Rows(frames, lever * excess, lever * jacobian.reshape(len(excess), -1), weights)
    return rows[np.flatnonzero(excess > -WEIGHTS.longest_step)]


def _step(
    rows: _Rows, prior: FloatArray, pull: FloatArray, matrix: Banded, size: float
) -> FloatArray:
    """The step (frames, unknowns of both arms) that minimises the linearised problem.

    An arm is damped by its own squared residuals, which bounds its step where it is deep inside.
    """
    step, diagonal = np.zeros_like(pull), np.arange(pull.shape[1])
    squares = (rows.weights * rows.excess.clip(0) / (2 * WEIGHTS.longest_step)) ** 2
    moved = rows.jacobian.reshape(-1, 2, UNKNOWNS).any(-1).T
    dampings = np.column_stack(
        [np.bincount(rows.frames, squares * arm, len(step)) for arm in moved]
    )
    prior[:, diagonal, 0, diagonal] += dampings.repeat(UNKNOWNS, 1)
    for _ in range(WEIGHTS.rounds):
        change = dot(rows.jacobian, step[rows.frames])
        values, slopes = soft_hinge(rows.excess + change, WEIGHTS.rounding * size)
        residuals, gradient, active = (
            rows.weights * (values - slopes * change),
            pull.copy(),
            slopes > 0,
        )
        jacobian = (rows.weights * slopes)[active, None] * rows.jacobian[active]
        matrix.blocks[:] = prior
        add_rows(matrix.blocks, gradient, rows.frames[active], residuals[active], jacobian)
        step = -matrix.solve(gradient)
    return step


def _prior(
    first: PosedArms, posed: PosedArms, correction: FloatArray, motion: Motion, size: float
) -> tuple[FloatArray, FloatArray]:
    """The blocks and the gradient of the terms that keep a correction small and smooth."""
    count, gradient = len(motion), np.zeros_like(correction)
    blocks = np.zeros((BANDWIDTH, *correction.shape, UNKNOWNS))

    def add(
        stencil: tuple[int, ...],
        weights: FloatArray | float,
        values: FloatArray,
        slopes: FloatArray | None = None,
    ) -> None:
        """Adds a finite difference of the correction, or of `values` that have these `slopes`."""
        taps = [
            (tap, slice(at, max(count + at + 1 - len(stencil), at)))
            for at, tap in enumerate(stencil)
        ]
        squares = np.asarray(weights)[..., None] ** 2
        residuals = squares * sum(tap * values[frames] for tap, frames in taps)
        for at, (tap, frames) in enumerate(taps):
            gradient[frames] += tap * (
                residuals if slopes is None else rot.rotate(slopes[frames], residuals)
            )
            for gap, (other, later) in enumerate(taps[at:]):
                products = (
                    np.eye(UNKNOWNS)
                    if slopes is None
                    else slopes[frames] @ slopes[later].swapaxes(2, 3)
                )
                blocks[gap, frames] += tap * other * squares[..., None] * products

    elbow, wrist = (
        (posed.points[:, :, sphere] - first.points[:, :, sphere], posed.velocities(sphere))
        for sphere in (ELBOW, WRIST)
    )
    lever, frames = WEIGHTS.lever * size, WEIGHTS.smoothing_s * motion.rate
    add(VALUE, 1.0, *wrist)
    add(VALUE, WEIGHTS.elbow, *elbow)
    add(VALUE, WEIGHTS.angle * size, correction)
    add(VELOCITY, lever * frames, correction)
    add(ACCELERATION, lever * frames**2, correction)
    if (firm := motion.contacts[:, HAND_CONTACTS]).any():
        add(VELOCITY, WEIGHTS.planted * np.minimum(firm[1:], firm[:-1]) ** 4, *wrist)
    both = np.zeros((count, 2, UNKNOWNS, BANDWIDTH, 2, UNKNOWNS))
    for side in range(2):
        both[:, side, :, :, side] = blocks[:, :, side].transpose(1, 2, 0, 3)
    return both.reshape(count, 2 * UNKNOWNS, BANDWIDTH, -1), gradient.reshape(count, -1)
