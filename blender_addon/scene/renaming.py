"""Keeps a take in step with bones that were renamed after it was keyed.

Blender corrects the curves of the actions that are assigned at the time. It knows nothing of a
take's record, or of an earlier take that is assigned again later.
"""

from dataclasses import replace

import bpy
import numpy as np

from ...core.geometry.arrays import length
from . import stored
from .compat import all_curves, channels
from .nla import playing
from .tracks import data_path, split_path

_SAME_PLACE = 1e-4  # of the rig's size


def rest_bones(rig: bpy.types.Object) -> dict[str, list[float]]:
    """Each bone's head and tail at rest, in the armature's space."""
    ends = np.empty((2, len(rig.data.bones), 3), "f4")
    for name, values in zip(("head_local", "tail_local"), ends):
        rig.data.bones.foreach_get(name, values.ravel())
    return dict(zip(rig.data.bones.keys(), np.hstack(list(ends)).astype(float).round(6).tolist()))


def find_renames(old: dict[str, list[float]], new: dict[str, list[float]]) -> dict[str, str]:
    """The new name of each renamed bone, between two results of `rest_bones`.

    A bone is found by where it rests, else by its name, else by its place in the list.
    """
    if not old or not new:
        return {}
    old_names, names, places = list(old), list(new), np.array(list(new.values()))
    near = _SAME_PLACE * np.ptp(places)
    found = {n: n for n in old if n in new and length(np.subtract(old[n], new[n])) <= near}
    for name in (name for name in old if name not in found):
        there = [names[i] for i in np.flatnonzero(length(places - old[name]) <= near)]
        if free := [each for each in there if each not in found.values()]:
            found[name] = name if name in free else free[0]
    taken = set(found.values())
    found |= {name: name for name in old if name not in found and name in new.keys() - taken}
    if len(old) == len(new) and 2 * len(found) > len(old):
        taken = set(found.values())
        found |= {a: b for a, b in zip(old_names, names) if a not in found and b not in taken}
    return {name: now for name, now in found.items() if name != now}


def needs_renaming(rig: bpy.types.Object, action: bpy.types.Action) -> bool:
    """A quick test of whether the rig's bone names differ from those that the take knows."""
    record, names = stored.load_record(action), rig.data.bones.keys()
    if record.bones:
        return list(record.bones) != names
    return not set(record.roles.values()) <= set(names)


def is_shared(rig: bpy.types.Object, action: bpy.types.Action) -> bool:
    """Whether an armature with other bones plays this action too."""
    return any(
        each.action == action
        for other in bpy.data.objects
        if other.data != rig.data
        for each in playing(other)
    )


def follow_renames(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Gives the take's record, hashes and curves the names that the rig's bones have now."""
    (record, hashes), bones = stored.load_keying(action), rest_bones(rig)
    renames = find_renames(record.bones, bones)
    roles = {role: renames.get(bone, bone) for role, bone in record.roles.items()}
    if not set(roles.values()) <= bones.keys():
        return  # it is another rig, or lacks a bone; keying it says which

    def renamed(path: str) -> str:
        bone, name = split_path(path)
        return data_path(renames[bone], name) if bone in renames else path

    for curve in all_curves(action):
        if split_path(curve.data_path)[0] in renames.keys() - bones.keys():
            curve.data_path, curve.is_valid = renamed(curve.data_path), True
    for group in channels(action).groups:
        if group.name in renames.keys() - bones.keys():
            group.name = renames[group.name]
    hashes.values = {renamed(path): values for path, values in hashes.values.items()}
    hashes.handles = {renamed(path): values for path, values in hashes.handles.items()}
    stored.save_keying(action, replace(record, roles=roles, bones=bones), hashes)
    action.update_tag()
