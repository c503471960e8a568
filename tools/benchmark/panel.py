"""How long the panel's work takes on a one-minute take, through its operators."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from solocap.blender_addon.system.libraries import STDOUT, silenced

from .bench import Bench, table
from .timing import long_take

_ENABLE = """
import bpy, os, time, solocap
started = time.perf_counter()
solocap.register()
print(time.perf_counter() - started, flush=True)
os._exit(0)
"""


def _ms(work: Callable[..., Any], **arguments: Any) -> float:
    started = time.perf_counter()
    work(**arguments)
    return 1000 * (time.perf_counter() - started)


def _timings(bench: Bench, rig_file: Any) -> dict[str, float]:
    import bpy

    from solocap.blender_addon.scene.ghosts import ghosts, offer_at
    from solocap.blender_addon.scene.rig_files import open_empty, open_rig
    from solocap.blender_addon.scene.stored import Record
    from solocap.blender_addon.scene.takes import add_take, new_rig
    from solocap.blender_addon.ui.reporting import review_of
    from solocap.core.settings import Keying
    from solocap.core.storage import take_file

    take = take_file.load(long_take(bench).read_bytes())
    record = Record("long", "", Keying(rate=30))
    open_empty()
    context, ops = bpy.context, bpy.ops.solocap
    rig = (
        open_rig(rig_file, None)
        if rig_file
        else new_rig(context, take, "long", record.keying, False)
    )
    context.view_layer.objects.active, scene = rig, context.scene
    found = {"retarget and key": _ms(lambda: add_take(context, rig, take, record, {}))}
    found["take in the .blend, MB"] = (
        sum(len(e) for e in rig.animation_data.action.values() if isinstance(e, bytes)) / 1e6
    )

    def at(frame: int, operator: Any, **arguments: Any) -> float:
        scene.frame_set(frame)
        scene.solocap.range_first, scene.solocap.range_last = frame - 60, frame + 60
        return _ms(lambda: (operator(**arguments), bpy.ops.ed.undo_push()))

    bpy.ops.ed.undo_push()
    frames = range(100, 1700, 200)
    found["pick, the slowest of 8"] = max(
        at(frame, ops.pick, candidate=1 + frame % 7) for frame in frames
    )
    ops.clear()
    found["pick over a range of 4 s"] = sorted(
        at(f + 100, ops.pick, candidate=2, scope="range") for f in frames
    )[4]

    def pin(frame: int) -> float:
        scene.frame_set(frame)
        hand = rig.matrix_world @ rig.pose.bones[review_of(context).record.roles["LeftHand"]].head
        shoulder = (
            rig.matrix_world @ rig.pose.bones[review_of(context).record.roles["LeftArm"]].head
        )
        return at(frame, ops.pin, role="LeftHand", location=hand.lerp(shoulder, 0.35))

    ops.clear()
    pins = sorted(map(pin, frames))
    found["pin, the median of 8"], found["pin, the slowest of 8"] = pins[4], pins[-1]
    found["Apply to Similar"] = at(frames[-1], ops.apply_to_similar)
    ops.clear()

    def overlays() -> None:
        for frame in range(400, 500):
            review = review_of(context)
            ghosts(review, offer := offer_at(review, frame, 1))
            offer.descriptions(False), review.stretches(), review.state_at(frame)

    found["a frame's ghosts and list"] = _ms(overlays) / 100
    at(50, ops.search)
    found["Search Harder on a frame"] = at(900, ops.search)
    found["Adjust"] = _ms(ops.adjust, lean=0.05)
    ops.clear()
    found["re-solve"] = _ms(ops.resolve, smooth_arms=2)
    for kind in ("fbx", "glb", "bvh"):
        found[f"export {kind.upper()}"] = _ms(
            ops.export, filepath=str(bench.work.absolute() / f"long.{kind}")
        )
    found["key with a 1 cm tolerance"] = _ms(ops.resolve, tolerance=0.01)
    found["  keys left, %"] = _share_of_keys(rig.animation_data.action)
    found["key a loop"] = _ms(ops.resolve, loop=True, use_tolerance=False)
    return found


def _share_of_keys(action: Any) -> float:
    from solocap.blender_addon.scene.compat import all_curves

    counts = [count for curve in all_curves(action) if (count := len(curve.keyframe_points)) > 1]
    return 100 * sum(counts) / len(counts) / action.frame_range[1]


def report(bench: Bench) -> Iterator[str]:
    import solocap

    from .rigs import rigify_file

    rigs = {
        "default armature": None,
        "Mixamo": bench.shared / "rigs/mixamo_samba.fbx",
        "Rigify": rigify_file(bench),
    }
    solocap.register()
    with silenced(STDOUT):
        found = [_timings(bench, path) for path in rigs.values()]
    solocap.unregister()
    enabling = float(
        subprocess.run([sys.executable, "-c", _ENABLE], capture_output=True).stdout.split()[-1]
    )
    yield table(
        ["ms", *rigs],
        {"enable the add-on": [1000 * enabling, "", ""]}
        | {n: [each[n] for each in found] for n in found[0]},
    )
