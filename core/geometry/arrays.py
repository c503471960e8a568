"""Array types, and small operations on vectors and time series."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

FloatArray = NDArray[Any]
IntArray = NDArray[Any]
BoolArray = NDArray[Any]


class Framewise:
    """The base of dataclasses whose every field is an array over the same frames."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, frames: slice | IntArray) -> Self:
        return type(self)(**{name: array[frames] for name, array in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **{name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        )


def length(vectors: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: FloatArray) -> FloatArray:
    return vectors / np.maximum(length(vectors), 1e-9)[..., None]


def dot(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.einsum("...i,...i->...", a, b)


def centred(points: FloatArray) -> FloatArray:
    """Points (..., n, 3) relative to their mean."""
    return points - points.mean(-2, keepdims=True)


def ramp(values: FloatArray | float, zero_at: float, one_at: float) -> FloatArray:
    """Rises linearly from 0 to 1 between the two values, and is constant outside them."""
    return np.clip((values - zero_at) / (one_at - zero_at), 0.0, 1.0)


def runs(mask: BoolArray) -> list[slice]:
    """The unbroken stretches in which `mask` holds."""
    padded = np.concatenate([[False], mask, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def interpolate(at: FloatArray, times: FloatArray, values: FloatArray) -> FloatArray:
    """Samples `values` (samples, ...) at other times, linearly inside and held outside."""
    position = np.interp(at, times, np.arange(len(times)))
    before = position.astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    share = (position - before).reshape((-1,) + (1,) * (values.ndim - 1))
    return values[before] * (1 - share) + values[after] * share


def fill_gaps(values: FloatArray, known: BoolArray) -> FloatArray:
    """Interpolates `values` (..., frames, n) across the frames that are not `known`."""
    count = known.shape[-1]
    frames = np.arange(count)
    before = np.maximum.accumulate(np.where(known, frames, -1), -1)
    after = np.minimum.accumulate(np.where(known, frames, count)[..., ::-1], -1)[..., ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == count, before, after)
    share = ((frames - before) / np.maximum(after - before, 1)).clip(0, 1)[..., None]
    ends = [
        np.take_along_axis(values, i.clip(0, count - 1)[..., None], -2) for i in (before, after)
    ]
    return ends[0] * (1 - share) + ends[1] * share


def smooth(values: FloatArray, frames: float, axis: int = 0) -> FloatArray:
    """Gaussian smoothing over time."""
    return gaussian_filter1d(values, frames, axis=axis, mode="nearest")


def ease(share: FloatArray) -> FloatArray:
    """The smoothstep function, which rises from 0 to 1 with level ends."""
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)


def soft_hinge(values: FloatArray, rounding: float) -> tuple[FloatArray, FloatArray]:
    """`max(values, 0)` with its corner rounded within `rounding` of zero, and its slopes.

    With a sharp corner, a solve would bounce on it from step to step.
    """
    slopes = ramp(values, -rounding, rounding)
    return rounding * slopes**2 + (values - rounding).clip(0), slopes
