"""The posed body that placement moves through the world."""

from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..body import Body
from ..lifting.proposal import Proposal
from .posing import centred_places, pose_bones, steady

_MASSES = np.array([17, 6, 2, 19, 3, 1.5] * 2) / 97  # of the body, carried by each of `JOINTS`


@dataclass(frozen=True)
class Figure:
    """The posed body and how it was seen. Per frame, in view space."""

    sites: FloatArray  # (frames, SITES, 3), from the centre of the joints
    mass: FloatArray  # (frames, 3), the centre of mass, likewise
    firm: FloatArray  # (frames, CONTACTS), 0..1
    seen: BoolArray  # (frames,)
    rate: float

    @classmethod
    def of(
        cls,
        body: Body,
        joints: FloatArray,
        proposal: Proposal,
        firm: FloatArray,
        seen: BoolArray,
        rate: float,
    ) -> "Figure":
        rotations, _ = steady(pose_bones(joints, proposal), np.zeros(len(joints), bool))
        return cls(centred_places(body, rotations), _MASSES @ joints, firm, seen, rate)
