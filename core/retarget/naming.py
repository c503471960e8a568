"""Finds a rig's limbs by the words in its bones' names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations, pairwise, product

import numpy as np

from ..geometry.arrays import length
from .bone_map import LIMB_ROLES, SIDES, BoneMap
from .families import ACCESSORIES, CENTRE, FAMILIES, FILLERS, SIDE_WORDS, THUMBS, TWISTS
from .skeleton import Skeleton, Skin

# Japanese has no spaces, so the words that matter are split off wherever they stand.
_SPLIT_OFF = "|".join(sorted(w for w in {*SIDE_WORDS, *TWISTS, *THUMBS, *ACCESSORIES} if w > "z~"))
_TOKEN = re.compile(rf"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|{_SPLIT_OFF}|(?:(?!{_SPLIT_OFF})[^\W_ -~])+")
_KEYS = {key for table in (CENTRE, *FAMILIES.values()) for key in " ".join(table.values()).split()}
_LOPSIDED = 0.6  # log of the ratio of a limb's two bones, beyond which one is only part of it
_MOST_CHOICES = 6  # bones of one name that are tried for a role

_Affix = tuple[str, str]  # the words before and after those that name a role


@lru_cache(4096)
def words(bone: str) -> tuple[str, ...]:
    """Splits a bone's name into lower-case words, without its namespace.

    Full-width letters count as plain ones.
    """
    name = re.split("[:|]", unicodedata.normalize("NFKC", bone))[-1]
    return tuple(word.lower() for word in _TOKEN.findall(name))


def side_of(bone: str) -> str:
    """The side in a bone's name: "Left", "Right" or ""."""
    return next((SIDE_WORDS[word] for word in words(bone) if word in SIDE_WORDS), "")


def accessories(skeleton: Skeleton) -> set[str]:
    """The bones that are named as hair, clothes, tails, wings or weapons.

    A word that stands in every name, such as the character's own, marks nothing.
    """
    marks = ACCESSORIES - set.intersection(ACCESSORIES, *(set(words(b)) for b in skeleton.parents))
    return {bone for bone in skeleton.parents if marks.intersection(words(bone))}


class Names:
    """An index of a skeleton's bones by side and name, whatever the rig's prefix.

    A convention is a family with the words that the rig puts around its names. Conventions are
    ranked by how many roles they name, so `Hero_LeftArm` beats `LeftArm_IK` on a rig that has both
    kinds.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self._bones: dict[_Affix, dict[tuple[str, str], list[str]]] = defaultdict(dict)
        ignored = accessories(skeleton)
        for bone in (each for each in skeleton.parents if each not in ignored):
            parts = [w for w in words(bone) if w not in FILLERS and w not in SIDE_WORDS]
            for start, stop in combinations(range(len(parts) + 1), 2):
                if (key := "".join(parts[start:stop])) in _KEYS:
                    affix = "".join(parts[:start]), "".join(parts[stop:])
                    self._bones[affix].setdefault((side_of(bone), key), []).append(bone)

        def rank(convention: tuple[str, _Affix]) -> tuple[int, int]:
            named = [self.of_role(role, convention) for limb in LIMB_ROLES for role in limb]
            count = min(sum(map(bool, named)), len({bone for each in named for bone in each}))
            return -count, len("".join(convention[1]))

        self.conventions = sorted(product(FAMILIES, {("", ""): 0} | self._bones), key=rank)

    def _called(self, keys: str, side: str, affix: _Affix) -> list[str]:
        named = self._bones.get(affix, {})
        return [bone for key in keys.split() for bone in named.get((side, key), ())]

    def of_role(self, role: str, convention: tuple[str, _Affix] | None = None) -> list[str]:
        """The bones named as `role`, likeliest first, by default in the rig's own convention."""
        family, affix = convention or self.conventions[0]
        if role in CENTRE:
            found = [self._called(CENTRE[role], "", each) for each in (affix, ("", ""))]
            return list(dict.fromkeys(found[0] + found[1]))
        side = next(side for side in SIDES if role.startswith(side))
        return self._called(FAMILIES[family][role.removeprefix(side)], side, affix)


def named_limbs(skeleton: Skeleton, names: Names, skin: Callable[[], Skin]) -> BoneMap:
    """Finds the likeliest chain of named bones for each limb. Any role may be missing."""

    def faults(bones: tuple[str, ...]) -> float:
        sizes = length(np.diff(skeleton.points(bones), axis=0)) + 1e-9
        lopsided = len(bones) == 3 and abs(np.log(sizes[0] / sizes[1])) > _LOPSIDED
        # A bone that starts where the other side's does is half of the pelvis, whatever its name.
        siblings = skeleton.children(skeleton.parents[bones[0]])
        central = any(
            side_of(other) not in ("", side_of(bones[0]))
            and length(skeleton.heads[other] - skeleton.heads[bones[0]]) < 0.01 * sizes.sum()
            for other in siblings
        )
        detached = sum(not skeleton.below(a, b) for a, b in pairwise(bones))
        return detached + 1.5 * lopsided + 0.5 * central

    def best(limb: tuple[str, ...], convention: tuple[str, _Affix]) -> BoneMap:
        named = {r: bones[:_MOST_CHOICES] for r in limb if (bones := names.of_role(r, convention))}
        choices = [bones for bones in product(*named.values()) if len(set(bones)) == len(bones)]
        if not named or not choices:
            return {}
        fewest = min(map(faults, choices))
        choices = [bones for bones in choices if faults(bones) == fewest]
        # Of several chains of one name, the skin tells which is the character's.
        if len({bones[0] for bones in choices if bones[0] not in skeleton.lineage(choices[0][-1])}):
            choices.sort(key=lambda bones: not any(bone in skin() for bone in bones))
        return dict(zip(named, choices[0]))

    roles: BoneMap = {}
    for limb in LIMB_ROLES:
        found = best(limb, names.conventions[0])
        if not set(limb[:2]) <= found.keys():
            others = (best(limb, convention) for convention in names.conventions[1:])
            whole = (each for each in others if len(each) == 3 and not faults(tuple(each.values())))
            found = next(whole, found)
        roles |= found
    return roles
