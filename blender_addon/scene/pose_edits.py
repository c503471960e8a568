"""Reads the animator's edits back into a take's motion, so that they can reach other bones.

Keys mean nothing on another rig, or on the other side of the body. So the rig is evaluated with
and without the edits, and each bone's difference is applied to the performer's skeleton.
"""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

import bpy
import numpy as np

from ...core.body import BONES, CONTACTS_OF_LIMBS, HINGE_AXES, LIMBS, SKELETON, bend_limbs
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, IntArray, interpolate, length
from ...core.retarget.target import Target
from ...core.retarget.transfer import leg_scale, transfer
from ...core.take.motion import Motion
from ...core.take.take import Take
from .armature import scene_unit
from .compat import empty_action
from .id_properties import RECORD
from .key_edits import KeyEdits
from .keys import write_keys
from .nla import Playing, playing
from .playback import playing_alone
from .takes import Retargeted
from .temporary_scene import temporary_scene

_NOISE = 1e-3  # radians or metres
_RELEASED = 0.02  # radians; a limb that was turned by more is no longer held by its contact
_HINGE_TRUST = 0.05  # sine of the bend from which a limb's plane follows its joints


def edited_take(
    shown: Playing, take: Take, plain: Retargeted, edits: KeyEdits, with_layers: bool
) -> Take:
    """The take with the animator's edits in its motion. `plain` is how it was keyed."""
    layers = [each for each in playing(shown.rig) if each.action != shown.action]
    with_layers &= bool(layers) and not any(RECORD in each.action for each in layers)
    times = edits.timing.times
    wanted = np.any([each.edited for each in edits.properties.values() if each.keyed[1:].any()], 0)
    wanted = wanted | any(not each.keyed.any() for each in edits.properties.values())
    if with_layers:
        at, (first, last) = shown.offset + shown.scale * times, shown.extent
        wanted = (at > first - 0.5) & (at < last + 0.5)
    if not len(frames := np.flatnonzero(wanted & ~edits.removed)):
        return take

    bones = played_bones(plain.target)
    with temporary_scene(bpy.context) as temporary:
        temporary.borrow(shown.rig)
        with nullcontext() if with_layers else playing_alone(shown.rig, shown.action):
            after = _sample(shown.rig, bones, at[frames] if with_layers else times[frames])
        action = temporary.own(empty_action(shown.rig, "Solocap"))
        write_keys(action, plain.tracks.values(), times)
        with playing_alone(shown.rig, action):
            before = _sample(shown.rig, bones, times[frames])

    change = np.zeros((len(times), len(BONES) + 1, 3))
    motion = plain.clip.motion[plain.clip.keyed]
    change[frames] = bone_changes(motion, frames, plain.target, before, after)
    keyed = take.timeline.to_scene(np.arange(len(take.timeline)), motion.rate)
    change = interpolate(keyed - plain.clip.first, np.arange(len(times)), change)
    motion = take.motion.mirrored() if plain.keying.mirror else take.motion
    motion = changed_motion(motion, change[:, :-1], change[:, -1], set(bones))
    return take.revised(motion=motion.mirrored() if plain.keying.mirror else motion)


def bone_changes(
    motion: Motion, frames: IntArray, target: Target, before: FloatArray, after: FloatArray
) -> FloatArray:
    """How the performer changes on some frames, if the `played_bones` go from `before` to `after`.

    The result (frames, BONES + 1, 3) is each bone's turn in its own axes, and then the hips' shift.
    """
    moves, performed = transfer(motion, target), motion.rotations()
    change = np.zeros((len(frames), len(BONES) + 1, 3))
    for column, (name, bone) in enumerate(played_bones(target).items()):
        axes = (rot.inverse(performed[:, BONES.index(name)]) @ moves[bone].rotation)[frames]
        axes = axes @ target.skeleton.axes[bone]
        old, new = (orthogonal(each[:, column, :3, :3]) for each in (before, after))
        change[:, BONES.index(name)] = rot.rotate(axes, rot.to_vector(rot.inverse(old) @ new))
        if name == "Hips":
            shift = rot.rotate(axes @ rot.inverse(old), (after - before)[:, column, :3, 3])
            change[:, -1] = shift * scene_unit() / leg_scale(motion, target)
    return change * (length(change)[..., None] > _NOISE)


def orthogonal(matrices: FloatArray) -> FloatArray:
    """The matrices (..., 3, 3) without their scale. Those of a mirrored object stay mirrored."""
    signs = np.sign(np.linalg.det(matrices))[..., None, None]
    return signs * rot.nearest(signs * matrices)


def bone_matrices(rig: bpy.types.Object, bones: Iterable[str]) -> FloatArray:
    """The evaluated bones' matrices (bones, 4, 4) in the world, as the scene shows them now."""
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([posed.matrix_world @ posed.pose.bones[bone].matrix for bone in bones])


def played_bones(target: Target) -> dict[str, str]:
    """The rig's bone for each of the performer's that has one."""
    found = {name: target.roles[name] for name in BONES if name in target.roles}
    for share, name in enumerate(("Spine", "Spine1", "Spine2"), 1):
        if target.spine:
            found[name] = target.spine[max(round(share / 3 * len(target.spine)), 1) - 1]
    return found | ({"Neck": target.neck[0]} if target.neck else {})


def _sample(rig: bpy.types.Object, bones: dict[str, str], times: FloatArray) -> FloatArray:
    """The bones' matrices (times, bones, 4, 4) in the world."""
    found = []
    for time in times:
        bpy.context.scene.frame_set(int(time // 1), subframe=time % 1)
        found.append(bone_matrices(rig, bones.values()))
    return np.array(found)


def changed_motion(motion: Motion, turns: FloatArray, shift: FloatArray, known: set[str]) -> Motion:
    """Each `known` bone is turned in its own axes, and the others go along with their parents."""
    before = motion.rotations()
    after, local = before @ rot.from_vector(turns), rot.from_quaternion(motion.local)
    for bone, parent in enumerate(SKELETON.parents[: len(BONES)]):
        if parent >= 0 and BONES[bone] not in known:
            after[:, bone] = after[:, parent] @ local[:, bone]
    # An animator may bend an elbow sideways. The performer's is a hinge, so the limb rolls instead.
    hinges = rot.rotate(after[:, LIMBS[:, 0]], HINGE_AXES)
    bent = bend_limbs(motion.body.place(after)[:, LIMBS], hinges, _HINGE_TRUST)
    edited = turns[:, LIMBS[:, :2]].any((2, 3))[..., None, None, None]
    after[:, LIMBS[:, :2]] = np.where(edited, bent, after[:, LIMBS[:, :2]])
    contacts = motion.contacts.copy()
    for limb, points in zip(LIMBS, CONTACTS_OF_LIMBS):
        contacts[:, points] *= length(turns[:, limb]).max(1, keepdims=True) < _RELEASED
    return replace(
        motion,
        root=motion.root + rot.rotate(before[:, 0], shift),
        local=rot.continuous(rot.to_quaternion(SKELETON.to_local(after))),
        contacts=contacts,
    )
