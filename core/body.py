"""The performer's body: its skeleton, its proportions, and the named groups of its sites.

The rest pose is a T-pose, palms down, facing -Y with its left at +X and Z up. Lengths are metres.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .geometry import rotations as rot
from .geometry.arrays import FloatArray, IntArray, dot, length, unit
from .geometry.skeleton import JointRange, Skeleton

PROPORTIONS = ("hips", "shoulders", "torso", "neck", "thigh", "shin", "arm", "forearm", "foot")
SIDES = ("Left", "Right")

# Each row holds the parent, the offset from the parent's head, the proportion that scales it, and
# how far the site lies above the floor when the flesh around it rests there.
_Row = tuple[str, tuple[float, float, float], str, float]
_CENTRE_BONES: dict[str, _Row] = {
    "Hips": ("", (0.0, 0.0, 0.0), "torso", 0.09),
    "Spine": ("Hips", (0.0, 0.0, 0.085), "torso", 0.09),
    "Spine1": ("Spine", (0.0, 0.005, 0.11), "torso", 0.09),
    "Spine2": ("Spine1", (0.0, 0.005, 0.12), "torso", 0.09),
    "Neck": ("Spine2", (0.0, 0.0, 0.185), "torso", 0.06),
    "Head": ("Neck", (0.0, -0.02, 0.085), "neck", 0.06),
}
_SIDED_BONES: dict[str, _Row] = {
    "Shoulder": ("Spine2", (0.035, -0.005, 0.135), "torso", 0.06),
    "Arm": ("Shoulder", (0.135, 0.0, -0.01), "shoulders", 0.05),
    "ForeArm": ("Arm", (0.275, 0.0, 0.0), "arm", 0.04),
    "Hand": ("ForeArm", (0.25, 0.0, 0.0), "forearm", 0.03),
    "UpLeg": ("Hips", (0.095, 0.0, -0.05), "hips", 0.07),
    "Leg": ("UpLeg", (0.0, 0.0, -0.42), "thigh", 0.05),
    "Foot": ("Leg", (0.0, 0.0, -0.415), "shin", 0.04),
    "ToeBase": ("Foot", (0.0, -0.135, -0.05), "foot", 0.02),
}
# The other sites are tips, the sole, and points that show which way a bone faces.
_CENTRE_SITES: dict[str, _Row] = {
    "Crown": ("Head", (0.0, 0.0, 0.175), "neck", 0.0),
    "Nose": ("Head", (0.0, -0.11, 0.03), "neck", 0.0),
}
_SIDED_SITES: dict[str, _Row] = {
    "Knuckles": ("Hand", (0.1, 0.0, 0.0), "forearm", 0.015),
    "Thumb": ("Hand", (0.04, -0.06, 0.0), "forearm", 0.01),
    "Heel": ("Foot", (0.0, 0.045, -0.075), "foot", 0.0),
    "Ball": ("Foot", (0.0, -0.135, -0.075), "foot", 0.0),
    "ToeTip": ("ToeBase", (0.0, -0.06, 0.0), "foot", 0.02),
}
_FREE = (-np.inf, np.inf)
_RANGES: dict[str, JointRange] = {  # of the left side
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


def _both_sides(rows: dict[str, _Row]) -> dict[str, _Row]:
    return {
        side + name: (side * (parent in _SIDED_BONES) + parent, (sign * x, y, z), by, flesh)
        for side, sign in zip(SIDES, (1, -1))
        for name, (parent, (x, y, z), by, flesh) in rows.items()
    }


def _range(bone: str) -> JointRange:
    x, *others = left = _RANGES[bone.removeprefix("Left").removeprefix("Right")]
    return (x, *(each and (-each[1], -each[0]) for each in others)) if "Right" in bone else left


_BONE_ROWS = _CENTRE_BONES | _both_sides(_SIDED_BONES)
_ROWS = _BONE_ROWS | _CENTRE_SITES | _both_sides(_SIDED_SITES)
_SCALED_BY = np.array([PROPORTIONS.index(row[2]) for row in _ROWS.values()])

BONES = tuple(_BONE_ROWS)
SKELETON = Skeleton.of(
    {name: row[:2] for name, row in _ROWS.items()}, {bone: _range(bone) for bone in BONES[1:]}
)
SITES = SKELETON.sites
CLEARANCE = np.array([row[3] for row in _ROWS.values()])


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

# Lifting solves for twelve joints, which are four limbs of three.
JOINTS = paired("UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand")
LIMB_NAMES = ("left leg", "left arm", "right leg", "right arm")
LEGS, ARMS, OPPOSITE_LIMBS = np.array([0, 2]), np.array([1, 3]), np.array([2, 3, 0, 1])
LIMBS = JOINTS.reshape(len(LIMB_NAMES), -1)  # as sites
LIMB_JOINTS = np.arange(len(JOINTS)).reshape(LIMBS.shape)  # as places in `JOINTS`
TORSO, MIDDLES, ENDS = LIMB_JOINTS.T  # hips and shoulders; knees and elbows; ankles and wrists
OPPOSITE_JOINTS = LIMB_JOINTS[OPPOSITE_LIMBS].ravel()
HINGE_AXES = np.array([rot.X, -rot.Z, rot.X, rot.Z])  # each knee or elbow bends about its +axis
REST_DIRECTIONS = unit(SKELETON.offsets[LIMBS[:, 1]])
_REST_FRAMES = rot.frame(REST_DIRECTIONS, HINGE_AXES)

# The bones whose orientation the joints alone do not settle.
ORIENTED = np.concatenate([paired("Foot", "Hand"), sites("Hips", "Spine2", "Head")])
EXTREMITIES = sites("Head", "LeftHand", "RightHand")  # those of them that a close look can settle

# The sites that can rest on something, and groups of them as places in `CONTACTS`.
SOLES = paired("Heel", "Ball")
CONTACTS = np.concatenate([SOLES, paired("Hand"), paired("Leg"), sites("Hips")])
FOOT_CONTACTS, HAND_CONTACTS = np.array([[0, 1], [2, 3]]), np.array([4, 5])
CONTACTS_OF_LIMBS = ([0, 1], [4], [2, 3], [5])
OPPOSITE_CONTACTS = np.array([list(CONTACTS).index(site) for site in OPPOSITE[CONTACTS]])


@dataclass(frozen=True)
class Body:
    """One performer's proportions, or with leading axes a batch of them."""

    proportions: FloatArray  # (..., PROPORTIONS), 1 in the standard body

    @classmethod
    def standard(cls) -> "Body":
        return cls(np.ones(len(PROPORTIONS)))

    @cached_property
    def offsets(self) -> FloatArray:
        """(..., SITES, 3): each site from its parent's head, at rest."""
        return SKELETON.offsets * self.proportions[..., _SCALED_BY, None]

    @cached_property
    def rest(self) -> FloatArray:
        """(..., SITES, 3): the T-pose, standing over the origin on the floor z = 0."""
        points = SKELETON.lineage @ self.offsets
        return points - points[..., SOLES[:1], 2:] * rot.Z

    @property
    def height(self) -> FloatArray:
        return self.rest[..., SITES.index("Crown"), 2]

    def scaled(self, factor: FloatArray | float) -> "Body":
        return Body(self.proportions * np.asarray(factor)[..., None])

    def place(self, rotations: FloatArray) -> FloatArray:
        """The sites (..., SITES, 3) relative to the hips, given the bones' world rotations."""
        return SKELETON.positions(rotations, self.offsets)


def mirror_rotations(rotations: FloatArray) -> FloatArray:
    """The pose (..., BONES, 3, 3) as seen in a mirror across X, left and right exchanged."""
    signs = np.array([[1, -1, -1], [-1, 1, 1], [-1, 1, 1]], rotations.dtype)
    return rotations[..., OPPOSITE[: len(BONES)], :, :] * signs


def limb_bones(joints: FloatArray) -> FloatArray:
    """The upper and lower bone (..., limbs, 2, 3) of each limb of poses (..., JOINTS, 3)."""
    return np.diff(joints.reshape(*joints.shape[:-2], *LIMBS.shape, 3), axis=-2)


def from_limb_bones(torso: FloatArray, bones: FloatArray) -> FloatArray:
    """The poses (..., JOINTS, 3) that have these `TORSO` joints and `limb_bones`."""
    ends = torso[..., None, :] + bones.cumsum(-2)
    roots = np.broadcast_to(torso[..., None, :], ends[..., :1, :].shape)
    return np.concatenate([roots, ends], -2).reshape(*ends.shape[:-3], len(JOINTS), 3)


def with_limb(joints: FloatArray, limb: int, bones: FloatArray) -> FloatArray:
    """The poses `joints` (..., JOINTS, 3) with one limb's bones (..., 2, 3) replaced."""
    own = np.arange(len(LIMBS))[:, None, None] == limb
    bones = np.where(own, bones[..., None, :, :], limb_bones(joints))
    return from_limb_bones(joints[..., TORSO, :], bones)


def reach_for(
    root: FloatArray, middle: FloatArray, end: FloatArray, sizes: FloatArray
) -> FloatArray:
    """Two-bone IK on positions: a limb's middle and end (..., 2, 3), given its `sizes` (..., 2).

    The end comes as near to `end` as it can, and the limb bends towards `middle`.
    """
    upper, lower = np.moveaxis(sizes, -1, 0)
    reach = length(end - root).clip(0.25 * (upper + lower), upper + lower)
    along = (reach**2 + upper**2 - lower**2) / (2 * reach)
    across = np.sqrt((upper**2 - along**2).clip(0))
    line, pole, _ = np.moveaxis(rot.frame(end - root, middle - root), -1, 0)
    middle = root + along[..., None] * line + across[..., None] * pole
    return np.stack([middle, root + reach[..., None] * line], -2)


def torso_axes(joints: FloatArray) -> FloatArray:
    """Rotations (..., 3, 3) with X up the torso and Y to its left."""
    left_hip, left_shoulder, right_hip, right_shoulder = np.moveaxis(joints[..., TORSO, :], -2, 0)
    up = left_shoulder + right_shoulder - left_hip - right_hip
    return rot.frame(up, left_hip + left_shoulder - right_hip - right_shoulder)


def bend_limbs(joints: FloatArray, hinges: FloatArray, trust: float) -> FloatArray:
    """The world rotations (..., limbs, 2, 3, 3) of each limb's upper and lower bone.

    `joints` is (..., limbs, 3, 3). A bent limb shows its hinge; a straight one does not, and there
    the guess `hinges` (..., limbs, 3) decides. They count alike where sin(bend) equals `trust`.
    """
    upper, lower = np.moveaxis(unit(np.diff(joints, axis=-2)), -2, 0)
    shown = np.cross(upper, lower)
    shown_share = dot(shown, shown)[..., None] / trust**2
    # A limb that is slightly overstretched must not turn its hinge around.
    overstretched = (dot(shown, hinges)[..., None] < 0) & (shown_share < 4)
    axis = hinges + shown_share * unit(np.where(overstretched, -shown, shown))
    first = rot.frame(upper, axis) @ rot.inverse(_REST_FRAMES)
    bend = np.arctan2(dot(shown, rot.rotate(first, HINGE_AXES)), dot(upper, lower))
    bend = np.where(bend < -np.pi / 2, bend + 2 * np.pi, bend)
    return np.stack([first, first @ rot.from_vector(bend[..., None] * HINGE_AXES)], axis=-3)
