"""What the panels of the Solocap tab share."""

import textwrap

import bpy

_LETTER = 7  # pixels


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Solocap"


def note(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "INFO"
) -> None:
    """A label that wraps to the sidebar's width."""
    width = context.region.width / context.preferences.system.ui_scale
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(int(width / _LETTER) - 8, 12))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)
