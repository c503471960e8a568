"""A skeleton as FBX, glTF and BVH hold it: a tree of nodes, and curves in each parent's space."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length
from .formats import Space

TOP = -1  # the parent of a node that has none
_SMALLEST_SCALE = 1e-6  # a bone that is scaled to nothing still has to carry its children


@dataclass(frozen=True)
class Node:
    """Its matrices are (4, 4), in its parent's space and the file's unit."""

    name: str
    parent: int  # an earlier node's index, or `TOP`
    joint: bool
    rest: FloatArray  # where the file leaves it when nothing plays
    bind: FloatArray | None = None  # where the skin was bound to it, if the file says so
    mirrored: tuple[float, ...] = (1.0, 1.0, 1.0)  # the signs of its scale
    fbx: dict[str, Any] = field(default_factory=dict)  # its type and transform properties there


@dataclass(frozen=True)
class Hierarchy:
    """The nodes of a file, parents first."""

    space: Space
    nodes: list[Node]


@dataclass(frozen=True)
class Curves:
    """One node's transform on each frame. A part that never changes has one frame."""

    translation: FloatArray  # (frames, 3)
    rotation: FloatArray  # (frames, 3, 3)
    scale: FloatArray  # (frames, 3)

    def matrices(self) -> FloatArray:
        frames = max(len(part) for part in vars(self).values())
        found = np.tile(np.eye(4), (frames, 1, 1))
        found[:, :3, :3], found[:, :3, 3] = self.rotation * self.scale[:, None], self.translation
        return found


@dataclass(frozen=True)
class Morphs:
    """The shape keys of one mesh that a clip moves, by name."""

    rests: dict[str, float]  # their weights when nothing plays
    weights: dict[str, FloatArray]  # (frames,)


@dataclass(frozen=True)
class Animation:
    """A clip as a file holds it. Its first frame is at time zero."""

    name: str
    rate: float
    frames: int
    curves: dict[int, Curves]  # by node
    omitted: frozenset[tuple[int, str]] = frozenset()  # parts at rest, better left unkeyed
    morphs: dict[str, Morphs] = field(default_factory=dict)  # by the mesh's name in the file


@dataclass(frozen=True)
class Attachments:
    """Where the meshes that Blender's exporter wrote belong among the nodes."""

    meshes: dict[str, tuple[str, int]]  # by the exporter's name: the file's name, and the parent
    joints: dict[str, int]  # the node of each bone that they may be skinned to
    binds: FloatArray  # (nodes, 4, 4), in the file's space, as the meshes are modelled


def affine(linear: FloatArray, translation: FloatArray | float = 0.0) -> FloatArray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, translation
    return matrix


def scaling(factor: float) -> FloatArray:
    return affine(factor * np.eye(3))


def scale_of(matrix: FloatArray) -> float:
    """The mean scale, which is negative for a mirror image."""
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))


def decompose(matrices: FloatArray, mirrored: Iterable[float] = (1, 1, 1)) -> Curves:
    """Of (frames, 4, 4), without shear. The scale has the given signs wherever it can."""
    linear, signs = matrices[:, :3, :3], np.array(mirrored)
    scale = length(linear.swapaxes(1, 2)) * signs
    flat = (abs(scale) < _SMALLEST_SCALE * abs(scale).max(initial=1e-3)).any(1)
    scale[np.linalg.det(linear) * signs.prod() < 0] *= -1
    scale[flat] = np.maximum(abs(scale[flat]), _SMALLEST_SCALE)
    axes = np.where(flat[:, None, None], np.eye(3), linear / scale[:, None])
    return Curves(matrices[:, :3, 3], rot.frame(axes[..., 1], axes[..., 2])[..., [2, 0, 1]], scale)


def rest_of(node: Node) -> Curves:
    return decompose(node.rest[None], node.mirrored)


def in_file(
    nodes: list[Node], local: Callable[[int, Node], FloatArray] | None = None
) -> FloatArray:
    """(nodes, 4, 4) in the file's space: at rest, or from each node's `local` matrix."""
    found = np.tile(np.eye(4), (len(nodes) + 1, 1, 1))  # the last row serves `TOP`
    for index, node in enumerate(nodes):
        found[index] = found[node.parent] @ (local(index, node) if local else node.rest)
    return found[:-1]


def children_of(parents: Iterable[int]) -> dict[int, list[int]]:
    """The children of each node and of `TOP`."""
    parents = list(parents)
    children: dict[int, list[int]] = {index: [] for index in range(TOP, len(parents))}
    for index, parent in enumerate(parents):
        children[parent].append(index)
    return children


def descendants(children: Mapping[int, list[int]], top: int = TOP) -> list[int]:
    """Depth first, with siblings in their order."""
    found, waiting = [], children[top][::-1]
    while waiting:
        found.append(waiting.pop())
        waiting += children[found[-1]][::-1]
    return found


def chosen(nodes: list[Node], order: list[int]) -> list[Node]:
    """The nodes at these indices, which include all their parents."""
    place = {old: new for new, old in enumerate(order)} | {TOP: TOP}
    return [replace(nodes[old], parent=place[nodes[old].parent]) for old in order]


def without_meshes(
    nodes: list[Node], meshes: set[int], children: dict[int, list[int]]
) -> list[Node]:
    """Parents first. A mesh stays as an empty node if it carries others, or if a joint has its
    name, because engines number such namesakes in order."""
    names = {node.name for node in nodes if node.joint}
    gone = {each for each in meshes if not children[each] and nodes[each].name not in names}
    return chosen(nodes, [each for each in descendants(children) if each not in gone])
