"""The node tree of the file that a rig came from, and how the rig's bones map onto it.

A clip plays on a character's own file only if it has that file's nodes. Blender's importers turn
bones, drop node types and invent an armature, and users apply transforms. So the tree is kept on
the rig, and is matched to the rig's rest pose at each export.
"""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length
from ...core.retarget.skeleton import OBJECT
from . import fbx_file, gltf_file
from .formats import Space
from .id_properties import OURS
from .nodes import (
    TOP,
    Hierarchy,
    Node,
    affine,
    children_of,
    chosen,
    decompose,
    descendants,
    in_file,
)
from .operator_errors import need_format

ORIGIN = "solocap_origin"  # of an armature object: its file's path and nodes, as JSON
_VERSION = 1
_READERS = {".fbx": fbx_file, ".glb": gltf_file, ".gltf": gltf_file, ".vrm": gltf_file}
_IMPORTERS = ("import_scene.fbx", "wm.fbx_import", "import_scene.gltf")
_TOLERANCE = 1e-3  # of the skeleton's radius, that a bone may lie from its node
_LONGEST_NAME = 63  # bytes that Blender keeps


@dataclass(frozen=True)
class Binding:
    """Which bone moves each node. In the armature's space, a node is at bone @ offset."""

    nodes: list[Node]
    bones: dict[int, str]  # by node; `OBJECT` is the armature itself. The others stay at rest.
    offsets: dict[int, FloatArray]  # (4, 4)
    home: FloatArray  # (4, 4), from the armature's space to the file's, at rest


def _read(path: Path) -> Hierarchy:
    if not (reader := _READERS.get(path.suffix.lower())):
        raise SolocapError(f"{path}: a character's file must be a {', '.join(_READERS)} file")
    need_format("fbx" if reader is fbx_file else "glb")
    try:
        return reader.read_hierarchy(path)
    except Exception as error:  # Blender's parsers raise whatever a damaged file leads them to
        raise SolocapError(f"{path}: its skeleton cannot be read ({error})") from error


def _store(rig: bpy.types.Object, path: Path, hierarchy: Hierarchy) -> None:
    stored = {"version": _VERSION, "path": str(path.absolute())} | asdict(hierarchy)
    rig[ORIGIN] = json.dumps(stored, default=lambda array: array.tolist())


def remember_origin(rig: bpy.types.Object, path: Path) -> None:
    """Records the file's nodes on the rig, which was just imported from `path`.

    A file that only Blender can read still serves as a rig, and its nodes are then inferred.
    """
    with suppress(SolocapError):
        _store(rig, path, _read(path))


def adopt_origin(rig: bpy.types.Object, path: Path) -> None:
    """As `remember_origin`, for a file that the user names. It must hold this rig's skeleton."""
    if not match(hierarchy := _read(path), rig):
        raise SolocapError(f"{path}: its skeleton is not the one that {rig.name} has at rest")
    _store(rig, path, hierarchy)


def adopt_last_import(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Finds the origin of a rig that the user imported by hand since Blender was started."""
    if OURS in rig.data or rig.library:
        return
    for importer in _IMPORTERS:
        last = context.window_manager.operator_properties_last(importer)
        if ORIGIN not in rig and last and last.filepath:
            with suppress(SolocapError):
                adopt_origin(rig, Path(bpy.path.abspath(last.filepath)))


def stored_origin(rig: bpy.types.Object) -> tuple[Path, Hierarchy] | None:
    if ORIGIN not in rig:
        return None
    stored = json.loads(rig[ORIGIN])
    if stored["version"] > _VERSION:
        raise SolocapError(f"{rig.name} was saved by a later Solocap; update this one")
    nodes = [
        Node(**each | {name: np.array(each[name]) for name in ("rest", "bind") if each[name]})
        for each in stored["nodes"]
    ]
    return Path(stored["path"]), Hierarchy(Space(**stored["space"]), nodes)


def _similarity(source: FloatArray, target: FloatArray) -> FloatArray:
    """The rotation, scale and shift (4, 4) that best bring points onto their targets."""
    a, b = source - source.mean(0), target - target.mean(0)
    linear = rot.nearest(b.T @ a) * np.linalg.norm(b) / max(np.linalg.norm(a), 1e-30)
    return affine(linear, target.mean(0) - linear @ source.mean(0))


def _as_imported(nodes: list[Node], bones: set[int], bound: bool, scaled: bool) -> FloatArray:
    """(nodes, 4, 4): a rest pose that an importer may have made of the file.

    It takes either the bind pose or the nodes' own. Bones have no scale at rest, so it may also
    drop each one's before it places the next.
    """

    def local(index: int, node: Node) -> FloatArray:
        if index not in bones:
            return node.rest
        matrix, signs = node.rest, node.mirrored
        if bound and node.bind is not None:
            matrix, signs = node.bind, (1.0, 1.0, 1.0)
        return (
            matrix if scaled else affine(decompose(matrix[None], signs).rotation[0], matrix[:3, 3])
        )

    return in_file(nodes, local)


def match(hierarchy: Hierarchy, rig: bpy.types.Object) -> Binding | None:
    """None if the rig's bones do not lie where the file's do. The file may hold other rigs too."""
    nodes = hierarchy.nodes
    children = children_of(node.parent for node in nodes)
    holders = {n.parent for n in nodes if n.joint and n.parent != TOP and not nodes[n.parent].joint}
    for top in [TOP, *sorted(holders, key=lambda index: nodes[index].name != rig.name)]:
        under = descendants(children, top)
        joints = {nodes[index].name for index in under if nodes[index].joint}
        # Blender also makes bones of plain nodes that lie between joints.
        under = [index for index in under if nodes[index].joint or nodes[index].name not in joints]
        counts = Counter(nodes[index].name for index in under)
        bones = {
            index: name
            for index in under
            if counts[name := nodes[index].name] == 1 and name in rig.data.bones
        }
        if len(bones) >= 3 and (binding := _fit(nodes, bones, rig)):
            return binding
    return None


def _fit(nodes: list[Node], bones: dict[int, str], rig: bpy.types.Object) -> Binding | None:
    """`bones` are those that have their nodes' names."""
    rest = {bone.name: np.array(bone.matrix_local) for bone in rig.data.bones}
    heads = np.array([rest[bone][:3, 3] for bone in bones.values()])
    tolerance = _TOLERANCE * length(heads - heads.mean(0)).max()
    like_bones = {*bones, *(index for index, node in enumerate(nodes) if node.joint)}
    like_bones -= {i for i, node in enumerate(nodes) if node.fbx.get("type") == "Root"} - set(bones)
    for bound, scaled in product((True, False), (False, True)):
        placed = _as_imported(nodes, like_bones, bound, scaled)
        to_armature = _similarity(placed[list(bones), :3, 3], heads)
        placed = to_armature @ placed
        if length(placed[list(bones), :3, 3] - heads).max() < tolerance:
            break
    else:
        return None

    nodes, bones = list(nodes), dict(bones)
    node_of = {bone: index for index, bone in bones.items()}
    counts = Counter(node.name for node in nodes)
    for bone in (each for each in rig.data.bones if each.name not in node_of):
        above = next((node_of[b.name] for b in bone.parent_recursive if b.name in node_of), None)
        near = length(placed[:, :3, 3] - rest[bone.name][:3, 3]) < tolerance
        fitting = [i for i in np.flatnonzero(near).tolist() if i not in bones and i in like_bones]
        index = next((i for i in fitting if above in (None, nodes[i].parent)), None)
        if index is not None:
            name = nodes[index].name
            if counts[name] == 1 and 0 < len(name.encode()) <= _LONGEST_NAME:
                nodes[index] = replace(nodes[index], name=bone.name)  # the user renamed it
        elif bone.use_deform and above is not None:  # the user added it
            own = affine(rest[bone.name][:3, :3] * length(placed[above, :3, 0]), bone.head_local)
            index, placed = len(nodes), np.concatenate([placed, own[None]])
            nodes.append(Node(bone.name, above, True, np.linalg.solve(placed[above], own)))
        else:
            continue
        bones[index], node_of[bone.name] = bone.name, index

    offsets = {i: affine(rest[bone][:3, :3].T @ placed[i, :3, :3]) for i, bone in bones.items()}
    holders = {nodes[index].parent for index in bones} - set(bones)
    if (holder := min(holders)) != TOP:
        bones[holder], offsets[holder] = OBJECT, placed[holder]
    order = _skeleton(nodes, set(bones))
    return Binding(
        chosen(nodes, order),
        {new: bones[old] for new, old in enumerate(order) if old in bones},
        {new: offsets[old] for new, old in enumerate(order) if old in bones},
        np.linalg.inv(to_armature),
    )


def _skeleton(nodes: list[Node], moved: set[int]) -> list[int]:
    """The moved nodes, with all that they carry and all that carry them."""
    kept = set(moved)
    for index, node in enumerate(nodes):
        if node.parent in kept:
            kept.add(index)
    for index in reversed(range(len(nodes))):
        if index in kept:
            kept.add(nodes[index].parent)
    return sorted(kept - {TOP})
