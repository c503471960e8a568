"""What Blender's FBX operators do not tell or allow, through their own parser and encoder."""

from pathlib import Path
from typing import Any

from .formats import Space

_ADD = {"B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64"}
_ADD |= {"F": "float32", "D": "float64", "R": "bytes", "S": "string", "i": "int32_array"}
_ADD |= {"l": "int64_array", "f": "float32_array", "d": "float64_array", "b": "bool_array"}
_ADD |= {"c": "byte_array"}


def _child(element: Any, name: bytes) -> Any:
    return next(each for each in element.elems if each.id == name)


def _models(tree: Any) -> dict[str, int]:
    """Each node's id, by its name."""
    models = (each.props for each in _child(tree, b"Objects").elems if each.id == b"Model")
    return {name.split(b"\0")[0].decode(errors="replace"): number for number, name, _ in models}


def describe(path: Path) -> tuple[Space, set[str]]:
    """The file's space, and the names of its nodes."""
    from io_scene_fbx import fbx_utils, parse_fbx

    tree, _ = parse_fbx.parse(path)
    given = _child(_child(tree, b"GlobalSettings"), b"Properties70").elems
    values = {each.props[0].decode(): each.props[-1] for each in given}
    axes = tuple(
        (values.get(f"{n}Axis"), values.get(f"{n}AxisSign")) for n in ("Up", "Front", "Coord")
    )
    named = {found: names for names, found in fbx_utils.RIGHT_HAND_AXES.items()}
    up, forward = named.get(axes, ("Z", "Y"))
    return Space(up, forward, values.get("UnitScaleFactor", 1.0) / 100), set(_models(tree))


def remove_node(path: Path, name: str) -> None:
    """Takes out a top node that moves nothing, with its curves. Its children become top nodes."""
    from io_scene_fbx import encode_bin, parse_fbx

    tree, version = parse_fbx.parse(path)
    objects, links = _child(tree, b"Objects").elems, _child(tree, b"Connections").elems
    node, nodes = _models(tree)[name], set(_models(tree).values())
    gone = {node}
    for _ in ("its attribute and curve nodes", "their curves"):
        gone |= {link.props[1] for link in links if link.props[2] in gone} - nodes
    objects[:] = [each for each in objects if each.props[0] not in gone]
    links[:] = [link for link in links if link.props[1] not in gone]
    for link in links:
        link.props[2] = 0 if link.props[2] == node else link.props[2]
    for pose in (each for each in objects if each.id == b"Pose"):
        pose.elems[:] = [e for e in pose.elems if not (e.elems and e.elems[0].props == [node])]
        _child(pose, b"NbPoseNodes").props[0] = sum(e.id == b"PoseNode" for e in pose.elems)

    def encoded(element: Any) -> Any:
        made = encode_bin.FBXElem(element.id)
        for kind, value in zip(element.props_type.decode(), element.props):
            getattr(made, f"add_{_ADD[kind]}")(value)
        made.elems += map(encoded, element.elems)
        return made

    encode_bin.write(path, encoded(tree), version)
