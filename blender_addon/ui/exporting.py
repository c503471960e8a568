"""The operator that writes a rig's motion to a file."""

from pathlib import Path

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ..scene.formats import ENGINES, FORMATS, Export
from ..scene.marks import playing
from .fields import split, switch
from .reporting import Reporting, active_rig, has_take, review_of


class SOLOCAP_OT_export(Reporting, bpy.types.Operator, ExportHelper):
    """Write what the rig plays, layers included, as one clip"""

    bl_idname = "solocap.export"
    bl_label = "Export"

    filter_glob: StringProperty(
        default=";".join(f"*.{kind}" for kind in FORMATS), options={"HIDDEN"}
    )
    format: EnumProperty(name="Format", items=[(kind, kind.upper(), "") for kind in FORMATS])
    engine: EnumProperty(
        name="Engine",
        description="Use its axes and units, and start facing forward",
        items=[
            ("NONE", "None", "As it stands in the scene"),
            *((key, key.title(), "") for key in ENGINES),
        ],
    )
    mesh: switch("Mesh", "Export the character's visible meshes too")

    @property
    def filename_ext(self) -> str:
        return f".{self.format}"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an armature that has an action")
        return bool(playing(active_rig(context)))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        name = bpy.path.clean_name(playing(active_rig(context))[-1].action.name)
        folder = Path(self.properties.filepath or bpy.data.filepath).parent
        self.properties.filepath = str(folder / name) + self.filename_ext
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: bpy.types.Context) -> None:
        for name in ("format", "engine", "mesh"):
            split(self.layout).prop(self, name)

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.export import export

        options = Export(None if self.engine == "NONE" else self.engine, self.mesh)
        record = review_of(context).record if has_take(context) else None
        path = Path(bpy.path.abspath(self.filepath))
        export(
            context,
            active_rig(context),
            path,
            options,
            record.corrections if record else {},
            record.name if record else None,
        )
        self.report({"INFO"}, f"Wrote {path}")
