"""Keeps a target's hands and feet on the performer's contacts, at the target's own proportions."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import softmax

from ..body import BONES, LIMBS, SOLES, sites
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, ramp, smooth, unit
from ..take.motion import Motion
from .bone_map import LIMB_ROLES, SIDES
from .skeleton import RigidTransform
from .target import Target

_RELAX_S = 0.1  # time over which a correction fades once a contact ends
_CONTACT_WEIGHT = 1e6  # of a firm contact, against 1 for leaving the limb as it is
_ON_FLOOR = (0.03, 0.015)  # metres of height, from surely off the floor to surely on it
_PELVIS_S, _SWAY_S = 0.025, 0.1  # smoothing of the pelvis correction, and of its horizontal part
_TILT_WEIGHT = 0.5  # of rotating the pelvis by an angle, against 1 for swinging a leg by it
_FULL_REACH = 0.9995  # share of its length to which a leg may straighten

# In leg lengths.
_LOWEST = 0.004  # height within which heel and ball both count as the lowest point
_CLEARANCE = 0.05  # between the floor and the joints in `_CUSHIONED`
_FOOT_LIFTED = (0.01, 0.08)  # height of a foot, from on the floor to well above it
_HAND_LOW = (0.2, 0.08)  # height of a hand, from well above the floor to on it

_CUSHIONED = ("LeftLeg", "RightLeg", "LeftUpLeg", "RightUpLeg", "LeftArm", "RightArm")
_LEGS = LIMB_ROLES[::2]


@dataclass(frozen=True)
class Planting:
    """The corrections that plant a target's hands and feet.

    A `pose` holds the transforms of the target's bones, posed by forward kinematics alone.
    """

    motion: Motion
    target: Target
    places: FloatArray  # (frames, sites, 3), the performer's sites, scaled to the target's legs

    def pelvis_correction(self, pose: dict[str, RigidTransform]) -> tuple[FloatArray, FloatArray]:
        """The pelvis translation (frames, 3) and rotation (frames, 3, 3) that spare the legs most.

        It is a linear least-squares fit of the hip joints to the feet's offsets, weighted by the
        angle that each residual would cost a leg. The rotation matters for very wide hips.
        """
        rate, offsets, spans = self.motion.rate, self._foot_offsets(pose), self._leg_spans(pose)
        support = (self.motion.feet_firm().T + 0.02)[..., None]
        sway = [
            smooth(weight * offset, _SWAY_S * rate) / smooth(weight, _SWAY_S * rate)
            for weight, offset in zip(support, offsets)
        ]
        # A millimetre along a leg bends a straight knee far more than a bent one.
        along = unit(spans) / np.sqrt(1.02 - (length(spans) / self._reaches) ** 2)[..., None]
        weights = support[..., None] * (np.eye(3) + along[..., None] * along[..., None, :])
        pull = rot.rotate(weights, offsets) + support * (sway - offsets) * (1, 1, 0)

        hips = np.array([self._joint(pose, leg[0]) for leg in _LEGS])
        levers = (hips - hips.mean(0)) / self.target.leg
        rotating = np.cross(np.eye(3), levers[..., None, :])
        transposed = np.concatenate([np.broadcast_to(np.eye(3), rotating.shape), rotating], -2)
        normal, gradient = (
            smooth(each.sum(0), _PELVIS_S * rate)
            for each in (
                transposed @ weights @ transposed.swapaxes(-1, -2),
                transposed @ pull[..., None],
            )
        )
        step = np.linalg.solve(normal + np.diag([0] * 3 + [_TILT_WEIGHT] * 3), gradient)[..., 0]
        return step[:, :3], rot.from_vector(step[:, 3:] / self.target.leg)

    def limb_offsets(
        self, pose: dict[str, RigidTransform], pelvis: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The final pelvis translation, and the offset (limbs, frames, 3) of each hand and foot.

        The translation `pelvis` is raised to keep the body off the floor, and lowered until
        planted feet are in reach. The offsets are what is then left for the limbs' IK.
        """
        rate, leg, support = self.motion.rate, self.target.leg, self.motion.feet_firm().T
        feet, spans, pelvis = self._foot_offsets(pose), self._leg_spans(pose), pelvis.copy()
        sunk = [
            self.places[:, BONES.index(role), 2].clip(max=_CLEARANCE * leg)
            - (self._joint(pose, role) + pelvis)[:, 2]
            for role in _CUSHIONED
        ]
        pelvis[:, 2] += _upper_envelope(np.max(sunk, axis=0), rate)
        short = _out_of_reach(spans + feet - pelvis, self._reaches)
        pelvis[:, 2] -= _upper_envelope((short * ramp(support, 0.3, 0.8)).max(0), rate)

        # A foot that is well off the floor goes with the pelvis, and keeps its leg's direction.
        lifted = ramp(self.places[:, SOLES, 2].reshape(-1, 2, 2).min(2).T / leg, *_FOOT_LIFTED)
        feet = (feet - pelvis) * (1 - lifted * (1 - ramp(support, 0, 0.3)))[..., None]
        # Only a firm contact is worth a straighter knee. Otherwise the foot lifts a little sooner.
        stretch = dot(feet, unit(spans)).clip(0) * ramp(support, 1.0, 0.5)

        offsets = np.zeros((len(LIMBS), len(pelvis), 3))
        offsets[::2] = feet - stretch[..., None] * unit(spans)
        offsets[1::2] = [self._hand_offset(pose, pelvis, side) for side in SIDES]
        return pelvis, offsets

    @property
    def _reaches(self) -> FloatArray:
        return self.target.lengths[::2].sum(1)[:, None]

    def _joint(self, pose: dict[str, RigidTransform], role: str) -> FloatArray:
        return pose[self.target.bones[role]](self.target.head(role))

    def _leg_spans(self, pose: dict[str, RigidTransform]) -> FloatArray:
        """The vectors (sides, frames, 3) from hip to ankle."""
        return np.array([self._joint(pose, leg[2]) - self._joint(pose, leg[0]) for leg in _LEGS])

    def _foot_offsets(self, pose: dict[str, RigidTransform]) -> FloatArray:
        """The offsets (sides, frames, 3) that still planted soles, at the performer's height."""
        offsets = []
        for index, side in enumerate(SIDES):
            foot, points = pose[self.target.bones[side + "Foot"]], slice(2 * index, 2 * index + 2)
            own = np.stack([foot(point) for point in self.target.soles[index]], 1)
            wanted, firm = self.places[:, SOLES[points]], self.motion.contacts[:, points]
            offset = _contact_offset(own, wanted, firm, self.motion.rate)
            heights = wanted[..., 2]
            heights = heights.clip(0) * (1 - ramp(firm, 0.5, 1.0) * ramp(heights, *_ON_FLOOR))
            lowest = softmax(-heights / (_LOWEST * self.target.leg), axis=1)
            offset[:, 2] = (lowest * (heights - own[..., 2])).sum(1)
            offsets.append(offset)
        return np.array(offsets)

    def _hand_offset(
        self, pose: dict[str, RigidTransform], pelvis: FloatArray, side: str
    ) -> FloatArray:
        """The offset (frames, 3) that stills a planted hand, and takes a low one to the floor."""
        own = (self._joint(pose, side + "Hand") + pelvis)[:, None]
        wanted = self.places[:, sites(side + "Hand")]
        firm = self.motion.contacts[:, 4 + SIDES.index(side), None]
        offset = _contact_offset(own, wanted, firm, self.motion.rate)
        low = ramp(wanted[:, 0, 2] / self.target.leg, *_HAND_LOW)
        offset[:, 2] += low * ((wanted - own)[:, 0, 2] - offset[:, 2])
        return offset


def _contact_offset(
    own: FloatArray, wanted: FloatArray, firm: FloatArray, rate: float
) -> FloatArray:
    """The least offset (frames, 3) of a hand or foot that stills its points during contacts.

    `own` and `wanted` (frames, points, 3) are the target's and the performer's positions. Only the
    velocity of `wanted` counts, so a character with wide hips keeps its wide stance.
    """
    grip = np.minimum(firm[1:], firm[:-1])
    if not grip.any():
        return np.zeros((len(own), 3))
    weights = _CONTACT_WEIGHT * grip**4
    steps = np.diff(wanted, axis=0) * ramp(grip, 1.0, 0.8)[..., None] - np.diff(own, axis=0)
    stiffness = np.pad(weights.sum(1) + (_RELAX_S * rate) ** 2, 1)
    pulls = np.pad((weights[..., None] * steps).sum(1), ((1, 1), (0, 0)))
    bands = [1 + stiffness[1:] + stiffness[:-1], -stiffness[1:]]
    return solveh_banded(bands, -np.diff(pulls, axis=0), lower=True)


def _upper_envelope(values: FloatArray, rate: float) -> FloatArray:
    """A smooth curve that is nowhere below `values`, or below zero."""
    frames = 2 * round(0.08 * rate) + 1
    return uniform_filter1d(maximum_filter1d(values.clip(0), frames), frames)


def _out_of_reach(spans: FloatArray, reaches: FloatArray) -> FloatArray:
    """How far the pelvis must sink for each leg to cover its span, where sinking helps."""
    level = length(spans[..., :2])
    upright = ramp(level / reaches, 0.95, 0.8)
    return upright * (-spans[..., 2] - np.sqrt(((_FULL_REACH * reaches) ** 2 - level**2).clip(0)))
