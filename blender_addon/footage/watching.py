"""Watches a video and gathers the evidence."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import SolocapError
from ...core.evidence import HINTS, POINTS, Evidence
from ...core.sightings import solving_rate
from .background import BackgroundTracker
from .detector import Detector
from .edges import find_edges
from .frame_rates import nearest_standard
from .tracking import Tracker
from .video import open_video


def watch(path: Path, progress: Callable[[float], None]) -> Evidence:
    """`progress` is told the share of the video that has been watched."""
    rows: list[tuple[Any, ...]] = []
    stamps, edges = [], None
    with open_video(path) as video:
        tracker, background = Tracker(Detector()), BackgroundTracker()
        beat, due = 1 / solving_rate(video.fps), 0.0
        for frame in video.frames:
            stamps.append(frame.time)
            if frame.time < due:  # faster footage than the solver needs
                continue
            due = frame.time + beat - 0.5 / video.fps
            image = frame.image()
            size = (image.shape[1], image.shape[0])
            found = tracker.follow(image, frame.time)
            pixels, confidence = np.zeros((len(POINTS), 2)), np.zeros(len(POINTS))
            hints = np.zeros((len(POINTS), len(HINTS)))
            if found:
                pixels, hints = found.pixels, found.hints
                confidence = found.confidence * ((pixels >= 0) & (pixels <= size)).all(1)
            step = background.follow(image, pixels if found else None)
            if found and edges is None:
                edges, edge_frame = find_edges(image, pixels), len(rows)
            rows.append((frame.time, pixels, confidence, hints, step))
            progress(min(frame.time / (video.duration or np.inf), 1.0))
    if edges is None:
        raise SolocapError("no person was found")
    fps = nearest_standard(_usual_rate(np.diff(stamps)) if len(stamps) > 1 else video.fps)
    times, pixels, confidence, hints, steps = map(np.array, zip(*rows))
    frames = round(stamps[-1] * fps) + 1
    return Evidence(times, pixels, confidence, hints, steps, edges, edge_frame, size, fps, frames)


def _usual_rate(intervals: np.ndarray) -> float:
    """Dropped frames do not count, and a coarse clock averages out."""
    return float(1 / intervals[intervals < 1.4 * np.median(intervals)].mean())
