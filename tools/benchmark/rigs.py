"""A real take on every rig: how it follows, what its files read back as, and a contact sheet."""

from collections.abc import Iterator
from pathlib import Path

import bpy
import cv2
import numpy as np
from mathutils import Matrix, Vector

from solocap.blender_addon.scene.armature import scene_unit
from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.formats import FORMATS, Export
from solocap.blender_addon.scene.rig_files import open_empty, open_rig
from solocap.blender_addon.scene.rigs import Corrections, metres_per_unit, placement, read_target
from solocap.blender_addon.scene.sampling import to_upright
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.takes import add_take, new_rig
from solocap.blender_addon.system.libraries import STDERR, STDOUT, silenced
from solocap.core.body import JOINTS
from solocap.core.capture import capture
from solocap.core.errors import SolocapError
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, dot, length, unit
from solocap.core.retarget import bone_map
from solocap.core.retarget.bone_map import LIMB_ROLES, SIDES
from solocap.core.retarget.skeleton import IDENTITY
from solocap.core.retarget.target import Target
from solocap.core.settings import Keying, Settings
from solocap.core.take.take import Take

from ..fbx_reader import read_fbx
from .assimp_reader import read_played
from .bench import Bench, evidence_of, table

_SHOTS, _SHOT_SIZE = 4, (240, 300)
_FROM_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def _add_rods(rig: bpy.types.Object) -> None:
    """Skins a box to each deforming bone but the smallest."""
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    longest = max(bone.length for bone in bones)
    for bone in (each for each in bones if each.length > longest / 12):
        bpy.ops.mesh.primitive_cube_add(size=1)
        rod, width = bpy.context.object, min(bone.length / 2, longest / 4)
        box = Matrix.LocRotScale((0, bone.length / 2, 0), None, (width, bone.length, 0.6 * width))
        rod.data.transform(bone.matrix_local @ box)
        rod.vertex_groups.new(name=bone.name).add(range(8), 1, "REPLACE")
        rod.parent = rod.modifiers.new("Armature", "ARMATURE").object = rig


def rigify_file(bench: Bench) -> Path:
    """A generated human rig, with rods skinned to it."""
    if not (path := bench.work.absolute() / "rigify.blend").exists():
        with silenced(STDOUT):
            open_empty()
            bpy.ops.preferences.addon_enable(module="rigify")
            bpy.ops.object.armature_human_metarig_add()
            bpy.ops.pose.rigify_generate()
            _add_rods(bpy.context.object)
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


def _figures(bench: Bench, rig: bpy.types.Object, target: Target, take: Take) -> list[float | str]:
    motion = take.keyed_motion(30)
    bones = [target.roles[role].replace("ORG-", "DEF-") for limb in LIMB_ROLES for role in limb]
    feet = [rig.pose.bones[target.roles[side + "Foot"]] for side in SIDES]
    upright, heads, transforms = to_upright(rig, target), [], []
    for frame in range(len(motion.root)):
        bpy.context.scene.frame_set(frame + 1)
        heads.append([(*rig.pose.bones[bone].head, 1) for bone in bones])
        transforms.append([foot.matrix @ foot.bone.matrix_local.inverted() for foot in feet])
    joints, world = (
        (np.array(heads) @ np.array(m).T)[..., :3] for m in (upright, rig.matrix_world)
    )
    turns = upright @ np.array(transforms) @ np.linalg.inv(upright)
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


def _limb_directions(rig: bpy.types.Object, target: Target, frames: int) -> FloatArray:
    """Unit vectors (frames, 8, 3) along the evaluated limb bones, in world space."""
    bones = [rig.pose.bones[target.roles[role]] for limb in LIMB_ROLES for role in limb[:2]]
    found = []
    for frame in range(frames):
        bpy.context.scene.frame_set(frame + 1)
        joints = []
        for limb, upper, lower in zip(LIMB_ROLES, bones[::2], bones[1::2]):
            if limb[2] in target.roles:
                end = rig.pose.bones[target.roles[limb[2]]].head
            else:  # the limb ends at a point that its lower bone carries
                rest = target.standing.get(lower.name, IDENTITY).apply_inverse(target.head(limb[2]))
                rest = target.upright.apply_inverse(rest) / metres_per_unit(rig)
                end = lower.matrix @ lower.bone.matrix_local.inverted() @ Vector(rest)
            joints.append([rig.matrix_world @ point for point in (upper.head, lower.head, end)])
        found.append(np.diff(joints, axis=1).reshape(-1, 3))
    return unit(np.array(found))


def _degrees_between(found: FloatArray, wanted: FloatArray) -> FloatArray:
    """Angles between directions, after the one turn about Z that aligns them best."""
    heading = np.arctan2(np.cross(found, wanted)[..., 2].sum(), (found * wanted)[..., :2].sum())
    return np.degrees(np.arccos(dot(found @ rot.about_z(heading).T, wanted).clip(-1, 1)))


def _pictures(bench: Bench, rig: bpy.types.Object, target: Target, frames: int) -> FloatArray:
    """A strip of renders over the take. A rig without a mesh is drawn as rods."""
    scene = bpy.context.scene
    if not any(each.type == "MESH" and not each.hide_render for each in scene.objects):
        _add_rods(rig)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.render.filepath = str(bench.work.absolute() / "shot.png")
    scene.render.resolution_x, scene.render.resolution_y = _SHOT_SIZE
    scene.render.resolution_percentage = 100
    scene.display.render_aa, scene.display.shading.color_type = "FXAA", "RANDOM"
    height = max(head[2] for head in target.skeleton.points(target.roles.values()))
    size = (1.3 * height + (height > 2.5 * target.leg) * height) / scene_unit()
    scene.camera.data.clip_start, scene.camera.data.clip_end = size / 10, size * 10
    facing = np.array(placement(rig).to_quaternion().to_matrix()) @ target.upright.rotation.T
    eye, pictures = facing @ (0.5, -1.5, 0.2) * size, []
    scene.camera.rotation_euler = Vector(eye).to_track_quat("Z", "Y").to_euler()
    for frame in np.linspace(1, frames, _SHOTS).astype(int):
        scene.frame_set(frame)
        hip = np.array(rig.matrix_world @ rig.pose.bones[target.roles["LeftUpLeg"]].head)
        scene.camera.location = hip + eye + (0, 0, size / 2.2 - target.leg / scene_unit())
        bpy.ops.render.render(write_still=True)
        pictures.append(cv2.imread(scene.render.filepath))
    return np.hstack(pictures)


def _key(rig: bpy.types.Object, take: Take, corrections: Corrections) -> tuple[Target, int]:
    """Keys the take at 30 frames a second. Returns the target and the count of frames."""
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1
    keyed = add_take(bpy.context, rig, take, Record("kicks", "", Keying()), corrections)
    return read_target(rig, corrections), keyed.frames


def _ordinary_rigs(bench: Bench, take: Take) -> str:
    rows, sheet = {}, []
    for path in [*sorted((bench.shared / "rigs").iterdir()), rigify_file(bench)]:
        rig = open_rig(path, None)
        target, frames = _key(rig, take, {})
        rows[path.name] = _figures(bench, rig, target, take)
        sheet.append(_pictures(bench, rig, target, frames))
    cv2.imwrite(str(bench.work / "rigs.png"), np.vstack(sheet))
    header = ["rig", "arms, worst °", "legs, mean °", "legs, worst °"]
    header += ["slide, cm/s", "off the floor, cm", *(f"{kind.upper()}, mm" for kind in FORMATS)]
    return table(header, rows)


def _hard_rigs(bench: Bench, take: Take) -> str:
    """Each rig against the default armature, without a bone map and with the one beside it."""
    open_empty()
    default = new_rig(bpy.context, take, "Default", Keying(), standard=False)
    wanted = _limb_directions(default, *_key(default, take, {}))
    rows: dict[str, list[float | str]] = {}
    sheet, refusals = [], []
    for file in sorted((bench.shared / "hard_rigs").iterdir()):
        path, corrections = file, {}
        if file.suffix == ".json":
            path = file.with_name(file.name.replace("_map.json", ".blend"))
            corrections = bone_map.load(file.read_bytes())
        name = path.name + " with its map" * bool(corrections)
        try:
            rig = open_rig(path, None)
            target, frames = _key(rig, take, corrections)
        except SolocapError as error:
            rows[name] = ["refused", *[np.nan] * 3]
            refusals.append(f"`{name}` is refused: {error}.")
            continue
        degrees = _degrees_between(_limb_directions(rig, target, frames), wanted)
        arms, legs = (degrees.reshape(-1, 4, 2)[:, first::2] for first in (1, 0))
        rows[name] = [degrees.mean(), arms.mean(), legs.mean(), degrees.max()]
        if not corrections:
            sheet.append(_pictures(bench, rig, target, frames))
    cv2.imwrite(str(bench.work / "hard_rigs.png"), np.vstack(sheet))
    header = ["rig", "limbs, mean °", "arms, mean °", "legs, mean °", "worst °"]
    return "\n\n".join([table(header, rows), *refusals])


def report(bench: Bench) -> Iterator[str]:
    take = capture(evidence_of(bench.folder("stage") / "kicks/video.mp4"), Settings())
    with silenced(STDOUT), silenced(STDERR):
        tables = [_ordinary_rigs(bench, take), _hard_rigs(bench, take)]
    yield from tables
