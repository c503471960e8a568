"""The current frame's candidates, in words and as lines around the rig."""

from dataclasses import dataclass

import numpy as np

from ...core import rotations as rot
from ...core.arrays import FloatArray, length, unit
from ...core.body import JOINTS
from ...core.evidence import OPPOSITE_POINTS
from ...core.lifting.bases import EDGES, TORSO, centred, torso_axes
from ...core.lifting.descriptions import describe
from ...core.motion.choices import WHOLE_BODY
from ...core.motion.selection import changes
from ...core.retarget.bone_map import LIMB_ROLES
from .reviewing import Review

_DIFFERS = 0.05  # metres


@dataclass(frozen=True)
class Offer:
    """A frame's candidates for the whole body or one limb, without those that add nothing to it."""

    numbers: list[int]
    poses: FloatArray  # (offered, JOINTS, 3), view space
    shown: FloatArray  # (JOINTS, 3), what the take does there now
    current: int

    def descriptions(self, mirrored: bool) -> list[str]:
        return describe(self.poses, mirrored)


def offer_at(review: Review, frame: float, limb: int) -> Offer:
    take, at, limb = review.take, review.solver_frame(frame), review.take_limb(limb)
    joints = take.candidates.joints[at].astype(float)
    change = changes(joints, limb)
    numbers = [0, *np.flatnonzero(length(change).max(1) > _DIFFERS).tolist()]
    scale = take.body.height / take.motion.body.height
    shown = centred(take.motion[at : at + 1].places()[0, JOINTS]) @ take.footing.axes[at] * scale
    current = 0
    for pick in take.choices.picks:
        if pick.first <= at <= pick.last and (WHOLE_BODY in (limb, pick.limb) or limb == pick.limb):
            now = changes(np.array([joints[0], shown]), limb)[1]
            nearest = numbers[length(change[numbers] - now).sum(1).argmin()]
            current = pick.candidate if (pick.frame, pick.limb) == (at, limb) else nearest
    return Offer(numbers, joints[0] + change[numbers], shown, current)


def ghosts(review: Review, offer: Offer) -> dict[int, tuple[FloatArray, FloatArray]]:
    """By candidate, in the world: the ends (2 n, 3) of the bones that it would move, and a handle.

    They have the rig's own lengths and hang from its torso, however that is keyed.
    """
    rig, roles = review.playing.rig, review.record.roles
    bones = [rig.pose.bones.get(roles[role]) for limb in LIMB_ROLES for role in limb]
    if not all(bones):
        return {}
    own = np.array([rig.matrix_world @ bone.head for bone in bones])
    poses, shown = offer.poses, offer.shown
    if review.record.keying.mirror:
        poses, shown = (each[..., OPPOSITE_POINTS[:12], :] * (-1, 1, 1) for each in (poses, shown))
    turn = torso_axes(own) @ rot.inverse(torso_axes(shown))
    poses, shown = poses @ turn.T, shown @ turn.T

    sizes = length(np.diff(own.reshape(4, 3, 3), axis=1))
    scale = sizes[::2].sum() / length(np.diff(shown.reshape(4, 3, 3), axis=1))[::2].sum()
    moved: FloatArray = (poses - shown)[:, TORSO]
    roots = own[TORSO] + scale * (moved - moved.mean(1, keepdims=True))
    reaches = (unit(np.diff(poses.reshape(-1, 4, 3, 3), axis=2)) * sizes[..., None]).cumsum(2)
    joints = np.concatenate([roots[:, :, None], roots[:, :, None] + reaches], 2).reshape(-1, 12, 3)
    found = {}
    for number, points, away in zip(offer.numbers, joints, length(joints - own)):
        if number != offer.current:
            differing = away[EDGES].max(1) > min(_DIFFERS * scale, 0.9 * away.max())
            differing[:8] = differing[:8].reshape(4, 2).any(1).repeat(2)
            found[number] = points[EDGES[differing]].reshape(-1, 3), points[away.argmax()]
    return found
