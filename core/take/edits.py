"""The animator's edits. They are stored as seconds of the take and as geometry.

A take's edits are a set: the motion depends on which there are, and not on their order.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ..body import LIMB_NAMES
from ..geometry.arrays import FloatArray

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Edit:
    """What every edit has: a span with both ends included, and a limb's name or None for all."""

    start: float
    end: float
    limb: str | None

    @property
    def limb_index(self) -> int | None:
        return None if self.limb is None else LIMB_NAMES.index(self.limb)


@dataclass(frozen=True)
class Pick(Edit):
    """A pose that was chosen at one time and carries over the span. None is the best guess."""

    time: float
    pose: tuple[Point, ...] | None  # `JOINTS`, in view space, from the best guess's centre
    fades: bool = False  # as its ambiguity does; else it holds in full over its span


@dataclass(frozen=True)
class Goal:
    """Where a site was pinned, in the space of a pick's pose."""

    site: str
    wanted: Point
    reachable: Point  # as near to that as the body can come


@dataclass(frozen=True)
class Orientation:
    """How a bone was pinned to face, in view space."""

    bone: str
    quaternion: tuple[float, float, float, float]  # wxyz


@dataclass(frozen=True)
class Pin(Pick):
    """A pose that the animator made, with the positions and orientations that it must keep."""

    goals: tuple[Goal, ...] = ()
    orientations: tuple[Orientation, ...] = ()
    planted: tuple[str, ...] = ()  # the limbs whose contact moves with the pin
    raised: tuple[str, ...] = ()  # those of them whose contact leaves the floor


@dataclass(frozen=True)
class Adjustment(Edit):
    """Offsets to the posture over the whole take, in radians and metres."""

    lean: float = 0.0  # forward
    head_pitch: float = 0.0  # up
    shoulder_height: float = 0.0
    arm_spacing: float = 0.0  # away from the body
    stance_width: float = 0.0


@dataclass(frozen=True)
class Contact(Edit):
    """A foot or hand is planted, or is free."""

    planted: bool


@dataclass(frozen=True)
class Touch(Edit):
    """A hand touches a part of the body or the other hand, or is released from all."""

    part: str | None  # one of `solids.PARTS`, or "other hand"; None releases it


@dataclass(frozen=True)
class Interpolation(Edit):
    """A limb goes straight from its pose before the span to its pose after."""


def as_points(points: FloatArray) -> tuple[Point, ...]:
    """An array (n, 3) as an edit holds it, to a hundredth of a millimetre."""
    return tuple((x, y, z) for x, y, z in points.astype(float).round(5).tolist())


KINDS: dict[str, type[Edit]] = {
    "pick": Pick,
    "contact": Contact,
    "interpolation": Interpolation,
    "pin": Pin,
    "adjustment": Adjustment,
    "touch": Touch,
}


def in_order(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """The edits in the one order in which a take lists them: by kind, and then by time."""
    kinds = list(KINDS.values())
    return tuple(sorted(set(edits), key=lambda e: (kinds.index(type(e)), e.start, repr(e))))


def adding(edits: Iterable[Edit], new: Edit) -> tuple[Edit, ...]:
    """The edits with one more, and without those that it takes the place of."""
    return in_order([*(each for each in edits if not _replaces(new, each)), new])


def _replaces(new: Edit, old: Edit) -> bool:
    if isinstance(new, Pick) and isinstance(old, Pick):
        # A pick of the whole body takes the place of the limbs' picks, but not of their pins.
        covers = new.limb == old.limb or (new.limb is None and Pin not in (type(new), type(old)))
        return covers and new.time == old.time
    alike = (type(new), new.limb) == (type(old), old.limb)
    if isinstance(new, Touch) and isinstance(old, Touch):  # a hand can touch two things
        alike &= new.part == old.part or None in (new.part, old.part)
    return alike and new.start <= old.start and old.end <= new.end
