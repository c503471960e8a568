"""Adds a skeleton and its clip to an FBX file in which Blender's exporter left the meshes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray
from .fbx_file import (
    JOINT_TYPES,
    LOCALS,
    SWITCHES,
    VECTORS,
    Element,
    Transform,
    every,
    local_values,
    name_of,
    parse,
)
from .nodes import TOP, Animation, Attachments, Curves, Node, decompose, rest_of

_VERSION = 7400
_TICKS = 46_186_158_000  # of FBX's clock in a second
_LINEAR = 1 << 2 | 1 << 8 | 1 << 13 | 1 << 14  # a key's flags: linear, with automatic tangents
_TANGENT_DATA = np.array([0, 0, 218434821, 0], "i4").view("f4")  # weights of a third, packed
_TYPE_FLAGS = {"Null": ["Null"], "Root": ["Null", "Skeleton", "Root"]}
_ADD = {"B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64"}
_ADD |= {"F": "float32", "D": "float64", "R": "bytes", "S": "string", "i": "int32_array"}
_ADD |= {"l": "int64_array", "f": "float32_array", "d": "float64_array", "b": "bool_array"}
_ADD |= {"c": "byte_array"}


def _make(name: str, types: str = "", *values: Any, holds: Iterable[Element] = ()) -> Element:
    """`types` has FBX's letter for each value."""
    props = [each.encode() if isinstance(each, str) else each for each in values]
    return Element(name.encode(), props, types.encode(), list(holds))


def _property(name: str, kind: tuple[str, str, str], letter: str, *values: Any) -> Element:
    return _make("P", "SSSS" + letter * len(values), name, *kind, *values)


def _flat(matrix: FloatArray) -> FloatArray:
    return np.ascontiguousarray(matrix.T, float).ravel()


def _encoded(element: Element) -> Any:
    from io_scene_fbx import encode_bin

    made = encode_bin.FBXElem(element.id)
    for kind, value in zip(element.props_type.decode(), element.props):
        getattr(made, f"add_{_ADD[kind]}")(value)
    made.elems += map(_encoded, element.elems)
    return made


class _Document:
    """A parsed file, to which objects and links are added."""

    def __init__(self, path: Path) -> None:
        self.tree = parse(path)
        self.objects, self.links = (
            next(every(self.tree, name)).elems for name in (b"Objects", b"Connections")
        )
        taken = {each.props[0] for each in self.objects}
        self._numbers = (number for number in count(1_000_000) if number not in taken)

    def add(self, kind: str, label: str, subtype: str, holds: Iterable[Element] = ()) -> int:
        """`label` is the name and the class, as in a binary file. Returns the object's id."""
        number = next(self._numbers)
        self.objects.append(_make(kind, "LSS", number, label, subtype, holds=holds))
        return number

    def link(self, source: int, destination: int, to_property: str = "") -> None:
        if to_property:
            self.links.append(_make("C", "SLLS", "OP", source, destination, to_property))
        else:
            self.links.append(_make("C", "SLL", "OO", source, destination))

    def write(self, path: Path) -> None:
        """Autodesk's reader wants each class of object declared, with its count."""
        from io_scene_fbx import encode_bin

        definitions = next(every(self.tree, b"Definitions"))
        templates = {
            each.props[0]: list(every(each, b"PropertyTemplate"))
            for each in every(definitions, b"ObjectType")
        }
        counts = Counter([b"GlobalSettings", *(each.id for each in self.objects)])
        definitions.elems[:] = [_make("Version", "I", 100), _make("Count", "I", counts.total())]
        for name, many in counts.items():
            holds = [_make("Count", "I", many), *templates.get(name, [])]
            definitions.elems.append(_make("ObjectType", "S", name, holds=holds))
        encode_bin.write(path, _encoded(self.tree), _VERSION)


def _local_channels(node: Node, curves: Curves, parent_scale: FloatArray) -> list[FloatArray]:
    """The values (frames, 3) of Lcl Translation, Rotation and Scaling that give these curves."""
    transform = Transform(node.fbx)
    if transform.ignores_parent_scale and (parent_scale != 1).any():
        rows = np.pad(parent_scale, ((0, 0), (0, 1)), constant_values=1)[..., None]
        undone = decompose(rows * curves.matrices(), node.mirrored)
        curves = Curves(curves.translation, undone.rotation, undone.scale)
    own = transform.before.T @ curves.rotation @ transform.after
    shift = transform.shift(curves.rotation, curves.scale)
    translation = curves.translation - shift if shift.any() else curves.translation
    return [translation, np.degrees(rot.to_euler(own, transform.order)), curves.scale]


def _properties(node: Node) -> dict[str, Any]:
    """Those that it had in its own file, if that was an FBX."""
    if node.fbx.keys() - {"type"}:
        return node.fbx
    values = _local_channels(node, rest_of(node), np.ones((1, 3)))
    return node.fbx | {"InheritType": 1} | {name: each[0] for name, each in zip(LOCALS, values)}


def _add_node(document: _Document, node: Node, given: dict[str, Any], animated: bool) -> int:
    kind = given.get("type")
    kind = kind if kind in JOINT_TYPES else "LimbNode" if node.joint else "Null"
    properties = [_property("DefaultAttributeIndex", ("int", "Integer", ""), "I", 0)]
    for name, value in given.items():
        if name in SWITCHES:
            form = "bool" if name == "RotationActive" else "enum"
            properties.append(_property(name, (form, "", ""), "I", value))
        elif name in VECTORS:
            properties.append(_property(name, ("Vector3D", "Vector", ""), "D", *map(float, value)))
    for name, value in zip(LOCALS, local_values(given)):
        flags = "A+" if animated else "A"
        properties.append(_property(name, (name, "", flags), "D", *value.tolist()))
    holds = [_make("Version", "I", 232), _make("Properties70", holds=properties)]
    holds += [_make("Shading", "C", b"\1"), _make("Culling", "S", "CullingOff")]
    model = document.add("Model", f"{node.name}\0\1Model", kind, holds)
    words = _TYPE_FLAGS.get(kind, ["Skeleton"])
    holds = [_make("TypeFlags", "S" * len(words), *words)]
    document.link(
        document.add("NodeAttribute", f"{node.name}\0\1NodeAttribute", kind, holds), model
    )
    return model


def _curve(ticks: FloatArray, values: FloatArray) -> Iterator[Element]:
    if len(values) == 1:
        ticks = np.unique(ticks[[0, -1]])
    yield _make("Default", "D", float(values[0]))
    yield _make("KeyVer", "I", 4008)
    yield _make("KeyTime", "l", ticks)
    yield _make("KeyValueFloat", "f", np.broadcast_to(values, ticks.shape).astype("f4"))
    yield _make("KeyAttrFlags", "i", [_LINEAR])
    yield _make("KeyAttrDataFloat", "f", _TANGENT_DATA)
    yield _make("KeyAttrRefCount", "i", [len(ticks)])


def _add_clip(
    document: _Document,
    nodes: list[Node],
    properties: list[dict[str, Any]],
    models: list[int],
    clip: Animation,
) -> None:
    ticks = np.round(np.arange(clip.frames) * (_TICKS / clip.rate)).astype("i8")
    ends, time = {"Start": 0, "Stop": int(ticks[-1])}, ("KTime", "Time", "")
    spans = [
        _property(span + end, time, "L", tick)
        for span in ("Local", "Reference")
        for end, tick in ends.items()
    ]
    holds = [_make("Properties70", holds=spans)]
    stack = document.add("AnimationStack", f"{clip.name}\0\1AnimStack", "", holds)
    layer = document.add("AnimationLayer", f"{clip.name}\0\1AnimLayer", "")
    document.link(layer, stack)
    holds = [_make("FileName", "S", f"{clip.name}.tak")]
    holds += [_make(span, "LL", *ends.values()) for span in ("LocalTime", "ReferenceTime")]
    next(every(document.tree, b"Takes")).elems.append(_make("Take", "S", clip.name, holds=holds))
    for each in every(document.tree, b"GlobalSettings", b"Properties70", b"P"):
        if each.props[0] == b"TimeSpanStop":
            each.props[-1] = ends["Stop"]

    def key(owner: int, name: str, label: str, parts: dict[str, FloatArray]) -> None:
        firsts = [_property(a, ("Number", "", "A"), "D", float(v[0])) for a, v in parts.items()]
        holds = [_make("Properties70", holds=firsts)]
        group = document.add("AnimationCurveNode", f"{label}\0\1AnimCurveNode", "", holds)
        document.link(group, layer)
        document.link(group, owner, name)
        for part, column in parts.items():
            curve = document.add("AnimationCurve", "\0\1AnimCurve", "", _curve(ticks, column))
            document.link(curve, group, part)

    scales = {TOP: np.ones((1, 3))}
    for index, node in enumerate(nodes):
        scales[index] = local_values(properties[index])[2][None]
        if index not in clip.curves:
            continue
        channels = _local_channels(node, clip.curves[index], scales[node.parent])
        scales[index] = channels[2]
        for name, letter, values in zip(LOCALS, "TRS", channels):
            key(models[index], name, letter, dict(zip(("d|X", "d|Y", "d|Z"), values.T)))

    for mesh, channel in _shape_channels(document):
        if (morphs := clip.morphs.get(mesh)) and (name := name_of(channel)) in morphs.weights:
            next(every(channel, b"DeformPercent")).props[0] = 100 * morphs.rests[name]
            percent = {"d|DeformPercent": 100 * morphs.weights[name]}
            key(channel.props[0], "DeformPercent", "DeformPercent", percent)


def _shape_channels(document: _Document) -> list[tuple[str, Element]]:
    """Each blend shape channel, with the name of the mesh's node that it deforms."""
    by_id = {each.props[0]: each for each in document.objects}
    owners = {link.props[1]: link.props[2] for link in document.links}
    return [
        (name_of(by_id[owners[owners[owners[number]]]]), each)  # by its deformer and its geometry
        for number, each in by_id.items()
        if each.id == b"Deformer" and each.props[2] == b"BlendShapeChannel"
    ]


def _armatures(nodes: list[Node]) -> dict[int, int]:
    """For each bone, the node that Blender's importer makes the armature."""
    found: dict[int, int] = {}
    for index, node in enumerate(nodes):
        if node.parent in found or (node.joint and node.fbx.get("type") != "Root"):
            found[index] = found.get(node.parent, node.parent)
    return found


def _attach(
    document: _Document,
    theirs: list[Element],
    nodes: list[Node],
    models: list[int],
    to: Attachments,
) -> None:
    """Moves the meshes from the exporter's armature, which is then removed, to our nodes."""
    by_id = {each.props[0]: each for each in theirs}
    bones, meshes, gone = {}, {}, set()
    for number, each in by_id.items():
        if each.id == b"Model" and each.props[2] == b"Mesh":
            name, meshes[number] = to.meshes[name_of(each)]
            each.props[1] = f"{name}\0\1Model".encode()
        elif each.id in (b"Model", b"NodeAttribute", b"Pose"):
            gone.add(number)
            if each.id == b"Model" and each.props[2] == b"LimbNode":
                bones[number] = to.joints[name_of(each)]
    placed = {
        next(every(entry, b"Node")).props[0]: next(every(entry, b"Matrix")).props[0]
        for pose in theirs
        for entry in every(pose, b"PoseNode")
    }
    armatures = _armatures(nodes)
    for link in document.links:
        source, destination = link.props[1:3]
        if source in meshes:
            link.props[2] = 0 if meshes[source] == TOP else models[meshes[source]]
        elif source in bones and destination not in gone:
            # The exporter's bones lie at the origin, so a cluster's Transform is its mesh's matrix.
            link.props[1], bind = models[bones[source]], to.binds[bones[source]]
            matrices = {each.id: each.props for each in by_id[destination].elems}
            mesh = np.reshape(matrices[b"Transform"][0], (4, 4)).T
            holder = armatures.get(bones[source], TOP)
            matrices[b"Transform"][0] = _flat(np.linalg.solve(bind, mesh))
            matrices[b"TransformLink"][0] = _flat(bind)
            matrices[b"TransformAssociateModel"][0] = _flat(
                np.eye(4) if holder == TOP else to.binds[holder]
            )
    document.objects[:] = [each for each in document.objects if each.props[0] not in gone]
    document.links[:] = [link for link in document.links if not gone.intersection(link.props[1:3])]
    if placed:
        poses = {number: matrix for number, matrix in placed.items() if number in meshes}
        poses |= zip(models, map(_flat, to.binds))
        holds = [_make("Type", "S", "BindPose"), _make("Version", "I", 100)]
        holds.append(_make("NbPoseNodes", "I", len(poses)))
        holds += [
            _make("PoseNode", holds=[_make("Node", "L", number), _make("Matrix", "d", matrix)])
            for number, matrix in poses.items()
        ]
        document.add("Pose", "Bind\0\1Pose", "BindPose", holds)


def complete_fbx(path: Path, nodes: list[Node], clip: Animation, meshes: Attachments) -> None:
    document = _Document(path)
    theirs = list(document.objects)
    properties = [_properties(node) for node in nodes]
    models = [
        _add_node(document, node, properties[index], index in clip.curves)
        for index, node in enumerate(nodes)
    ]
    for node, model in zip(nodes, models):
        document.link(model, 0 if node.parent == TOP else models[node.parent])
    _attach(document, theirs, nodes, models, meshes)
    _add_clip(document, nodes, properties, models, clip)
    document.write(path)
