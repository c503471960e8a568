"""Reads an FBX file with ufbx, which shares no code with Blender.

It runs in a process of its own, since ufbx can crash when its objects are freed.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np


def read_fbx(path: Path) -> dict[str, Any]:
    """Its `unit` in metres, `up` axis, `clips` and `meshes`; and by node, the `parents`, the
    matrices (4, 3) at `rest`, and those `played` on every frame, in the file's own space.
    `shapes` has the weights of each mesh's blend shapes on every frame."""
    printed = subprocess.run(
        [sys.executable, __file__, path], capture_output=True, check=True
    ).stdout
    found = json.loads(printed)
    return found | {
        part: {n: np.array(m) for n, m in found[part].items()} for part in ("rest", "played")
    }


def _print(path: str) -> None:
    import ufbx

    def matrices(scene: Any) -> dict[str, Any]:
        kept.append((scene, nodes := list(scene.nodes)))
        columns = {
            node.name: node.node_to_world for node in nodes if not node.is_root and not node.mesh
        }
        return {
            name: [[c.x, c.y, c.z] for c in (m.c0, m.c1, m.c2, m.c3)] for name, m in columns.items()
        }

    def weights(scene: Any) -> dict[str, dict[str, float]]:
        kept.append(nodes := [node for node in scene.nodes if node.mesh])
        found: dict[str, dict[str, float]] = {}
        for node in nodes:
            kept.append(deformers := list(node.mesh.blend_deformers))
            kept.append(channels := [each for own in deformers for each in own.channels])
            found[node.name] = {channel.name: channel.weight for channel in channels}
        return found

    kept: list[Any] = []
    scene = ufbx.load_file(path)
    rest, clips, rate = matrices(scene), list(scene.anim_stacks), scene.settings.frames_per_second
    ends = (
        [round(rate * time) for time in (clips[0].time_begin, clips[0].time_end + 1 / rate)]
        if clips
        else [0]
    )
    scenes = [ufbx.evaluate_scene(scene, scene.anim, frame / rate) for frame in range(*ends)]
    frames, shapes = [*map(matrices, scenes)], [*map(weights, scenes)]
    found = {
        "unit": scene.settings.unit_meters,
        "up": "XYZ"[int(scene.settings.axes.up) // 2],
        "rate": rate,
        "seconds": clips[0].time_end if clips else 0,
        "clips": [clip.name for clip in clips],
        "meshes": [node.name for node in kept[0][1] if node.mesh],
        "parents": {
            node.name: node.parent.name
            for node in kept[0][1]
            if node.name in rest and not node.is_root
        },
        "rest": rest,
        "played": {name: [frame[name] for frame in frames] for name in rest},
        "shapes": {
            mesh: {name: [frame[mesh][name] for frame in shapes] for name in names}
            for mesh, names in (shapes[0] if shapes else {}).items()
        },
    }
    print(json.dumps(found), flush=True)
    os._exit(0)


if __name__ == "__main__":
    _print(sys.argv[1])
