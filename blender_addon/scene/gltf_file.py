"""Reads the node tree of a glTF file, and writes a skeleton and its clip as a GLB."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray
from .formats import Y_UP
from .nodes import (
    TOP,
    Animation,
    Attachments,
    Curves,
    Hierarchy,
    Morphs,
    Node,
    affine,
    children_of,
    rest_of,
    without_meshes,
)

_FLOAT = 5126
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def _importer(path: Path) -> Any:
    """Blender's own reader of the file."""
    from io_scene_gltf2.io.imp.gltf2_io_gltf import glTFImporter

    return glTFImporter(str(path), {"import_user_extensions": []})


def _rest(node: Any) -> FloatArray:
    if node.matrix:
        return np.reshape(node.matrix, (4, 4)).T.astype(float)
    rotation = rot.from_quaternion(np.roll(node.rotation or (0.0, 0.0, 0.0, 1.0), 1))
    return affine(rotation * (node.scale or 1), node.translation or 0)


def read_hierarchy(path: Path) -> Hierarchy:
    """Bind matrices are related to one another as Blender's importer relates them."""
    from io_scene_gltf2.io.imp.gltf2_io_binary import BinaryData

    (file := _importer(path)).read()
    given, skins = file.data.nodes or [], file.data.skins or []
    children = {index: node.children or [] for index, node in enumerate(given)}
    parents = {child: index for index, each in children.items() for child in each}
    children[TOP] = [index for index in range(len(given)) if index not in parents]
    inverse = {TOP: np.eye(4)}
    for skin in (each for each in skins if each.inverse_bind_matrices is not None):
        if (top := skin.skeleton) is not None:
            inverse.setdefault(parents.get(top, TOP) if top in skin.joints else top, np.eye(4))
        matrices = BinaryData.decode_accessor(file, skin.inverse_bind_matrices)
        inverse |= zip(skin.joints, matrices.reshape(-1, 4, 4).swapaxes(1, 2).astype(float))
    joints, nodes = {joint for skin in skins for joint in skin.joints}, []
    for index, node in enumerate(given):
        parent, bind = parents.get(index, TOP), None
        if index in inverse and parent in inverse:
            bind = inverse[parent] @ np.linalg.pinv(inverse[index])
        signs = tuple(np.copysign(1, node.scale or (1, 1, 1)))
        nodes.append(Node(node.name or "", parent, index in joints, _rest(node), bind, signs))
    meshes = {index for index, node in enumerate(given) if node.mesh is not None}
    return Hierarchy(Y_UP, without_meshes(nodes, meshes, children))


class _Document:
    """A file's JSON and its one buffer."""

    def __init__(self, exported: Path | None) -> None:
        self.tree: dict[str, Any] = {}
        self._buffer = bytearray()
        if exported:
            self.tree, buffer = _importer(exported).load_glb(exported.read_bytes())
            self._buffer += buffer or b""
        self.tree["asset"] = {"version": "2.0", "generator": "Solocap"}

    def append(self, name: str, item: dict[str, Any]) -> int:
        self.tree.setdefault(name, []).append(item)
        return len(self.tree[name]) - 1

    def accessor(self, values: FloatArray) -> int:
        """Of floats (items, components)."""
        values = np.ascontiguousarray(values, "<f4")
        self._buffer += bytes(-len(self._buffer) % 4)
        view = {"buffer": 0, "byteOffset": len(self._buffer), "byteLength": values.nbytes}
        self._buffer += values.tobytes()
        item: dict[str, Any] = {
            "bufferView": self.append("bufferViews", view),
            "componentType": _FLOAT,
            "count": len(values),
            "type": _TYPES[values.shape[1]],
        }
        if values.shape[1] == 1:  # times must state their range
            item |= {"min": values.min(0).tolist(), "max": values.max(0).tolist()}
        return self.append("accessors", item)

    def write(self, path: Path) -> None:
        self.tree["buffers"] = [{"byteLength": len(self._buffer)}]
        text = json.dumps(self.tree, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        with path.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._buffer)))
            for kind, chunk in ((b"JSON", text), (b"BIN\0", self._buffer)):
                file.write(struct.pack("<I4s", len(chunk), kind))
                file.write(chunk)


def _channels(curves: Curves) -> dict[str, FloatArray]:
    xyzw = np.roll(rot.continuous(rot.to_quaternion(curves.rotation)), -1, -1)
    return {"translation": curves.translation, "rotation": xyzw, "scale": curves.scale}


def _weights(mesh: dict[str, Any], morphs: Morphs, frames: int) -> FloatArray:
    """All of a mesh's weights on each frame, as one column. Those that move get their rest back."""
    names = mesh["extras"]["targetNames"]
    mesh["weights"] = [morphs.rests.get(*each) for each in zip(names, mesh["weights"])]
    columns = [morphs.weights.get(n, np.full(frames, w)) for n, w in zip(names, mesh["weights"])]
    return np.column_stack(columns).reshape(-1, 1)


def _add_clip(document: _Document, clip: Animation) -> None:
    times = np.arange(clip.frames)[:, None] / clip.rate
    ends = np.unique(times[[0, -1]], axis=0)
    inputs = {len(each): document.accessor(each) for each in (times, ends)}
    samplers: list[dict[str, Any]] = []
    channels = []
    for node, curves in clip.curves.items():
        for part, values in _channels(curves).items():
            if (node, part) not in clip.omitted:
                values = values.repeat(len(ends), 0) if len(values) == 1 else values
                channels.append({"sampler": len(samplers), "target": {"node": node, "path": part}})
                samplers.append({"input": inputs[len(values)], "output": document.accessor(values)})
    for node, item in enumerate(document.tree["nodes"]):
        if "mesh" in item and (morphs := clip.morphs.get(item["name"])):
            weights = _weights(document.tree["meshes"][item["mesh"]], morphs, clip.frames)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": "weights"}})
            samplers.append({"input": inputs[clip.frames], "output": document.accessor(weights)})
    document.tree["animations"] = [{"name": clip.name, "samplers": samplers, "channels": channels}]


def write_glb(path: Path, nodes: list[Node], clip: Animation, meshes: Attachments) -> None:
    """If there are meshes, Blender's exporter has already written them to `path`."""
    document = _Document(path if meshes.meshes else None)
    theirs = document.tree.get("nodes", [])
    items = [
        ({"name": node.name} if node.name else {})
        | {part: values[0].tolist() for part, values in _channels(rest_of(node)).items()}
        for node in nodes
    ]
    parents, binds = [node.parent for node in nodes], list(meshes.binds)
    # The meshes number their joints as the exporter's skin does, so those come first.
    joints = []
    skins = document.tree.get("skins")
    for joint in skins[0].get("joints", []) if skins else []:
        if (name := theirs[joint]["name"]) not in meshes.joints:
            # The exporter's extra bone, for vertices that have no weights.
            items.append({"name": name})
            parents.append(min(meshes.joints.values()))
            binds.append(binds[parents[-1]])
        joints.append(meshes.joints.get(name, len(items) - 1))
    joints += [index for index, node in enumerate(nodes) if node.joint and index not in joints]
    inverse = np.linalg.inv(np.array(binds)[joints])
    inverse[:, 3] = 0, 0, 0, 1
    matrices = document.accessor(inverse.swapaxes(1, 2).reshape(-1, 16))
    document.tree["skins"] = [
        {"name": "Armature", "joints": joints, "inverseBindMatrices": matrices}
    ]

    if parents.count(TOP) > 1:  # the joints of a skin must have a common root
        parents = [len(items) if parent == TOP else parent for parent in parents] + [TOP]
        items.append({"name": "Armature"})
    for item in (each for each in theirs if "mesh" in each):
        item["name"], parent = meshes.meshes[item["name"]]
        if "skin" in item:
            item = {key: item[key] for key in item if key in ("name", "mesh", "weights")}
            item["skin"] = 0
        items.append(item)
        parents.append(parent)
    children = children_of(parents)
    document.tree["nodes"] = [
        item | ({"children": children[index]} if children[index] else {})
        for index, item in enumerate(items)
    ]
    document.tree |= {"scene": 0, "scenes": [{"name": "Scene", "nodes": children[TOP]}]}
    _add_clip(document, clip)
    document.write(path)
