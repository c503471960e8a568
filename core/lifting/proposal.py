"""The proposal: the network's guess at everything, from two seconds of evidence around a frame."""

from dataclasses import dataclass

from ..arrays import FloatArray
from ..framewise import Framewise


@dataclass(frozen=True)
class Proposal(Framewise):
    """Per frame, in view space, for a body of the standard stature."""

    joints: FloatArray  # (frames, JOINTS, 3), X and Y from the view's axis, Z from the hips
    radius: FloatArray  # (frames,), metres that the view's size spans at the hips
    rotations: FloatArray  # (frames, BONES, 3, 3)
    velocity: FloatArray  # (frames, 3), of the hips over the ground, metres a frame
    up: FloatArray  # (frames, 3)
    contacts: FloatArray  # (frames, CONTACTS), chances
    proportions: FloatArray  # (frames, PROPORTIONS)
    joint_error: FloatArray  # (frames, JOINTS, 3), expected along each axis, metres
    radius_error: FloatArray  # (frames,), as a share
    velocity_error: FloatArray  # (frames,)
    up_error: FloatArray  # (frames,), radians
