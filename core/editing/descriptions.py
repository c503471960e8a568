"""Labels that say how each of a frame's candidates differs from the best guess."""

import numpy as np

from ..body import LEGS, LIMB_JOINTS, LIMB_NAMES, OPPOSITE_LIMBS, limb_bones, torso_axes
from ..geometry.arrays import FloatArray, dot, length, unit
from ..lifting.swaps import ARMS_SWAPPED, JOINT_ORDERS, LEGS_SWAPPED

# Words for a move against and along the torso's up, outward and backward.
_WAYS = (("down", "up"), ("in", "out"), ("forward", "back"))
_BENT = np.radians(20)  # of a change that is worth a word
_STRAIGHT = np.radians(25)
_SWAPPED = 0.4  # of the distance to the first pose, that is left once the swap is undone


def describe(poses: FloatArray, mirrored: bool = False, sides: bool = True) -> list[str]:
    """Labels for poses (candidates, JOINTS, 3), each with as many clauses as tell it apart.

    Directions are the character's own, so they hold from wherever the animator looks. Without
    `sides`, the labels leave out which arm or leg they speak of.
    """
    labels = ["best guess"]
    for pose in poses[1:]:
        clauses = _clauses(pose, poses[0], mirrored)
        clauses[0] = (
            clauses[0] if sides else clauses[0].removeprefix("left ").removeprefix("right ")
        )
        choices = (", ".join(clauses[:count]) for count in range(1, len(clauses) + 1))
        labels.append(next((each for each in choices if each not in labels), ", ".join(clauses)))
    return labels


def _clauses(pose: FloatArray, first: FloatArray, mirrored: bool) -> list[str]:
    own, axes = torso_axes(np.array([pose, first]))
    if own[:, 1] @ axes[:, 1] < 0:
        return ["facing away" if own[2, 2] < 0 else "facing the camera"]
    for name, order in zip(("legs", "arms"), JOINT_ORDERS[[LEGS_SWAPPED, ARMS_SWAPPED]]):
        if length(pose[order] - first).sum() < _SWAPPED * length(pose - first).sum():
            return [f"{name} swapped"]

    limb = int(length(pose - first)[LIMB_JOINTS[:, 1:]].max(1).argmax())
    side = LIMB_NAMES[OPPOSITE_LIMBS[limb] if mirrored else limb].split()[0]
    names = ("knee", "foot") if limb in LEGS else ("elbow", "hand")
    bones = limb_bones(np.array([pose, first]))[:, limb]
    outward = 1 if LIMB_NAMES[limb].startswith("left") else -1
    moves = (bones[0] - bones[1]).cumsum(0) @ axes * (1, outward, 1)
    joint = int(length(moves).argmax())

    def ways(move: FloatArray) -> str:
        clear = [
            axis for axis in np.argsort(-abs(move))[:2] if abs(move[axis]) >= abs(move).max() / 2
        ]
        return " and ".join(_WAYS[axis][int(move[axis] > 0)] for axis in clear)

    clauses = [f"{side} {names[joint]} {ways(moves[joint])}"]
    bend, old_bend = np.arccos(dot(*unit(bones).swapaxes(0, 1)).clip(-1, 1))
    if abs(bend - old_bend) > _BENT:
        clauses.append(
            "straight" if bend < _STRAIGHT else "more bent" if bend > old_bend else "less bent"
        )
    return [
        *clauses,
        f"{names[1 - joint]} {ways(moves[1 - joint]).split()[0]}",
        f"{100 * length(moves[joint]):.0f} cm",
    ]
