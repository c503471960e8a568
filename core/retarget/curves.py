"""A clip on a target, as the values that its controls are keyed with."""

from dataclasses import replace

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, unit
from ..settings import Keying
from .arrange import Clip
from .bone_map import LEG, LIMB_ROLES, SIDES
from .controls import Channel, channels
from .fingers import pose_hand
from .reduction import reduced
from .skeleton import STILL, Move
from .target import Target
from .transfer import leg_scale, transfer

_PLANTED = 0.7  # firmness


def body_moves(clip: Clip, target: Target, keying: Keying) -> dict[str, Move]:
    """What the keys are to do to the body's bones as they stand, on all of the clip's motion."""
    moves = _with_root(transfer(clip.motion, target), clip, target, keying.root_motion)
    if keying.body == "upper":
        hips = moves[target.bones["Hips"]]
        moves = {bone: Move(move.turn, move.shift - hips.shift) for bone, move in moves.items()}
    return moves


def curves(clip: Clip, target: Target, keying: Keying) -> list[Channel]:
    moves = body_moves(clip, target, keying)
    legs = {target.bones.get(side + role) for side in SIDES for role in LEG}
    lower = legs | {target.bones["Hips"], target.root}
    lower |= set(target.skeleton.lineage(target.bones["Hips"]))
    aimed, scales = _ik_controls(target, moves)
    found = [
        replace(
            each,
            rotation=each.rotation[clip.keyed],
            location=each.location[clip.keyed],
            scale=scales[each.bone][clip.keyed] if each.bone in scales else None,
        )
        for each in _from_rest(target, moves | aimed | _poles(target, moves))
        if keying.body == "all" or (each.follows in lower) == (keying.body == "lower")
    ]
    if keying.tolerance and clip.frames > 2:
        keyed = {
            bone: Move(move.turn[clip.keyed], move.shift[clip.keyed])
            for bone, move in moves.items()
        }
        planted = clip.motion.feet_firm()[clip.keyed] > _PLANTED
        found = reduced(found, keyed, planted, target, keying.tolerance, clip.motion.rate)
    if keying.hands != "keep" and keying.body != "lower":
        for side, hand in target.hands.items():
            digits = pose_hand(target.skeleton, hand, target.into_t[side + "Hand"], keying.hands)
            posed = channels(target.skeleton, target.controls, {hand.wrist: STILL} | digits)
            found += [each for each in posed if each.follows != hand.wrist]
    return found


def _from_rest(target: Target, moves: dict[str, Move]) -> list[Channel]:
    """Keys count from the rest pose, which may not be the one in which the target stands."""
    rest = target.skeleton.posed({bone: move.inverse() for bone, move in target.standing.items()})
    moves = {bone: move.after(target.standing.get(bone, STILL)) for bone, move in moves.items()}
    return channels(rest, target.controls, moves)


def _poles(target: Target, moves: dict[str, Move]) -> dict[str, Move]:
    """Each pole target goes where it asks the solver for the swivel that the limb has already."""
    placed = {}
    for limb, pole in target.controls.poles.items():
        roles, head = LIMB_ROLES[limb], target.skeleton.heads[pole.control]
        top, middle, end = (moves[target.bones[role]](target.head(role)) for role in roles)
        turn = moves[target.bones[roles[0]]].turn
        facing = (
            turn @ target.skeleton.axes[pole.first] @ (np.cos(pole.angle), 0, np.sin(pole.angle))
        )
        away = rot.frame(end - top, facing)[..., 1]
        distance = max(float(length(head - target.head(roles[1]))), target.lengths[limb].mean())
        foot = top + unit(end - top) * dot(middle - top, unit(end - top))[:, None]
        placed[pole.control] = Move.taking(head, foot + distance * away, turn)
    return placed


def _ik_controls(
    target: Target, moves: dict[str, Move]
) -> tuple[dict[str, Move], dict[str, FloatArray]]:
    """Their moves, and the scales that keep each limb's length."""
    aimed, scales = {}, {}
    for limb, controls in target.controls.ik.items():
        top, _, end = rest = [target.head(role) for role in LIMB_ROLES[limb]]
        carriers = [moves[target.bones[role]] for role in LIMB_ROLES[limb]]
        upper, lower = np.diff([move(point) for move, point in zip(carriers, rest)], axis=0)
        turn = rot.between(carriers[0].turn @ (end - top), upper + lower) @ carriers[0].turn
        aimed[controls.base] = aimed[controls.pole] = carriers[0].turned_to(turn, top)
        bend = np.arctan2(length(np.cross(upper, lower)), dot(upper, lower))
        scales[controls.base] = 1 / np.interp(bend, controls.bends, controls.shares)
    return aimed, scales


def _with_root(moves: dict[str, Move], clip: Clip, target: Target, mode: str) -> dict[str, Move]:
    path, hips = clip.path * leg_scale(clip.motion, target), target.bones["Hips"]
    if mode == "in-place":
        moves = {bone: move.shifted(-path) for bone, move in moves.items()}
    elif mode != "hips" and target.root != hips:
        moves[target.root] = Move(rot.about_z(clip.heading), path)

    still = Move(rot.about_z(0 * clip.heading), 0 * path)
    above = target.skeleton.lineage(hips)
    if target.standing and above and above[0] in target.controls.body:
        moves.setdefault(above[0], still)
    # Hips that are connected to their parent cannot travel, so the nearest bone that can does.
    free = [bone for bone in above if bone not in target.controls.fixed]
    if hips in target.controls.fixed:
        turn = moves.get(free[-1], still).turn
        moves[free[-1]] = Move.taking(target.head("Hips"), moves[hips](target.head("Hips")), turn)
    return moves
