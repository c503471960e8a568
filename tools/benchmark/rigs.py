"""A real take on every rig: how it follows, what its files read back as, and a contact sheet."""

from collections.abc import Iterator
from pathlib import Path

import bpy
import cv2
import numpy as np
from mathutils import Vector

from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.formats import FORMATS, Export
from solocap.blender_addon.scene.rig_files import open_empty, open_rig
from solocap.blender_addon.scene.rigs import read_target
from solocap.blender_addon.scene.sampling import to_upright
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.takes import add_take
from solocap.blender_addon.system.libraries import STDERR, STDOUT, silenced
from solocap.core.arrays import FloatArray, dot, length, unit
from solocap.core.body import JOINTS
from solocap.core.retarget.bone_map import LIMB_ROLES, SIDES
from solocap.core.settings import Keying, Settings
from solocap.core.solve import solve
from solocap.core.take import Take

from ..fbx_reader import read_fbx
from .assimp_reader import read_played
from .bench import Bench, evidence_of, table

_SHOTS, _SHOT_SIZE = 8, (200, 260)
_FROM_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def rigify_file(bench: Bench) -> Path:
    """A generated human rig, with a mannequin of rods skinned to it."""
    if not (path := bench.work.absolute() / "rigify.blend").exists():
        with silenced(STDOUT):
            open_empty()
            bpy.ops.preferences.addon_enable(module="rigify")
            bpy.ops.object.armature_human_metarig_add()
            bpy.ops.pose.rigify_generate()
            rig = bpy.context.object
            for bone in (
                each for each in rig.data.bones if each.use_deform and each.length > 0.025
            ):
                bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0.5, 0))
                bpy.ops.object.transform_apply()
                rod = bpy.context.object
                rod.scale = (min(bone.length / 2, 0.1), bone.length, min(bone.length / 3, 0.06))
                bpy.ops.object.transform_apply()
                rod.data.transform(bone.matrix_local)
                rod.vertex_groups.new(name=bone.name).add(range(8), 1, "REPLACE")
                rod.modifiers.new("Armature", "ARMATURE").object = rig
            bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def _read_back_mm(
    bench: Bench, rig: bpy.types.Object, bones: list[str], played: FloatArray, kind: str
) -> float:
    export(bpy.context, rig, path := bench.work / f"rig.{kind}", Export(), {})
    if kind == "fbx":
        file = read_fbx(path)
        nodes = {name: each[:, 3] * file["unit"] for name, each in file["played"].items()}
        up = file["up"]
    else:
        nodes, up = read_played(path, np.arange(len(played)) / 30), "Y"
    found = np.stack(
        [nodes[bone.replace(" ", "_") if kind == "bvh" else bone] for bone in bones], 1
    )
    return 1000 * float(length((found @ _FROM_Y_UP if up == "Y" else found) - played).max())


def _figures(bench: Bench, rig: bpy.types.Object, take: Take) -> list[float | str]:
    target, motion = read_target(rig, {}), take.keyed_motion(30)
    bones = [target.roles[role].replace("ORG-", "DEF-") for limb in LIMB_ROLES for role in limb]
    feet = [rig.pose.bones[target.roles[side + "Foot"]] for side in SIDES]
    upright, heads, moves = to_upright(rig, target), [], []
    for frame in range(len(motion.root)):
        bpy.context.scene.frame_set(frame + 1)
        heads.append([(*rig.pose.bones[bone].head, 1) for bone in bones])
        moves.append([foot.matrix @ foot.bone.matrix_local.inverted() for foot in feet])
    joints, world = (
        (np.array(heads) @ np.array(m).T)[..., :3] for m in (upright, rig.matrix_world)
    )
    turns = upright @ np.array(moves) @ np.linalg.inv(upright)
    soles = (target.soles @ turns[..., :3, :3].swapaxes(-1, -2) + turns[..., None, :3, 3]).reshape(
        -1, 4, 3
    )

    found, wanted = (
        unit(np.diff(j.reshape(-1, 4, 3, 3), axis=2)) for j in (joints, motion.places()[:, JOINTS])
    )
    degrees = np.degrees(np.arccos(dot(found, wanted).clip(-1, 1)))
    planted = np.minimum(motion.contacts[1:, :4], motion.contacts[:-1, :4]) > 0.99
    slide = 3000 * length(np.diff(soles, axis=0))[planted].mean()
    height = 100 * abs(soles[1:, :, 2][planted]).max()
    files = [f"{_read_back_mm(bench, rig, bones, world, kind):.2f}" for kind in FORMATS]
    return [
        degrees[:, 1::2].max(),
        degrees[:, ::2].mean(),
        degrees[:, ::2].max(),
        slide,
        height,
        *files,
    ]


def _pictures(bench: Bench, rig: bpy.types.Object, frames: int) -> FloatArray:
    scene, target = bpy.context.scene, read_target(rig, {})
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.render.filepath = str(bench.work.absolute() / "shot.png")
    scene.render.resolution_x, scene.render.resolution_y = _SHOT_SIZE
    scene.display.render_aa, scene.display.shading.color_type = "FXAA", "TEXTURE"
    size = 1.3 * target.head("Head")[2] + 0.8 * (target.head("Head")[2] > 2.5 * target.leg)
    to_world, pictures = np.array(rig.matrix_world) @ np.linalg.inv(to_upright(rig, target)), []
    for frame in np.linspace(1, frames, _SHOTS).astype(int):
        scene.frame_set(frame)
        hips = np.array(rig.matrix_world @ rig.pose.bones[target.roles["Hips"]].head)
        middle = np.append(hips[:2], to_world[2, 3] + size / 2.2)
        eye = to_world[:3, :3] @ (0.5, -1.5, 0.2) * size
        scene.camera.location = middle + eye
        scene.camera.rotation_euler = Vector(eye).to_track_quat("Z", "Y").to_euler()
        bpy.ops.render.render(write_still=True)
        pictures.append(cv2.imread(scene.render.filepath))
    return np.hstack(pictures)


def report(bench: Bench) -> Iterator[str]:
    take = solve(evidence_of(bench.folder("stage") / "kicks/video.mp4"), Settings())
    rows, sheet = {}, []
    for path in [*sorted((bench.shared / "rigs").iterdir()), rigify_file(bench)]:
        with silenced(STDOUT), silenced(STDERR):
            rig = open_rig(path, None)
            bpy.context.scene.render.fps = 30
            keyed = add_take(bpy.context, rig, take, Record("kicks", "", Keying()), {})
            rows[path.name] = _figures(bench, rig, take)
            sheet.append(_pictures(bench, rig, keyed.frames))
    cv2.imwrite(str(bench.work / "rigs.png"), np.vstack(sheet))
    header = [
        "rig",
        "arms, worst °",
        "legs, mean °",
        "legs, worst °",
        "slide, cm/s",
        "off the floor, cm",
    ]
    yield table([*header, *(f"{kind.upper()}, mm" for kind in FORMATS)], rows)
