"""The move of each of a target's bones, for a performer's motion."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, ramp, smooth, unit
from ..body import BONES, HINGE_AXES, LIMBS, SOLES, paired, sites
from ..take import Motion
from .bone_map import ARM, LEG, LIMB_ROLES, SIDES
from .hierarchy import is_bone
from .hinges import hinged
from .planting import bend_of, holding, lowest_to, reach, settled
from .skeleton import Move
from .target import Target

_SPINE, _NECK = sites("Hips", "Spine", "Spine1", "Spine2"), sites("Spine2", "Neck", "Head")
_PELVIS_S = 0.025  # smoothing of what the feet ask of the pelvis
_SWAY_S = 0.1  # and of its following them sideways
_FLESH = 0.05  # of the leg's length, that the joints below keep from the floor
_CUSHIONED = ("LeftLeg", "RightLeg", "LeftUpLeg", "RightUpLeg", "LeftArm", "RightArm")
_FOOT_LIFTED = (0.01, 0.08)  # of the leg's length
_SIDEWAYS = 0.03  # stiffness of the pelvis against following the feet other than upward
_HAND_LOW = (0.2, 0.08)  # of the leg's length, from well above the floor to on it
_FULL_REACH = 0.9995


def leg_scale(motion: Motion, target: Target) -> float:
    """What travel is multiplied by."""
    return target.leg / float(length(motion.body.offsets[LIMBS[0, 1:]]).sum())


def transfer(motion: Motion, target: Target) -> dict[str, Move]:
    """Limbs point as the performer's do, except as far as their contacts need."""
    rotations = motion.rotations()
    places = (motion.root[:, None] + motion.body.place(rotations)) * leg_scale(motion, target)
    centre = places[:, paired("UpLeg")].mean(1)
    moves = _pose(target, rotations, centre)

    def at(role: str) -> FloatArray:
        return moves[target.bones[role]](target.head(role))

    shifts = np.zeros((len(LIMBS), len(centre), 3))
    for index, side in enumerate(SIDES):
        foot, points = moves[target.bones[side + "Foot"]], slice(2 * index, 2 * index + 2)
        own = np.stack([foot(point) for point in target.soles[index]], 1)
        wanted, firm = places[:, SOLES[points]], motion.contacts[:, points]
        shifts[2 * index] = holding(own, wanted, firm, motion.rate)
        heights = settled(wanted[..., 2], firm)
        shifts[2 * index, :, 2] = lowest_to(own[..., 2], heights, target.leg)

    support = motion.feet_firm().T
    spans = np.array([at(limb[2]) - at(limb[0]) for limb in LIMB_ROLES[::2]])
    reaches = target.lengths[::2].sum(1)[:, None]
    pelvis = _pelvis_shift(spans, shifts[::2], support, reaches, motion.rate)
    sunk = [
        places[:, BONES.index(role), 2].clip(max=_FLESH * target.leg) - (at(role) + pelvis)[:, 2]
        for role in _CUSHIONED
    ]
    pelvis[:, 2] += _covering(np.max(sunk, axis=0), motion.rate)
    short = _out_of_reach(spans + shifts[::2] - pelvis, reaches)
    pelvis[:, 2] -= _covering((short * ramp(support, 0.3, 0.8)).max(0), motion.rate)
    # A foot that is well off the floor goes along with the pelvis, and keeps its leg's direction.
    lifted = ramp(places[:, SOLES, 2].reshape(-1, 2, 2).min(2).T / target.leg, *_FOOT_LIFTED)
    shifts[::2] = (shifts[::2] - pelvis) * (1 - lifted * (1 - ramp(support, 0, 0.3)))[..., None]
    # Only a firm contact is worth a straighter knee: a short foot leaves the floor a little sooner.
    stretch = dot(shifts[::2], unit(spans)).clip(0) * ramp(support, 1.0, 0.5)
    shifts[::2] -= stretch[..., None] * unit(spans)

    for index, side in enumerate(SIDES):
        own = (at(side + "Hand") + pelvis)[:, None]
        wanted, firm = places[:, sites(side + "Hand")], motion.contacts[:, 4 + index, None]
        shift = holding(own, wanted, firm, motion.rate)
        low = ramp(wanted[:, 0, 2] / target.leg, *_HAND_LOW)
        shift[:, 2] += low * ((wanted - own)[:, 0, 2] - shift[:, 2])
        shifts[2 * index + 1] = shift

    for limb, (upper, lower, _) in enumerate(LIMBS):
        bend = bend_of(limb, rotations[:, upper], rotations[:, lower])
        rotations[:, upper], rotations[:, lower] = reach(
            limb, rotations[:, upper], bend, target.lengths[limb], shifts[limb]
        )
        if limb in target.controls.hinges:
            rotations[:, [upper, lower]] = _on_hinge(target, limb, rotations[:, [upper, lower]])
    moves = _pose(target, rotations, centre + pelvis)
    return moves | _twisted_forearms(target, rotations, moves)


def _on_hinge(target: Target, limb: int, rotations: FloatArray) -> FloatArray:
    """A limb's two `rotations` (frames, 2, 3, 3), as near as its hinge can give them."""
    hinge, roles = target.controls.hinges[limb], LIMB_ROLES[limb]
    into_t = np.array([target.into_t[role] for role in roles[:2]])
    axis, (least, most) = target.skeleton.axes[hinge.bone][:, hinge.axis], hinge.limits
    if into_t[0] @ axis @ HINGE_AXES[limb] < 0:
        axis, least, most = -axis, -most, -least
    rest = np.diff([target.head(role) for role in roles], axis=0)
    bending = rotations[:, 0] @ HINGE_AXES[limb]
    return hinged(rest, axis, (least, most), rotations @ into_t, bending) @ rot.inverse(into_t)


def _covering(needed: FloatArray, rate: float) -> FloatArray:
    """A smooth curve that is nowhere below `needed`, or below zero."""
    frames = 2 * round(0.08 * rate) + 1
    return uniform_filter1d(maximum_filter1d(needed.clip(0), frames), frames)


def _pelvis_shift(
    spans: FloatArray, shifts: FloatArray, support: FloatArray, reaches: FloatArray, rate: float
) -> FloatArray:
    """The shift that leaves the knees bent most nearly as they are, as the feet take `shifts`.

    The first axis is the leg. A millimetre bends a straight knee far more than a bent one.
    """
    along, borne = unit(spans), (support + 0.02)[..., None]
    weights = (borne / (1.02 - (length(spans) / reaches)[..., None] ** 2) / 50)[..., None]
    stiffness = weights * (along[..., None] * along[..., None, :] + _SIDEWAYS * np.eye(3))
    sway = smooth((borne * shifts).sum(0), _SWAY_S * rate) / smooth(borne.sum(0), _SWAY_S * rate)
    pull = rot.rotate(stiffness, shifts) + _SIDEWAYS * weights[..., 0] * (sway - shifts) * (1, 1, 0)
    total, pull = (smooth(each.sum(0), _PELVIS_S * rate) for each in (stiffness, pull))
    return np.linalg.solve(total, pull[..., None])[..., 0]


def _out_of_reach(spans: FloatArray, reaches: FloatArray) -> FloatArray:
    """How far the pelvis must sink for each leg to cover its span, where sinking helps."""
    level = length(spans[..., :2])
    upright = ramp(level / reaches, 0.95, 0.8)
    return upright * (-spans[..., 2] - np.sqrt(((_FULL_REACH * reaches) ** 2 - level**2).clip(0)))


def _between(knots: FloatArray, position: float) -> FloatArray:
    """`knots` (frames, n, 3, 3) at a fractional index."""
    first, share = int(position), position % 1
    if not share:
        return knots[:, first]
    return rot.partway(knots[:, first + 1] @ rot.inverse(knots[:, first]), share) @ knots[:, first]


def _pose(target: Target, rotations: FloatArray, centre: FloatArray) -> dict[str, Move]:
    """Forward kinematics from the point between the hip joints, however the rig is parented."""
    roles, heads = target.bones, target.skeleton.heads
    between_hips = (target.head("LeftUpLeg") + target.head("RightUpLeg")) / 2
    moves = {roles["Hips"]: Move.taking(between_hips, centre, rotations[:, 0])}

    def hang(carrier: Move, turns: dict[str, FloatArray]) -> Move:
        for bone, turn in turns.items():
            carrier = moves[bone] = carrier.turned_to(turn, heads[bone])
        return carrier

    def played(*names: str) -> dict[str, FloatArray]:
        return {
            roles[name]: rotations[:, BONES.index(name)] @ target.into_t.get(name, np.eye(3))
            for name in names
            if name in roles
        }

    spine, neck = rotations[:, _SPINE], rotations[:, _NECK]
    hips, count = moves[roles["Hips"]], len(target.spine)
    chest = hang(hips, {b: _between(spine, 3 * i / count) for i, b in enumerate(target.spine, 1)})
    count = len(target.neck) + 1
    turns = {bone: _between(neck, 2 * i / count) for i, bone in enumerate(target.neck, 1)}
    hang(chest, turns | played("Head"))
    for side in SIDES:
        hang(chest, played(*(side + role for role in ARM)))
        hang(hips, played(*(side + role for role in LEG)))
    return moves


def _twisted_forearms(
    target: Target, rotations: FloatArray, moves: dict[str, Move]
) -> dict[str, Move]:
    """A hand's twist is spread along its forearm, or a skinned wrist would wring itself thin."""
    twisted = {}
    for limb, side, shares in zip((1, 3), SIDES, target.twists):
        forearm, hand = (side + role for role in ARM[2:])
        if target.controls.exact_hinges or (limb in target.controls.hinges and not shares):
            continue
        own = 0.5 if is_bone(target.bones[hand]) else 1.0
        into_t, move = target.into_t[forearm], moves[target.bones[forearm]]
        wrist = rot.inverse(rotations[:, BONES.index(forearm)]) @ rotations[:, BONES.index(hand)]
        angle = rot.twist(wrist, rot.X) + rot.twist(target.into_t[hand] @ into_t.T, rot.X)
        for bone, share in (shares or {target.bones[forearm]: own}).items():
            turn = move.turn @ rot.from_vector(share * np.unwrap(angle)[:, None] * into_t[0])
            twisted[bone] = move.turned_to(turn, target.head(forearm))
    return twisted
