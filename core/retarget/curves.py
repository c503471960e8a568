"""A clip on a target, as the values that its controls are keyed with."""

from dataclasses import replace

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, dot, length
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


def curves(clip: Clip, target: Target, keying: Keying) -> list[Channel]:
    moves = _with_root(transfer(clip.motion, target), clip, target, keying.root_motion)
    legs = {target.roles.get(side + role) for side in SIDES for role in LEG}
    lower = legs | {target.roles["Hips"], target.root}
    if keying.body == "upper":
        hips = moves[target.roles["Hips"]]
        moves = {bone: Move(move.turn, move.shift - hips.shift) for bone, move in moves.items()}
    aimed, scales = _ik_controls(target, moves)
    found = [
        replace(
            each,
            rotation=each.rotation[clip.keyed],
            location=each.location[clip.keyed],
            scale=scales[each.bone][clip.keyed] if each.bone in scales else None,
        )
        for each in channels(target.skeleton, target.controls, moves | aimed)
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


def _ik_controls(
    target: Target, moves: dict[str, Move]
) -> tuple[dict[str, Move], dict[str, FloatArray]]:
    """Their moves, and the scales that keep each limb's length."""
    aimed, scales = {}, {}
    for limb, controls in target.controls.ik.items():
        top, _, end = rest = [target.head(role) for role in LIMB_ROLES[limb]]
        carriers = [moves[target.roles[role]] for role in LIMB_ROLES[limb]]
        upper, lower = np.diff([move(point) for move, point in zip(carriers, rest)], axis=0)
        turn = rot.between(carriers[0].turn @ (end - top), upper + lower) @ carriers[0].turn
        aimed[controls.base] = aimed[controls.pole] = carriers[0].turned_to(turn, top)
        bend = np.arctan2(length(np.cross(upper, lower)), dot(upper, lower))
        scales[controls.base] = 1 / np.interp(bend, controls.bends, controls.shares)
    return aimed, scales


def _with_root(moves: dict[str, Move], clip: Clip, target: Target, mode: str) -> dict[str, Move]:
    path = clip.path * leg_scale(clip.motion, target)
    if mode == "in-place":
        moves = {bone: move.shifted(-path) for bone, move in moves.items()}
    elif mode != "hips":
        moves[target.root] = Move(rot.about_z(clip.heading), path)

    # Hips that are connected to their parent cannot travel, so the nearest bone that can does.
    hips = target.roles["Hips"]
    free = [bone for bone in target.skeleton.lineage(hips) if bone not in target.controls.fixed]
    if hips not in free:
        turn = moves[free[-1]].turn if free[-1] in moves else rot.about_z(0 * clip.heading)
        moves[free[-1]] = Move.taking(target.head("Hips"), moves[hips](target.head("Hips")), turn)
    return moves
