"""The scene in which the command keys a take and writes it: the rig's file, or an empty one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.errors import SolocapError
from ...core.retarget import bone_map
from ...core.settings import Keying
from ...core.take.take import Take
from ..scene.armature import activate, object_mode
from ..scene.export import export, save_blend
from ..scene.rig_files import append_takes, open_empty, open_rig
from ..scene.rigs import read_target
from ..scene.sampling import played_frames
from ..scene.stored import Record, remove_data
from ..scene.takes import Keyed, add_take, new_rig, scene_rate
from ..system.files import identity, readable, reading_of
from .job import BLEND, Options


def read_corrections(path: Path | None) -> dict[str, str | None]:
    if not path:
        return {}
    with reading_of(path):
        return bone_map.load(path.read_bytes())


class OutputScene:
    """The scene with the job's rig. It replaces the open one, and refuses an unusable rig."""

    def __init__(self, options: Options) -> None:
        self._options, self._corrections = options, read_corrections(options.bone_map)
        self._rig: bpy.types.Object = None
        self._clip = ""
        if not options.rig:
            open_empty()
            return
        self._rig = open_rig(options.rig, options.armature)
        try:
            with object_mode(bpy.context):
                read_target(self._rig, self._corrections)
        except SolocapError as error:
            raise SolocapError(f"{options.rig}: {error}") from error

    def protect_sources(self, outputs: Iterable[Path]) -> None:
        """Refuses to write over a file that the rig's own file links to."""
        linked = {identity(Path(bpy.path.abspath(each.filepath))) for each in bpy.data.libraries}
        for path in outputs:
            if identity(path) in linked:
                raise SolocapError(
                    f"{path}: {self._options.rig} links to it, and it would be replaced"
                )

    def keying(self, take: Take, output: Path) -> Keying:
        """Returns the keying with its rate. A rig's own .blend keeps its rate, for its actions."""
        theirs = all(p and p.suffix.lower() == BLEND for p in (self._options.rig, output))
        rate = scene_rate(bpy.context.scene) if theirs else take.timeline.fps
        return replace(self._options.keying, rate=self._options.keying.rate or rate)

    def key(self, take: Take, source: Path, keying: Keying, person: int | None) -> Keyed:
        """Makes the take the rig's action, and the scene as long as it."""
        context, scene, options = bpy.context, bpy.context.scene, self._options
        if keying.rate and keying.rate != scene_rate(scene):
            scene.render.fps = round(keying.rate)
            scene.render.fps_base = round(keying.rate) / keying.rate
        own = not self._rig and options.skeleton == "performer"
        self._clip = readable(source.stem) + (f"_{person}" if person else "")
        self._rig = self._rig or new_rig(context, take, self._clip, keying, standard=not own)
        record = Record(
            self._clip,
            str(source.absolute()),
            keying,
            footage_fps=options.reading.fps,
            own_rig=own,
        )
        keyed = add_take(context, self._rig, take, record, self._corrections)
        frames = played_frames(self._rig)
        scene.frame_start, scene.frame_end = frames[0], frames[-1]
        scene.frame_set(frames[0])
        if self._rig.visible_get() and context.mode == "OBJECT":
            activate(context, self._rig)
        return keyed

    def write(self, path: Path) -> str:
        """Saves or exports the scene, and returns the export's warning or an empty string."""
        if path.suffix.lower() == BLEND:
            if path.exists():  # it holds the other performers
                append_takes(path, self._clip.rpartition("_")[0])
            save_blend(path)
            return ""
        remove_data(self._rig.animation_data.action)  # or every evaluation would copy it
        options = self._options.export
        return export(bpy.context, self._rig, path, options, self._corrections, self._clip)
