"""A rig's bones at rest, and rigid moves away from that rest."""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray

OBJECT = ""  # the name of the armature object itself, which carries every top bone


@dataclass(frozen=True)
class Skeleton:
    """By bone name, parents first. It starts with `OBJECT`."""

    parents: dict[str, str]  # of every bone but `OBJECT`
    axes: dict[str, FloatArray]  # (3, 3)
    heads: dict[str, FloatArray]  # (3,), metres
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

    def children(self, bone: str) -> list[str]:
        return [child for child, parent in self.parents.items() if parent == bone]

    def leaves(self) -> list[str]:
        carriers = set(self.parents.values())
        return [bone for bone in self.parents if bone not in carriers]

    def moved(self, move: "Move") -> "Skeleton":
        return Skeleton(
            self.parents,
            {bone: move.turn @ axes for bone, axes in self.axes.items()},
            {bone: move(head) for bone, head in self.heads.items()},
            move.turn @ self.up,
        )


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

    def shifted(self, by: FloatArray) -> "Move":
        return Move(self.turn, self.shift + by)

    def back(self, points: FloatArray) -> FloatArray:
        return rot.rotate(rot.inverse(self.turn), points - self.shift)


STILL = Move(np.eye(3), np.zeros(3))
