"""From the search's coarse pose to an exact one, with the continuous solver."""

import numpy as np

from ..arrays import FloatArray, IntArray
from ..lifting.anatomy import with_lengths
from ..lifting.bases import Bases
from ..lifting.sparse import Problem, Terms, lift
from .heat import HeatMaps

_TERMS = Terms(sparsity=0.03, limbs=10.0, prior=0.01, rounding=0.03, iterations=6)
_COARSE = np.array([0.08, 0.08, 0.06])  # metres, of the search's pose
_WARM = 0.03  # heat that a peak must give at a joint, to be that joint's


def finish(
    maps: HeatMaps, coarse: FloatArray, lengths: FloatArray, bases: Bases
) -> tuple[FloatArray, IntArray]:
    """The pose fitted to the peaks that it is on, and which those are; -1 where it is on none."""
    given = maps.from_peaks(maps.project(coarse))
    peaks = np.where(given.max(-1) > _WARM, given.argmax(-1), -1)
    points, weights = maps.peaks[range(12), peaks], maps.heat[range(12), peaks] * (peaks >= 0)
    problem = Problem(
        points[None, None],
        weights[None, None],
        lengths,
        coarse[None, None],
        _COARSE,
        np.full((1, 1), maps.nearness),
    )
    joints = with_lengths(lift(problem, bases, _TERMS).joints[0, 0], lengths)
    shift = np.average(points - maps.project(joints), axis=0, weights=weights + 1e-9)
    return joints + np.append(shift, 0), peaks
