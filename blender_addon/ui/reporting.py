"""What all of Solocap's operators share."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import bpy

from ...core.errors import NothingChanged, SolocapError
from ..scene.id_properties import RECORD
from ..scene.nla import actions_of, playing_take
from ..system.files import readable

if TYPE_CHECKING:
    from ..scene.reviewing import Review


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """A character's mesh stands for its armature."""
    active = context.view_layer.objects.active
    return active.find_armature() if active and active.type == "MESH" else active


def has_take(context: bpy.types.Context) -> bool:
    return playing_take(active_rig(context), context.scene.frame_current) is not None


def why_no_take(context: bpy.types.Context) -> str:
    if any(RECORD in each for each in actions_of(active_rig(context))):
        return "This rig's take is not playing: unmute it, end the NLA's Solo, or give it a slot"
    return "Capture a clip, or select a captured armature"


def review_of(context: bpy.types.Context) -> "Review":
    """The solver is loaded only now, so that enabling the add-on stays quick."""
    from ..scene.reviewing import Review

    if not (playing := playing_take(active_rig(context), context.scene.frame_current)):
        raise SolocapError("select a captured armature")
    return Review(playing)


def _editable_takes(rig: bpy.types.Object | None) -> list[bpy.types.Action]:
    return [each for each in actions_of(rig) if RECORD in each and not each.library]


def catch_up_takes(context: bpy.types.Context) -> None:
    """Brings the active rig's takes up to date with what was done to them in Blender."""
    for action in _editable_takes(rig := active_rig(context)):
        from ..scene.armature import object_mode
        from ..scene.reviewing import catch_up

        # A take that cannot be read is reported by the operators that need it.
        with suppress(SolocapError), object_mode(context, only_from_edit=True):
            catch_up(rig, action)


@bpy.app.handlers.persistent
def on_scene_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Follows renamed bones at once, so that an earlier take plays whole when it is assigned."""
    updated = (each.id.original for each in depsgraph.updates)
    for rig in [each for each in updated if isinstance(each, bpy.types.Object)]:
        for action in _editable_takes(rig) if rig.mode != "EDIT" else ():
            from ..scene.renaming import follow_renames, is_shared, needs_renaming

            with suppress(SolocapError):
                if needs_renaming(rig, action) and not is_shared(rig, action):
                    follow_renames(rig, action)


def redraw(context: bpy.types.Context, sidebars_only: bool = False) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or not sidebars_only:
                    region.tag_redraw()


def sentence(error: Exception | str) -> str:
    """A message that starts with a file's name keeps its case."""
    first, space, rest = readable(str(error)).partition(" ")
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

    def tell(self: bpy.types.Operator, note: str) -> None:
        if note:
            self.report({"INFO"}, sentence(note))

    def execute(self: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        redraw(context)
        catch_up_takes(context)
        return self.attempt(lambda: self.perform(context))


class OnTake(Reporting):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls: bpy.types.Operator, context: bpy.types.Context) -> bool:
        if (rig := active_rig(context)) and has_take(context) and rig.library:
            cls.poll_message_set("This rig is linked; make a library override of it")
            return False
        cls.poll_message_set(why_no_take(context))
        return has_take(context)


class Dialog:
    """Opens a dialog whose fields the operator's `fill` has set from the take."""

    def invoke(
        self: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event
    ) -> set[str]:
        catch_up_takes(context)
        if self.attempt(lambda: self.fill(context)) == {"CANCELLED"}:
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self)
