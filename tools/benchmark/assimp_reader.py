"""Reads a GLB or BVH file's motion with assimp's command, which shares no code with Blender."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, interpolate


def read_played(path: Path, times: FloatArray) -> dict[str, FloatArray]:
    """By node, where it is (times, 3) in the file's own space."""
    subprocess.run(
        ["assimp", "dump", path, dump := path.with_suffix(".assxml")],
        check=True,
        capture_output=True,
    )
    scene = ElementTree.parse(dump)
    (clip,) = scene.iter("Animation")
    ticks = times * float(clip.attrib["tick_cnt"])
    moving = {e.attrib["node"]: e for e in clip.iter("NodeAnim")}

    def numbers(element: ElementTree.Element) -> FloatArray:
        return np.array((element.text or "").split(), float)

    def keyed(name: str, kind: str) -> FloatArray:
        keys = list(moving[name].iter(kind))
        values = np.array([numbers(key) for key in keys])
        values = rot.continuous(values) if kind == "RotationKey" else values
        return interpolate(ticks, np.array([float(key.attrib["time"]) for key in keys]), values)

    found = {}

    def visit(node: ElementTree.Element, parent: FloatArray) -> None:
        name = node.attrib["name"]
        local = np.tile(numbers(node[0]).reshape(4, 4), (len(times), 1, 1))
        if name in moving:
            turns = rot.from_quaternion(np.roll(keyed(name, "RotationKey"), 1, axis=1))
            local[:, :3, :3] = turns * keyed(name, "ScalingKey")[:, None]
            local[:, :3, 3] = keyed(name, "PositionKey")
        found[name] = (parent @ local)[:, :3, 3]
        for child in node.findall("NodeList/Node"):
            visit(child, parent @ local)

    visit(next(scene.iter("Node")), np.eye(4))
    return found
