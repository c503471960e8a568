"""Time and memory: of the whole command beside MediaPipe, and of each stage."""

import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from solocap.blender_addon.footage.detectors.blazepose import BlazePose
from solocap.blender_addon.footage.detectors.detector import Box
from solocap.blender_addon.footage.readers.video import Video
from solocap.blender_addon.jobs.batch import cores
from solocap.blender_addon.jobs.job import Job, Options

from .bench import KEYPOINT_FPS, Bench, table
from .timing import capture_cost, cost_of, long_clip

_MINUTE = 1800  # frames
_QUALITIES = ("standard", "draft")
_BODY_ONLY = ("--hands", "relaxed", "--face", "off")
_INTERFACES = {
    "by the API": "import sys, solocap.api; solocap.api.capture(*sys.argv[1:], overwrite=True)",
    "by the panel's operators": """
import os, sys, bpy, solocap
solocap.register()
bpy.context.scene.render.fps = 30
bpy.ops.solocap.capture(filepath=sys.argv[1])
bpy.ops.solocap.export(filepath=sys.argv[2])
os._exit(0)
""",
}


def _beside_the_peer(bench: Bench) -> str:
    stage, folder = bench.sources("stage"), bench.work / "speed"
    close = [*bench.sources("gestures"), *sorted((bench.shared / "footage/signs").iterdir())]
    # Each has its commands' clips, and whether hands and face are captured too.
    jobs = {
        "body only: stage, one command": ([stage], False),
        "body only: stage, a command a clip": ([[clip] for clip in stage], False),
        "body only: a minute of 1080p": ([[long_clip(bench, 1)]], False),
        "defaults: gestures and signs, one command": ([close], True),
    }
    rows = {}
    for name, (commands, details) in jobs.items():
        count = sum(1 for each in commands for clip in each for _ in Video(clip).frames())
        peer, script = (
            np.nan,
            (bench.folder("peer_mediapipe.py"), "holistic" if details else "full"),
        )
        if bench.peer:
            peer = sum(cost_of(bench.peer, *script, folder, *each).seconds for each in commands)
        options = ("-o", folder, *(() if details else _BODY_ONLY))
        ours = [
            sum(capture_cost(*each, *options, "--quality", q).seconds for each in commands)
            for q in _QUALITIES
        ]
        rows[name] = [count / peer, *(f"{count / s:.1f} ({peer / s:.2f}x)" for s in ours)]
    shutil.rmtree(folder)
    return table(["frames/s", "MediaPipe, landmarks only", *_QUALITIES], rows)


def _small_and_large(bench: Bench) -> str:
    output = bench.work / "speed.fbx"
    inputs: dict[str, list[object]] = {
        "a photograph": [bench.shared / "footage/photo_yoga.jpg"],
        "two seconds of 1080p": [long_clip(bench, 1), "--trim", "0:2"],
        "seven seconds of keypoints": [bench.sources("humaneva")[4], "--fps", KEYPOINT_FPS],
        "a minute of 1080p": [long_clip(bench, 1)],
        "ten minutes of 1080p": [long_clip(bench, 10)],
    }
    rows = {
        name: vars(capture_cost(*arguments, "-o", output)).values()
        for name, arguments in inputs.items()
    }
    for name, script in _INTERFACES.items():
        for size, clip in (
            ("a photograph", inputs["a photograph"][0]),
            ("a minute", long_clip(bench, 1)),
        ):
            rows[f"{size}, {name}"] = vars(
                cost_of(sys.executable, "-c", script, clip, output.absolute())
            ).values()
    return table(["to FBX", "seconds", "CPU seconds", "peak MB"], rows)


def _stages(source: Path, output: Path) -> str:
    marks: dict[str, tuple[float, float, float]] = {}

    def begin(stage: str, _: float = 0.0) -> None:
        if stage not in marks:
            peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
            Path("/proc/self/clear_refs").write_text("5")  # Linux measures the peak afresh
            marks[stage] = time.perf_counter(), time.process_time(), int(peak_kb) / 1024

    from solocap.blender_addon.jobs.clip import run_job

    run_job(Job(source, output, Options(), overwrite=True, cores=cores()), begin)
    begin("end")
    rows = {}
    for (stage, start), (_, end) in pairwise(marks.items()):
        rows[stage] = [*(1000 * (np.subtract(end, start)[:2]) / _MINUTE), end[2]]
    each = np.array(list(rows.values()))
    rows["whole job"] = [*each[:, :2].sum(0), each[:, 2].max()]

    detector, image = BlazePose(threads=cores()), next(Video(source).frames()).image()
    started = np.array([time.perf_counter(), time.process_time()])
    for _ in range(100):
        detector.detect(image, Box(np.array([960.0, 540.0]), np.array([0.0, -540.0])))
    rows["the landmark model alone"] = [
        *(10 * (np.array([time.perf_counter(), time.process_time()]) - started)),
        np.nan,
    ]
    return table(["stage", "ms a frame", "CPU ms a frame", "peak MB"], rows)


def report(bench: Bench) -> Iterator[str]:
    yield _beside_the_peer(bench)
    yield _small_and_large(bench)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool.apply(_stages, (long_clip(bench, 1), bench.work / "speed.fbx"))
