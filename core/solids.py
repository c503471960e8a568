"""The performer's body as solids: capsules for its parts, and the touches between them.

A point of a solid is a fixed linear combination of sites, so it follows any pose and proportions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .body import SIDES, SITES
from .geometry.arrays import FloatArray, IntArray, dot, length, unit

PARTS = ("head", "trunk", "left thigh", "right thigh")  # that a hand can touch
# The columns of a motion's touches, as a hand and what holds it. Reversed, they are mirrored.
# A hand that the animator has pinned stays at the pin, whatever it touches or enters.
TOUCHES = (
    *(("left hand", part) for part in ("pin", *PARTS)),
    ("left hand", "right hand"),
    *(("right hand", part) for part in ("left thigh", "right thigh", "trunk", "head", "pin")),
)
FORCED = 2.0  # the strength of a touch that the animator asked for
HANDS = ("left hand", "right hand")
HAND_TO_HAND = TOUCHES.index(HANDS)
PINNED = np.array([TOUCHES.index((hand, "pin")) for hand in HANDS])
HAND_TO_PART = np.array([[TOUCHES.index((hand, part)) for part in PARTS] for hand in HANDS])
TOUCHES_OF_HANDS = np.array([[hand in touch for touch in TOUCHES] for hand in HANDS])


@dataclass(frozen=True)
class Capsule:
    """All points within `radius` metres of a segment. A sphere's segment has no length."""

    start: FloatArray  # (SITES,), each site's share in the point
    end: FloatArray
    radius: float


@dataclass(frozen=True)
class Pairs:
    """Spheres, each with a capsule that it is measured against."""

    points: FloatArray  # (centre and start and end, pairs, SITES)
    radii: FloatArray  # (pairs,), of both together

    @classmethod
    def of(cls, pairs: Iterable[Sequence[Capsule]]) -> "Pairs":
        rows = [((a.start, b.start, b.end), a.radius + b.radius) for a, b in pairs]
        points, radii = map(np.array, zip(*rows))
        return cls(points.swapaxes(0, 1), radii)

    def offsets(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The vectors (frames, pairs, 3) to each sphere from the nearest point of its segment.

        It also returns how far along the segment that point lies (frames, pairs), from 0 to 1.
        """
        centre, start, end = self.points[:, None] @ positions
        axis = end - start
        along = (dot(centre - start, axis) / (dot(axis, axis) + 1e-12)).clip(0, 1)
        return centre - start - along[..., None] * axis, along

    def gaps(self, positions: FloatArray) -> FloatArray:
        """The distances (frames, pairs) between the surfaces. They are negative in an overlap."""
        return length(self.offsets(positions)[0]) - self.radii

    def gradients(self, pairs: IntArray, offsets: FloatArray, along: FloatArray) -> FloatArray:
        """The gradients (rows, SITES, 3) of some pairs' gaps, given their rows of `offsets`."""
        centre, start, end = self.points[:, pairs]
        shares = centre - start - along[:, None] * (end - start)
        return shares[..., None] * unit(offsets)[:, None]


def _point(side: str = "", **shares: float) -> FloatArray:
    """The sum of sites, each by its share. A name that is no site's belongs to the `side`."""
    point = np.zeros(len(SITES))
    for name, share in shares.items():
        point[SITES.index(name if name in SITES else side + name)] = share
    return point


def _sphere(side: str, radius: float, **shares: float) -> Capsule:
    return Capsule(_point(side, **shares), _point(side, **shares), radius)


def _bone(side: str, head: str, tail: str, radius: float) -> Capsule:
    return Capsule(_point(side, **{head: 1}), _point(side, **{tail: 1}), radius)


def _trunk(sign: int) -> list[Capsule]:
    """One half of the trunk, which is wider than it is deep."""
    hips = _point(Hips=1, LeftUpLeg=0.24 * sign, RightUpLeg=-0.24 * sign)
    aside = _point(LeftArm=0.13 * sign, RightArm=-0.13 * sign)
    ribs, chest = _point(Spine1=1) + aside, _point(Spine2=0.55, Neck=0.45) + aside
    return [Capsule(hips, ribs, 0.095), Capsule(ribs, chest, 0.1)]


_THIGHS = [_bone(side, "UpLeg", "Leg", 0.065) for side in SIDES]
_SKULL = _point(Head=0.7, Crown=0.1, Nose=0.2), _point(Head=0.4, Crown=0.5, Nose=0.1)
_SOLIDS = dict(zip(PARTS, [[Capsule(*_SKULL, 0.085)], _trunk(1) + _trunk(-1), *zip(_THIGHS)]))
_PALMS = [_sphere(side, 0.02, Hand=0.35, Knuckles=0.65) for side in SIDES]
_WRISTS = [_sphere(side, 0.025, Hand=1) for side in SIDES]
_FINGERS = [_sphere(side, 0.01, Hand=-0.45, Knuckles=1.45) for side in SIDES]


def _colliding(own: int) -> list[tuple[Capsule, Capsule]]:
    """The pairs that keep one side's arm and leg out of the rest. Fingers may curl away."""
    side, other = SIDES[own], SIDES[1 - own]
    forearm = [_WRISTS[own], _PALMS[own], _sphere(side, 0.03, Hand=0.5, ForeArm=0.5)]
    solids = [capsule for part in _SOLIDS.values() for capsule in part]
    solids.append(_bone(other, "ForeArm", "Hand", 0.02))
    shin = [_sphere(side, 0.04, Leg=1 - share, Foot=share) for share in (0, 0.5, 1)]
    return [
        *((sphere, solid) for sphere in forearm for solid in solids),
        *((_sphere(side, 0.02, ForeArm=1), solid) for solid in _SOLIDS["trunk"]),
        *((sphere, _bone(other, "Leg", "Foot", 0.04)) for sphere in shin),
        (shin[0], _THIGHS[1 - own]),
    ]


COLLIDING = Pairs.of(_colliding(0) + _colliding(1))
# Two hands are measured near their wrists, which are surer than the way that they point.
PALMS = Pairs.of([tuple(_sphere(side, 0.02, Hand=0.65, Knuckles=0.35) for side in SIDES)])
# For each hand and part, the pairs of which the nearest is where they touch.
TOUCHING = [
    [Pairs.of((sphere, solid) for sphere in hand for solid in _SOLIDS[part]) for part in PARTS]
    for hand in zip(_WRISTS, _PALMS, _FINGERS)
]
