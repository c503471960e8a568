"""The bone map, which says which of a rig's bones plays each role, and its JSON file."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from ..errors import SolocapError

BoneMap = dict[str, str]  # role: bone. A role that no bone plays is left out.

VERSION = 1
SIDES = ("Left", "Right")
ARM, LEG = ("Shoulder", "Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot", "ToeBase")
ROLES = ("Root", "Hips", "Chest", "Head", *(side + role for side in SIDES for role in ARM + LEG))
LIMB_ROLES = tuple(
    tuple(side + role for role in limb) for side in SIDES for limb in (LEG[:3], ARM[1:])
)
# Without hips the armature object plays them; without a hand or foot, its limb ends at a tip.
REQUIRED = ("Chest", *(role for limb in LIMB_ROLES for role in limb[:2]))


def check(roles: BoneMap, bones: set[str]) -> None:
    """Raises if the map names an unknown bone, lacks a required role, or uses a bone twice."""
    if unknown := [f"{bone!r} ({role})" for role, bone in roles.items() if bone not in bones]:
        raise SolocapError(f"the bone map names bones that the rig lacks: {', '.join(unknown)}")
    if missing := [role for role in REQUIRED if role not in roles]:
        raise SolocapError(f"no bone was found for {', '.join(missing)}; name them in a bone map")
    # A rig with no spine has its arms on its hips.
    played = Counter(bone for role, bone in roles.items() if role != "Chest")
    if twice := [repr(bone) for bone, count in played.items() if count > 1]:
        raise SolocapError(f"the bone map gives more than one role to {', '.join(twice)}")


def dump(roles: Mapping[str, str | None], listed: Sequence[str] = ROLES) -> str:
    """The text of a bone map file with the roles in `listed`."""
    bones = {role: roles.get(role) for role in listed}
    return json.dumps({"version": VERSION, "bones": bones}, indent=2, ensure_ascii=False) + "\n"


def load(text: str | bytes) -> dict[str, str | None]:
    """Reads a bone map file as corrections to the automatic map.

    None empties a role, and a role that is left out stays as it was found.
    """
    try:
        document = json.loads(text)
        if document["version"] > VERSION:
            raise SolocapError("this bone map is from a newer Solocap; update to open it")
        bones = dict(document["bones"])
    except ValueError as error:
        raise SolocapError(f"the bone map is not valid JSON ({error})") from error
    except (KeyError, TypeError) as error:
        raise SolocapError('a bone map needs a "version" and its "bones"') from error
    for role, bone in bones.items():
        if role not in ROLES:
            raise SolocapError(f"{role!r} is no role; the roles are {', '.join(ROLES)}")
        if not isinstance(bone, str | None):
            raise SolocapError(f"the bone for {role} must be a name or null")
    return bones
