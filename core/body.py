"""The performer's skeleton: bones, proportions and forward kinematics.

The rest pose is a T-pose, palms down, facing -Y with its left at +X and Z up. Every bone's
rotation is the identity there. Lengths are metres.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import FloatArray, IntArray
from .rotations import X, Z, inverse, rotate

PROPORTIONS = ("hips", "shoulders", "torso", "neck", "thigh", "shin", "arm", "forearm", "foot")

# name: (parent, offset from the parent's head, the proportion that scales it)
_Row = tuple[str, tuple[float, float, float], str]
_SIDED_BONES: dict[str, _Row] = {
    "Shoulder": ("Spine2", (0.035, -0.005, 0.135), "torso"),
    "Arm": ("Shoulder", (0.135, 0.0, -0.01), "shoulders"),
    "ForeArm": ("Arm", (0.275, 0.0, 0.0), "arm"),
    "Hand": ("ForeArm", (0.25, 0.0, 0.0), "forearm"),
    "UpLeg": ("Hips", (0.095, 0.0, -0.05), "hips"),
    "Leg": ("UpLeg", (0.0, 0.0, -0.42), "thigh"),
    "Foot": ("Leg", (0.0, 0.0, -0.415), "shin"),
    "ToeBase": ("Foot", (0.0, -0.135, -0.05), "foot"),
}
_CENTRE_BONES: dict[str, _Row] = {
    "Hips": ("", (0.0, 0.0, 0.0), "torso"),
    "Spine": ("Hips", (0.0, 0.0, 0.085), "torso"),
    "Spine1": ("Spine", (0.0, 0.005, 0.11), "torso"),
    "Spine2": ("Spine1", (0.0, 0.005, 0.12), "torso"),
    "Neck": ("Spine2", (0.0, 0.0, 0.185), "torso"),
    "Head": ("Neck", (0.0, -0.02, 0.085), "neck"),
}
# Sites are points that ride on a bone: tips, the sole, and points that show a bone's facing.
_SIDED_SITES: dict[str, _Row] = {
    "Knuckles": ("Hand", (0.1, 0.0, 0.0), "forearm"),
    "Thumb": ("Hand", (0.04, -0.06, 0.0), "forearm"),
    "Heel": ("Foot", (0.0, 0.045, -0.075), "foot"),
    "Ball": ("Foot", (0.0, -0.135, -0.075), "foot"),
    "ToeTip": ("ToeBase", (0.0, -0.06, 0.0), "foot"),
}
_CENTRE_SITES: dict[str, _Row] = {
    "Crown": ("Head", (0.0, 0.0, 0.175), "neck"),
    "Nose": ("Head", (0.0, -0.11, 0.03), "neck"),
}
SIDES = ("Left", "Right")


def _both_sides(rows: dict[str, _Row]) -> dict[str, _Row]:
    return {
        side + name: (side + parent if parent in _SIDED_BONES else parent, (sign * x, y, z), by)
        for side, sign in zip(SIDES, (1, -1))
        for name, (parent, (x, y, z), by) in rows.items()
    }


_BONE_ROWS = _CENTRE_BONES | _both_sides(_SIDED_BONES)
_ROWS = _BONE_ROWS | _CENTRE_SITES | _both_sides(_SIDED_SITES)

BONES = tuple(_BONE_ROWS)  # parents come first
SITES = tuple(_ROWS)  # every bone's head, under the bone's name and index, then the other sites
PARENTS = np.array([BONES.index(parent) if parent else -1 for parent, _, _ in _ROWS.values()])
_OFFSETS = np.array([offset for _, offset, _ in _ROWS.values()])
_SCALED_BY = np.array([PROPORTIONS.index(by) for _, _, by in _ROWS.values()])


def sites(*names: str) -> IntArray:
    return np.array([SITES.index(name) for name in names])


def paired(*names: str) -> IntArray:
    """The named sites of the left side, then those of the right."""
    return sites(*(side + name for side in SIDES for name in names))


def _opposite(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")


OPPOSITE = sites(*map(_opposite, SITES))

_TIPS = {"Hips": "Spine", "Spine2": "Neck", "Head": "Crown"} | {
    side + bone: side + tip
    for side in SIDES
    for bone, tip in (("Hand", "Knuckles"), ("ToeBase", "ToeTip"))
}
TIPS = sites(*(_TIPS.get(name) or SITES[i + 1] for i, name in enumerate(BONES)))

# The twelve joints that lifting solves for, as four limbs of three joints.
JOINTS = paired("UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand")
LIMB_NAMES = ("left leg", "left arm", "right leg", "right arm")
LIMBS = JOINTS.reshape(4, 3)
HINGE_AXES = np.array([X, -Z, X, Z])  # per limb: the knee or elbow bends about +axis

# The sites that can rest on something. The first four are the soles.
SOLES = paired("Heel", "Ball")
CONTACTS = np.concatenate([SOLES, paired("Hand"), paired("Leg"), sites("Hips")])
CONTACTS_OF_LIMBS = ([0, 1], [4], [2, 3], [5])  # a foot's two, or a hand's one
OPPOSITE_CONTACTS = np.array([list(CONTACTS).index(site) for site in OPPOSITE[CONTACTS]])

# (sites, sites): 1 where the second is the first or one of its ancestors.
LINEAGE = np.linalg.inv(np.eye(len(SITES)) - (PARENTS[:, None] == np.arange(len(SITES)))).round()


@dataclass(frozen=True)
class Body:
    """One performer's proportions, or with leading axes a batch of them."""

    proportions: FloatArray  # (..., PROPORTIONS), 1 in the standard body

    @classmethod
    def standard(cls) -> "Body":
        return cls(np.ones(len(PROPORTIONS)))

    @cached_property
    def offsets(self) -> FloatArray:
        """(..., sites, 3): each site from its parent's head, at rest."""
        return _OFFSETS * self.proportions[..., _SCALED_BY, None]

    @cached_property
    def rest(self) -> FloatArray:
        """(..., sites, 3): the T-pose, standing over the origin on the floor z = 0."""
        points = LINEAGE @ self.offsets
        return points - points[..., SOLES[:1], 2:] * Z

    @property
    def height(self) -> FloatArray:
        return self.rest[..., SITES.index("Crown"), 2]

    def scaled(self, factor: FloatArray | float) -> "Body":
        return Body(self.proportions * np.asarray(factor)[..., None])

    def place(self, rotations: FloatArray) -> FloatArray:
        """Sites (..., sites, 3) relative to the hips, from world rotations (..., bones, 3, 3)."""
        return LINEAGE @ rotate(rotations[..., np.maximum(PARENTS, 0), :, :], self.offsets)


def to_local(rotations: FloatArray) -> FloatArray:
    """World rotations (..., bones, 3, 3) as rotations relative to each bone's parent."""
    local = rotations.copy()
    parents = rotations[..., PARENTS[1 : len(BONES)], :, :]
    local[..., 1:, :, :] = inverse(parents) @ rotations[..., 1:, :, :]
    return local


def to_world(local: FloatArray) -> FloatArray:
    """The inverse of `to_local`."""
    world = local.copy()
    for bone in range(1, len(BONES)):
        world[..., bone, :, :] = world[..., PARENTS[bone], :, :] @ local[..., bone, :, :]
    return world


def mirror_rotations(rotations: FloatArray) -> FloatArray:
    """The pose (..., bones, 3, 3) as seen in a mirror across X, left and right exchanged."""
    signs = np.array([[1, -1, -1], [-1, 1, 1], [-1, 1, 1]], rotations.dtype)
    return rotations[..., OPPOSITE[: len(BONES)], :, :] * signs
