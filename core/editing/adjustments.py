"""Applies the animator's offsets to the posture of a whole take. Contacts stay as they are."""

from dataclasses import replace

import numpy as np

from ..body import (
    ARMS,
    ENDS,
    HAND_CONTACTS,
    LEGS,
    LIMB_JOINTS,
    MIDDLES,
    TORSO,
    limb_bones,
    paired,
    reach_for,
    sites,
    torso_axes,
)
from ..geometry import rotations as rot
from ..geometry.arrays import dot, length, smooth, unit
from ..lifting.network import Proposal
from ..lifting.posing import poles
from ..motion.targets import Poses
from ..take.edits import Adjustment

_OUTWARD = np.array([1.0, -1.0])[:, None]  # along the body's left, for each side
_COLLAR_BONE = 0.135  # metres
_FACING_FRAMES = 8.0


def adjusted(poses: Poses, edit: Adjustment, proposal: Proposal) -> Poses:
    """The poses with the adjustment's offsets."""
    old, joints, turns = poses.joints, poses.joints.copy(), poses.turns.copy()
    up, left, back = np.moveaxis(torso_axes(old)[:, None], -1, 0)
    arms, shoulders, hips = LIMB_JOINTS[ARMS], TORSO[ARMS], old[:, None, TORSO[LEGS]].mean(2)

    spacing = rot.from_vector(-edit.arm_spacing * _OUTWARD * back)
    roots = old[:, shoulders, None]
    joints[:, arms] = roots + (old[:, arms] - roots) @ rot.inverse(spacing)
    joints[:, arms] += edit.shoulder_height * up[:, None]
    turns[:, paired("Shoulder")] -= edit.shoulder_height / _COLLAR_BONE * _OUTWARD * back
    lean = rot.from_vector(edit.lean * left)
    joints[:, arms] = hips[:, None] + (joints[:, arms] - hips[:, None]) @ rot.inverse(lean)
    turns[:, sites("Neck", "Head")] -= edit.head_pitch * np.array([[0.5], [1]]) * left

    # A planted hand stays, and the feet move apart along the line of the hips.
    planted = smooth(poses.firm[:, HAND_CONTACTS].clip(max=1), 2)[..., None]
    hands = ENDS[ARMS]
    back_to_place = (old - joints)[:, hands]
    joints[:, hands] += planted * back_to_place
    across = unit(smooth(old[:, TORSO[LEGS[:1]]] - old[:, TORSO[LEGS[1:]]], _FACING_FRAMES))
    joints[:, ENDS[LEGS]] += edit.stance_width / 2 * _OUTWARD * across
    joints[:, MIDDLES[LEGS]] += edit.stance_width / 4 * _OUTWARD * across
    moved = dot(joints - old, joints - old)[:, LIMB_JOINTS].any(-1)
    bent = reach_for(
        joints[:, TORSO], poles(joints, proposal), joints[:, ENDS], length(limb_bones(old))
    )
    joints[:, LIMB_JOINTS[:, 1:]] = np.where(
        moved[..., None, None], bent, old[:, LIMB_JOINTS[:, 1:]]
    )
    return replace(poses, joints=joints, turns=turns)
