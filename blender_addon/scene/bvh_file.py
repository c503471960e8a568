"""Writes a skeleton and its clip as a BVH file.

Readers disagree about position channels: some add them to the joint's offset, and others put them
in its place. So only joints that travel have them, and those joints have no offset.
"""

import re
from itertools import count
from pathlib import Path

import numpy as np

from ...core.geometry import rotations as rot
from .nodes import TOP, Animation, Curves, Node, children_of

_STILL = 1e-4  # metres that a joint may drift by and still count as fixed to its parent


def _names(nodes: list[Node]) -> dict[int, str]:
    """One distinct word for each joint. A name that is already a word is kept."""
    words = {i: re.sub(r"[\s{}]", "_", node.name) for i, node in enumerate(nodes) if node.joint}
    names: dict[str, int] = {}
    for index in sorted(words, key=lambda index: words[index] != nodes[index].name):
        options = (f"{words[index]}_{n}" if n > 1 else words[index] for n in count(1))
        names[next(each for each in options if each not in names)] = index
    return {index: name for name, index in names.items()}


def write_bvh(path: Path, nodes: list[Node], clip: Animation) -> None:
    """The nodes have one top and no rotation at rest. Those that are no joints are end sites."""
    names, children = _names(nodes), children_of(node.parent for node in nodes)
    lines, columns = ["HIERARCHY"], []
    waiting: list[tuple[int | None, int]] = [(children[TOP][0], 0)]
    while waiting:
        index, depth = waiting.pop()
        if index is None:
            lines.append("\t" * depth + "}")
            continue
        node, title, channels = nodes[index], "End Site", []
        offset = node.rest[:3, 3]
        if node.joint:
            title = f"{'JOINT' if depth else 'ROOT'} {names[index]}"
            curves = clip.curves.get(index, Curves(offset[None], np.eye(3)[None], np.ones((1, 3))))
            offset = curves.translation.mean(0)
            if not depth or abs(curves.translation - offset).max() > _STILL:
                offset, channels = np.zeros(3), ["Xposition", "Yposition", "Zposition"]
                columns.append(curves.translation)
            channels += ["Zrotation", "Xrotation", "Yrotation"]
            columns.append(np.degrees(rot.to_euler(curves.rotation, "YXZ"))[:, [2, 0, 1]])
        block = [title, "{", "\tOFFSET {:.6f} {:.6f} {:.6f}".format(*offset)]
        block += [f"\tCHANNELS {len(channels)} {' '.join(channels)}"] if channels else []
        lines += ["\t" * depth + line for line in block]
        waiting += [(None, depth), *((child, depth + 1) for child in children[index][::-1])]
    lines += ["MOTION", f"Frames: {clip.frames}", f"Frame Time: {1 / clip.rate:.12f}"]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\n".join(lines) + "\n")
        np.savetxt(file, np.hstack([np.broadcast_to(c, (clip.frames, 3)) for c in columns]), "%.6f")
