"""Reads a VRM character's humanoid bone table, from its file or from the VRM add-on's data."""

import json
import re
import struct
from pathlib import Path
from typing import Any

import bpy

from ...core.retarget.bone_map import ARM, LEG, SIDES, BoneMap

_LIMBS = ("shoulder", "upperarm", "lowerarm", "hand", "upperleg", "lowerleg", "foot", "toes")
# By VRM's name in lower case. Its chest need not be the bone that carries the arms.
_ROLES = {"hips": "Hips", "head": "Head"} | {
    side.lower() + name: side + role for side in SIDES for name, role in zip(_LIMBS, ARM + LEG)
}
_ADD_ON = "vrm_addon_extension"


def _roles(bones: dict[str, str | None]) -> BoneMap:
    plain = {name.replace("_", "").lower(): bone for name, bone in bones.items()}
    return {role: bone for name, role in _ROLES.items() if (bone := plain.get(name))}


def roles_in_file(rig: bpy.types.Object, path: Path) -> BoneMap:
    """The bone map in the binary glTF that `rig` was just imported from. Empty if it is no VRM."""
    with path.open("rb") as file:
        magic, size = struct.unpack("<4s8xI4x", file.read(20))
        document = json.loads(file.read(size)) if magic == b"glTF" else {}

    def bone_of(entry: dict[str, int]) -> str | None:
        # The importer names a node that has no name, and numbers those of the same name.
        name = document["nodes"][entry["node"]].get("name") or f"Node_{entry['node']}"
        same = [b for b in rig.data.bones.keys() if re.sub(r"\.\d{3}$", "", b) == name or b == name]  # noqa: SIM118
        return same[0] if len(same) == 1 else None

    extensions = document.get("extensions", {})
    try:
        if "VRMC_vrm" in extensions:
            table = extensions["VRMC_vrm"]["humanoid"]["humanBones"]
        else:
            table = {each["bone"]: each for each in extensions["VRM"]["humanoid"]["humanBones"]}
        return _roles({name: bone_of(entry) for name, entry in table.items()})
    except (LookupError, TypeError):
        return {}


def _stored(owner: Any) -> dict[str, Any]:
    """The add-on's properties, whether or not it is enabled. Blender 5 keeps them apart."""
    if (
        bpy.app.version >= (5, 0)
        and (system := owner.bl_system_properties_get())
        and _ADD_ON in system
    ):
        owner = system
    return owner[_ADD_ON].to_dict() if hasattr(owner.get(_ADD_ON), "to_dict") else {}


def stored_roles(rig: bpy.types.Object) -> BoneMap:
    """The bone map that the VRM add-on has stored on the rig, if any.

    The add-on refers to a bone by an identifier that it leaves on the bone.
    """
    if not (stored := _stored(rig.data)):
        return {}
    by_uuid = {uuid: bone.name for bone in rig.data.bones if (uuid := _stored(bone).get("uuid"))}
    old, new = (
        stored.get(v, {}).get("humanoid", {}).get("human_bones", {}) for v in ("vrm0", "vrm1")
    )
    tables = [
        {name: entry for name, entry in new.items() if isinstance(entry, dict)},
        {entry.get("bone", ""): entry for entry in old},
    ]
    found = [
        _roles(
            {n: by_uuid.get(entry.get("node", {}).get("bone_uuid")) for n, entry in table.items()}
        )
        for table in tables
    ]
    return max(found, key=len)
