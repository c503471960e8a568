"""Whole processes timed, and the long clips to time them on."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av

from solocap.blender_addon.footage.readers.video import Video, write_video

from .bench import Bench

SOLOCAP = Path(sys.executable).with_name("solocap")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(*command: object) -> Cost:
    """GNU time measures it: a child of this process would start with this process's memory."""
    with tempfile.NamedTemporaryFile("r") as record:
        started = time.perf_counter()
        words = ["/usr/bin/time", "-o", record.name, "-f", "%U %S %M", *map(str, command)]
        subprocess.run(
            words, check=True, capture_output=True, env=os.environ | {"GLOG_minloglevel": "3"}
        )
        user, system, peak_kb = map(float, record.read().split())
    return Cost(time.perf_counter() - started, user + system, peak_kb / 1024)


def capture_cost(*arguments: object) -> Cost:
    return cost_of(SOLOCAP, "capture", *arguments, "--overwrite")


def long_clip(bench: Bench, minutes: int) -> Path:
    """1080p at 30 frames a second: a real dance, played to and fro."""
    path = bench.work / f"long_{minutes}.mp4"
    if not path.exists() and minutes == 1:
        images = [
            frame.image() for frame in Video(bench.shared / "footage/dance_front.mp4").frames()
        ]
        write_video(islice(cycle(images + images[-2:0:-1]), 1800), 30, path)
    elif not path.exists():
        with av.open(path, "w") as movie:
            for minute in range(minutes):
                with av.open(long_clip(bench, 1)) as part:
                    source = part.streams.video[0]
                    stream = (
                        movie.streams.video[0] if minute else movie.add_stream_from_template(source)
                    )
                    shift = minute * (source.duration or 0)
                    for packet in (each for each in part.demux(source) if each.size):
                        packet.pts = (packet.pts or 0) + shift
                        packet.dts = (packet.dts or 0) + shift
                        packet.stream = stream
                        movie.mux(packet)
    return path


def long_take(bench: Bench) -> Path:
    if not (path := bench.work / "long_1.solocap").exists():
        capture_cost(long_clip(bench, 1), "-o", path)
    return path
