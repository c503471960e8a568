"""The operator that solves a take again."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty

from ...core.errors import SolocapError
from ..footage.sources import TAKE
from .fields import TakeFields, split, switch
from .reporting import Dialog, OnTake, review_of
from .tasks import InChild, Watched

if TYPE_CHECKING:
    from ...core.take.take import Take
    from ..jobs.job import Job
    from ..scene.reviewing import Review

_BRIEF_FRAMES = 600  # so few are solved in about the time that a child process takes to start


class SOLOCAP_OT_resolve(Dialog, InChild, OnTake, TakeFields, bpy.types.Operator):
    """Solve again with other settings or onto another rig, keeping your picks, edits and layers"""

    bl_idname = "solocap.resolve"
    bl_label = "Re-solve"

    rig: StringProperty(name="Rig", description="Empty makes a new armature", options={"SKIP_SAVE"})
    keep_edits: switch(
        "Keep Edits", "Carry over the keys that you changed. Off, the new action has none", True
    )

    def fill(self, context: bpy.types.Context) -> None:
        """What the call does not say is as the take has it."""
        review, given = review_of(context), self.properties.is_property_set
        for name in ("height", "tolerance", "rate"):
            if given(name) and not given(f"use_{name}"):
                setattr(self, f"use_{name}", True)
        values = self.values_of(review.take.settings, review.keying)
        for name, value in (values | {"rig": review.playing.rig.name, "use_rate": False}).items():
            if not given(name):
                setattr(self, name, value)

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_solving(layout := split(self.layout))
        layout.separator()
        layout.label(text="Changing these makes a new action:")
        layout.prop_search(self, "rig", context.scene, "objects", icon="ARMATURE_DATA")
        self.draw_keying(layout)
        layout.prop(self, "keep_edits")

    def perform(self, context: bpy.types.Context) -> set[str] | None:
        from ..jobs.pipeline import solved_again

        self.fill(context)
        self._target(context)
        review = review_of(context)
        settings = self.solving(review.take.settings)
        if settings == review.take.settings or len(review.take.timeline) <= _BRIEF_FRAMES:
            self._key(context, review, solved_again(review.take, settings))
            return None
        return self.follow(context) if self.options.is_invoke else super().perform(context)

    def request(self, context: bpy.types.Context, folder: Path) -> tuple[str, "Job"]:
        from ..jobs.job import Job, Options

        review = review_of(context)
        options = Options(settings=self.solving(review.take.settings))
        job = Job(folder / f"old{TAKE}", folder / f"new{TAKE}", options)
        self._watched = Watched(context, review, job.source)
        return "resolve", job

    def finish(self, context: bpy.types.Context, paths: list[str]) -> None:
        from ..jobs.pipeline import read_take

        self._key(context, self._watched.review(context), read_take(Path(paths[0])))

    def _target(self, context: bpy.types.Context) -> bpy.types.Object | None:
        if self.rig and self.rig not in context.scene.objects:
            raise SolocapError(f"there is no object {self.rig!r}")
        return context.scene.objects.get(self.rig)

    def _key(self, context: bpy.types.Context, review: "Review", take: "Take") -> None:
        from ..scene.footage_camera import backdrop_path, follow_take
        from ..scene.resolving import replace_take

        keying, rig = self.keying(review.keying), self._target(context)
        same_action = keying == review.keying and rig == review.playing.rig and self.keep_edits
        # A new action is keyed for the scene's rate. So is one that has nothing else to change.
        rate = None if self.use_rate else review.changed_scene_rate(context.scene)
        if rate and (not same_action or take is review.take):
            keying = replace(keying, rate=rate)
        backdrop = backdrop_path(review)
        review, note = replace_take(review, take, keying, rig, self.standard, self.keep_edits)
        follow_take(context, backdrop, review)
        self.tell(note)


CLASSES = (SOLOCAP_OT_resolve,)
