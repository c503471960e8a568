"""The operators that write a rig's motion to a file, and name the file that the rig came from."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ...core.errors import SolocapError
from ..scene.formats import ENGINES, FORMATS, Export
from ..scene.id_properties import OURS, RECORD
from ..scene.nla import playing
from .fields import number, split, switch
from .reporting import Reporting, active_rig, has_take, review_of

if TYPE_CHECKING:
    from ..scene.export_variants import Variant

_FRAMES = (-1_048_574, 1_048_574)  # Blender's own limits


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
    use_range: switch("Range", "Export only some of the scene's frames")
    first: number("First", "The scene's frame on which the clip starts", 1, _FRAMES)
    last: number("Last", "The scene's frame on which the clip ends", 250, _FRAMES)
    in_place: switch("In Place", "Leave out the travel. Sway and bounce stay")
    mirror: switch("Mirror", "Exchange left and right")
    loop: switch("Loop", "Export only the best cycle, and close it")
    suggested: StringProperty(options={"HIDDEN", "SKIP_SAVE"})  # the file's stem, as we gave it

    @property
    def filename_ext(self) -> str:
        return f".{self.format}"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an armature that has an action")
        return bool(playing(active_rig(context)))

    def _clip(self, context: bpy.types.Context) -> tuple[Export, "Variant"]:
        """A script that gives one end of the range needs neither the other nor `use_range`."""
        from ..scene.export_variants import Variant
        from ..scene.sampling import exported_frames

        given = self.properties.is_property_set
        ranged = self.use_range if given("use_range") else given("first") or given("last")
        first, last = exported_frames(active_rig(context), None)
        frames = self.first if given("first") else first, self.last if given("last") else last
        engine = None if self.engine == "NONE" else self.engine
        options = Export(engine, self.mesh, frames if ranged else None)
        return options, Variant(self.in_place, self.mirror, self.loop)

    def _suggest_name(self, context: bpy.types.Context, folder: Path) -> None:
        from ..scene.export_variants import clip_name

        with suppress(SolocapError):  # a range that is being typed may be backwards for a moment
            name = clip_name(active_rig(context), *self._clip(context))
            path = free_path(folder, name, self.filename_ext)
            self.filepath, self.suggested = str(path), path.stem

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        from ..scene.sampling import exported_frames

        scene = context.scene
        self.use_range = scene.use_preview_range
        previewed = scene.frame_preview_start, scene.frame_preview_end
        played = exported_frames(active_rig(context), None)
        self.first, self.last = previewed if self.use_range else played
        self._suggest_name(context, Path(self.filepath or bpy.data.filepath).parent)
        return ExportHelper.invoke(self, context, event)

    def check(self, context: bpy.types.Context) -> bool:
        """The file's name follows the options, until the animator types another."""
        before = self.filepath
        if self.suggested and Path(before).stem == self.suggested:
            self._suggest_name(context, Path(before).parent)
        return ExportHelper.check(self, context) or self.filepath != before

    def draw(self, context: bpy.types.Context) -> None:
        layout = split(self.layout)
        for name in ("format", "engine", "mesh", "use_range"):
            layout.prop(self, name)
        column = layout.column(align=True)
        column.active = self.use_range
        for name in ("first", "last"):
            column.prop(self, name)
        column = layout.column(heading="Variant", align=True)
        column.enabled = has_take(context)
        for name in ("in_place", "mirror", "loop"):
            column.prop(self, name)
        if not column.enabled:
            layout.label(text="Variants need a take", icon="INFO")

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.export_variants import export_variant
        from ..scene.godot_file import write_import_settings
        from ..scene.takes import scene_rate

        rig, path = active_rig(context), Path(bpy.path.abspath(self.filepath))
        corrections = review_of(context).record.corrections if has_take(context) else {}
        doubt = export_variant(context, rig, path, *self._clip(context), corrections)
        write_import_settings(path, scene_rate(context.scene))
        doubts = [f"{doubt}. See Character File"] if doubt else []
        layers = [each.action.name for each in playing(rig) if RECORD not in each.action]
        if layers and (self.in_place or self.mirror or self.loop):
            doubts.insert(0, f"the variant does not change the layer {layers[0]!r}")
        if doubts:
            self.report({"WARNING"}, f"Wrote {path}, but {', and '.join(doubts)}")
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
