"""Reads the node tree of an FBX file: binary or ASCII, from version 6100 on.

Blender's importers do not keep node types, pre-rotations, or the file's axes and unit.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.arrays import FloatArray
from .formats import Space
from .nodes import TOP, Hierarchy, Node, affine, children_of, without_meshes

JOINT_TYPES = ("LimbNode", "Limb", "Root")
_PIVOTS = ("RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot")
VECTORS = (*_PIVOTS, "PreRotation", "PostRotation")
LOCALS = {"Lcl Translation": 0.0, "Lcl Rotation": 0.0, "Lcl Scaling": 1.0}  # with their defaults
SWITCHES = ("RotationOrder", "RotationActive", "InheritType")
_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")  # the last is "spheric"
_TOKEN = re.compile(rb';[^\n]*|"([^"]*)"|([A-Za-z_]\w*):|([{}])|([-+.\d][-+.\deE,\s]*)|\*\d+|\w+')
_BULK = {b"Geometry", b"AnimationCurve", b"Video", b"Takes", b"Vertices", b"Normals"}


class Element(NamedTuple):
    """One record of the file, in the form that Blender's parser gives."""

    id: bytes
    props: list[Any]
    props_type: bytes
    elems: list["Element"]


def every(element: Element, *path: bytes) -> Iterator[Element]:
    """The elements at the end of a path of ids."""
    for each in element.elems:
        if each.id == path[0]:
            yield from every(each, *path[1:]) if path[1:] else [each]


def _parse_ascii(text: bytes) -> Element:
    """The numbers of meshes and curves are skipped."""
    open_blocks = [last := Element(b"", [], b"", [])]
    for token in _TOKEN.finditer(text):
        string, key, brace, numbers = token.groups()
        if key:
            open_blocks[-1].elems.append(last := Element(key, [], b"", []))
        elif brace == b"{":
            open_blocks.append(last)
        elif brace:
            open_blocks.pop()
        elif string is not None:
            last.props.append(string)
        elif numbers and not any(each.id in _BULK for each in (*open_blocks, last)):
            values = numbers.replace(b",", b" ").split()
            owner = open_blocks[-1] if last.id == b"a" else last
            owner.props.extend(int(each) if each.isdigit() else float(each) for each in values)
    return open_blocks[0]


def parse(path: Path) -> Element:
    from io_scene_fbx import parse_fbx

    with path.open("rb") as file:
        if file.read(18) == b"Kaydara FBX Binary":
            return parse_fbx.parse(path)[0]
    return _parse_ascii(path.read_bytes())


def name_of(element: Element) -> str:
    """Binary files put an object's class after its name, and ASCII files before it."""
    name, marked, _ = element.props[-2].partition(b"\0\1")
    return (name if marked else name.split(b"::", 1)[-1]).decode(errors="replace")


def _properties(element: Element) -> dict[str, list[Any]]:
    found = {p.props[0]: p.props[4:] for p in every(element, b"Properties70", b"P")}
    found |= {p.props[0]: p.props[3:] for p in every(element, b"Properties60", b"Property")}
    return {name.decode(errors="replace"): values for name, values in found.items()}


def _space(tree: Element) -> Space:
    from io_scene_fbx import fbx_utils

    settings = [*every(tree, b"GlobalSettings"), *every(tree, b"Objects", b"GlobalSettings")]
    given = {name: v[0] for each in settings for name, v in _properties(each).items() if v}
    axes = tuple(
        (given.get(f"{n}Axis"), given.get(f"{n}AxisSign")) for n in ("Up", "Front", "Coord")
    )
    named = {found: names for names, found in fbx_utils.RIGHT_HAND_AXES.items()}
    up, forward = named.get(axes, ("Y", "-Z"))
    return Space(up, forward, given.get("UnitScaleFactor", 1.0) / 100)


class Transform:
    """The fixed parts of FBX's chain of transforms, from a node's `fbx` properties.

    A node's matrix is T Roff Rp Rpre R Rpost^-1 Rp^-1 Soff Sp S Sp^-1. Only T, R and S are keyed.
    """

    def __init__(self, given: dict[str, Any]) -> None:
        self._vectors = {name: np.array(given.get(name, (0.0, 0.0, 0.0))) for name in VECTORS}
        active = given.get("RotationActive", 0)
        self.order = _ORDERS[given.get("RotationOrder", 0) if active else 0]
        self.before, self.after = (
            Rotation.from_euler("xyz", active * self._vectors[name], degrees=True).as_matrix()
            for name in ("PreRotation", "PostRotation")
        )
        self.ignores_parent_scale = given.get("InheritType") == 2

    def rotation(self, degrees: FloatArray) -> FloatArray:
        ordered = degrees[["XYZ".index(axis) for axis in self.order]]
        own = Rotation.from_euler(self.order.lower(), ordered, degrees=True).as_matrix()
        return self.before @ own @ self.after.T

    def shift(self, rotation: FloatArray, scale: FloatArray) -> FloatArray:
        """What the pivots and offsets add to T, over any leading axes."""
        offset, pivot, scale_offset, scale_pivot = (self._vectors[name] for name in _PIVOTS)
        inner = scale_offset + scale_pivot * (1 - scale) - pivot
        return offset + pivot + (rotation @ inner[..., None])[..., 0]


def local_values(given: dict[str, Any]) -> list[FloatArray]:
    """The translation, Euler angles and scale among a node's `fbx` properties."""
    return [np.array(given.get(name, [default] * 3), float) for name, default in LOCALS.items()]


def _rest(given: dict[str, Any], parent: dict[str, Any]) -> FloatArray:
    (translation, degrees, scale), transform = local_values(given), Transform(given)
    rotation = transform.rotation(degrees)
    undone = local_values(parent)[2][:, None] if transform.ignores_parent_scale else 1
    return affine(rotation * scale / undone, translation + transform.shift(rotation, scale))


def _matrix(element: Element, name: bytes) -> FloatArray | None:
    """Newer files hold it as one array, and older ones as sixteen numbers."""
    found = next(every(element, name), None)
    return np.array(found.props, float).reshape(4, 4).T if found else None


def read_hierarchy(path: Path) -> Hierarchy:
    tree = parse(path)
    # An object's first property is what links name it by: a number, or before 7000 its name.
    models = list(every(tree, b"Objects", b"Model"))
    index = {model.props[0]: number for number, model in enumerate(models)}
    clusters = {each.props[0]: each for each in every(tree, b"Objects", b"Deformer")}
    poses = [each for each in every(tree, b"Objects", b"Pose") if each.props[-1] == b"BindPose"]
    binds = {
        index.get(next(every(entry, b"Node")).props[0]): _matrix(entry, b"Matrix")
        for pose in poses
        for entry in every(pose, b"PoseNode")
    }
    parents, skinned = [TOP] * len(models), set()
    for link in (each for block in every(tree, b"Connections") for each in block.elems):
        kind, source, destination = link.props[:3]
        if kind == b"OO" and source in index:
            if destination in index:
                parents[index[source]] = index[destination]
            elif destination in clusters and clusters[destination].props[-1] == b"Cluster":
                skinned.add(index[source])
                if (bound := _matrix(clusters[destination], b"TransformLink")) is not None:
                    binds[index[source]] = bound

    given = []
    for model in models:
        values = _properties(model)
        kept: dict[str, Any] = {
            name: values[name][:3] for name in (*VECTORS, *LOCALS) if name in values
        }
        kept |= {name: int(values[name][0]) for name in SWITCHES if name in values}
        given.append(kept | {"type": model.props[-1].decode(errors="replace")})
    nodes = [
        Node(
            name_of(model),
            parent,
            own["type"] in JOINT_TYPES or number in skinned,
            _rest(own, {} if parent == TOP else given[parent]),
            binds.get(number),  # in the file's space for now
            tuple(np.copysign(1, local_values(own)[2])),
            own,
        )
        for number, (model, parent, own) in enumerate(zip(models, parents, given))
    ]
    meshes = {number for number, own in enumerate(given) if own["type"] == "Mesh"}
    return Hierarchy(
        _space(tree), _local_binds(without_meshes(nodes, meshes, children_of(parents)))
    )


def _local_binds(nodes: list[Node]) -> list[Node]:
    """A node that has no bind matrix keeps its place on its parent."""
    bound = {TOP: np.eye(4)}
    found = []
    for index, node in enumerate(nodes):
        bound[index] = bound[node.parent] @ node.rest if node.bind is None else node.bind
        found.append(replace(node, bind=np.linalg.pinv(bound[node.parent]) @ bound[index]))
    return found
