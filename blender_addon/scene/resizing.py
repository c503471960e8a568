"""Gives the armature that Solocap made for a take another height, without disturbing any other."""

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import NothingChanged
from . import stored
from .compat import all_curves, assign
from .id_properties import OURS, RECORD
from .key_edits import find_edits, hash_keys
from .keys import keys_by_path
from .nla import Playing, action_strips, actions_of, playing
from .playback import check_assignable
from .renaming import rest_bones
from .tracks import data_path

_SAME_SIZE = 1e-4


def is_resizable(shown: Playing) -> bool:
    """Whether the rig was made for this take, and nothing of the animator's is attached to it."""
    ours = all(child.type == "MESH" and OURS in child.data for child in shown.rig.children)
    return ours and OURS in shown.rig.data and stored.load_record(shown.action).own_rig


def check_height_matters(shown: Playing) -> None:
    if not is_resizable(shown):
        raise NothingChanged(
            f"the motion is scaled to {shown.rig.name}, which keeps its size; the height sets only "
            "that of an armature made for this take, so empty the Rig field to make one"
        )


def _is_needed_by_others(shown: Playing) -> bool:
    """Whether another object or action relies on the armature's present size."""
    rig, bones = shown.rig, np.array(list(rest_bones(shown.rig).values()))
    others = [each for each in bpy.data.objects if each.type == "ARMATURE" and each != rig]
    elsewhere = {action for other in others for action in actions_of(other)}
    if shown.action in elsewhere or any(other.data == rig.data for other in others):
        return True
    layers = {
        each.action
        for each in playing(rig)
        if (each.strip.blend_type if each.strip else rig.animation_data.action_blend_type)
        != "REPLACE"
    }
    travel = {data_path("Hips", "location"), data_path("root", "location"), "delta_location"}
    unaffected = {shown.action} | layers | (elsewhere - set(actions_of(rig)))
    for action in set(bpy.data.actions) - unaffected:
        if RECORD in action and (keyed_on := stored.load_record(action).bones):
            rest = np.array(list(keyed_on.values()))
            if rest.shape == bones.shape and abs(rest - bones).max() < _SAME_SIZE:
                return True
        elif any(curve.data_path in travel for curve in all_curves(action)):
            return True
    return False


def _copy(shown: Playing) -> Playing:
    """The take and its layers on a copy of the armature, without the rig's other takes."""
    check_assignable(shown.rig)
    rig, action = shown.rig.copy(), shown.action.copy()
    rig.data, action.use_fake_user = rig.data.copy(), True
    made = [rig]
    for child in shown.rig.children:
        made.append(mesh := child.copy())
        mesh.data, mesh.parent = mesh.data.copy(), rig
        for modifier in (each for each in mesh.modifiers if each.type == "ARMATURE"):
            modifier.object = rig
    for collection in shown.rig.users_collection:
        for each in made:
            collection.objects.link(each)
    animation = rig.animation_data
    strips = [each for track in animation.nla_tracks for each in action_strips(track.strips, True)]
    for player in (animation, *strips):
        if player.action == shown.action:
            assign(player, action)
        elif player.action and RECORD in player.action:
            setattr(player, *(("action", None) if player == animation else ("mute", True)))
    bpy.context.view_layer.update()
    return next(each for each in playing(rig) if each.action == action)


def resized(shown: Playing, factor: float) -> Playing:
    """Scales the armature and the take's travel, or a copy of both if others need the armature."""
    if _is_needed_by_others(shown):
        shown = _copy(shown)
    record, hashes = stored.load_keying(shown.action)
    edits = find_edits(shown.action, hashes)
    hashes.times = edits.timing.times
    for data in (shown.rig.data, *(child.data for child in shown.rig.children)):
        data.transform(Matrix.Scale(factor, 4))
        data.update_tag()
    for path, curves in keys_by_path(shown.action).items():
        if path.endswith(("].location", "delta_location")):
            for keys in curves.values():
                keys.transform(np.array([1, factor]), np.zeros(2))
            if own := edits.properties.get(path):
                hash_keys(hashes, path, curves, own.keyed)
    stored.save_keying(shown.action, record, hashes)
    bpy.context.view_layer.update()
    return shown
