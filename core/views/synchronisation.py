"""Finds a view's offset in time, from the motion and from the sound."""

import numpy as np
from scipy.signal import correlate, correlation_lags

from ..geometry.arrays import FloatArray, dot, smooth
from .view import Placement, View

_SLOW_FRAMES = 20.0  # what is slower than this is posture, and not motion
_NOISE = 0.015  # metres of a joint's apparent motion that mean nothing
_LEAST_S, _LEAST_SHARE = 1.0, 0.1


def _motion(view: View, rate: float) -> tuple[FloatArray, FloatArray]:
    """The joints' motion (frames, JOINTS, 3) in the view's world, and where it is seen."""
    seconds = np.arange(int(view.seconds[-1] * rate) + 1) / rate
    estimate = view.estimate(seconds, Placement.unmoved())
    joints = estimate.joints - smooth(estimate.joints, _SLOW_FRAMES)
    return joints * estimate.seen[:, None, None], estimate.seen


def correlations(first: View, view: View) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Every offset in seconds, with the correlation of the two motions and their overlap in seconds.

    The correlation is that for the best turn about the vertical.
    """
    rate = first.evidence.timeline.rate
    (one, one_seen), (other, other_seen) = _motion(first, rate), _motion(view, rate)

    def summed(a: FloatArray, b: FloatArray) -> FloatArray:
        return np.sum(
            [
                correlate(*pair, method="fft")
                for pair in zip(np.atleast_2d(a.T), np.atleast_2d(b.T))
            ],
            0,
        )

    level = summed(*(each[..., 0] + 1j * each[..., 1] for each in (one, other)))
    product = abs(level) + summed(one[..., 2], other[..., 2])
    own, others = ((dot(each, each) + _NOISE**2).sum(1) for each in (one, other))
    energy = summed(own, other_seen**2).clip(1e-9) * summed(one_seen**2, others).clip(1e-9)
    offsets = correlation_lags(len(one), len(other)) / rate
    return offsets, product / np.sqrt(energy), summed(one_seen, other_seen) / rate
