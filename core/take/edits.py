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
    """A pose that was chosen at one time, and that carries over the span."""

    time: float
    pose: tuple[Point, ...] | None  # `JOINTS`, in view space and centred; None is the best guess
    fades: bool = False  # as its ambiguity does; else it holds in full over its span


@dataclass(frozen=True)
class Contact(Edit):
    """A foot or hand is planted, or is free."""

    planted: bool


@dataclass(frozen=True)
class Interpolation(Edit):
    """A limb goes straight from its pose before the span to its pose after."""


def as_points(points: FloatArray) -> tuple[Point, ...]:
    """An array (n, 3) as an edit holds it, to a hundredth of a millimetre."""
    return tuple((x, y, z) for x, y, z in points.astype(float).round(5).tolist())


KINDS: dict[str, type[Edit]] = {"pick": Pick, "contact": Contact, "interpolation": Interpolation}


def in_order(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """The edits in the one order in which a take lists them: by kind, and then by time."""
    kinds = list(KINDS.values())
    return tuple(sorted(set(edits), key=lambda e: (kinds.index(type(e)), e.start, repr(e))))


def adding(edits: Iterable[Edit], new: Edit) -> tuple[Edit, ...]:
    """The edits with one more, and without those that it takes the place of."""
    return in_order([*(each for each in edits if not _replaces(new, each)), new])


def _replaces(new: Edit, old: Edit) -> bool:
    if type(new) is not type(old) or new.limb not in (None, old.limb):
        return False
    if isinstance(new, Pick) and isinstance(old, Pick):
        return new.time == old.time
    return new.start <= old.start and old.end <= new.end
