"""Makes a take's clips for a character, and measures how far an engine's playback is from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.formats import Export
from solocap.blender_addon.scene.rig_files import open_empty, open_rig
from solocap.blender_addon.scene.rigs import read_target
from solocap.blender_addon.scene.sampling import played_frames
from solocap.blender_addon.scene.stored import Record
from solocap.blender_addon.scene.takes import add_take
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, length
from solocap.core.settings import Keying
from solocap.core.take.take import Take

from .players import Playback, Request

KINDS = ("fbx", "glb")


@dataclass(frozen=True)
class Case:
    """One clip on one character."""

    request: Request
    engine: str | None
    joints: FloatArray  # (frames, bones, 3), in Blender

    @property
    def title(self) -> str:
        kind = self.request.clip.suffix[1:].upper()
        return f"{self.request.character.name}, {kind}, engine {self.engine or 'none'}"

    def millimetres(self, played: Playback) -> float:
        """The greatest distance of a joint from Blender's; infinite if a track finds no node.

        A clip for an engine starts facing forward, so it is first turned back about the vertical.
        """
        if played.missed or np.isnan(played.joints).any():
            return np.inf
        found = played.joints
        if self.engine:
            a, b = ((p[..., 0] + 1j * p[..., 1]).ravel() for p in (found, self.joints))
            found = found @ rot.about_z(np.angle(np.vdot(a - a.mean(), b - b.mean()))).T
            found = found + (self.joints - found).mean((0, 1)) * (1, 1, 0)
        return 1000 * float(length(found - self.joints).max())


def import_by_hand(path: Path) -> bpy.types.Object:
    """Imports with the importer's defaults, and records nothing about the file."""
    open_empty()
    importer = bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf
    importer(filepath=str(path))
    return next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")


def cases_for(
    take: Take,
    character: Path,
    folder: Path,
    options: Export,
    rate: float = 30,
    by_hand: bool = False,
) -> Iterator[Case]:
    """Writes a clip of each kind to `folder`, with the command's defaults for the engine."""
    rig = import_by_hand(character) if by_hand else open_rig(character, None)
    scene, engine = bpy.context.scene, options.engine
    scene.render.fps, scene.render.fps_base = round(rate), round(rate) / rate
    hips = rig.pose.bones.get(read_target(rig, {}).roles.get("Hips", ""))
    keying = Keying(root_motion="root" if engine else "hips")
    add_take(bpy.context, rig, take, Record("clip", "", keying), {})
    # For an engine, bones beside the body, such as a root, start at rest instead of being turned.
    bones = [hips, *hips.children_recursive] if engine and hips else rig.pose.bones
    joints = []
    for frame in played_frames(rig):
        scene.frame_set(frame)
        joints.append([rig.matrix_world @ bone.head for bone in bones])
    times = (np.arange(len(joints)) / rate).tolist()
    for kind in KINDS:
        clip = folder / f"{character.name}-{engine}.{kind}"
        export(bpy.context, rig, clip, options, {})
        request = Request(character, clip, [bone.name for bone in bones], times)
        yield Case(request, engine, np.array(joints))
