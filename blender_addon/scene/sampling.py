"""What a rig plays, as matrices, and the skeleton that a file should hold for it."""

import re
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy_extras.io_utils import axis_conversion

from ...core import rotations as rot
from ...core.arrays import FloatArray, unit
from ...core.errors import SolocapError
from ...core.retarget.target import Target
from . import rigify
from .armature import scene_unit
from .formats import BLENDER, ENGINES, Y_UP, Space
from .marks import FBX_SOURCE, OURS, RECORD, playing
from .rigs import matrices, metres_per_unit, parents_of


@dataclass(frozen=True)
class Played:
    """Matrices (..., 4, 4): the object's in the world, and the bones' in the object."""

    frames: range
    bones: list[str]
    rest: FloatArray  # (bones,)
    poses: FloatArray  # (frames, bones)
    placed: FloatArray  # (frames,)


@dataclass(frozen=True)
class Layout:
    """How a rig goes into a file."""

    space: Space
    node: bool  # the armature object is a node of the skeleton
    to_file: FloatArray  # (4, 4), from the world
    level_root: bool  # the top bone has the file's own axes


def played_frames(rig: bpy.types.Object) -> range:
    """Those of its takes; a layer over them may be longer or shorter."""
    layers = playing(rig)
    if not layers:
        raise SolocapError(f"{rig.name} has no action to export")
    if RECORD in layers[0].action and layers[0].action == rig.animation_data.action:
        layers = layers[:1]
    chosen = [each for each in layers if RECORD in each.action] or layers
    ends = [each.to_scene(frame) for each in chosen for frame in each.action.frame_range]
    return range(round(min(ends)), round(max(ends)) + 1)


def sample(context: bpy.types.Context, rig: bpy.types.Object, frames: range) -> Played:
    """The scene is the caller's own, with the rig in it and no meshes to slow it down."""
    poses, placed = np.empty((len(frames), len(rig.pose.bones), 4, 4), "f4"), []
    for index, frame in enumerate(frames):
        context.scene.frame_set(frame)
        evaluated = rig.evaluated_get(context.view_layer.depsgraph)
        poses[index] = matrices(evaluated.pose.bones, "matrix")
        placed.append(np.array(evaluated.matrix_world))
    bones = rig.pose.bones.keys()
    rest = np.array([rig.data.bones[name].matrix_local for name in bones])
    return Played(frames, bones, rest, poses, np.array(placed))


def exported_parents(rig: bpy.types.Object) -> dict[str, str]:
    return rigify.deforming(rig) if rigify.is_generated(rig) else parents_of(rig)


def to_upright(rig: bpy.types.Object, target: Target) -> FloatArray:
    """(4, 4), from the armature's space."""
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([target.upright.turn * metres_per_unit(rig), target.upright.shift])
    return matrix


def facing_forward(played: Played, target: Target, upright: FloatArray) -> Played:
    """The motion turned to start the way that the rig faces. Bones that start at rest still do."""
    rest, world = upright @ played.rest, upright @ np.linalg.inv(played.placed[0]) @ played.placed
    poses = world[:, None] @ played.poses
    resting = np.isclose(poses[0], rest, atol=1e-4).all((1, 2))

    def start(role: str) -> FloatArray:
        return poses[0, played.bones.index(target.roles[role]), :3, 3]

    if resting[played.bones.index(target.roles["Hips"])]:
        return played
    left = np.sum(
        [unit(start("Left" + role) - start("Right" + role)) for role in ("UpLeg", "Arm")], 0
    )
    turn = np.eye(4)
    turn[:3, :3] = rot.about_z(-np.arctan2(left[1], left[0]))
    poses = turn @ poses
    poses[:, resting] = poses[:, resting] @ np.linalg.inv(rest[resting]) @ turn.T @ rest[resting]
    world = turn @ world @ np.linalg.inv(upright) @ turn.T @ upright
    placed = played.placed[0] @ np.linalg.inv(upright) @ world
    return replace(played, poses=np.linalg.inv(world)[:, None] @ poses, placed=placed)


def _from_blender(space: Space) -> FloatArray:
    matrix = np.eye(4)
    matrix[:3, :3] = (
        np.array(axis_conversion(to_forward=space.forward, to_up=space.up))
        * scene_unit()
        / space.unit
    )
    return matrix


def _fbx_origin(rig: bpy.types.Object) -> tuple[Space, bool] | None:
    """The space of the FBX that the rig came from, and whether its object was a node there.

    Of a file that the user imported, only the importer's rotation and scale are left to tell.
    """
    if FBX_SOURCE in rig:
        given = rig[FBX_SOURCE].to_dict()
        return Space(given["up"], given["forward"], given["unit"]), bool(given["node"])
    scale, axes = metres_per_unit(rig), unit(np.array(rig.matrix_world)[:3, :3].T)
    made_up = re.fullmatch(r"Armature(\.\d+)?", rig.name)
    if axes[1, 2] > 0.999 and OURS not in rig.data:
        return replace(Y_UP, unit=scale), not made_up
    if np.isclose(scale, 0.01) and not made_up:
        return replace(BLENDER if axes[0, 0] > 0.999 else Y_UP, unit=scale), True
    return None


def layout_for(
    rig: bpy.types.Object,
    kind: str,
    engine: str | None,
    placed: FloatArray,
    upright: FloatArray | None,
) -> Layout:
    """`placed` is the object on the first frame. With an engine, `upright` stands the rig up."""
    if kind == "fbx" and (origin := _fbx_origin(rig)):
        space, node = origin
        return Layout(space, node, _from_blender(space) if node else np.linalg.inv(placed), False)
    space = {"fbx": ENGINES.get(engine or "", Y_UP), "glb": BLENDER, "bvh": Y_UP}[kind]
    if upright is not None:
        return Layout(
            space,
            False,
            _from_blender(space)
            @ np.diag([*[1 / scene_unit()] * 3, 1])
            @ upright
            @ np.linalg.inv(placed),
            kind == "fbx",
        )
    return Layout(space, kind != "bvh" and OURS not in rig.data, _from_blender(space), False)
