"""Long work in a child process, which an operator follows without holding Blender up."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import SolocapError
from ..scene.nla import playing_take
from .reporting import Reporting, catch_up_takes, redraw

if TYPE_CHECKING:
    from ..jobs.job import Job
    from ..scene.reviewing import Review

_POLL_S = 0.1
_TELLING = 0.04  # share of the work after which its pace says how long the rest takes


class Task:
    """There is one at a time."""

    running: "Task | None" = None

    def __init__(self) -> None:
        from ..jobs.child import Child

        self.child, self.share = Child(needs_blender=False), 0.0
        self.folder = self.child.folder.path  # gone once the task is
        self._first: tuple[float, float] | None = None  # when it was first seen to move, and where
        Task.running = self

    def result(self) -> Any:
        """None while it is under way."""
        return self.child.poll(self._advance)

    def _advance(self, _stage: str, share: float) -> None:
        self.share = share
        self._first = self._first or ((time.monotonic(), share) if share else None)

    def status(self) -> str:
        if not self._first or self.share - self._first[1] < _TELLING:
            return "Working…" if not self.share else f"{self.share:.0%}"
        left = (
            (time.monotonic() - self._first[0]) * (1 - self.share) / (self.share - self._first[1])
        )
        return f"{self.share:.0%}, " + (
            f"{left / 60:.0f} min left" if left > 90 else f"{left + 1:.0f} s left"
        )

    @classmethod
    def stop(cls) -> None:
        if cls.running:
            cls.running.child.close()
            cls.running = None


def found_again(scene: bpy.types.Scene, uid: int | None) -> bpy.types.Object | None:
    """An undo during a task replaces every object, but keeps their numbers."""
    return next((each for each in scene.objects if each.session_uid == uid), None)


class Watched:
    """A take that is written to `path` for a child process, and must not change meanwhile."""

    def __init__(self, context: bpy.types.Context, review: "Review", path: Path) -> None:
        from ..jobs.pipeline import write_take
        from ..scene.stored import stamp_of

        self._stamp, self._frame = stamp_of(review.playing.action), context.scene.frame_current
        self._owner = review.playing.rig.session_uid
        write_take(review.take, path)

    def review(self, context: bpy.types.Context) -> "Review":
        """The take as it is in the scene now. Raises if it has changed."""
        from ..scene.reviewing import Review, catch_up
        from ..scene.stored import stamp_of

        playing = playing_take(found_again(context.scene, self._owner), self._frame)
        if not playing or stamp_of(playing.action) != self._stamp:
            raise SolocapError("the take was changed meanwhile, and is left so; try again")
        catch_up(playing.rig, playing.action)
        return Review(playing)


class InChild(Reporting):
    """`request` says what the child does, and `finish` takes its result into the scene.

    From a button it is modal. From a script it waits.
    """

    @classmethod
    def poll(cls: bpy.types.Operator, context: bpy.types.Context) -> bool:
        if Task.running:
            cls.poll_message_set("Solocap is busy; wait, or cancel")
            return False
        return super().poll(context)

    def _start(self: bpy.types.Operator, context: bpy.types.Context) -> None:
        self._task, self._timer = Task(), None
        request: tuple[str, Job] = self.request(context, self._task.folder)
        self._task.child.send(*request)

    def perform(self: bpy.types.Operator, context: bpy.types.Context) -> set[str] | None:
        try:
            self._start(context)
            while (result := self._task.result()) is None:
                time.sleep(_POLL_S / 5)
            return self.finish(context, result)
        finally:
            Task.stop()

    def invoke(
        self: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event
    ) -> set[str]:
        return self.follow(context)

    def follow(self: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        catch_up_takes(context)
        if self.attempt(lambda: self._start(context)) == {"CANCELLED"}:
            Task.stop()
            return {"CANCELLED"}
        self._timer = context.window_manager.event_timer_add(_POLL_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(
        self: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event
    ) -> set[str]:
        def step() -> set[str] | None:
            if not Task.running or Task.running is not self._task:
                return {"CANCELLED"}
            result = Task.running.result()
            return {"PASS_THROUGH"} if result is None else self.finish(context, result)

        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        state = {"CANCELLED"}
        try:
            state = self.attempt(step)
        finally:
            if state != {"PASS_THROUGH"}:
                self.cancel(context)
        redraw(context, sidebars_only=state == {"PASS_THROUGH"})
        return state

    def cancel(self: bpy.types.Operator, context: bpy.types.Context) -> None:
        """Blender calls this too, when another file is opened."""
        if timer := getattr(self, "_timer", None):
            context.window_manager.event_timer_remove(timer)
        if Task.running is getattr(self, "_task", None):
            Task.stop()


class SOLOCAP_OT_cancel(bpy.types.Operator):
    """Stop, and leave the scene as it is"""

    bl_idname = "solocap.cancel"
    bl_label = "Cancel"

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not Task.running:
            self.report({"WARNING"}, "Solocap has nothing under way")
            return {"CANCELLED"}
        Task.stop()
        redraw(context)
        return {"FINISHED"}
