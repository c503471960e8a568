"""Readies a pose for a skinned figure."""

from solocap.core.body import paired
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray


def share_twist(rotations: FloatArray) -> FloatArray:
    """World rotations in which each forearm takes half of its hand's twist, as a real one does.

    No joint moves. Without it, a skinned wrist wrings itself thin.
    """
    forearms, hands = rotations[..., paired("ForeArm"), :, :], rotations[..., paired("Hand"), :, :]
    twist = rot.to_vector(rot.inverse(forearms) @ hands)[..., 0]
    shared = rotations.copy()
    shared[..., paired("ForeArm"), :, :] = forearms @ rot.from_vector(twist[..., None] / 2 * rot.X)
    return shared
