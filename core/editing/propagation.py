"""Propagates a pick from its own frame to the frames around it."""

from dataclasses import dataclass

import numpy as np

from ..body import limb_bones
from ..geometry.arrays import FloatArray, runs, smooth
from ..lifting.candidates import Candidates, with_limb
from ..lifting.selection import select

# What weakens a pick. These were fitted to the picks that the truth of renders would make.
_MOVED = 0.3  # metres by which a limb's two bones differ from those on the picked frame
_CAUGHT_UP = 0.5  # times the share of the pick that the first candidate has made by itself
_SURER = 0.5  # exponent on the doubt that is left
_FAINTEST = 0.2  # share at which a pick ends
_STEADY_FRAMES = 1.5
_DRIFT = 0.4  # how far a fading pick follows its like on each frame
_SMOOTHNESS = 3.0


@dataclass(frozen=True)
class Propagation:
    """A pose that was picked on one frame, among the candidates of a run of frames."""

    candidates: Candidates
    at: int  # the picked frame, counted from the run's first
    pose: FloatArray  # (JOINTS, 3)
    limb: int | None

    def extent(self) -> slice:
        """The frames around the pick that have the same ambiguity."""
        lasting = runs(self._shares() > _FAINTEST)
        return next(run for run in lasting if run.start <= self.at < run.stop)

    def course(self, fades: bool) -> tuple[FloatArray, FloatArray]:
        """The change (frames, JOINTS, 3) that it makes to the first candidate, and its share."""
        picked, away = self._change(), np.arange(len(self.candidates)) - self.at
        likes = smooth(self._likes(), _STEADY_FRAMES)
        near = np.exp(-((away / (2 * _STEADY_FRAMES)) ** 2))[:, None, None]
        change = likes + near * (picked - likes[self.at])
        if fades:
            return picked + _DRIFT * (change - picked), self._shares()
        # In a like pose it holds, whether or not its like is among the candidates.
        alike = np.exp(-self._departure()[0])[:, None, None]
        return change + alike * (picked - change), np.ones(len(away))

    def _change(self) -> FloatArray:
        first = self.candidates.joints[self.at, 0].astype(float)
        return (self.pose if self.limb is None else with_limb(first, self.limb, self.pose)) - first

    def _likes(self) -> FloatArray:
        """On each frame, the change of the candidate that goes on from the pick."""
        poses, costs = self.candidates.of(self.limb)
        changes, picked = (poses - poses[:, :1]).astype(float), self._change()
        changes[self.at] = picked
        size = max((picked**2).sum(), 1e-6)
        unlike = np.where(np.isfinite(costs), ((changes - picked) ** 2).sum((2, 3)) / size, np.inf)
        return changes[range(len(changes)), select(changes, unlike, _SMOOTHNESS / size)]

    def _departure(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """How far the limbs have left their pose, how far they have come round, and their doubt.

        Each limb counts by how far the pick moves it.
        """
        change, firsts = limb_bones(self._change()), limb_bones(self.candidates.joints[:, 0])
        sizes = (change**2).sum((1, 2)) + 1e-6
        moved, weights = firsts - firsts[self.at], sizes / sizes.sum()
        caught_up = ((moved * change).sum((2, 3)) / sizes).clip(0)
        left = (moved**2).sum((2, 3)) / _MOVED**2
        return left @ weights, caught_up @ weights, self.candidates.doubt @ weights

    def _shares(self) -> FloatArray:
        """The pick's strength, which is 1 on its frame and never rises away from it."""
        left, caught_up, doubt = self._departure()
        doubt, at = smooth(doubt, _STEADY_FRAMES) + 0.01, self.at
        shares = np.exp(-left - _CAUGHT_UP * caught_up) * (doubt / doubt[at]) ** _SURER
        shares[at] = 1
        before, after = (np.minimum.accumulate(side) for side in (shares[at::-1], shares[at:]))
        return np.concatenate([before[:0:-1], after])
