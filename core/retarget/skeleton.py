"""A rig's bones at rest, and the rigid transforms that pose them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray

OBJECT = ""  # the name of the armature object itself, which carries every top bone

# Per bone, some of the vertices (n, 3) that it moves more than any other bone does, at rest.
Skin = Mapping[str, FloatArray]


@dataclass(frozen=True)
class Skeleton:
    """The rest pose and hierarchy by bone name, parents first, starting with `OBJECT`."""

    parents: dict[str, str]  # of every bone but `OBJECT`
    axes: dict[str, FloatArray]  # (3, 3)
    heads: dict[str, FloatArray]  # (3,), metres
    tails: dict[str, FloatArray]  # (3,), metres; importers of FBX and glTF only guess them
    up: FloatArray  # (3,), the world's

    def lineage(self, bone: str) -> list[str]:
        """The chain from the top bone down to `bone`."""
        line = []
        while bone != OBJECT:
            line.append(bone)
            bone = self.parents[bone]
        return line[::-1]

    def below(self, top: str, bone: str) -> list[str]:
        """The chain after `top` down to `bone`. It is empty unless `top` is an ancestor."""
        line = self.lineage(bone)
        return line[line.index(top) + 1 :] if top in line else line if top == OBJECT else []

    def common_ancestor(self, *bones: str) -> str:
        """The lowest bone that is, or is an ancestor of, each of `bones`."""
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
        """All bones below `bone`, parents first."""
        found = list(self.children(bone))
        for each in found:
            found += self.children(each)
        return found

    def leaves(self) -> list[str]:
        return [bone for bone in self.parents if not self.children(bone)]

    def points(self, bones: Iterable[str]) -> FloatArray:
        """The heads (bones, 3) of `bones`."""
        return np.array([self.heads[bone] for bone in bones])

    def posed(self, transforms: Mapping[str, "RigidTransform"]) -> "Skeleton":
        """The skeleton with the bones in `transforms` moved, and all others where they are."""
        return replace(
            self,
            axes=self.axes
            | {
                bone: transform.rotation @ self.axes[bone] for bone, transform in transforms.items()
            },
            heads=self.heads
            | {bone: transform(self.heads[bone]) for bone, transform in transforms.items()},
            tails=self.tails
            | {bone: transform(self.tails[bone]) for bone, transform in transforms.items()},
        )

    def transformed(self, transform: "RigidTransform") -> "Skeleton":
        """The whole skeleton in another space."""
        return replace(
            self.posed(dict.fromkeys(self.heads, transform)), up=transform.rotation @ self.up
        )


@dataclass(frozen=True)
class RigidTransform:
    """The map `x -> rotation x + translation`, once or on every frame.

    A bone's transform takes points from the rest pose to its posed place, as skinning does. So a
    bone that rests on its parent has the parent's transform.
    """

    rotation: FloatArray  # (..., 3, 3)
    translation: FloatArray  # (..., 3)

    @classmethod
    def placing(cls, point: FloatArray, to: FloatArray, rotation: FloatArray) -> "RigidTransform":
        """The transform with this rotation that takes `point` to `to`."""
        return cls(rotation, to - rotation @ point)

    def __call__(self, point: FloatArray) -> FloatArray:
        return self.rotation @ point + self.translation

    def with_rotation(self, rotation: FloatArray, pivot: FloatArray) -> "RigidTransform":
        """The transform with another rotation that takes `pivot` to the same place."""
        return RigidTransform.placing(pivot, self(pivot), rotation)

    def after(self, first: "RigidTransform") -> "RigidTransform":
        """The composition that applies `first` and then this transform."""
        return RigidTransform(
            self.rotation @ first.rotation,
            rot.rotate(self.rotation, first.translation) + self.translation,
        )

    def inverse(self) -> "RigidTransform":
        return RigidTransform(rot.inverse(self.rotation), self.apply_inverse(np.zeros(3)))

    def shifted(self, by: FloatArray) -> "RigidTransform":
        return RigidTransform(self.rotation, self.translation + by)

    def apply_inverse(self, points: FloatArray) -> FloatArray:
        return rot.rotate(rot.inverse(self.rotation), points - self.translation)


IDENTITY = RigidTransform(np.eye(3), np.zeros(3))
