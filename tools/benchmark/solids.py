"""Solid bodies: how often a hand is inside a character, and how well touches hold."""

from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from solocap.blender_addon.scene.rig_files import open_rig
from solocap.blender_addon.scene.rigs import read_target
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.takes import add_take
from solocap.blender_addon.system.libraries import STDERR, STDOUT, silenced
from solocap.core.body import ARMS, ENDS, SIDES
from solocap.core.geometry.arrays import FloatArray, length
from solocap.core.settings import Keying
from solocap.core.solids import HAND_TO_PART, PARTS
from solocap.core.storage import take_file
from solocap.core.take.take import Take

from .bench import Bench, table
from .timing import capture_cost

_DANCES = ("footage/dance_front.mp4", "bench/stage/dance_spins/video.mp4")
_GRIPS = ("action/slashes", "action/slashes_side", "gestures/hands_on_head")
_TOGETHER = 0.15  # metres between the true wrists
_RATE, _STRIDE = 30, 6


def report(bench: Bench) -> Iterator[str]:
    grips = {case: [_grip_error(bench, bench.folder(case) / "video.mp4")] for case in _GRIPS}
    yield table(["hands together in", "error of their distance, cm"], grips)

    sets = {
        "gestures": bench.sources("gestures"),
        "signs": sorted((bench.shared / "footage/signs").iterdir()),
        "dances": [bench.shared / each for each in _DANCES],
    }
    takes = {source: _take(bench, source) for sources in sets.values() for source in sources}
    rows, touching = {}, takes[bench.folder(_GRIPS[-1]) / "video.mp4"]
    for path in sorted((bench.shared / "rigs").iterdir()):
        with silenced(STDOUT), silenced(STDERR):
            rig = open_rig(path, None)
            bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = _RATE, 1
            gap = np.median(_gaps_to_head(rig, touching))
            inside = {source: _inside(bench, take) for source, take in takes.items()}
        shares = [
            np.average([inside[s] for s in own], weights=[len(takes[s].timeline) for s in own])
            for own in (*sets.values(), takes)
        ]
        rows[path.name] = 100 * np.array([*shares, gap])
    yield table(["inside, % of frames", *sets, "all", "hand to head, cm"], rows)


def _captured(bench: Bench, source: Path) -> Path:
    """The FBX that the command writes with default settings. Its take lies beside it."""
    output = bench.work / "results/solids" / f"{source.parent.name}_{source.stem}.fbx"
    capture_cost(source, "-o", output, "--keep-takes")
    return output


def _take(bench: Bench, source: Path) -> Take:
    return take_file.load(_captured(bench, source).with_suffix(".solocap").read_bytes())


def _grip_error(bench: Bench, source: Path) -> float:
    """The median error of the distance between the wrists, where they are truly together."""
    truth = bench.truth(source)
    with silenced(STDOUT):
        found = bench.scorer["read_fbx"](_captured(bench, source))
    own, true = (
        length(np.diff(joints[:, ENDS[ARMS]], axis=1))[:, 0]
        for joints in (bench.scorer["resample"](*found, truth["times"]), truth["joints"])
    )
    return 100 * float(np.median(abs(own - true)[true < _TOGETHER]))


def _inside(bench: Bench, take: Take) -> float:
    """The scorer's share of frames with a hand inside the character that is open."""
    rig = next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    add_take(bpy.context, rig, take, Record("take", "", Keying()), {})
    path = bench.work.absolute() / "inside.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    return float(bench.detail_scorer["inside"](path))


def _gaps_to_head(rig: bpy.types.Object, take: Take) -> list[float]:
    """The distances from the skin of a hand to that of the head, while the two are to touch."""
    add_take(bpy.context, rig, take, Record("take", "", Keying()), {})
    target, touches = read_target(rig, {}), take.keyed_motion(_RATE).touches
    assert touches is not None
    meshes = [o for o in bpy.context.scene.objects if o.type == "MESH" and o.find_armature() == rig]
    owners, faces = list[str](), []
    for mesh in meshes:
        faces += [[len(owners) + v for v in face.vertices] for face in mesh.data.polygons]
        strongest = (
            max(v.groups, key=lambda g: g.weight, default=None) for v in mesh.data.vertices
        )
        owners += [mesh.vertex_groups[each.group].name if each else "" for each in strongest]

    def moved_by(role: str) -> FloatArray:
        return np.isin(
            owners, [target.bones[role], *target.skeleton.descendants(target.bones[role])]
        )

    head, hands = moved_by("Head"), [moved_by(side + "Hand") for side in SIDES]
    faces, gaps = [face for face in faces if head[face[0]]], []
    held = touches[::_STRIDE, HAND_TO_PART[:, PARTS.index("head")]] > 0.9
    for sample, side in np.argwhere(held).tolist():
        bpy.context.scene.frame_set(1 + _STRIDE * sample)
        shown = (mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()) for mesh in meshes)
        points = np.array([each.matrix_world @ v.co for each in shown for v in each.data.vertices])
        tree = BVHTree.FromPolygons(points.tolist(), faces)
        gaps.append(min(tree.find_nearest(point)[3] for point in points[hands[side]].tolist()))
    return gaps
