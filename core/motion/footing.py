"""Where each frame's pose stands in the world, and the motion that follows from that."""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, ramp
from ..body import BONES, CONTACTS, JOINTS, LINEAGE, PARENTS, Body
from ..framewise import Framewise
from ..lifting.proposal import Proposal
from .chosen import Chosen
from .contacts import CLEARANCE
from .posing import centred_places, pose_bones, steady
from .whole_clip import Goals

_SEEN = 0.015  # metres across the view, of a joint that was detected with full confidence
_ERRATIC = 3.0  # by which a joint on an erratic bone loses precision
_PICK_PRECISION = 0.0015**-2  # any stiffer, and the solver's steps overshoot
_FORCED_ON_FLOOR = (0.2, 0.12)  # metres up, of a contact that the animator asked for


@dataclass(frozen=True)
class Footing(Framewise):
    """For a body of the standard stature. A pick changes none of it."""

    axes: FloatArray  # (frames, 3, 3), from view space to the world
    centre: FloatArray  # (frames, 3), of the joints, above its shot's floor
    floor: FloatArray  # (frames,), that floor's height
    grounded: FloatArray  # (frames, CONTACTS): how surely a contact is on the floor; -1 if none
    confidence: FloatArray  # (frames, JOINTS), of the points that were seen


def goals_for(
    chosen: Chosen, proposal: Proposal, footing: Footing, body: Body, foot_lock: bool
) -> Goals:
    rotations, erratic = steady(pose_bones(chosen.joints, proposal), chosen.held.any(1))
    places = centred_places(body, rotations) + chosen.joints.mean(1, keepdims=True)
    places = footing.centre[:, None] + places @ rot.inverse(footing.axes)
    precision: FloatArray = proposal.joint_error**-2
    precision[..., :2] += (footing.confidence[..., None] ** 2 / _SEEN) ** 2
    precision /= 1 + _ERRATIC * (erratic @ LINEAGE[PARENTS[JOINTS], : len(BONES)].T)[..., None]
    precision[chosen.held] = _PICK_PRECISION
    grounded = np.take_along_axis(footing.grounded, chosen.sources, 1)
    low = ramp(places[:, CONTACTS, 2] - CLEARANCE[CONTACTS], *_FORCED_ON_FLOOR)
    axes, firm = footing.axes[:, None], chosen.firm * foot_lock
    return Goals(
        places[:, 0],
        axes @ rotations,
        footing.centre[:, None] + chosen.joints @ rot.inverse(footing.axes),
        (axes * precision[:, :, None]) @ rot.inverse(axes),
        firm,
        firm * np.where(grounded < 0, low, grounded),
    )
