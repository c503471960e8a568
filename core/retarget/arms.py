"""A character's arms as spheres, and how a correction at the shoulder and the elbow moves them.

A correction is (frames, sides, `UNKNOWNS`): a turn at the shoulder in the chest's axes, and a
change of the elbow's bend. So it cannot flip an elbow.
"""

from dataclasses import dataclass

import numpy as np

from ..body import ARMS, HINGE_AXES, LIMBS, REST_DIRECTIONS, sites
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, IntArray, dot, ease, length, ramp
from .bone_map import SIDES
from .skeleton import IDENTITY, RigidTransform
from .solid import ArmVolume, Volume
from .target import Target

Digits = dict[str, dict[str, RigidTransform]]  # by side, their transforms on a hand at rest

UNKNOWNS = 4
_ALONG = np.array([0, 0.3, 0.55, 0.78, 1.0])  # the forearm's spheres, from the elbow to the wrist
_TAPER = np.array([0.75, 0.9, 0.85, 0.75, 0.65])  # their radii, of the forearm's; flesh gives way
_PALM, _PALM_RADIUS = np.array([0.45, 0.9]), 0.55  # the same from the wrist to the knuckles
# An arm's spheres are the forearm's, the palm's, and then those of the hand's skin and fingers.
ELBOW, WRIST = 0, len(_ALONG) - 1
HAND, CORE = slice(len(_ALONG), None), slice(len(_ALONG) + len(_PALM))
_CHEST = sites("Spine2")[0]
# A hand keeps the way that it faces, but takes this share of a turn that would strain its wrist.
_CARRIED, _STRAINED = 0.6, np.radians([8, 30])


@dataclass(frozen=True)
class PosedArms:
    """Both arms with a correction. Arrays begin with (frames, sides)."""

    rotations: FloatArray  # (..., upper arm and forearm and hand, 3, 3)
    bends: FloatArray
    points: FloatArray  # (..., spheres, 3)
    shoulders: FloatArray  # (..., 3)
    axes: FloatArray  # (..., UNKNOWNS, 3), the angular velocity that each unknown gives
    carried: FloatArray  # the share of the forearm's turn that the hand takes

    def velocities(self, sphere: int) -> FloatArray:
        """(..., UNKNOWNS, 3): how each unknown moves one of the forearm's spheres."""
        pivots = np.stack([*[self.shoulders] * 3, self.points[:, :, ELBOW]], 2)
        return np.cross(self.axes, self.points[:, :, sphere, None] - pivots)

    def jacobian(
        self, frames: IntArray, sides: IntArray, spheres: IntArray, gradients: FloatArray
    ) -> FloatArray:
        """(rows, unknowns of both arms), of functions of these spheres with these gradients."""
        arm = frames, sides
        points, axes = self.points[frames, sides, spheres], self.axes[arm]
        left_behind = (1 - self.carried[arm]) * (spheres > WRIST)
        points = points - left_behind[:, None] * (points - self.points[frames, sides, WRIST])
        at_shoulder = np.cross(points - self.shoulders[arm], gradients)
        at_elbow = np.cross(points - self.points[frames, sides, ELBOW], gradients)
        rows = np.zeros((len(frames), len(SIDES), UNKNOWNS))
        own = np.column_stack([rot.rotate(axes[:, :3], at_shoulder), dot(axes[:, 3], at_elbow)])
        rows[np.arange(len(frames)), sides] = own
        return rows.reshape(len(frames), len(SIDES) * UNKNOWNS)


class Arms:
    """The arms of a `pose`, which the bones' `rotations` (frames, BONES, 3, 3) gave."""

    def __init__(
        self,
        target: Target,
        volume: Volume,
        pose: dict[str, RigidTransform],
        rotations: FloatArray,
        digits: Digits,
    ) -> None:
        self._chest, self._bones = rotations[:, _CHEST, None], rotations[:, LIMBS[ARMS]]
        self._offsets = target.lengths[ARMS, :, None] * REST_DIRECTIONS[ARMS, None]
        self._shoulders = target.joints(pose, "Arm")
        elbows = rot.inverse(self._bones[:, :, 0]) @ self._bones[:, :, 1]
        self.bends = rot.twist(elbows, HINGE_AXES[ARMS])
        hands = [
            _hand_spheres(target, arm, side, digits.get(side, {}))
            for arm, side in zip(volume.arms, SIDES)
        ]
        count = max(map(len, hands))
        self._hands = np.zeros((len(rotations), len(SIDES), count, 3))
        self.radii = np.zeros((len(SIDES), len(_ALONG) + count))
        for side, (arm, spheres) in enumerate(zip(volume.arms, hands)):
            self.radii[side, : HAND.start] = arm.radius * _TAPER
            for index, (centre, radius) in enumerate(spheres):
                self._hands[:, side, index], self.radii[side, HAND.start + index] = centre, radius

    def posed(self, correction: FloatArray) -> PosedArms:
        turns, bends = rot.rotate(self._chest, correction[..., :3]), self.bends + correction[..., 3]
        upper = rot.from_vector(turns) @ self._bones[:, :, 0]
        lower = upper @ rot.from_vector(bends[..., None] * HINGE_AXES[ARMS])
        turned = rot.to_vector(lower @ rot.inverse(self._bones[:, :, 1]))
        carried = _CARRIED * ease(ramp(length(turned), *_STRAINED))
        hand = rot.from_vector(carried[..., None] * turned) @ self._bones[:, :, 2]
        elbows = self._shoulders + rot.rotate(upper, self._offsets[:, 0])
        along = _ALONG[:, None] * rot.rotate(lower, self._offsets[:, 1])[:, :, None]
        forearms = elbows[:, :, None] + along
        hands = forearms[:, :, WRIST:] + self._hands @ rot.inverse(hand)
        at_shoulder = rot.inverse(rot.left_jacobian(turns) @ self._chest)
        at_elbow = rot.rotate(upper, HINGE_AXES[ARMS])[:, :, None]
        return PosedArms(
            np.stack([upper, lower, hand], 2),
            bends,
            np.concatenate([forearms, hands], 2),
            self._shoulders,
            np.concatenate([at_shoulder, at_elbow], 2),
            carried,
        )


def _hand_spheres(
    target: Target, arm: ArmVolume, side: str, digits: dict[str, RigidTransform]
) -> list[tuple[FloatArray, float]]:
    """Each sphere's centre, from the wrist in the T-pose and perhaps by frame, and its radius."""
    wrist, to_t_pose = target.head(side + "Hand"), target.to_t_pose[side + "Hand"]
    return [
        *((share * arm.knuckles, _PALM_RADIUS * arm.radius) for share in _PALM),
        *((point, 0.0) for point in arm.palm),
        *(
            ((digits.get(bone, IDENTITY)(point) - wrist) @ to_t_pose.T, arm.finger)
            for bone, point in arm.digits.items()
        ),
    ]
