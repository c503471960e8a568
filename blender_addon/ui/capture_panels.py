"""The Capture panel, and its settings."""

import bpy

from .capturing import Portraits, chosen_rig
from .fields import optional, split
from .properties import SolocapProperties
from .sidebar import Sidebar
from .tasks import Task


class SOLOCAP_PT_capture(Sidebar, bpy.types.Panel):
    bl_label = "Capture"

    def draw(self, context: bpy.types.Context) -> None:
        fields, layout = context.scene.solocap, self.layout
        column = layout.column()
        column.enabled = Task.running is None
        if not fields.movie_clip:
            column.prop(fields, "clip", text="", placeholder="Video, or drop one here")
        if bpy.data.movieclips:
            column.prop(fields, "movie_clip", text="", placeholder="Or a Movie Clip")
        if fields.may_be_sequence():
            column.prop(fields, "sequence")
        if fields.has_keypoints() or fields.is_sequence():
            column.prop(fields, "fps")
        if fields.has_keypoints():
            column.row(align=True).prop(fields, "image_size", text="")
        _draw_views(column, fields)
        if len(ticked := fields.ticked()) > 1:
            for number, performer in ticked.items():
                hint = f"Person {number}: new armature"
                column.prop(performer, "rig", text="", icon="ARMATURE_DATA", placeholder=hint)
        else:
            meant = f"{rig.name} (selected)" if (rig := chosen_rig(context)) else "New armature"
            column.prop(fields, "rig", text="", icon="ARMATURE_DATA", placeholder=meant)
        column.row().prop(fields, "quality", expand=True)

        row = layout.row(align=True)
        row.scale_y = 1.4
        if Task.running:
            row.progress(factor=Task.running.share, text=Task.running.status())
            row.operator("solocap.cancel", text="", icon="X")
        else:
            row.operator("solocap.capture", text="Capture", icon="REC")


def _draw_views(layout: bpy.types.UILayout, fields: SolocapProperties) -> None:
    for index, view in enumerate(fields.views):
        row = layout.row(align=True)
        row.prop(view, "clip", text="", placeholder="Another camera's video")
        row.prop(view, "use_offset", text="", icon="TIME")
        row.operator("solocap.list_view", text="", icon="X").remove = index
        if view.use_offset:
            layout.prop(view, "offset", text="Starts at")
    if fields.path():
        layout.operator("solocap.list_view", icon="CAMERA_DATA")


class _Settings(Sidebar):
    bl_parent_id = "SOLOCAP_PT_settings"
    bl_options = {"DEFAULT_CLOSED"}


class SOLOCAP_PT_settings(Sidebar, bpy.types.Panel):
    bl_label = "Settings"
    bl_parent_id = "SOLOCAP_PT_capture"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        fields, layout = context.scene.solocap, split(self.layout)
        row = layout.row(align=True)
        if fields.ticked():
            row.label(text="Tick who to capture")
        else:
            row.prop(fields, "person")
        row.operator("solocap.find_people", text="", icon="COMMUNITY")
        portraits = Portraits.previews if Portraits.clip == fields.path() else None
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True)
        grid.use_property_split = False
        for number, performer in enumerate(fields.performers, 1):
            cell = grid.column(align=True)
            if portrait := portraits and portraits.get(f"person_{number}"):
                cell.template_icon(portrait.icon_id, scale=3.2)
            cell.prop(performer, "use", text=str(number))
        layout.prop(fields, "use_frames")
        if fields.use_frames:
            column = layout.column(align=True)
            column.prop(fields, "first")
            column.prop(fields, "last")
        layout.prop(fields, "slow_motion")


class SOLOCAP_PT_solving(_Settings, bpy.types.Panel):
    bl_label = "Solving"

    def draw(self, context: bpy.types.Context) -> None:
        fields, layout = context.scene.solocap, split(self.layout)
        layout.prop(fields, "search")
        optional(layout, fields, "focal", "Lens")
        fields.draw_solving(layout)


class SOLOCAP_PT_keys(_Settings, bpy.types.Panel):
    bl_label = "Keys"

    def draw(self, context: bpy.types.Context) -> None:
        context.scene.solocap.draw_keying(split(self.layout))


class SOLOCAP_PT_bone_map(_Settings, bpy.types.Panel):
    bl_label = "Bone Map"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("solocap.edit_bone_map", text="View and Correct…", icon="BONE_DATA")
        row = self.layout.row(align=True)
        for name in ("load", "save", "reset"):
            row.operator(f"solocap.{name}_bone_map", text=name.title())


CLASSES = (
    SOLOCAP_PT_capture,
    SOLOCAP_PT_settings,
    SOLOCAP_PT_solving,
    SOLOCAP_PT_keys,
    SOLOCAP_PT_bone_map,
)
