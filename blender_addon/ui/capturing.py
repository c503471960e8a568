"""The operators that read footage."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import bpy.utils.previews
from bpy.props import StringProperty

from ...core.errors import SolocapError
from ...core.settings import Keying
from ..footage.sources import TAKE, VIDEOS
from ..scene.id_properties import OURS
from .reporting import OnTake, active_rig, review_of
from .tasks import InChild, SOLOCAP_OT_cancel, found_again

if TYPE_CHECKING:
    from ..jobs.job import Job

_FACTORY_RANGE = (1, 250)


def chosen_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """The rig to capture onto: that of the field, or else the selected character's.

    None stands for a new armature, which the Standard Rig switch asks for too.
    """
    fields, rig = context.scene.solocap, active_rig(context)
    if fields.rig or fields.standard or not rig or rig.type != "ARMATURE" or OURS in rig.data:
        return fields.rig
    return rig if context.view_layer.objects.active.select_get() else None


class SOLOCAP_OT_capture(InChild, bpy.types.Operator):
    """Capture each chosen performer of the clip as a new action"""

    bl_idname = "solocap.capture"
    bl_label = "Capture with Solocap"
    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..jobs.batch import cores
        from ..jobs.job import Job, Options

        fields = context.scene.solocap
        if self.filepath:
            fields.clip, fields.movie_clip = self.filepath, None
        options = Options(
            fields.reading(),
            fields.settings(),
            fields.keying(Keying()),
            given=fields.given(),
            **fields.further_views(),
        )
        self._job = Job(fields.source(), folder / f"take{TAKE}", options, cores=max(cores() - 1, 1))
        self._rigs = [rig and rig.session_uid for rig in _checked_rigs(context)]
        self._standard = fields.standard
        return "capture", self._job

    def finish(self, context: bpy.types.Context, outcomes: list[dict[str, Any]]) -> None:
        if outcomes[0]["error"]:
            raise SolocapError(outcomes[0]["error"])
        # The first performer is keyed last, and so ends up selected.
        pairs = list(zip(outcomes, self._rigs))[::-1]
        notes, poor = zip(*[self._key(context, outcome, rig) for outcome, rig in pairs][::-1])
        self.report({"WARNING" if any(poor) else "INFO"}, ". ".join(notes))

    def _key(
        self, context: bpy.types.Context, outcome: dict[str, Any], uid: int | None
    ) -> tuple[str, bool]:
        """Keys one performer's take. Returns what to tell of it, and whether it is poor."""
        from ...core.editing.doubt import shortfall
        from ..jobs.pipeline import read_take
        from ..scene.armature import activate, object_mode
        from ..scene.origin import adopt_last_import
        from ..scene.stored import Record
        from ..scene.takes import add_take, rig_or_new
        from ..system.files import readable

        job, scene = self._job, context.scene
        take, keying = read_take(Path(outcome["output"])), job.options.keying
        name = readable(job.source.stem) + (f"_{outcome['person']}" if outcome["person"] else "")
        rig = found_again(scene, uid)  # one that was deleted meanwhile gives a new armature
        own = not rig and not self._standard
        record = Record(
            name, str(job.source), keying, footage_fps=job.options.reading.fps, own_rig=own
        )
        with rig_or_new(context, rig, take, name, keying, self._standard) as rig:
            keyed = add_take(context, rig, take, record, {})
        adopt_last_import(context, rig)
        if rig.visible_get() and context.view_layer.objects.active != rig:
            with object_mode(context):
                activate(context, rig)
        last = keying.start_frame + keyed.frames - 1
        if (scene.frame_start, scene.frame_end) == _FACTORY_RANGE:
            scene.frame_end = last
        loop = f", a loop at {keyed.speed:.2f} m/s" if keying.loop else ""
        notes = [f"Captured {name} on frames {keying.start_frame} to {last}{loop}"]
        notes += [f"{each} was turned off" for each in keyed.switched_off]
        if poor := shortfall(take, mirror=keying.mirror):
            notes.append(str(poor))
        notes += filter(None, [keyed.left_out])
        return "; ".join(notes), bool(poor)


def _checked_rigs(context: bpy.types.Context) -> list[bpy.types.Object | None]:
    """Each performer's rig, or None for a new armature. Raises for one that cannot be keyed."""
    from ..scene.armature import object_mode
    from ..scene.playback import check_assignable
    from ..scene.rigs import read_target

    fields = context.scene.solocap
    several = len(ticked := fields.ticked()) > 1
    rigs = [each.rig for each in ticked.values()] if several else [chosen_rig(context)]
    for rig in filter(None, rigs):
        if rigs.count(rig) > 1:
            raise SolocapError(f"{rig.name} is given to two people; give each their own rig")
        try:
            check_assignable(rig)
            with object_mode(context):
                read_target(rig, {})
        except SolocapError as error:
            way_out = "" if fields.rig or several else ". For a new armature, deselect it"
            raise SolocapError(f"{error}{way_out}") from error
    return rigs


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
    """Show who is in the clip, to choose the performers from"""

    bl_idname = "solocap.find_people"
    bl_label = "Find People"

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..jobs.job import Job, Options

        fields = context.scene.solocap
        self._clip = fields.path()
        return "portraits", Job(fields.source(), folder, Options(fields.reading()))

    def finish(self, context: bpy.types.Context, paths: list[str]) -> None:
        Portraits.forget()
        Portraits.previews, Portraits.clip = bpy.utils.previews.new(), self._clip
        for path in paths:
            # Asking for the size loads it now, while the file is still there.
            tuple(Portraits.previews.load(Path(path).stem, path, "IMAGE").image_size)
        fields = context.scene.solocap
        if fields.path() == self._clip and len(fields.performers) != len(paths):
            fields.performers.clear()
            for number in range(1, len(paths) + 1):
                fields.performers.add().use = number == fields.person


class SOLOCAP_OT_show_footage(InChild, OnTake, bpy.types.Operator):
    """Look through a matched camera, with the footage and its joints showing through the rig"""

    bl_idname = "solocap.show_footage"
    bl_label = "Show Footage"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return self.execute(context)

    def perform(self, context: bpy.types.Context) -> set[str] | None:
        from ..scene.footage_camera import backdrop_path, check_matchable

        check_matchable(review := review_of(context))
        if (movie := backdrop_path(review)).exists():
            self.finish(context, str(movie))
            return None
        return self.follow(context) if self.options.is_invoke else super().perform(context)

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ...core.settings import Reading
        from ..jobs.job import Job, Options
        from ..jobs.pipeline import write_take
        from ..scene.footage_camera import backdrop_path

        review = review_of(context)
        write_take(review.take, take := folder / f"take{TAKE}")
        options = Options(Reading(review.record.footage_fps), keying=review.record.keying)
        return "backdrop", Job(
            Path(review.record.source), backdrop_path(review), options, take=take
        )

    def finish(self, context: bpy.types.Context, movie: str) -> None:
        from ..scene.footage_camera import (
            backdrop_path,
            check_matchable,
            look_through,
            show_footage,
        )

        if backdrop_path(review := review_of(context)) != Path(movie):
            raise SolocapError("another take was selected meanwhile")
        check_matchable(review)
        camera = show_footage(context, review)
        views = [each for each in (context.area, *context.screen.areas) if each]
        if area := next((each for each in views if each.type == "VIEW_3D"), None):
            look_through(area, camera, review.take.evidence.recording.image_size)


CLASSES = (
    SOLOCAP_OT_capture,
    SOLOCAP_OT_cancel,
    SOLOCAP_FH_video,
    SOLOCAP_OT_find_people,
    SOLOCAP_OT_show_footage,
)
