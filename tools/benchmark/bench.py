"""The benchmark's cases and its own scorer, and tables to show results in."""

import runpy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from solocap.blender_addon.jobs.pipeline import gather
from solocap.core.capture import capture
from solocap.core.evidence.tracks import Evidence
from solocap.core.geometry.arrays import FloatArray
from solocap.core.settings import Reading, Settings
from solocap.core.take.take import Take

SETS = ("lab", "stage", "balance", "parkour", "action", "humaneva")
HARD_SETS = ("stage", "action", "parkour", "balance")
FIGURES = ("pose_mm", "limb_deg", "reach_deg", "world_mm", "tilt_deg", "accel_m_s2", "slide_cm_s")
KEYPOINT_FPS = 60


@dataclass(frozen=True)
class Bench:
    shared: Path
    work: Path
    peer: Path | None = None

    @cached_property
    def scorer(self) -> dict[str, Any]:
        return runpy.run_path(str(self.shared / "bench/score.py"))

    @cached_property
    def detail_scorer(self) -> dict[str, Any]:
        sys.path.append(str(self.shared / "bench"))  # it imports the other scorer
        return runpy.run_path(str(self.shared / "bench/score_detail.py"))

    def folder(self, name: str) -> Path:
        return self.shared / "bench" / name

    def sources(self, name: str) -> list[Path]:
        folder = self.folder(name)
        return sorted([*folder.glob("*/video.mp4"), *folder.glob("*/keypoints.json")])

    def truth(self, source: Path) -> dict[str, FloatArray]:
        return dict(np.load(source.with_name("truth.npz")))

    def takes(self, name: str) -> list[tuple[Path, Take]]:
        return [(source, _take_of(source)) for source in self.sources(name)]

    def figures(self, source: Path, rate: float, joints: FloatArray) -> FloatArray:
        truth = self.truth(source)
        found = self.scorer["figures"](
            np.arange(len(joints)) / rate, joints, truth["times"], truth["joints"]
        )
        return np.array([found[name] for name in FIGURES])

    def pose_mm(self, joints: FloatArray, truth: FloatArray) -> FloatArray:
        """Of each pose."""
        scale, rotation, shift = self.scorer["similarity"](
            joints, np.broadcast_to(truth, joints.shape)
        )
        return 1000 * np.linalg.norm(scale * joints @ rotation + shift - truth, axis=-1).mean(-1)


@cache
def _take_of(source: Path) -> Take:
    return capture(evidence_of(source), Settings(search="off"))


@cache
def evidence_of(source: Path, fps: float = KEYPOINT_FPS) -> Evidence:
    return gather(source, Reading(fps), "standard", lambda _: None, 1, ())[0]


def table(header: Sequence[str], rows: Mapping[str, Any]) -> str:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else "-" if np.isnan(value) else f"{value:.1f}"

    lines = [
        header,
        ["---"] * len(header),
        *([name, *map(cell, row)] for name, row in rows.items()),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
