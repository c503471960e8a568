"""Finds a rig's limbs by the words in its bones' names."""

import re
from collections import Counter, defaultdict
from itertools import pairwise, product

from .bone_map import LIMB_ROLES, SIDES, BoneMap
from .skeleton import Skeleton

# What rigs call each role, likeliest first. "leg" and "shoulder" each stand for two.
_WORDS = {
    "Shoulder": ("clavicle", "collar", "collarbone", "clav", "shoulder"),
    "Arm": ("upperarm", "uparm", "armupper", "arm", "shldr", "humerus", "shoulder"),
    "ForeArm": ("forearm", "lowerarm", "armlower", "lowarm", "elbow"),
    "Hand": ("wrist", "hand"),
    "UpLeg": ("upleg", "upperleg", "legupper", "thigh", "femur", "leg", "hip"),
    "Leg": ("lowerleg", "leglower", "lowleg", "shin", "calf", "knee", "leg"),
    "Foot": ("ankle", "foot"),
    "ToeBase": ("toebase", "toes", "toe", "ball", "foot"),
}
_SIDE_WORDS = {"l": "Left", "left": "Left", "r": "Right", "right": "Right"}
_FILLERS = {"mixamorig", "bip", "cc", "j", "c", "def", "org", "jnt", "joint", "bone", "bend"}
_PREFIX_SHARE = 0.6  # a word in this many of the names says nothing of any bone
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(bone: str) -> list[str]:
    return [word.lower() for word in _TOKEN.findall(re.split("[:|]", bone)[-1])]


def side_of(bone: str) -> str:
    return next((_SIDE_WORDS[word] for word in words(bone) if word in _SIDE_WORDS), "")


class Names:
    """A skeleton's bones by side and by what they are called, whatever the rig's prefix."""

    def __init__(self, skeleton: Skeleton) -> None:
        counts = Counter(word for bone in skeleton.parents for word in set(words(bone)))
        common = {w for w, count in counts.items() if count > _PREFIX_SHARE * len(skeleton.parents)}
        self._bones = defaultdict(list)
        for bone in skeleton.parents:
            parts = [w for w in words(bone) if w not in _FILLERS and w not in _SIDE_WORDS]
            for key in {"".join(parts), "".join(w for w in parts if w not in common)}:
                self._bones[side_of(bone), key].append(bone)

    def called(self, *keys: str, side: str = "") -> list[str]:
        """In the order of `keys`, and upper bones first."""
        return [bone for key in keys for bone in self._bones[side, key]]

    def of_role(self, role: str) -> list[str]:
        side = next(side for side in SIDES if role.startswith(side))
        return self.called(*_WORDS[role.removeprefix(side)], side=side)


def named_limbs(skeleton: Skeleton, names: Names) -> BoneMap:
    """Per limb, the likeliest three bones that hang from each other."""

    def breaks(bones: tuple[str, ...]) -> int:
        return sum(not skeleton.below(upper, lower) for upper, lower in pairwise(bones))

    roles: BoneMap = {}
    for limb in LIMB_ROLES:
        named = {role: bones for role in limb if (bones := names.of_role(role))}
        choices = [bones for bones in product(*named.values()) if len(set(bones)) == len(bones)]
        if choices:
            roles |= zip(named, min(choices, key=breaks))
    return roles
