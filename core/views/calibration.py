"""Finds the cameras' places, lenses and exact offsets from the performer that they all see.

It is a bundle adjustment whose points are marginalised: two estimates of one joint should differ by
no more than their errors allow, and those are small across each camera's view.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot
from .view import Estimate, Placement, View

_FRAMES = 120  # that are compared, at most
_ZOOM, _SCALE = 0.25, 0.05  # expected logs
_INDEPENDENT = 0.25  # seconds, over which errors stay the same
_ROUNDS = 3
_SIZE = 9  # unknowns of one view: offset, rotation, shift, scale and zoom


@dataclass(frozen=True)
class _Pair:
    """Compares a view with the first, with weights that are fixed for one round."""

    seconds: FloatArray
    joints: FloatArray  # (frames, JOINTS, 3, 3), whitens a difference
    centre: FloatArray  # (frames, 3, 3)
    weight: float

    @classmethod
    def of(cls, seconds: FloatArray, one: Estimate, other: Estimate) -> "_Pair":
        joints, centre = (
            np.linalg.inv(np.linalg.cholesky(a + b))
            for a, b in zip(one.covariances(), other.covariances())
        )
        return cls(seconds, joints, centre, np.sqrt(np.ptp(seconds) / _INDEPENDENT / len(seconds)))

    def differences(self, one: Estimate, other: Estimate) -> FloatArray:
        """The whitened differences (frames, JOINTS + 1, 3) of the poses, and of their centres."""
        precisions, apart = rot.inverse(self.joints) @ self.joints, other.joints - one.joints
        mean = np.linalg.solve(precisions.sum(1), rot.rotate(precisions, apart).sum(1)[..., None])
        poses = rot.rotate(self.joints, apart - mean[:, None, :, 0])
        centres = rot.rotate(self.centre, other.centre - one.centre + mean[..., 0])
        return np.concatenate([poses, centres[:, None]], 1)


def common_seconds(first: View, view: View, offset: float) -> FloatArray:
    """Some of the take's times at which both cameras see the performer."""
    own = first.seconds - offset
    seen = np.interp(own, view.seconds, view.seen, 0, 0) * first.seen > 0.99
    seconds = first.seconds[seen]
    return seconds[:: len(seconds) // _FRAMES + 1]


def first_placement(first: View, view: View, offset: float) -> Placement:
    """The turn and shift that lay the view's poses best on the first camera's."""
    seconds = common_seconds(first, view, offset)
    one = first.estimate(seconds, Placement.unmoved())
    other = view.estimate(seconds, Placement.unmoved(offset))
    turn = rot.nearest(np.einsum("fji,fjk->ik", one.joints, other.joints))
    return Placement(offset, turn, np.median(one.centre - other.centre @ turn.T, 0))


def disagreement(views: Sequence[View], placements: Sequence[Placement]) -> float:
    """The usual difference between two views' poses, over what their errors lead one to expect."""
    seconds = common_seconds(views[0], views[1], placements[1].offset)
    one, other = (view.estimate(seconds, own) for view, own in zip(views, placements))
    differences = _Pair.of(seconds, one, other).differences(one, other)
    return float(np.sqrt(np.log1p(dot(differences, differences)).mean()))


def calibrate(
    views: Sequence[View],
    placements: Sequence[Placement],
    free_offsets: Sequence[bool],
    free_lens: bool,
) -> list[Placement]:
    """Refines the placements. `free_offsets` is for further views, `free_lens` for the first."""
    free = np.ones((len(views), _SIZE), bool)
    free[0, :-1], free[0, -1], free[1:, 0] = False, free_lens, free_offsets
    for _ in range(_ROUNDS):
        placements = _refined(views, placements, free)
    return list(placements)


def _refined(
    views: Sequence[View], placements: Sequence[Placement], free: FloatArray
) -> list[Placement]:
    """One round of robust least squares, which reweights by the differences that it starts with."""
    first = views[0]
    times = [common_seconds(first, view, own.offset) for view, own in zip(views, placements)][1:]

    def stepped(step: FloatArray) -> list[Placement]:
        steps = np.zeros(free.shape)
        steps[free] = step
        return [_stepped(*each) for each in zip(placements, steps)]

    def estimates(now: Sequence[Placement]) -> list[tuple[Estimate, Estimate]]:
        return [
            (first.estimate(seconds, now[0]), view.estimate(seconds, own))
            for seconds, view, own in zip(times, views[1:], now[1:])
        ]

    start = estimates(placements)
    pairs = [_Pair.of(seconds, *two) for seconds, two in zip(times, start)]
    sizes = [pair.differences(*two) for pair, two in zip(pairs, start)]
    weights = [p.weight / np.sqrt(1 + dot(d, d))[..., None] for p, d in zip(pairs, sizes)]

    def residuals(step: FloatArray) -> FloatArray:
        now = stepped(step)
        rows = [w * p.differences(*two) for w, p, two in zip(weights, pairs, estimates(now))]
        priors = np.log([(each.zoom, each.scale) for each in now]) / (_ZOOM, _SCALE)
        return np.concatenate([each.ravel() for each in (*rows, priors)])

    return stepped(least_squares(residuals, np.zeros(free.sum()), method="lm", ftol=1e-3).x)


def _stepped(placement: Placement, step: FloatArray) -> Placement:
    return replace(
        placement,
        offset=placement.offset + float(step[0]),
        rotation=rot.from_vector(step[1:4]) @ placement.rotation,
        shift=placement.shift + step[4:7],
        scale=placement.scale * float(np.exp(step[7])),
        zoom=placement.zoom * float(np.exp(step[8])),
    )
