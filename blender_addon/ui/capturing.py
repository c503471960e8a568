"""The operators that read footage."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import bpy.utils.previews
from bpy.props import IntProperty, StringProperty

from ...core.errors import SolocapError
from ...core.settings import Keying
from ..sources import TAKE, VIDEOS
from .reporting import OnTake, Reporting, review_of
from .tasks import InChild, SOLOCAP_OT_cancel, found_again

if TYPE_CHECKING:
    from ..jobs import Job

_FACTORY_RANGE = (1, 250)


class SOLOCAP_OT_capture(InChild, bpy.types.Operator):
    """Capture the clip's performer as a new action"""

    bl_idname = "solocap.capture"
    bl_label = "Capture with Solocap"
    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..batch import cores
        from ..jobs import Job, Options
        from ..scene.armature import object_mode
        from ..scene.rigs import read_target

        fields = context.scene.solocap
        if self.filepath:
            fields.clip, fields.movie_clip = self.filepath, None
        options = Options(fields.reading(), fields.settings(), fields.keying(Keying()))
        self._job = Job(fields.source(), folder / f"take{TAKE}", options, cores=max(cores() - 1, 1))
        if fields.rig:
            with object_mode(context):
                read_target(fields.rig, {})
        self._rig, self._standard = fields.rig and fields.rig.session_uid, fields.standard
        return "capture", self._job

    def finish(self, context: bpy.types.Context, outcome: dict[str, Any]) -> None:
        from ...core import take_file
        from ..scene.armature import activate, object_mode
        from ..scene.stored import Record
        from ..scene.takes import add_take, new_rig

        if outcome["error"]:
            raise SolocapError(outcome["error"])
        job, scene = self._job, context.scene
        take = take_file.load(job.output.read_bytes())
        name = job.source.stem
        keying = job.options.keying
        rig = found_again(scene, self._rig)
        own = not rig and not self._standard
        rig = rig or new_rig(context, take, name, keying, self._standard)
        record = Record(
            name, str(job.source), keying, footage_fps=job.options.reading.fps, own_rig=own
        )
        keyed = add_take(context, rig, take, record, {})
        if rig.visible_get() and context.view_layer.objects.active != rig:
            with object_mode(context):
                activate(context, rig)
        last = keying.start_frame + keyed.frames - 1
        if (scene.frame_start, scene.frame_end) == _FACTORY_RANGE:
            scene.frame_end = last
        loop = f", a loop at {keyed.speed:.2f} m/s" if keying.loop else ""
        self.report(
            {"INFO"}, f"Captured {job.source.name} on frames {keying.start_frame} to {last}{loop}"
        )


class SOLOCAP_FH_video(bpy.types.FileHandler):
    bl_label = "Capture with Solocap"
    bl_import_operator = "solocap.capture"
    bl_file_extensions = ";".join((*VIDEOS, TAKE))

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")


class Portraits:
    """Of the people in the clip that was last looked through."""

    previews: Any = None
    clip = ""

    @classmethod
    def forget(cls) -> None:
        if cls.previews is not None:
            bpy.utils.previews.remove(cls.previews)
        cls.previews, cls.clip = None, ""


class SOLOCAP_OT_find_people(InChild, bpy.types.Operator):
    """Show who is in the clip, to choose the performer from"""

    bl_idname = "solocap.find_people"
    bl_label = "Find People"

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..jobs import Job, Options

        fields = context.scene.solocap
        self._clip = fields.path()
        return "portraits", Job(fields.source(), folder, Options(fields.reading()))

    def finish(self, context: bpy.types.Context, paths: list[str]) -> None:
        Portraits.forget()
        Portraits.previews, Portraits.clip = bpy.utils.previews.new(), self._clip
        for path in paths:
            # Asking for the size loads it now, while the file is still there.
            tuple(Portraits.previews.load(Path(path).stem, path, "IMAGE").image_size)


class SOLOCAP_OT_choose_person(Reporting, bpy.types.Operator):
    """Capture this person"""

    bl_idname = "solocap.choose_person"
    bl_label = "Choose Performer"
    bl_options = {"UNDO", "INTERNAL"}

    person: IntProperty(min=1)

    def perform(self, context: bpy.types.Context) -> None:
        context.scene.solocap.person = self.person


class SOLOCAP_OT_show_footage(InChild, OnTake, bpy.types.Operator):
    """Look through a matched camera, with the footage and its joints behind the rig"""

    bl_idname = "solocap.show_footage"
    bl_label = "Show Footage"

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from platformdirs import user_cache_path

        from ...core.settings import Reading
        from ..jobs import Job, Options
        from ..pipeline import write_take
        from ..scene.footage_camera import check_matchable
        from ..scene.stored import stamp_of

        check_matchable(review := review_of(context))
        self._rig = review.playing.rig.session_uid
        record = review.record
        write_take(review.take, take := folder / f"take{TAKE}")
        movie = user_cache_path("solocap") / "footage" / f"{stamp_of(review.playing.action)}.mp4"
        options = Options(Reading(record.footage_fps), keying=record.keying)
        return "backdrop", Job(Path(record.source), movie, options, take=take)

    def finish(self, context: bpy.types.Context, movie: str) -> None:
        from ..scene.footage_camera import add_camera

        if (review := review_of(context)).playing.rig.session_uid != self._rig:
            raise SolocapError("another armature was selected meanwhile")
        camera = add_camera(context, review, Path(movie))
        if area := next((each for each in context.screen.areas if each.type == "VIEW_3D"), None):
            space = area.spaces.active
            space.use_local_camera, space.camera = True, camera
            space.region_3d.view_perspective = "CAMERA"


CLASSES = (
    SOLOCAP_OT_capture,
    SOLOCAP_OT_cancel,
    SOLOCAP_FH_video,
    SOLOCAP_OT_find_people,
    SOLOCAP_OT_choose_person,
    SOLOCAP_OT_show_footage,
)
