"""The current frame's candidates, in words and as lines around the rig."""

from dataclasses import dataclass

import numpy as np

from ...core.body import (
    JOINTS,
    LEGS,
    LIMB_JOINTS,
    OPPOSITE_JOINTS,
    TORSO,
    from_limb_bones,
    limb_bones,
    torso_axes,
    with_limb,
)
from ...core.editing.descriptions import describe
from ...core.editing.picks import offered_poses
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, centred, length, unit
from ...core.lifting.anatomy import BONE_EDGES, EDGES
from ...core.retarget.bone_map import LIMB_ROLES
from ...core.take.edits import Pin
from .reviewing import Review
from .stored import stamp_of

_DIFFERS = 0.05  # metres
_poses: dict[tuple[str, int, int | None], FloatArray] = {}  # the panel asks on every redraw


@dataclass(frozen=True)
class Offer:
    """A frame's candidates for the whole body or for one limb."""

    limb: int | None  # the rig's
    poses: FloatArray  # (offered, JOINTS, 3), view space
    shown: FloatArray  # (JOINTS, 3), what the take does there now
    current: int | None  # None under a pin

    def descriptions(self, mirrored: bool) -> list[str]:
        return describe(self.poses, mirrored, sides=self.limb is None)


def _offered(review: Review, frame: int, limb: int | None) -> FloatArray:
    made_for = stamp_of(review.playing.action), frame, limb
    if made_for not in _poses:
        _poses.clear()
        _poses[made_for] = offered_poses(review.take, frame, limb)
    return _poses[made_for]


def offer_at(review: Review, frame: float, limb: int | None) -> Offer:
    take, at, limb = review.take, review.solver_frame(frame), review.take_limb(limb)
    poses, performance = _offered(review, at, limb), take.performance
    shown = performance.in_view(at)[JOINTS]
    current: int | None = 0
    picks = review.picks_at(frame)
    if picks := [p for p in picks if None in (limb, p.limb) or limb == p.limb_index]:
        pick, now = picks[0], shown
        if (take.timeline.frame(pick.time), pick.limb_index) == (at, limb):
            now = np.array(pick.pose or poses[0])
        now = now if limb is None else with_limb(poses[0], limb, limb_bones(now)[limb])
        nearest = int(length(limb_bones(poses - now)).sum((1, 2)).argmin())
        current = None if isinstance(pick, Pin) else nearest
    return Offer(review.take_limb(limb), poses, shown, current)


def rig_joints(review: Review) -> FloatArray | None:
    """The rig's twelve joints in the world, or None if a bone is gone.

    A limb without a hand or foot bone ends at its lower bone's tail.
    """
    rig, roles, joints = review.playing.rig, review.record.roles, []
    for limb in LIMB_ROLES:
        upper, lower, end = (rig.pose.bones.get(roles.get(role) or "") for role in limb)
        if not (upper and lower):
            return None
        joints += [upper.head, lower.head, end.head if end else lower.tail]
    return np.array([rig.matrix_world @ joint for joint in joints])


def ghosts(review: Review, offer: Offer) -> dict[int, tuple[FloatArray, FloatArray]]:
    """For each candidate, the ends (2 n, 3) of the bones that it would move, and a handle.

    They are in the world, have the rig's own lengths, and hang from its torso as it is keyed.
    """
    if (own := rig_joints(review)) is None:
        return {}
    poses, shown = offer.poses, offer.shown
    if review.record.keying.mirror:
        poses, shown = (each[..., OPPOSITE_JOINTS, :] * (-1, 1, 1) for each in (poses, shown))
    turn = torso_axes(own) @ rot.inverse(torso_axes(shown))
    poses, shown = poses @ turn.T, shown @ turn.T

    sizes = length(limb_bones(own))
    scale = sizes[LEGS].sum() / length(limb_bones(shown))[LEGS].sum()
    roots = own[TORSO] + scale * centred((poses - shown)[:, TORSO])
    joints = from_limb_bones(roots, unit(limb_bones(poses)) * sizes[..., None])
    found = {}
    # A handle sits on the joint that its label names, which is the furthest from the best guess.
    # If that would cover an earlier handle, it takes the next furthest.
    handles: list[FloatArray] = []
    for number, points in enumerate(joints):
        away = length(points - (joints[0] if number else own))
        places = points[np.argsort(-away)[: max((away > away.max() / 4).sum(), 1)]]
        clear = (p for p in places if all(length(p - each) > _DIFFERS * scale for each in handles))
        handles.append(next(clear, places[0]))
    # Only what a candidate would change is drawn, and not where the solve departs from it anyway.
    moves = length(joints - (own if offer.current is None else joints[offer.current]))
    if offer.limb is not None:
        moves *= np.isin(range(len(JOINTS)), LIMB_JOINTS[offer.limb])
    for number, (points, away) in enumerate(zip(joints, moves)):
        if number != offer.current:
            differing = away[EDGES].max(1) > min(_DIFFERS * scale, 0.9 * away.max())
            differing[BONE_EDGES] = differing[BONE_EDGES].reshape(sizes.shape).any(1).repeat(2)
            found[number] = points[EDGES[differing]].reshape(-1, 3), handles[number]
    return found
