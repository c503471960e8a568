"""Watches a video and gathers the evidence."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...core.arrays import FloatArray, IntArray
from ...core.errors import SolocapError
from ...core.evidence import HINTS, POINTS, Evidence
from ...core.sightings import solving_rate
from .background import BackgroundTracker
from .detector import Detection, Detector
from .edges import find_edges
from .frame_rates import nearest_standard
from .tracking import Tracker
from .video import Video, open_video


def watch(path: Path, progress: Callable[[float], None]) -> Evidence:
    """`progress` is told the share of the video that has been watched."""
    stamps: list[float] = []
    rows: list[tuple[FloatArray, ...]] = []
    times, steps, edges = [], [], None
    # While the detector runs, a helper follows the last frame's background and reads the next.
    with open_video(path) as video, ThreadPoolExecutor(1) as helper:
        tracker, background = Tracker(Detector()), BackgroundTracker()
        images = _needed_images(video, stamps)
        coming = helper.submit(next, images, None)
        while arrived := coming.result():
            coming = helper.submit(next, images, None)
            time, image = arrived
            size = (image.shape[1], image.shape[0])
            found = tracker.follow(image, time)
            steps.append(helper.submit(background.follow, image, found.pixels if found else None))
            if found and edges is None:
                edges = helper.submit(find_edges, image, found.pixels), len(rows)
            times.append(time)
            rows.append(_row(found, size))
            progress(min(time / (video.duration or np.inf), 1.0))
    if edges is None:
        raise SolocapError("no person was found")
    fps = nearest_standard(_usual_rate(np.diff(stamps)) if len(stamps) > 1 else video.fps)
    pixels, confidence, hints = map(np.array, zip(*rows))
    return Evidence(
        np.array(times),
        pixels,
        confidence,
        hints,
        np.array([step.result() for step in steps]),
        edges[0].result(),
        edges[1],
        size,
        fps,
        round(stamps[-1] * fps) + 1,
    )


def _needed_images(video: Video, stamps: list[float]) -> Iterator[tuple[float, IntArray]]:
    """Frames at about the solver's rate, with their times. Every frame's time goes in `stamps`."""
    beat, due = 1 / solving_rate(video.fps), 0.0
    for frame in video.frames:
        stamps.append(frame.time)
        if frame.time >= due:
            due = frame.time + beat - 0.5 / video.fps
            yield frame.time, frame.image()


def _row(found: Detection | None, size: tuple[int, int]) -> tuple[FloatArray, ...]:
    """Pixels, confidence and hints. A point outside the picture counts as missing."""
    if not found:
        return (
            np.zeros((len(POINTS), 2)),
            np.zeros(len(POINTS)),
            np.zeros((len(POINTS), len(HINTS))),
        )
    inside = ((found.pixels >= 0) & (found.pixels <= size)).all(1)
    return found.pixels, found.confidence * inside, found.hints


def _usual_rate(intervals: FloatArray) -> float:
    """Dropped frames do not count, and a coarse clock averages out."""
    return float(1 / intervals[intervals < 1.4 * np.median(intervals)].mean())
