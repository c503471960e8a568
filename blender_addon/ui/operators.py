"""What the panel's buttons do."""

from pathlib import Path

import bpy
from bpy.props import IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ...core.errors import SolocapError
from ..scene.marks import has_take


class _Reporting:
    """Shows a fault that the user can fix as a message, and not as a traceback."""

    def execute(self: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        try:
            self.perform(context)
        except SolocapError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        except ModuleNotFoundError as error:
            self.report({"ERROR"}, f"Blender's Python lacks {error.name}; see docs/panel.md")
            return {"CANCELLED"}
        return {"FINISHED"}


class _OnTake(_Reporting):
    @classmethod
    def poll(cls: bpy.types.Operator, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Capture a clip, or select a captured armature")
        return has_take(context.object)


class SOLOCAP_OT_capture(_Reporting, bpy.types.Operator):
    """Capture the clip's performer onto a new armature"""

    bl_idname = "solocap.capture"
    bl_label = "Capture"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Choose a clip first")
        return bool(context.scene.solocap.clip)

    def perform(self, context: bpy.types.Context) -> None:
        from ..pipeline import capture
        from ..scene.takes import add_take

        fields, windows = context.scene.solocap, context.window_manager
        source = Path(bpy.path.abspath(fields.clip))
        windows.progress_begin(0, 1)
        try:
            take = capture(
                source,
                fields.settings(),
                fields.fps,
                lambda _, share: windows.progress_update(share),
            )
        finally:
            windows.progress_end()
        first, last = add_take(context, take, source.stem).animation_data.action.frame_range
        self.report({"INFO"}, f"Captured {source.name} on frames {first:.0f} to {last:.0f}")


class SOLOCAP_OT_pick(_OnTake, bpy.types.Operator):
    """Use this candidate on the current frame. Keys that you edited stay as they are"""

    bl_idname = "solocap.pick"
    bl_label = "Pick Candidate"
    bl_options = {"UNDO"}

    candidate: IntProperty(name="Candidate", description="Counted from 0", min=0)

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.takes import pick

        pick(context.object, context.scene.frame_current, self.candidate)
        context.scene.frame_set(context.scene.frame_current)


class SOLOCAP_OT_export_fbx(_OnTake, bpy.types.Operator, ExportHelper):
    """Write the armature and its action to an FBX file"""

    bl_idname = "solocap.export_fbx"
    bl_label = "Export FBX"

    filename_ext = ".fbx"
    filter_glob: StringProperty(default="*.fbx", options={"HIDDEN"})

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.export import export_fbx

        export_fbx(context, context.object, Path(bpy.path.abspath(self.filepath)))
        self.report({"INFO"}, f"Wrote {self.filepath}")


CLASSES = (SOLOCAP_OT_capture, SOLOCAP_OT_pick, SOLOCAP_OT_export_fbx)
