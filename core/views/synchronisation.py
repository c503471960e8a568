"""Finds a view's offset in time, from the motion and from the sound."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from ..geometry.arrays import FloatArray, IntArray, dot, smooth
from .view import Placement, View

ENVELOPE_RATE = 200  # samples a second

_SLOW_FRAMES = 20.0  # what is slower than this is posture, and not motion
_NOISE = 0.015  # metres of a joint's apparent motion that mean nothing
_LEAST_S = 1.0  # of overlap
_PERFECT = 0.99
_CLEAR, _ECHO_S = 1.6, 0.1  # times that a sound's peak must exceed any other, beyond these seconds


def _motion(view: View, rate: float) -> tuple[FloatArray, FloatArray]:
    """The joints' motion (frames, JOINTS, 3) in the view's world, and where it is seen."""
    seconds = np.arange(int(view.seconds[-1] * rate) + 1) / rate
    estimate = view.estimate(seconds, Placement.unmoved())
    joints = estimate.joints - smooth(estimate.joints, _SLOW_FRAMES)
    return joints * estimate.seen[:, None, None], estimate.seen


@dataclass(frozen=True)
class Peak:
    """An offset at which two views' motions agree better than just before or after."""

    offset: float  # the take's seconds at the view's first frame
    correlation: float
    score: float  # grows with the correlation and with the overlap


def motion_peaks(first: View, view: View) -> list[Peak]:
    """The peaks of two views' correlation, under the best turn about Z. The best comes first."""
    rate = first.evidence.timeline.rate
    (one, one_seen), (other, other_seen) = _motion(first, rate), _motion(view, rate)
    level = _summed(*(each[..., 0] + 1j * each[..., 1] for each in (one, other)))
    product = abs(level) + _summed(one[..., 2], other[..., 2])
    own, others = ((dot(each, each) + _NOISE**2).sum(1) for each in (one, other))
    energy = _summed(own, other_seen**2).clip(1e-9) * _summed(one_seen**2, others).clip(1e-9)
    correlation = (product / np.sqrt(energy)).clip(0, _PERFECT)
    overlap = _summed(one_seen, other_seen).clip(0) / rate
    enough = overlap >= min(_LEAST_S, overlap.max() / 2)
    scores = -np.log(1 - correlation**2) * np.sqrt(overlap) * enough
    lags = _lags(one, other)
    places = 1 + np.flatnonzero(((scores == maximum_filter1d(scores, 3)) & (scores > 0))[1:-1])
    return [
        Peak((lags[at] + _vertex(product[at - 1 : at + 2])) / rate, correlation[at], scores[at])
        for at in places[np.argsort(-scores[places])]
    ]


def sound_offset(first: FloatArray, other: FloatArray) -> float | None:
    """The seconds into the `first` sound at which the `other` starts, or None if it is not clear.

    Both are onset envelopes at `ENVELOPE_RATE`.
    """
    products = _summed(first - first.mean(), other - other.mean())
    best, lags = int(products.argmax()), _lags(first, other)
    elsewhere = products[abs(lags - lags[best]) > _ECHO_S * ENVELOPE_RATE]
    if products[best] <= _CLEAR * elsewhere.max(initial=0) or not len(elsewhere):
        return None
    return float(lags[best] / ENVELOPE_RATE)


def _lags(one: FloatArray, other: FloatArray) -> IntArray:
    return np.arange(1 - len(other), len(one))


def _summed(one: FloatArray, other: FloatArray) -> FloatArray:
    """The cross-correlation of two series (frames, ...) at their `_lags`, summed over columns.

    `scipy.signal` has this too, but importing it would add 0.4 seconds to every command.
    """
    size = fft.next_fast_len(len(one) + len(other) - 1)
    spectra = fft.fft(one, size, 0) * fft.fft(other, size, 0).conj()
    products = fft.ifft(spectra.reshape(size, -1).sum(1))[_lags(one, other)]
    return products if np.iscomplexobj(one) else products.real


def _vertex(three: FloatArray) -> float:
    """Where the parabola through three samples has its top, from the middle one."""
    curvature = min(float(np.diff(three, 2)[0]), -1e-9)
    return float(np.clip((three[0] - three[2]) / curvature / 2, -0.5, 0.5))
