"""Stores a bone map on a rig, so that it survives the renaming of bones."""

import json
from collections.abc import Mapping

import bpy
import numpy as np

from ...core.geometry.arrays import FloatArray
from ...core.retarget import bone_map
from .id_properties import BONE_MAP

_SAME = 1e-4  # of the bone's length


def _place(bone: bpy.types.Bone) -> FloatArray:
    """A signature of a bone that is independent of its name: its head, tail and depth."""
    return np.array([*bone.head_local, *bone.tail_local, len(bone.parent_recursive)])


def store_map(rig: bpy.types.Object, corrections: Mapping[str, str | None]) -> None:
    """Stores the JSON of a bone map file, with each bone's signature under `places`."""
    document = json.loads(bone_map.dump(corrections, list(corrections)))
    places = {role: _place(rig.data.bones[b]).tolist() for role, b in corrections.items() if b}
    rig[BONE_MAP] = json.dumps(document | {"places": places}, ensure_ascii=False)


def load_map(rig: bpy.types.Object) -> dict[str, str | None]:
    """Loads the stored map with the bones' present names.

    A role whose bone is gone is left to the automatic map.
    """
    if BONE_MAP not in rig:
        return {}
    stored, places = bone_map.load(rig[BONE_MAP]), json.loads(rig[BONE_MAP]).get("places", {})
    bones, found = rig.data.bones, {}

    def is_at(bone: bpy.types.Bone, role: str) -> bool:
        return role in places and abs(_place(bone) - places[role]).max() < _SAME * bone.length

    for role, name in stored.items():
        if name is None or (name in bones and (role not in places or is_at(bones[name], role))):
            found[role] = name
            continue
        there = [bone.name for bone in bones if is_at(bone, role)]
        if there or name in bones:  # a bone that was moved in Edit Mode has kept its name
            found[role] = there[0] if there else name
    return found
