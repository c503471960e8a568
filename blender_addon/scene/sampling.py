"""Which frames a rig plays, and its matrices on them."""

import math
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, unit
from ...core.retarget.target import Target
from . import rigify
from .id_properties import FACE, RECORD
from .nla import Playing, playing, playing_take
from .nodes import affine
from .rigs import matrices, metres_per_unit, placement
from .temporary_scene import temporary_scene


@dataclass(frozen=True)
class Played:
    """Matrices (..., 4, 4): the object's in the world, and the bones' in the object."""

    rate: float
    bones: list[str]
    rest: FloatArray  # (bones,)
    poses: FloatArray  # (frames, bones)
    placed: FloatArray  # (frames,)
    stands: FloatArray  # the object on the first frame, without the travel in its delta transform
    properties: dict[str, FloatArray]  # (frames,), the custom ones that drive the face


def _time_step(scene: bpy.types.Scene) -> float:
    """The frames of animation that one frame of the scene lasts, under time stretching."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def _replaces(layer: Playing) -> bool:
    animation = layer.rig.animation_data
    return (layer.strip.blend_type if layer.strip else animation.action_blend_type) == "REPLACE"


def _hides_those_below(layer: Playing) -> bool:
    animation, strip = layer.rig.animation_data, layer.strip
    if strip:
        whole = strip.extrapolation == "HOLD" and not (
            strip.use_animated_influence or strip.blend_in
        )
    else:
        whole = animation.action_extrapolation == "HOLD" and animation.action_influence == 1
    return whole and _replaces(layer) and RECORD in layer.action


def played_frames(rig: bpy.types.Object) -> range:
    """The scene's frames from the start of the rig's motion to its end.

    Layers that only add to others do not lengthen it, nor do other actions that a take covers.
    """
    layers = playing(rig)
    if not layers:
        raise SolocapError(f"{rig.name} plays no action; assign one, or unmute its NLA track")
    top = next((index for index, each in enumerate(layers) if _hides_those_below(each)), None)
    if top is not None and (strip := layers[top].strip):
        track = strip.path_from_id().rpartition(".strips")[0]
        layers = layers[: top + 1] + [
            each
            for each in layers[top + 1 :]
            if RECORD in each.action or (each.strip and each.strip.path_from_id().startswith(track))
        ]
    elif top is not None:
        layers = layers[:1]
    # A single key is a held pose.
    moving = [each for each in layers if _replaces(each) and np.ptp(each.extent) > 1]
    chosen = [each for each in layers if RECORD in each.action] + moving
    ends = np.array([each.extent for each in chosen or layers]) / _time_step(bpy.context.scene)
    return range(round(ends.min()), round(ends.max()) + 1)


def exported_frames(
    rig: bpy.types.Object, wanted: tuple[float, float] | None
) -> tuple[float, float]:
    """A clip's first and last frame: those that are `wanted`, or else all that the rig plays."""
    played = played_frames(rig)
    first, last = wanted or (played[0], played[-1])
    if first > played[-1] or last < played[0]:
        raise SolocapError(
            f"{rig.name} moves on frames {played[0]} to {played[-1]}, which the range leaves out"
        )
    return first, last


def main_action(rig: bpy.types.Object, first: float) -> bpy.types.Action:
    """The action that names a clip: the take at its `first` frame, or else the lowest layer."""
    return (playing_take(rig, first) or playing(rig)[-1]).action


def sample(
    context: bpy.types.Context, rig: bpy.types.Object, frames: FloatArray, rate: float
) -> Played:
    """On the scene's `frames`, which need not be whole. Rigify's bones lose their stretch."""
    if rig.data.pose_position == "REST":
        raise SolocapError(
            f"{rig.name} is in Rest Position and shows no motion; choose Pose Position"
        )
    poses, placed = np.empty((len(frames), len(rig.pose.bones), 4, 4), "f4"), []
    face = [name for name, value in rig.items() if name.startswith(FACE) and type(value) is float]
    weights = np.empty((len(frames), len(face)))
    times = frames * _time_step(context.scene)
    # A scene of its own has no meshes to slow it down, and leaves the user's poses alone.
    with temporary_scene(context, shown=False) as temporary:
        temporary.borrow(rig)
        for index, time in enumerate(times.round(6).tolist()):
            temporary.scene.frame_set(math.floor(time), subframe=time % 1)
            evaluated = rig.evaluated_get(temporary.scene.view_layers[0].depsgraph)
            poses[index] = matrices(evaluated.pose.bones, "matrix")
            placed.append(np.array(evaluated.matrix_world))
            weights[index] = [evaluated[name] for name in face]
            if index == 0:
                stands = np.array(placement(evaluated))
    if rigify.is_generated(rig):  # its stretching would shear a plain hierarchy
        for pose in poses.swapaxes(0, 1):
            pose[:, :3, :3] = rot.frame(pose[:, :3, 1], pose[:, :3, 2])[..., [2, 0, 1]]
    if not (np.isfinite(poses).all() and abs(np.linalg.det(placed[0])) > 0):
        raise SolocapError(
            f"{rig.name} has no valid pose; check its scale, constraints and drivers"
        )
    bones = rig.pose.bones.keys()
    rest = np.array([rig.data.bones[name].matrix_local for name in bones])
    return Played(rate, bones, rest, poses, np.array(placed), stands, dict(zip(face, weights.T)))


def to_upright(rig: bpy.types.Object, target: Target) -> FloatArray:
    """(4, 4), from the armature's space."""
    matrix = np.eye(4)
    matrix[:3, :3] = target.upright.rotation * metres_per_unit(rig)
    matrix[:3, 3] = target.upright.translation
    return matrix


def facing_forward(played: Played, target: Target, upright: FloatArray) -> Played:
    """The motion moved to start where the rig stands, and the way that it faces.

    A root bone or an object that carries the travel starts at rest, and only its path is turned.
    """
    row = {role: played.bones.index(bone) for role, bone in target.roles.items()}
    object_is_hips = "Hips" not in row
    world = upright @ np.linalg.solve(
        played.stands if object_is_hips else played.placed[0], played.placed
    )
    rest, poses = upright @ played.rest, world[:, None] @ played.poses
    resting = np.isclose(poses[0], rest, atol=1e-4).all((1, 2))
    if not object_is_hips and resting[row["Hips"]]:  # only the upper body is keyed
        return played

    heads = poses[0, :, :3, 3]
    across = [heads[row[f"Left{r}"]] - heads[row[f"Right{r}"]] for r in ("UpLeg", "Arm")]
    left = unit(np.array(across)).sum(0)
    move = affine(rot.about_z(-np.arctan2(left[1], left[0])))
    back = np.linalg.inv(upright)
    if object_is_hips:
        return replace(played, placed=played.stands @ back @ move @ world)
    if np.allclose(world, world[0], atol=1e-4):  # a trimmed strip starts part of the way along
        rooted = "Root" in row and np.ptp(poses[:, row["Root"], :3, 3], axis=0).max() > 1e-4
        carrier = row["Root" if rooted else "Hips"]
        move[:2, 3] = (rest[carrier, :, 3] - move @ poses[0, carrier, :, 3])[:2]
    undo, poses = np.linalg.inv(move), move @ poses
    poses[:, resting] = poses[:, resting] @ np.linalg.inv(rest[resting]) @ undo @ rest[resting]
    world = move @ world @ back @ undo @ upright
    return replace(
        played, poses=np.linalg.inv(world)[:, None] @ poses, placed=played.stands @ back @ world
    )
