"""The targets of a solve: where lifting and the animator would have the body on each frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import BONES, CLEARANCE, CONTACTS, JOINTS, SITES, SKELETON, paired, sites
from ..calibration.alignment import Alignment
from ..evidence.timeline import NOMINAL_RATE
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, Framewise, ramp
from ..geometry.skeleton import State
from ..lifting.contacts import firmness
from ..lifting.fitting import ImagePoints, Lifting, project
from ..lifting.posing import centred_sites, limit_speed, pose_bones
from ..settings import Settings, Smoothing
from ..solids import TOUCHES

_ERRATIC = 3.0  # by which a joint on an erratic bone loses precision
_FORCED_ON_FLOOR = (0.2, 0.12)  # metres up, of a contact that the animator asked for
_PARTS = {
    "head": sites("Head", "Crown", "Nose"),
    "arms": paired("ForeArm", "Hand", "Knuckles", "Thumb"),
    "legs": paired("Leg", "Foot", "ToeBase", "Heel", "Ball", "ToeTip"),
}
# (BONES, SITES): whether a bone's rotation moves a site.
_MOVES_SITE = SKELETON.lineage[np.maximum(SKELETON.parents, 0), : len(BONES)].T


@dataclass(frozen=True)
class Poses(Framewise):
    """The pose and the contacts that are wanted on each frame, in view space."""

    joints: FloatArray  # (frames, JOINTS, 3), from the best guess's centre
    firm: FloatArray  # (frames, CONTACTS), 0..1, or more where the animator forced a contact
    grounded: FloatArray  # (frames, CONTACTS), as `Alignment.grounded`
    turns: FloatArray  # (frames, BONES, 3), rotation vectors that are added to the posed bones
    pins: FloatArray  # (frames, SITES, 3), like `joints`; NaN where a site is not pinned
    oriented: BoolArray  # (frames, BONES): the bone's orientation is pinned
    touches: FloatArray  # (frames, TOUCHES), 0..1

    @classmethod
    def unedited(
        cls, lifting: Lifting, alignment: Alignment, touches: FloatArray | None = None
    ) -> "Poses":
        count, firm = len(lifting), firmness(lifting.proposal.contacts)
        turns, pins = np.zeros((count, len(BONES), 3)), np.full((count, len(SITES), 3), np.nan)
        touches = np.zeros((count, len(TOUCHES))) if touches is None else touches
        return cls(lifting.joints, firm, alignment.grounded, turns, pins, turns.any(2), touches)


@dataclass(frozen=True)
class Targets:
    """What the terms are made from. Arrays are per frame of one shot, in world space."""

    state: State  # the wanted pose on the skeleton, which is also the solve's first guess
    rotations: FloatArray  # (frames, BONES, 3, 3), before the joints' limits are applied
    joints: FloatArray  # (frames, JOINTS, 3)
    joint_error: FloatArray  # (frames, JOINTS, 3), expected along each axis of view space
    pins: FloatArray  # (frames, SITES, 3); NaN where a site is not pinned
    oriented: BoolArray  # (frames, BONES): the bone's orientation is pinned
    observed: FloatArray  # (frames, EXTREMITIES), as `Proposal.observed`
    firm: FloatArray  # (frames, CONTACTS), 0..1: held still
    grounded: FloatArray  # (frames, CONTACTS), 0..1: held on the floor
    touches: FloatArray | None  # (frames, TOUCHES), 0..1; None if the body is not solid
    image: ImagePoints
    view_axes: FloatArray  # (frames, 3, 3), from view space to the world
    view_origin: FloatArray  # (frames, 3), where the view's axis meets the plane of the hips
    smoothing: FloatArray  # (SITES,), 1 by default
    pace: float  # frames in the time of one frame at 30 a second

    @classmethod
    def of(
        cls,
        poses: Poses,
        lifting: Lifting,
        alignment: Alignment,
        settings: Settings,
        rate: float,
    ) -> "Targets":
        proposal, body = lifting.proposal, lifting.body
        pinned = np.isfinite(poses.pins[..., 0]) @ _MOVES_SITE.T > 0
        rotations, erratic = limit_speed(
            pose_bones(poses.joints, proposal), pinned | poses.oriented
        )
        rotations = rot.from_vector(poses.turns) @ rotations if poses.turns.any() else rotations
        positions = centred_sites(body, rotations) + poses.joints.mean(1, keepdims=True)
        positions, rotations = alignment.to_world(positions), alignment.axes[:, None] @ rotations
        state = State.of(SKELETON, body.offsets, positions[:, 0], SKELETON.to_local(rotations))
        low = ramp(positions[:, CONTACTS, 2] - CLEARANCE[CONTACTS], *_FORCED_ON_FLOOR)
        firm = poses.firm * settings.foot_lock
        return cls(
            state.within_limits(),
            rotations,
            alignment.to_world(poses.joints),
            proposal.joint_error
            * np.sqrt(1 + _ERRATIC * erratic @ _MOVES_SITE[:, JOINTS])[..., None],
            alignment.to_world(poses.pins),
            poses.oriented,
            proposal.observed,
            firm,
            firm * np.where(poses.grounded < 0, low, poses.grounded),
            poses.touches if settings.collisions == "on" else None,
            _corrected_image(lifting, poses.joints),
            alignment.axes,
            alignment.centre - rot.rotate(alignment.axes, lifting.centres),
            _per_site(settings.smoothing),
            rate / NOMINAL_RATE,
        )


def _corrected_image(lifting: Lifting, joints: FloatArray) -> ImagePoints:
    """The detections, each moved as far across the picture as an edit has moved its joint."""
    image, centres = lifting.image, lifting.centres[:, None]
    old, new = (
        project(each + centres, image.distance[:, None]) for each in (lifting.joints, joints)
    )
    return replace(image, points=image.points + new - old)


def _per_site(smoothing: Smoothing) -> FloatArray:
    amounts = np.full(len(SITES), float(smoothing.torso))
    for part, members in _PARTS.items():
        amounts[members] = getattr(smoothing, part)
    return amounts
