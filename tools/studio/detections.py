"""Films random shots and records what the real detector reports on them.

Each reel is a file of shots, seeded by its number. Reels that exist are skipped, so a run that was
stopped goes on where it was.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from solocap.blender_addon.footage.detectors.blazepose import BlazePose
from solocap.blender_addon.footage.detectors.detector import Box
from solocap.blender_addon.footage.tracking.tracker import Tracker
from solocap.blender_addon.system.files import replacing
from solocap.core.body import Body, paired
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.evidence.tracks import VISIBILITY_DEPTH
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, length, smooth, unit

from ..motion_data.corpus import Corpus
from ..motion_data.shots import ShotDrawer, Shots
from .figures import MakeHuman
from .renderer import Renderer, paint_scenery
from .twist import share_twist
from .wardrobe import any_colour, dress

FRAMES = 48
SHOTS_A_REEL = 25
_SIDE, _DETAIL = 320, 0.014  # pixels, and metres
_WIDEST_BAR = 48  # pixels, of something that stands before the performer


@dataclass(frozen=True)
class Detections:
    """Leading axes are (shots, frames), as in the `Shots` that they were made from."""

    rays: FloatArray  # (..., KEYPOINTS, 3), camera space
    confidence: FloatArray  # (..., KEYPOINTS)
    hints: FloatArray  # (..., KEYPOINTS, VISIBILITY_DEPTH)


def is_held_out(reel: int) -> bool:
    return reel % 16 == 0


def load_reels(folder: Path, held_out: bool) -> tuple[Shots, Detections]:
    reels = [
        np.load(p) for p in sorted(folder.glob("*.npz")) if is_held_out(int(p.stem)) == held_out
    ]
    shots, detections = (
        {field.name: np.concatenate([reel[field.name] for reel in reels]) for field in fields(kind)}
        for kind in (Shots, Detections)
    )
    return Shots(**shots), Detections(**detections)


class _Follower(Tracker):
    """Finding people is not what is being recorded, and would take a third of the time."""

    def _search(self, image: IntArray, time: float, recent: Box | None) -> None:
        return None


class Studio:
    def __init__(self) -> None:
        self._people = MakeHuman()
        self._renderer = Renderer(_SIDE, _SIDE)
        self._detector = BlazePose()

    def record(self, shots: Shots, rng: Generator) -> Detections:
        shape = (*shots.root.shape[:2], len(KEYPOINTS))
        seen = Detections(
            np.zeros((*shape, 3)) + rot.Z,
            np.zeros(shape),
            np.zeros((*shape, len(VISIBILITY_DEPTH))),
        )
        for shot in range(shape[0]):
            tracker, lost = _Follower(self._detector), True
            bottom = int(_SIDE * rng.uniform(0.5, 0.8)) if rng.random() < 0.07 else _SIDE
            for frame, (image, axes, focal, truth) in enumerate(self.frames(shots, shot, rng)):
                image[bottom:] = 0
                if lost:
                    tracker.expect(truth)
                found = tracker.follow(image, frame / 30)
                lost = not found or bool(
                    length(found.next_box.centre - truth.centre) > truth.side / 3
                )
                if found:
                    rays = np.column_stack(
                        [found.pixels - _SIDE / 2, np.full(len(KEYPOINTS), focal)]
                    )
                    seen.rays[shot, frame] = unit(rays) @ axes
                    seen.confidence[shot, frame] = found.confidence * (found.pixels[:, 1] < bottom)
                    seen.hints[shot, frame] = found.hints
        return seen

    def frames(
        self, shots: Shots, shot: int, rng: Generator
    ) -> Iterator[tuple[IntArray, FloatArray, float, Box]]:
        """Close-ups that follow the body: each image, its axes and focal, and the true crop."""
        body = Body(shots.proportions[shot, 0])
        character = dress(self._people.figure(body, rng), body, _DETAIL, rng)
        self._renderer.cast(character, body, shots.up[shot, 0], rng)
        scenery = paint_scenery(2 * _SIDE, _SIDE, rng)
        bars = rng.uniform(0, _SIDE, (rng.choice([0, 1, 4], p=[0.75, 0.12, 0.13]), 2, 2))
        bar_width = int(np.exp(rng.uniform(np.log(3), np.log(_WIDEST_BAR / max(len(bars), 1)))))
        bar_colour = 255 * any_colour(rng) ** 0.5
        blur, shutter = rng.uniform(0.5, 1.2), rng.choice([0.0, 0.5], p=[0.6, 0.4])

        places, rotations = shots.places[shot], share_twist(shots.rotations[shot])
        middles = smooth(places[:, 0], 2)
        for frame, middle in enumerate(middles):
            axes = rot.between(middle, rot.Z)
            focal = float(length(middle)) * _SIDE / 2.5
            slide = middle[0] / middle[2] - middles[:, 0].mean() / middles[:, 2].mean()
            left = int(np.clip(_SIDE / 2 + focal * slide, 0, _SIDE))
            behind = np.ascontiguousarray(scenery[:, left : left + _SIDE])
            here, turned = places[frame] @ axes.T, axes @ rotations[frame]
            image = self._renderer.draw(here, turned, focal, behind)
            step = places[frame] - places[max(frame - 1, 0)]
            if shutter and length(step).max() > 0.06:  # a second exposure stands in for motion blur
                earlier = turned + shutter * (axes @ rotations[frame - 1] - turned)
                ghost = self._renderer.draw(here - shutter * step @ axes.T, earlier, focal, behind)
                image = cv2.addWeighted(image, 0.6, ghost, 0.4, 0)
            for ends in bars + np.array([_SIDE / 2 - left, 0]):
                start, end = (ends + (ends - ends[::-1])).astype(int)
                cv2.line(image, start, end, bar_colour.tolist(), bar_width)
            yield cv2.GaussianBlur(image, (5, 5), blur), axes, focal, _framing(here, focal)


def _framing(places: FloatArray, focal: float) -> Box:
    pixels = places[:, :2] / places[:, 2:] * focal + _SIDE / 2
    hips, shoulders = pixels[paired("UpLeg")].mean(0), pixels[paired("Arm")].mean(0)
    return Box(hips, unit(shoulders - hips) * 1.25 * length(pixels - hips).max())


def record_reels(corpus: Corpus, folder: Path, reels: range) -> None:
    cv2.setNumThreads(1)
    studio = Studio()
    for reel in reels:
        if (path := folder / f"{reel:04}.npz").exists():
            continue
        rng = np.random.default_rng(reel)
        shots = ShotDrawer(corpus, corpus.chances(is_held_out(reel)), rng).draw(
            SHOTS_A_REEL, FRAMES
        )
        arrays = vars(studio.record(shots, rng)) | {
            f.name: getattr(shots, f.name) for f in fields(shots)
        }
        with replacing(path) as partial:
            np.savez(partial, **{name: array.astype("f4") for name, array in arrays.items()})
