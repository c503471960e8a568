"""How the skeleton can move: each bone's axes, and how far it turns about them."""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, IntArray, runs
from ..body import BONES, LINEAGE, PARENTS, paired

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
_MOVES_SITE = LINEAGE[np.maximum(PARENTS, 0)][:, BONE] > 0  # (SITES, freedoms)


@dataclass(frozen=True)
class Chain:
    """Some sites, and the unknowns that move them: the root's shift, then the freedoms."""

    sites: IntArray
    columns: list[slice]  # of the unknowns
    freedoms: IntArray


def _chains() -> list[Chain]:
    """Each limb and the trunk. Most unknowns move few sites, and this spares the zeros."""
    tops = paired("Shoulder", "UpLeg")
    owners, chains = LINEAGE[:, tops] @ np.arange(1, len(tops) + 1), []
    for owner in range(len(tops) + 1):
        moving = _MOVES_SITE[owners == owner].any(0)
        chains.append(
            Chain(
                np.flatnonzero(owners == owner),
                runs(np.append([True] * 3, moving)),
                np.flatnonzero(moving),
            )
        )
    return chains


CHAINS = _chains()


def angles(local: FloatArray) -> FloatArray:
    """(frames, freedoms): the components of each bone's rotation vector."""
    return rot.to_vector(local)[:, BONE, AXIS]


def turns(steps: FloatArray) -> FloatArray:
    """(frames, BONES, 3, 3) from angles (frames, freedoms)."""
    vectors = np.zeros((len(steps), len(BONES), 3))
    vectors[:, BONE, AXIS] = steps
    return rot.from_vector(vectors)


def axes_of(rotations: FloatArray) -> FloatArray:
    """(frames, 3, freedoms): in the world, what each angle of `local @ turns(step)` turns about."""
    return rotations[:, BONE, :, AXIS].transpose(1, 2, 0)


def spins(axes: FloatArray, bones: IntArray) -> FloatArray:
    """(frames, bones, 3, freedoms): how these bones turn in the world, per radian."""
    return axes[:, None] * LINEAGE[bones][:, None, BONE]


def moves(places: FloatArray, axes: FloatArray, chain: Chain) -> FloatArray:
    """(frames, sites, 3, unknowns): how the chain's sites move, per metre and per radian."""
    axes, mask = axes[:, None, :, chain.freedoms], _MOVES_SITE[chain.sites][:, None, chain.freedoms]
    levers = (
        places[:, chain.sites, :, None] - places[:, BONE[chain.freedoms]].swapaxes(1, 2)[:, None]
    ) * mask
    found = np.empty((*levers.shape[:3], 3 + len(chain.freedoms)))
    found[..., :3] = np.eye(3)
    for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        found[:, :, x, 3:] = axes[:, :, y] * levers[:, :, z] - axes[:, :, z] * levers[:, :, y]
    return found
