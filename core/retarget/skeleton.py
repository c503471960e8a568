"""A rig's bones at rest, and rigid moves away from that rest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray

OBJECT = ""  # the name of the armature object itself, which carries every top bone

# Per bone, some of the vertices (n, 3) that it moves more than any other bone does, at rest.
Skin = Mapping[str, FloatArray]


@dataclass(frozen=True)
class Skeleton:
    """By bone name, parents first. It starts with `OBJECT`."""

    parents: dict[str, str]  # of every bone but `OBJECT`
    axes: dict[str, FloatArray]  # (3, 3)
    heads: dict[str, FloatArray]  # (3,), metres
    tails: dict[str, FloatArray]  # (3,), metres; importers of FBX and glTF only guess them
    up: FloatArray  # (3,), the world's

    def lineage(self, bone: str) -> list[str]:
        """From the top bone down to `bone`."""
        line = []
        while bone != OBJECT:
            line.append(bone)
            bone = self.parents[bone]
        return line[::-1]

    def below(self, top: str, bone: str) -> list[str]:
        """The bones after `top` down to `bone`; none unless `top` carries it."""
        line = self.lineage(bone)
        return line[line.index(top) + 1 :] if top in line else line if top == OBJECT else []

    def fork(self, *bones: str) -> str:
        """The lowest bone that is, or carries, all of them."""
        shared = [level[0] for level in zip(*map(self.lineage, bones)) if len(set(level)) == 1]
        return shared[-1] if shared else OBJECT

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for child, parent in self.parents.items():
            found[parent].append(child)
        return found

    def children(self, bone: str) -> list[str]:
        return self._children.get(bone, [])

    def descendants(self, bone: str) -> list[str]:
        """Parents first."""
        found = list(self.children(bone))
        for each in found:
            found += self.children(each)
        return found

    def leaves(self) -> list[str]:
        return [bone for bone in self.parents if not self.children(bone)]

    def points(self, bones: Iterable[str]) -> FloatArray:
        return np.array([self.heads[bone] for bone in bones])

    def posed(self, moves: Mapping[str, "Move"]) -> "Skeleton":
        """With the bones in `moves` moved, and all others where they are."""
        return replace(
            self,
            axes=self.axes | {bone: move.turn @ self.axes[bone] for bone, move in moves.items()},
            heads=self.heads | {bone: move(self.heads[bone]) for bone, move in moves.items()},
            tails=self.tails | {bone: move(self.tails[bone]) for bone, move in moves.items()},
        )

    def moved(self, move: "Move") -> "Skeleton":
        return replace(self.posed(dict.fromkeys(self.heads, move)), up=move.turn @ self.up)


@dataclass(frozen=True)
class Move:
    """`x -> turn x + shift`, once or on every frame. A bone that rests on its parent shares its."""

    turn: FloatArray  # (..., 3, 3)
    shift: FloatArray  # (..., 3)

    @classmethod
    def taking(cls, point: FloatArray, to: FloatArray, turn: FloatArray) -> "Move":
        return cls(turn, to - turn @ point)

    def __call__(self, point: FloatArray) -> FloatArray:
        return self.turn @ point + self.shift

    def turned_to(self, turn: FloatArray, pivot: FloatArray) -> "Move":
        """With another turn, and `pivot` going to the same place."""
        return Move.taking(pivot, self(pivot), turn)

    def after(self, first: "Move") -> "Move":
        return Move(self.turn @ first.turn, rot.rotate(self.turn, first.shift) + self.shift)

    def inverse(self) -> "Move":
        return Move(rot.inverse(self.turn), self.back(np.zeros(3)))

    def shifted(self, by: FloatArray) -> "Move":
        return Move(self.turn, self.shift + by)

    def back(self, points: FloatArray) -> FloatArray:
        return rot.rotate(rot.inverse(self.turn), points - self.shift)


STILL = Move(np.eye(3), np.zeros(3))
