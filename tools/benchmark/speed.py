"""Time and memory: of each stage on one long clip, and of the whole command on every set."""

import multiprocessing
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from solocap.blender_addon.footage.video import open_video, write_video
from solocap.blender_addon.pipeline import capture
from solocap.core.settings import Settings

from .bench import SETS, Bench, run_command, table

_LONG_FRAMES = 1800


def report(bench: Bench) -> Iterator[str]:
    rows = {}
    for name in SETS:
        frames, started = 0, time.perf_counter()
        for source in bench.sources(name):
            run_command(source, bench.work / "speed.fbx")
        seconds = time.perf_counter() - started
        for source in bench.sources(name):
            frames += _frames(source)
        rows[name] = [str(len(bench.sources(name))), str(frames), seconds, frames / seconds]
    yield table(["set", "clips", "frames", "seconds", "frames/s"], rows)

    long = bench.work / "long.mp4"
    if not long.exists():
        with open_video(bench.shared / "footage/dance_front.mp4") as video:
            images = [frame.image() for frame in video.frames]
        to_and_fro = images + images[-2:0:-1]
        write_video((to_and_fro[i % len(to_and_fro)] for i in range(_LONG_FRAMES)), 30, long)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool.apply(_stages, (long, bench.work / "speed.fbx"))


def _frames(source: Path) -> int:
    if source.suffix == ".json":
        return len(np.load(source.with_name("truth.npz"))["times"])
    with open_video(source) as video:
        return sum(1 for _ in video.frames)


def _stages(source: Path, output: Path) -> str:
    marks: dict[str, tuple[float, float, float]] = {}

    def begin(stage: str, _: float = 0.0) -> None:
        if stage not in marks:
            peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
            Path("/proc/self/clear_refs").write_text("5")  # Linux measures the peak afresh
            marks[stage] = time.perf_counter(), time.process_time(), int(peak_kb) / 1024

    take = capture(source, Settings(), progress=begin)
    begin("keys and FBX")
    from solocap.blender_addon.scene.export import write_take

    write_take(take, "long", output)
    begin("end")
    rows = {}
    for (stage, start), (_, end) in pairwise(marks.items()):
        rows[stage] = [*(1000 * (np.subtract(end, start)[:2]) / _LONG_FRAMES), end[2]]
    each = np.array(list(rows.values()))
    rows["whole job"] = [*each[:, :2].sum(0), each[:, 2].max()]
    return table(["stage", "ms a frame", "CPU ms a frame", "peak MB"], rows)
