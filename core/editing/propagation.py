"""Propagates a picked or pinned pose from its own frame to the frames around it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body import LIMB_JOINTS, TORSO, from_limb_bones, limb_bones, torso_axes, with_limb
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, ramp, runs, smooth, unit
from ..lifting.fitting import Lifting
from ..lifting.swaps import relabelled

_MOVED = 1.5  # change of a limb's two unit directions, over which a pick fades
_CAUGHT_UP = 0.5  # times the share of the pick that the best guess has made by itself
_SURER = 0.5  # exponent on the doubt that is left
_FAINTEST = 0.1  # the share at which a pick ends
_HOLD = 0.6  # how far a limb keeps the picked pose, rather than the picked change
_CHANGED = (0.15, 0.35)  # of a limb's directions, from left alone to picked
_STEADY_FRAMES = 1.5


@dataclass(frozen=True)
class Propagation:
    """A pose that was chosen on one frame of a run of frames."""

    lifting: Lifting
    at: int  # the chosen frame, counted from the run's first
    pose: FloatArray  # (JOINTS, 3)
    limb: int | None

    def extent(self) -> slice:
        """The frames around that have the same ambiguity."""
        return next(run for run in runs(self.shares > 0) if run.start <= self.at < run.stop)

    def course(self) -> FloatArray:
        """The pose (frames, JOINTS, 3) that the choice stands for on each frame.

        A limb goes partly with the best guess, and partly keeps its pose as the torso sees it.
        """
        base, pose, at = self._base, self._pose, self.at
        bones, chosen = limb_bones(base), unit(limb_bones(pose))
        axes = torso_axes(base)
        held = chosen @ (axes[at] @ rot.inverse(axes))[:, None]
        moved = unit(bones) - unit(bones[at])
        # A limb that only went along with the torso, or stayed while it turned, was not chosen.
        on_torso = chosen @ torso_axes(pose) - unit(bones[at]) @ axes[at]
        changed = np.minimum(_size(on_torso), _size(chosen - unit(bones[at])))
        hold = _HOLD * ramp(changed, *_CHANGED)
        hold = (hold * np.exp(-((_size(moved) / (2 * _MOVED)) ** 2)))[..., None, None]
        directions = unit(hold * held + (1 - hold) * unit(chosen + moved))
        sizes = length(bones) + length(limb_bones(pose)) - length(bones[at])
        return from_limb_bones((base + pose - base[at])[:, TORSO], directions * sizes[..., None])

    @cached_property
    def shares(self) -> FloatArray:
        """The choice's strength, which is 1 on its frame and never rises away from it.

        It fades as the limbs that it moves leave their pose, come round to it, or get surer.
        """
        at, directions = self.at, unit(limb_bones(self.lifting.joints))
        change, moved = unit(limb_bones(self._pose)) - directions[at], directions - directions[at]
        sizes = _size(change) ** 2 + 1e-6
        weights = sizes / sizes.sum() if self.limb is None else np.eye(len(sizes))[self.limb]
        caught_up = ((moved * change).sum((2, 3)) / sizes).clip(0)
        doubt = smooth(self.lifting.doubt @ weights, _STEADY_FRAMES) + 0.005
        lost = ((_size(moved) / _MOVED) ** 2 + _CAUGHT_UP * caught_up) @ weights
        shares = np.exp(-lost) * (doubt / doubt[at]) ** _SURER
        before, after = (np.minimum.accumulate(side) for side in (shares[at::-1], shares[at:]))
        return ramp(np.concatenate([before[:0:-1], after]), _FAINTEST, 1)

    @cached_property
    def _pose(self) -> FloatArray:
        if self.limb is None:
            return self.pose
        return with_limb(self.lifting.joints[self.at], self.limb, limb_bones(self.pose)[self.limb])

    @cached_property
    def _base(self) -> FloatArray:
        """The best guess, with left and right exchanged on every frame if the pose has them so."""
        if self.limb is not None:
            return self.lifting.joints
        poses = relabelled(self.lifting.joints)
        away = length(limb_bones(poses[self.at] - self.pose)).reshape(len(LIMB_JOINTS), -1).sum(1)
        return poses[:, away.argmin() if away.min() < away[0] / 2 else 0]


def _size(bones: FloatArray) -> FloatArray:
    """The norm of each limb's two vectors (..., 2, 3) together."""
    return np.sqrt((bones**2).sum((-1, -2)))
