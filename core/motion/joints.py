"""How the skeleton can move: each bone's axes, and how far it turns about them."""

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray
from ..body import BONES, LINEAGE, PARENTS

_FREE = (-180, 180)
# Degrees about X, Y and Z of the local rotation vector, for the left side. None is no such axis.
_RANGES: dict[str, tuple[tuple[int, int] | None, ...]] = {
    "Hips": (_FREE, _FREE, _FREE),
    "Spine": ((-30, 50), (-25, 25), (-25, 25)),
    "Spine1": ((-25, 35), (-25, 25), (-25, 25)),
    "Spine2": ((-25, 35), (-25, 25), (-25, 25)),
    "Neck": ((-40, 45), (-30, 30), (-45, 45)),
    "Head": ((-45, 35), (-30, 30), (-50, 50)),
    "Shoulder": (None, (-50, 15), (-35, 30)),
    "Arm": (_FREE, _FREE, _FREE),
    "ForeArm": (None, None, (-155, 0)),
    "Hand": ((-125, 100), (-85, 85), (-60, 60)),
    "UpLeg": ((-150, 55), (-100, 45), (-70, 80)),
    "Leg": ((0, 160), None, None),
    "Foot": ((-50, 65), (-35, 35), (-40, 45)),
    "ToeBase": ((-70, 10), None, None),
}


def _freedoms() -> list[tuple[int, int, float, float]]:
    found = []
    for bone, name in enumerate(BONES):
        for axis, limits in enumerate(_RANGES[name.removeprefix("Left").removeprefix("Right")]):
            if limits:
                mirrored = name.startswith("Right") and axis > 0
                low, high = np.sort(np.radians(limits) * (-1 if mirrored else 1))
                found.append((bone, axis, low, high))
    return found


# One entry for each way in which a bone can turn.
BONE, AXIS, LOW, HIGH = map(np.array, zip(*_freedoms()))
_MOVES_SITE = LINEAGE[np.maximum(PARENTS, 0)][:, None, BONE].astype("f4")


def angles(local: FloatArray) -> FloatArray:
    """(frames, freedoms): the components of each bone's rotation vector."""
    return rot.to_vector(local)[:, BONE, AXIS]


def turns(steps: FloatArray) -> FloatArray:
    """(frames, BONES, 3, 3) from angles (frames, freedoms)."""
    vectors = np.zeros((len(steps), len(BONES), 3))
    vectors[:, BONE, AXIS] = steps
    return rot.from_vector(vectors)


def jacobians(places: FloatArray, rotations: FloatArray) -> tuple[FloatArray, FloatArray]:
    """How sites move and bones turn in the world, per radian of `local @ turns(step)`.

    The shapes are (frames, SITES, 3, freedoms) and (frames, BONES, 3, freedoms).
    """
    axes = rotations[:, BONE, :, AXIS].transpose(1, 2, 0)[:, None].astype("f4")
    places = (places - places[:, :1]).astype("f4")
    levers = places[..., None] - places[:, BONE].swapaxes(1, 2)[:, None]
    moves = np.empty_like(levers)
    for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        moves[:, :, x] = axes[:, :, y] * levers[:, :, z] - axes[:, :, z] * levers[:, :, y]
    return moves * _MOVES_SITE, axes * LINEAGE[: len(BONES), None, BONE].astype("f4")
