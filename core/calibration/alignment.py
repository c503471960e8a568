"""World alignment: the transform of each frame from view space to the world."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import CLEARANCE, LEGS
from ..evidence.observations import Observations
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, Framewise, ease, runs, smooth
from ..lifting.occlusion import resting_shares
from ..lifting.posing import PosedBody
from .trajectory import Trajectory

_GONE_S, _EASE_S = 1.5, 0.15


@dataclass(frozen=True)
class Alignment(Framewise):
    """Where each frame's pose stands, for a body of the standard stature. No edit changes it."""

    axes: FloatArray  # (frames, 3, 3), from view space to the world
    centre: FloatArray  # (frames, 3), of the joints, above its shot's floor
    floor: FloatArray  # (frames,), that floor's height
    grounded: FloatArray  # (frames, CONTACTS): how surely a contact is on the floor; -1 if none

    def to_world(self, points: FloatArray) -> FloatArray:
        """Moves points (frames, n, 3) from view space, centred, to above their shot's floor."""
        return self.centre[:, None] + points @ rot.inverse(self.axes)

    def to_view(self, points: FloatArray) -> FloatArray:
        """Moves points (frames, n, 3) of a motion, whose floors are joined, into view space."""
        return (points - (self.centre + self.floor[:, None] * rot.Z)[:, None]) @ self.axes

    def moved(self, turn: FloatArray, shift: FloatArray) -> "Alignment":
        """The alignment after a turn about Z and then a shift."""
        centre = self.centre @ turn.T + shift * (1, 1, 0)
        return replace(self, axes=turn @ self.axes, centre=centre, floor=self.floor + shift[2])


@dataclass(frozen=True)
class CameraPath(Framewise):
    """A camera's pose in the world on each frame."""

    axes: FloatArray  # (frames, 3, 3), from the world to camera space
    position: FloatArray  # (frames, 3)

    def moved(self, turn: FloatArray, shift: FloatArray) -> "CameraPath":
        """The path after a turn and then a shift."""
        return CameraPath(self.axes @ turn.T, self.position @ turn.T + shift)


def align(
    trajectory: Trajectory, posed: PosedBody, observations: Observations, waits: bool = True
) -> tuple[Alignment, CameraPath]:
    """One shot's alignment and camera path.

    A performer who is gone for long `waits`, and the world is shifted to wherever they come back.
    """
    axes = trajectory.axes @ rot.inverse(observations.virtual_camera().axes)
    shift = _unseen_shift(trajectory.centre, posed, axes, observations.confidence)
    shift *= (waits, waits, 1)
    grounded = np.where(posed.firm > 0, trajectory.grounded / posed.firm.clip(1e-9), -1.0)
    return (
        Alignment(axes, trajectory.centre + shift, np.zeros(len(axes)), grounded),
        CameraPath(observations.camera_rotations @ trajectory.axes.T, trajectory.camera + shift),
    )


def _unseen_shift(
    centre: FloatArray, posed: PosedBody, axes: FloatArray, confidence: FloatArray
) -> FloatArray:
    """The shift that holds a body still while it is gone, and on the floor if its legs are."""
    gone = np.zeros(len(centre))
    for gap in runs(~posed.seen):
        gone[gap] = gap.stop - gap.start > _GONE_S * posed.rate
    gone = smooth(gone, _EASE_S * posed.rate)
    steps = np.diff(centre, axis=0, prepend=centre[:1]) * gone[:, None]
    shift = -steps.cumsum(0) * (1, 1, 0)
    lowest = centre[:, 2] + ((posed.sites @ rot.inverse(axes))[..., 2] - CLEARANCE).min(1)
    legless = resting_shares(confidence)[:, LEGS].min(1)
    shift[:, 2] = -lowest * np.maximum(legless, ease(2 * gone - 1))
    return shift
