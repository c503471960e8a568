"""How much a pick says about the frames around its own."""

from dataclasses import replace

import numpy as np

from ..arrays import FloatArray, runs, smooth
from ..lifting.candidates import Candidates
from .choices import Pick
from .selection import changes, follow

# What weakens a pick; fitted on rendered shots, to the picks that their truth would make.
_MOVED = 0.3  # metres by which a limb's two bones differ from those on the picked frame
_CAUGHT_UP = 0.5  # times the share of the pick that the first candidate has made by itself
_SURER = 0.5  # exponent on the doubt that is left
_FAINTEST = 0.2  # share at which a pick ends
_STEADY_FRAMES = 1.5
_OFFERED = 0.4  # how far a fading pick drifts with its like on each frame


def spread(candidates: Candidates, pick: Pick) -> Pick:
    """The pick, fading, over the frames around its own that have the same ambiguity."""
    shares, at = _shares(candidates, pick), pick.frame - pick.first
    run = next(run for run in runs(shares > _FAINTEST) if run.start <= at < run.stop)
    return replace(pick, first=pick.first + run.start, last=pick.first + run.stop - 1, fades=True)


def course(candidates: Candidates, pick: Pick) -> tuple[FloatArray, FloatArray]:
    """Over its range: its change (frames, JOINTS, 3) to the first candidate, and its share."""
    offered, away = follow(candidates, pick), np.arange(pick.first, pick.last + 1) - pick.frame
    picked, steady = offered[away == 0], smooth(offered, _STEADY_FRAMES)
    near = np.exp(-((away / (2 * _STEADY_FRAMES)) ** 2))[:, None, None]
    change = steady + near * (picked - steady[away == 0])
    if not pick.fades:  # in a like pose it holds, whether or not its like is among the candidates
        alike = np.exp(-_moved(candidates, pick)[0])[:, None, None]
        return change + alike * (picked - change), np.ones(len(away))
    return picked + _OFFERED * (change - picked), _shares(candidates, pick)


def _bones(joints: FloatArray) -> FloatArray:
    """(..., limbs, 6)."""
    return np.diff(joints.reshape(*joints.shape[:-2], 4, 3, 3), axis=-2).reshape(-1, 4, 6)


def _moved(candidates: Candidates, pick: Pick) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Over its range: how far its limbs have left their pose, and come round to it; their doubt.

    Limbs count as far as the pick moves them.
    """
    frames, at = slice(pick.first, pick.last + 1), pick.frame - pick.first
    [change] = _bones(changes(candidates.joints[pick.frame], pick.limb)[pick.candidate])
    firsts, sizes = _bones(candidates.joints[frames, 0]), (change**2).sum(1) + 1e-6
    moved, weights = firsts - firsts[at], sizes / sizes.sum()
    caught_up = ((moved * change).sum(2) / sizes).clip(0)
    left = (moved**2).sum(2) / _MOVED**2
    return left @ weights, caught_up @ weights, candidates.doubt[frames] @ weights


def _shares(candidates: Candidates, pick: Pick) -> FloatArray:
    """1 on the picked frame, and never rising away from it."""
    left, caught_up, doubt = _moved(candidates, pick)
    doubt, at = smooth(doubt, _STEADY_FRAMES) + 0.01, pick.frame - pick.first
    shares = np.exp(-left - _CAUGHT_UP * caught_up) * (doubt / doubt[at]) ** _SURER
    shares[at] = 1
    before, after = (np.minimum.accumulate(side) for side in (shares[at::-1], shares[at:]))
    return np.concatenate([before[:0:-1], after])
