"""The operators that write a rig's motion to a file, and name the file that the rig came from."""

import re
from itertools import count
from pathlib import Path

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..scene.formats import ENGINES, FORMATS, Export
from ..scene.id_properties import OURS
from ..scene.nla import playing
from .fields import split, switch
from .reporting import Reporting, active_rig, has_take, review_of


def free_path(folder: Path, name: str, extension: str) -> Path:
    """A file name for the clip that nothing in the folder has yet."""
    stem = re.sub(r'[\x00-\x1f<>:"/\\|?*.]', "_", name)
    paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}{extension}" for n in count(1))
    return next(path for path in paths if not path.exists())


class SOLOCAP_OT_export(Reporting, bpy.types.Operator, ExportHelper):
    """Write what the rig plays, layers included, as one clip"""

    bl_idname = "solocap.export"
    bl_label = "Export"

    filter_glob: StringProperty(
        default=";".join(f"*.{kind}" for kind in FORMATS), options={"HIDDEN"}
    )
    format: EnumProperty(
        name="Format",
        description="The kind of file to write",
        items=[(kind, kind.upper(), "") for kind in FORMATS],
    )
    engine: EnumProperty(
        name="Engine",
        description="Use its axes and units, and start facing forward",
        items=[
            ("NONE", "None", "As it stands in the scene"),
            *((key, key.title(), f"For import into {key.title()}") for key in ENGINES),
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
        from ..scene.sampling import main_action

        name = main_action(active_rig(context)).name
        folder = Path(self.properties.filepath or bpy.data.filepath).parent
        self.properties.filepath = str(free_path(folder, name, self.filename_ext))
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: bpy.types.Context) -> None:
        for name in ("format", "engine", "mesh"):
            split(self.layout).prop(self, name)

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.export import export
        from ..scene.godot_file import write_import_settings
        from ..scene.takes import scene_rate

        options = Export(None if self.engine == "NONE" else self.engine, self.mesh)
        corrections = review_of(context).record.corrections if has_take(context) else {}
        path = Path(bpy.path.abspath(self.filepath))
        doubt = export(context, active_rig(context), path, options, corrections)
        write_import_settings(path, scene_rate(context.scene))
        if doubt:
            self.report({"WARNING"}, f"Wrote {path}, but {doubt}. See Character File")
        else:
            self.report({"INFO"}, f"Wrote {path}")


class SOLOCAP_OT_character_file(Reporting, bpy.types.Operator, ImportHelper):
    """Choose the file that this rig was imported from, so that exported clips play on that file"""

    bl_idname = "solocap.character_file"
    bl_label = "Character File"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.fbx;*.glb;*.gltf;*.vrm", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an imported armature that is not linked")
        rig = active_rig(context)
        return bool(rig and rig.type == "ARMATURE" and OURS not in rig.data and not rig.library)

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.origin import adopt_origin

        adopt_origin(active_rig(context), path := Path(bpy.path.abspath(self.filepath)))
        self.report({"INFO"}, f"Clips will have the skeleton of {path.name}")
