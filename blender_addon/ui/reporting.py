"""What all of Solocap's operators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import bpy

from ...core.errors import NothingChanged, SolocapError
from ..scene.marks import playing_take

if TYPE_CHECKING:
    from ..scene.reviewing import Review


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """A character's mesh stands for its armature."""
    active = context.view_layer.objects.active
    return active.find_armature() if active and active.type == "MESH" else active


def has_take(context: bpy.types.Context) -> bool:
    return playing_take(active_rig(context), context.scene.frame_current) is not None


def review_of(context: bpy.types.Context) -> "Review":
    """The solver is loaded only now, so that enabling the add-on stays quick."""
    from ..scene.reviewing import Review

    if not (playing := playing_take(active_rig(context), context.scene.frame_current)):
        raise SolocapError("select a captured armature")
    return Review(playing)


def redraw(context: bpy.types.Context, sidebars_only: bool = False) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or not sidebars_only:
                    region.tag_redraw()


def sentence(error: Exception) -> str:
    """A message that starts with a file's name keeps its case."""
    first, space, rest = str(error).partition(" ")
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


class Reporting:
    """Shows a fault that the user can fix as a message, and not as a traceback."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    def attempt(self: bpy.types.Operator, work: Callable[[], set[str] | None]) -> set[str]:
        try:
            return work() or {"FINISHED"}
        except SolocapError as error:
            level = "WARNING" if isinstance(error, NothingChanged) else "ERROR"
            self.report({level}, sentence(error))
            return {"CANCELLED"}

    def execute(self: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        redraw(context)
        return self.attempt(lambda: self.perform(context))


class OnTake(Reporting):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls: bpy.types.Operator, context: bpy.types.Context) -> bool:
        if (rig := active_rig(context)) and has_take(context) and rig.library:
            cls.poll_message_set("This rig is linked; make a library override of it")
            return False
        cls.poll_message_set("Capture a clip, or select a captured armature")
        return has_take(context)
