"""What else happens to evidence: swaps, lost joints, gaps, cropped bodies and low frame rates."""

import numpy as np
from numpy.random import Generator

from solocap.core.geometry.arrays import BoolArray, FloatArray, fill_gaps
from solocap.core.lifting.swaps import ARMS_SWAPPED, FACING_SWAPPED, LEGS_SWAPPED, swap

from ..motion_data.shots import drift
from .imitation import DEPTH_CHANNELS


def spoil(report: FloatArray, rng: Generator) -> FloatArray:
    """`report` (shots, frames, POINTS, channels) with mishaps in some of its shots."""
    count, frames, points = report.shape[:3]

    def some(chance: float) -> BoolArray:
        return rng.random((count, 1)) < chance

    def bursts(rarest: float, commonest: float) -> BoolArray:
        wave = drift(rng, (count, frames), 10) + 0.4 * drift(rng, (count, frames), 1.5)
        return wave > rng.uniform(commonest, rarest, (count, 1))

    report = swap(report, FACING_SWAPPED * (some(0.08) & bursts(1.5, -1.0)), DEPTH_CHANNELS)
    report = swap(report, LEGS_SWAPPED * (some(0.1) & bursts(2.0, 0.6)))
    report = swap(report, ARMS_SWAPPED * (some(0.02) & bursts(2.0, 0.8)))

    confidence = report[..., 2]
    confidence *= ~(some(0.08)[..., None] & (drift(rng, (count, frames, points), 8) > 1.3))
    confidence *= ~(some(0.07) & bursts(1.6, 0.5))[..., None]
    length = rng.integers(8, frames, (count, 1))
    confidence *= ~(some(0.04) & (np.arange(frames) >= length))[..., None]  # a short clip
    confidence *= ~some(0.05)[..., None] | (report[..., 1] < rng.uniform(-0.2, 0.8, (count, 1, 1)))
    confidence *= ~some(0.03)[..., None] | (report[..., 1] > rng.uniform(-0.9, -0.5, (count, 1, 1)))
    edge = rng.normal(0.3, 0.2, (count, 1)) + 0.4 * drift(rng, (count, frames), 30)
    across = report[..., 0] * rng.choice([-1, 1], (count, 1, 1))
    confidence *= ~some(0.04)[..., None] | (across < edge[..., None])

    slow = np.flatnonzero(some(0.06))
    filmed = np.arange(frames) % rng.choice([2, 2, 3, 3, 5], (len(slow), 1)) == 0
    flat = report[slow].reshape(len(slow), frames, points * report.shape[-1])
    whole = fill_gaps((confidence[slow] > 0) * 1.0, filmed) > 0.999
    report[slow] = fill_gaps(flat, filmed).reshape(report[slow].shape)
    report[slow, ..., 2] *= whole
    return report
