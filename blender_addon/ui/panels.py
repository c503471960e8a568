"""The Solocap tab of the 3D viewport's sidebar."""

import bpy

from ...core.errors import SolocapError
from ..scene.marks import has_take


class _Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Solocap"


class SOLOCAP_PT_capture(_Sidebar, bpy.types.Panel):
    bl_label = "Capture"

    def draw(self, context: bpy.types.Context) -> None:
        fields = context.scene.solocap
        self.layout.prop(fields, "clip", text="", placeholder="Video or keypoint file")
        if fields.clip.lower().endswith(".json"):
            self.layout.prop(fields, "fps")
        row = self.layout.row()
        row.scale_y = 1.4
        row.operator("solocap.capture", icon="ARMATURE_DATA")


class SOLOCAP_PT_settings(_Sidebar, bpy.types.Panel):
    bl_label = "Settings"
    bl_parent_id = "SOLOCAP_PT_capture"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        fields, layout = context.scene.solocap, self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name, heading in (("height", "Height"), ("focal", "Lens")):
            row = layout.row(heading=heading, align=True)
            row.prop(fields, f"use_{name}", text="")
            value = row.row()
            value.active = getattr(fields, f"use_{name}")
            value.prop(fields, name, text="")
        layout.prop(fields, "foot_lock")
        column = layout.column(align=True)
        for part in ("torso", "head", "arms", "legs"):
            column.prop(fields, f"smooth_{part}")


class SOLOCAP_PT_candidates(_Sidebar, bpy.types.Panel):
    bl_label = "Candidates"

    def draw(self, context: bpy.types.Context) -> None:
        if not has_take(context.object):
            self.layout.label(text="Select a captured armature", icon="INFO")
            return
        from ...core.lifting.candidates import KINDS
        from ..scene.takes import take_at

        try:
            take, frame = take_at(context.object, context.scene.frame_current)
        except SolocapError as error:
            self.layout.label(text=str(error), icon="ERROR")
            return
        current = int(take.selection[frame])
        row = self.layout.row(align=True)
        row.label(text=f"Frame {context.scene.frame_current}")
        for step, icon in ((-1, "TRIA_LEFT"), (1, "TRIA_RIGHT")):
            row.operator("solocap.pick", text="", icon=icon).candidate = (current + step) % len(
                KINDS
            )
        column = self.layout.column(align=True)
        for index, kind in enumerate(KINDS):
            column.operator(
                "solocap.pick", text=kind.capitalize(), depress=index == current
            ).candidate = index


class SOLOCAP_PT_export(_Sidebar, bpy.types.Panel):
    bl_label = "Export"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("solocap.export_fbx", icon="EXPORT")


CLASSES = (SOLOCAP_PT_capture, SOLOCAP_PT_settings, SOLOCAP_PT_candidates, SOLOCAP_PT_export)
