"""A few words on how each of a frame's candidates differs from the first."""

import numpy as np

from ..body import LIMB_JOINTS, torso_axes
from ..geometry.arrays import FloatArray, length
from ..lifting.ambiguities import ARMS_SWAPPED, JOINT_ORDERS, LEGS_SWAPPED

_PARTS = ("hip", "knee", "leg", "shoulder", "elbow", "arm")
_WAYS = (
    ("to the left", "to the right"),
    ("higher", "lower"),
    ("toward camera", "away from camera"),
)
_SWAPPED = 0.4  # of the distance to the first pose, that is left once the swap is undone


def describe(poses: FloatArray, mirrored: bool = False) -> list[str]:
    """Labels for poses (candidates, JOINTS, 3) in view space. A second clause tells two apart."""
    clauses = [["best guess"]] + [_clauses(pose, poses[0], mirrored) for pose in poses[1:]]
    firsts = [each[0] for each in clauses]
    return [
        ", ".join(each[:2])
        .replace("toward camera", "nearer")
        .replace("away from camera", "farther")
        if each[0] in firsts[:index]
        else each[0]
        for index, each in enumerate(clauses)
    ]


def _clauses(pose: FloatArray, first: FloatArray, mirrored: bool) -> list[str]:
    found = []
    lefts, backs = np.moveaxis(torso_axes(np.array([pose, first]))[..., 1:], -1, 0)
    if lefts[0] @ lefts[1] < 0:
        found.append("facing away" if backs[0, 2] < 0 else "facing the camera")
    moves = pose - first - np.median(pose - first, axis=0)
    for name, order in zip(("legs", "arms"), JOINT_ORDERS[[LEGS_SWAPPED, ARMS_SWAPPED]]):
        if length(pose[order] - first).sum() < _SWAPPED * length(pose - first).sum():
            found.append(f"{name} swapped")
    sizes = length(moves)[LIMB_JOINTS]
    for limb in np.argsort(-sizes.max(1))[:2]:
        joint = LIMB_JOINTS[limb, sizes[limb].argmax()]
        axis = abs(moves[joint]).argmax()
        way = _WAYS[axis][int((moves[joint, axis] > 0) != (mirrored and axis == 0))]
        right, part = divmod(joint, len(_PARTS))
        found.append(f"{'right' if right != mirrored else 'left'} {_PARTS[part]} {way}")
    return found
