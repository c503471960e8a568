"""The operators for further cameras, and for several performers."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty

from ...core.errors import SolocapError
from ...core.settings import MOST_VIEWS
from ..footage.sources import TAKE
from ..scene.nla import Playing, playing_take
from .fields import optional, split, switch
from .reporting import OnTake, Reporting, review_of
from .tasks import InChild, Watched

if TYPE_CHECKING:
    from ..jobs.job import Job
    from ..scene.reviewing import Review


class SOLOCAP_OT_list_view(Reporting, bpy.types.Operator):
    """Add or remove another camera's footage of the same performance"""

    bl_idname = "solocap.list_view"
    bl_label = "Add View"
    bl_options = {"UNDO", "INTERNAL"}

    remove: IntProperty(default=-1, options={"SKIP_SAVE"})

    def perform(self, context: bpy.types.Context) -> None:
        views = context.scene.solocap.views
        if self.remove >= 0:
            views.remove(self.remove)
        elif len(views) < MOST_VIEWS:
            views.add()
        else:
            raise SolocapError(f"a take can have {MOST_VIEWS} views besides the first")


class _Replacing(InChild, OnTake):
    """Has a child process solve some takes anew, and keys each in place of the old one."""

    _watched: list[Watched]

    def finish(self: bpy.types.Operator, context: bpy.types.Context, paths: list[str]) -> None:
        from ..jobs.pipeline import read_take
        from ..scene.footage_camera import backdrop_path, follow_take
        from ..scene.resolving import replace_take

        reviews, notes = [each.review(context) for each in self._watched], []
        for review, path in zip(reviews, paths):
            take, backdrop = read_take(Path(path)), backdrop_path(review)
            review, note = replace_take(
                review, take, review.keying, review.playing.rig, False, True
            )
            follow_take(context, backdrop, review)
            notes.append(note)
        self.tell("; ".join(filter(None, [self.done(review), *notes])))


class SOLOCAP_OT_add_view(_Replacing, bpy.types.Operator):
    """Solve this take again with another camera's footage of the same performance"""

    bl_idname = "solocap.add_view"
    bl_label = "Add View"

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_movie: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    use_offset: switch("Set Offset", "Give the offset instead of finding it from sound and motion")
    offset: FloatProperty(
        name="Offset",
        description="Seconds of the first footage at which this one starts",
        options={"SKIP_SAVE"},
    )

    def draw(self, context: bpy.types.Context) -> None:
        optional(split(self.layout), self, "offset", "Offset")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.filepath:
            return self.follow(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def perform(self, context: bpy.types.Context) -> set[str] | None:
        return self.follow(context) if self.options.is_invoke else super().perform(context)

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ...core.settings import Reading
        from ..jobs.batch import cores
        from ..jobs.job import Job, Options

        if not self.filepath:
            raise SolocapError("choose the other camera's footage")
        review, given = review_of(context), self.properties.is_property_set
        self._watched = [Watched(context, review, stored := folder / f"old{TAKE}")]
        has_offset = self.use_offset or (given("offset") and not given("use_offset"))
        options = Options(
            Reading(review.record.footage_fps),
            keying=review.keying,
            view=(Path(bpy.path.abspath(self.filepath)).absolute(),),
            view_offset=(round(self.offset, 4) if has_offset else None,),
        )
        job = Job(stored, folder / f"new{TAKE}", options, take=stored, cores=max(cores() - 1, 1))
        footage = Path(review.record.source)  # for its sound
        return "add_views", replace(job, source=footage) if footage.is_file() else job

    def done(self, review: "Review") -> str:
        start = review.take.timeline.footage_seconds(review.take.cameras[-1].offset)
        return f"added the view, which starts at {start:.2f} s"


def partners(context: bpy.types.Context, review: "Review") -> list[Playing]:
    """The other takes in the scene that were captured together with this one, as they play."""
    from ..scene.stored import load_record

    if not review.record.in_ensemble:
        return []
    rigs = (each for each in context.scene.objects if each.type == "ARMATURE")
    found = (playing_take(rig, context.scene.frame_current) for rig in rigs)
    return [
        each
        for each in found
        if each
        and each.action != review.playing.action
        and load_record(each.action).source == review.record.source
    ]


class SOLOCAP_OT_swap_identities(_Replacing, bpy.types.Operator):
    """From this frame on, this performer and the other go on as each other"""

    bl_idname = "solocap.swap_identities"
    bl_label = "Swap Identities"

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..jobs.job import Job, Options
        from ..scene.reviewing import Review

        review, frame = review_of(context), context.scene.frame_current
        others = partners(context, review)
        if len(others) > 1:
            others = [each for each in others if each.rig.select_get()]
        if len(others) != 1:
            raise SolocapError("select this performer and one who was captured with them")
        if not review.covers(frame):
            raise SolocapError("this frame is outside the take")
        paths, self._frame = [folder / f"{name}{TAKE}" for name in ("one", "other")], frame
        self._watched = [
            Watched(context, *each) for each in zip((review, Review(others[0])), paths)
        ]
        seconds = float(review.take.timeline.seconds(review.solver_frame(frame)))
        return "swap", Job(
            paths[0], folder / f"new{TAKE}", Options(), take=paths[1], seconds=seconds
        )

    def done(self, review: "Review") -> str:
        return f"swapped with {review.playing.rig.name} from frame {self._frame} on"


CLASSES = (SOLOCAP_OT_list_view, SOLOCAP_OT_add_view, SOLOCAP_OT_swap_identities)
