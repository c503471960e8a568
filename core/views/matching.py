"""Finds when a further camera shows the performers, and which of its people each of them is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..errors import Mismatch
from .calibration import common_seconds, disagreement, first_placement
from .synchronisation import Peak, motion_peaks
from .view import Placement, View

_SAME_POSES = 1.25  # the greatest disagreement of one performance; others come to 1.5 and more
_SAME_MOTION = 0.5  # its least correlation
_RIVAL_SCORE, _RIVAL_POSES = 0.8, 1.1  # of the best offset's, at which another is as good
_SOUND_S = 0.1  # that a camera's sound may be off its pictures
_FEWEST_FRAMES = 8
_GIVE_OFFSET = "clap in view of both cameras next time, or give its offset"


@dataclass(frozen=True)
class Timing:
    """What is known of a view's offset apart from the motion, in seconds of the take."""

    given: float | None = None
    heard: float | None = None


def match(
    performers: Sequence[View], people: Sequence[View], timing: Timing
) -> dict[int, tuple[View, Placement]]:
    """By performer, the same person in another camera's footage, roughly placed.

    Someone whom that camera does not show is left out. Raises `Mismatch` if that is everyone.
    """
    offset = _offset(performers, people, timing)
    costs = np.array([[_cost(own, other, offset) for other in people] for own in performers])
    pairs = [pair for pair in zip(*linear_sum_assignment(costs)) if costs[pair] < _SAME_POSES]
    if not pairs:
        raise Mismatch(f"at an offset of {offset:.2f} s it does not show the same performance")
    return {
        int(own): (people[other], first_placement(performers[own], people[other], offset))
        for own, other in pairs
    }


def _cost(own: View, other: View, offset: float) -> float:
    if len(common_seconds(own, other, offset)) < _FEWEST_FRAMES:
        return 10 * _SAME_POSES
    return disagreement([own, other], [Placement.unmoved(), first_placement(own, other, offset)])


def _offset(performers: Sequence[View], people: Sequence[View], timing: Timing) -> float:
    if timing.given is not None:
        return timing.given
    found = [(motion_peaks(own, other), own, other) for own in performers for other in people]
    peaks, own, other = max(found, key=lambda each: each[0][0].score if each[0] else 0)
    if (heard := timing.heard) is not None:
        near = next((p.offset for p in peaks if abs(p.offset - heard) < _SOUND_S), heard)
        if min(_cost(one, two, near) for _, one, two in found) < _SAME_POSES:
            return near
    if not peaks or peaks[0].correlation < _SAME_MOTION:
        raise Mismatch(
            "its motion is not that of the first camera: it is another performance, it is "
            f"mirrored, or the performer hardly moves. If they hardly move, {_GIVE_OFFSET}"
        )
    _check_clear(peaks, own, other)
    return peaks[0].offset


def _check_clear(peaks: Sequence[Peak], own: View, other: View) -> None:
    best, *rest = peaks
    limit = _RIVAL_POSES * _cost(own, other, best.offset)
    for rival in (peak for peak in rest if peak.score > _RIVAL_SCORE * best.score):
        if _cost(own, other, rival.offset) < limit:
            raise Mismatch(
                f"the motion repeats, so it could start at {best.offset:.2f} s or at "
                f"{rival.offset:.2f} s; {_GIVE_OFFSET}"
            )
