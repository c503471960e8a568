"""Imitates the detector, so that all of the corpus can be trained on without rendering it.

A small network learns from the rendered shots what the detector typically reports on a pose, and
how far it strays. The straying itself is replayed: each imitated shot blends the courses of two
rendered shots' errors, with their bursts, lapses and swaps of left and right.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import expit, logit

from solocap.core.body import JOINTS, sites
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, IntArray, length
from solocap.core.lifting.swaps import find_swaps, swap

from ..motion_data.shots import Shots
from ..studio.detections import Detections
from .misreading import misread

# Roughly where the other points lie: on which bone, and where on the left one.
_ANCHORS = {
    "nose": ("Head", (0.0, -0.11, 0.03)),
    "eye": ("Head", (0.032, -0.085, 0.065)),
    "ear": ("Head", (0.075, 0.0, 0.05)),
    "pinky": ("Hand", (0.08, 0.03, 0.0)),
    "index": ("Hand", (0.1, -0.02, 0.0)),
    "thumb": ("Hand", (0.06, -0.04, -0.01)),
    "heel": ("Foot", (0.0, 0.04, -0.05)),
    "toe": ("Foot", (0.0, -0.17, -0.06)),
}
# A report's channels: X and Y in metres at the hips' distance, confidence, then the hints.
_CHANNEL_SIZES = np.array([0.05, 0.05, 1.0, 2.0, 0.08, 0.1], "f4")
DEPTH_CHANNELS = slice(4, 6)
_FIT_STEPS = 4000
_BLEND = 0.6  # radians towards a second shot's errors, or the network would learn each by heart


@dataclass(frozen=True)
class Sight:
    """Shots as seen along the ray to the hips. Leading axes are (shots, frames)."""

    axes: FloatArray  # (..., 3, 3), from camera space
    distance: FloatArray  # (..., 1, 1), of the hips
    anchors: (
        FloatArray  # (..., KEYPOINTS, 3), X and Y as they project to that distance; Z from there
    )

    @classmethod
    def of(cls, shots: Shots) -> "Sight":
        anchors = [shots.places[:, :, JOINTS]]
        for name in KEYPOINTS.names[len(JOINTS) :]:
            side, _, part = name.rpartition("_")
            bone_name, offset = _ANCHORS[part]
            bone = sites(bone_name if bone_name == "Head" else side.title() + bone_name)
            sided = np.array(offset) * (-1 if side == "right" else 1, 1, 1)
            anchors.append(
                shots.places[:, :, bone] + rot.rotate(shots.rotations[:, :, bone], sided)
            )
        axes, distance = rot.between(shots.root, rot.Z), length(shots.root)[..., None, None]
        seen = np.concatenate(anchors, 2) @ rot.inverse(axes)
        seen[..., :2] *= distance / np.maximum(seen[..., 2:], 0.3)
        seen[..., 2:] -= distance
        return cls(axes, distance, seen.astype("f4"))

    def report(self, seen: Detections) -> FloatArray:
        """(..., KEYPOINTS, channels)."""
        rays = seen.rays @ rot.inverse(self.axes)
        plane = rays[..., :2] / np.maximum(rays[..., 2:], 0.1) * self.distance
        return np.concatenate([plane, seen.confidence[..., None], seen.hints], -1, dtype="f4")

    def detections(self, report: FloatArray) -> Detections:
        """The inverse of `report`."""
        rays = np.concatenate([report[..., :2] / self.distance, np.ones_like(report[..., :1])], -1)
        return Detections(rays @ self.axes, report[..., 2], report[..., 3:])


class Imitation:
    def __init__(self, shots: Shots, seen: Detections) -> None:
        """The second half of the shots are the first half's mirror images."""
        sight = Sight.of(shots)
        report = sight.report(seen)
        joints = report[..., : len(JOINTS), :]
        swaps = find_swaps(joints[..., :2], joints[..., 2] > 0, sight.anchors[..., :2])
        report = swap(report, swaps, DEPTH_CHANNELS)
        found = report[..., 2] > 0
        report[..., :2] -= sight.anchors[..., :2]
        report[..., 2:4] = logit(report[..., 2:4].clip(1e-3, 1 - 1e-4))
        report /= _CHANNEL_SIZES
        # On the shots that it was fitted to, the errors would look smaller than they are.
        fitted = np.arange(len(report)) % (len(report) // 2) < len(report) // 5
        self._network = _fit(_describe(sight.anchors[fitted]), report[fitted], found[fitted])
        typical, spread = self._expect(sight.anchors[~fitted])
        self._found, self._swaps = found[~fitted], swaps[~fitted]
        self._strays = (report[~fitted] - typical) / spread * self._found[..., None]

    def _expect(self, anchors: FloatArray) -> tuple[FloatArray, FloatArray]:
        with torch.no_grad():
            typical, log_spread = _split(self._network(torch.from_numpy(_describe(anchors))))
        return typical.numpy(), log_spread.exp().numpy()

    def _donors(self, count: int, frames: int, rng: Generator) -> tuple[IntArray, IntArray]:
        """Rendered shots, each played to and fro from any frame at about its pace."""
        last = self._strays.shape[1] - 1
        pace = rng.choice([1.0, 1.0, 0.7, 1.4], (count, 1))
        played = rng.integers(2 * last, size=(count, 1)) + (pace * np.arange(frames)).astype(int)
        return rng.integers(len(self._strays), size=(count, 1)), abs(played % (2 * last) - last)

    def report(
        self, sight: Sight, bias: FloatArray, noise: FloatArray, rng: Generator
    ) -> FloatArray:
        """`bias` and `noise` (shots,) scale the typical and the stray error, 1 being real."""
        count, frames = sight.anchors.shape[:2]
        donor, other = (self._donors(count, frames, rng) for _ in range(2))
        blend = rng.normal(0, _BLEND, (count, 1, 1, 1)).astype("f4")
        stray = np.cos(blend) * self._strays[donor] + np.sin(blend) * self._strays[other]
        bias, noise = bias[:, None, None, None], noise[:, None, None, None]
        stray *= self._expect(sight.anchors)[1] * _CHANNEL_SIZES
        stray[..., :2] = noise * stray[..., :2].clip(-0.8, 0.8)
        believed, stray[..., :2] = misread(sight.anchors, stray[..., :2], rng)
        report = self._expect(believed)[0] * _CHANNEL_SIZES
        report[..., :2] = believed[..., :2] + bias * report[..., :2]
        report += stray
        report[..., 2:4] = expit(report[..., 2:4])
        report[..., 2] *= self._found[donor] | (noise[..., 0] == 0)
        return swap(report, self._swaps[donor] * (noise[..., 0, 0] > 0.3), DEPTH_CHANNELS)


def _describe(anchors: FloatArray) -> FloatArray:
    speed = length(np.gradient(anchors[..., :2], axis=1))
    return np.concatenate([3 * anchors.reshape(*speed.shape[:2], -1), 10 * speed.clip(0, 0.3)], -1)


def _split(output: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    typical, log_spread = output.unflatten(-1, (2, len(KEYPOINTS), -1)).unbind(-3)
    return typical, log_spread.clamp(-3, 1.5)


def _fit(poses: FloatArray, reports: FloatArray, found: BoolArray) -> torch.nn.Module:
    """By the likelihood of a Laplace distribution, so that lapses do not drag the typical."""
    x, y, mask = (torch.from_numpy(a).flatten(0, 1) for a in (poses, reports, found))
    sizes = [x.shape[1], 256, 256, 256]
    layers = [m for a, b in pairwise(sizes) for m in (torch.nn.Linear(a, b), torch.nn.GELU())]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(sizes[-1], 2 * y[0].numel()))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_FIT_STEPS)
    for _ in range(_FIT_STEPS):
        batch = torch.randint(len(x), (256,))
        typical, log_spread = _split(network(x[batch]))
        loss = (y[batch] - typical).abs() / log_spread.exp() + log_spread
        optimiser.zero_grad()
        (loss * mask[batch, :, None]).mean().backward()
        optimiser.step()
        schedule.step()
    return network
