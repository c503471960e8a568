"""The operators that show, correct, save and load the target rig's bone map."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ...core.errors import NothingChanged, SolocapError
from ...core.retarget import bone_map
from ...core.retarget.bone_map import ARM, LEG, REQUIRED, ROLES, SIDES, BoneMap
from ..scene.id_properties import BONE_MAP
from .capturing import chosen_rig
from .reporting import Reporting

_LABELS = {
    "Arm": "Upper Arm",
    "ForeArm": "Forearm",
    "UpLeg": "Thigh",
    "Leg": "Shin",
    "ToeBase": "Toes",
}


class _OnRig(Reporting):
    @classmethod
    def poll(cls: bpy.types.Operator, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Choose or select a rig first")
        return chosen_rig(context) is not None


def _rig(context: bpy.types.Context) -> bpy.types.Object:
    if not (rig := chosen_rig(context)):
        raise SolocapError("choose or select a rig first")
    return rig


def _current(context: bpy.types.Context, corrections: dict[str, str | None]) -> BoneMap:
    from ..scene.armature import object_mode
    from ..scene.rigs import find_bone_map

    with object_mode(context):
        return find_bone_map(_rig(context), corrections)


def _store(context: bpy.types.Context, corrections: dict[str, str | None]) -> None:
    from ..scene.stored_map import store_map

    rig, roles = _rig(context), _current(context, corrections)
    if roles == _current(context, {}):
        raise NothingChanged("the rig has this bone map already")
    if unknown := [bone for bone in roles.values() if bone not in rig.data.bones]:
        raise SolocapError(f"{rig.name} has no bone {unknown[0]!r}")
    emptied = [role for role, bone in corrections.items() if not bone]
    # A needed role that is still empty stays open, for the automatic map to fill in.
    listed = [r for r in ROLES if r in roles or (r in emptied and r not in REQUIRED)]
    store_map(rig, {role: roles.get(role) for role in listed})


class SOLOCAP_OT_edit_bone_map(_OnRig, bpy.types.Operator):
    """See and correct which of the rig's bones plays each role"""

    bl_idname = "solocap.edit_bone_map"
    bl_label = "Bone Map"
    bl_options = {"UNDO"}

    __annotations__ = {
        role: StringProperty(
            name=role, description=f"The bone that plays {role}", options={"SKIP_SAVE"}
        )
        for role in ROLES
    }

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        def show() -> set[str]:
            for role, bone in _current(context, {}).items():
                setattr(self, role, bone)
            return context.window_manager.invoke_props_dialog(self, width=520)

        return self.attempt(show)

    def draw(self, context: bpy.types.Context) -> None:
        def line(label: str, *roles: str) -> None:
            halves = self.layout.split(factor=0.18)
            halves.label(text=label)
            row = halves.row()
            for role in roles:
                field = row.row()
                field.alert = role in REQUIRED and not getattr(self, role)
                field.prop_search(self, role, _rig(context).data, "bones", text="")

        for role in ROLES[:4]:
            line(role, role)
        self.layout.separator()
        self.layout.label(text="Left and right")
        for role in ARM + LEG:
            line(_LABELS.get(role, role), *(side + role for side in SIDES))

    def perform(self, context: bpy.types.Context) -> None:
        given = [role for role in ROLES if self.properties.is_property_set(role)]
        _store(context, {role: getattr(self, role) or None for role in given})


class SOLOCAP_OT_reset_bone_map(_OnRig, bpy.types.Operator):
    """Forget the corrections, and map the rig automatically"""

    bl_idname = "solocap.reset_bone_map"
    bl_label = "Reset"
    bl_options = {"UNDO"}

    def perform(self, context: bpy.types.Context) -> None:
        if _rig(context).pop(BONE_MAP, None) is None:
            raise NothingChanged("the rig's bone map has no corrections")


class SOLOCAP_OT_save_bone_map(_OnRig, bpy.types.Operator, ExportHelper):
    """Write the bone map to a file, for other files and for the command"""

    bl_idname = "solocap.save_bone_map"
    bl_label = "Save Bone Map"

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def perform(self, context: bpy.types.Context) -> None:
        from ..system.files import replacing

        with replacing(Path(bpy.path.abspath(self.filepath))) as partial:
            partial.write_text(bone_map.dump(_current(context, {})), "utf-8")


class SOLOCAP_OT_load_bone_map(_OnRig, bpy.types.Operator, ImportHelper):
    """Read the rig's bone map from a file"""

    bl_idname = "solocap.load_bone_map"
    bl_label = "Load Bone Map"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def perform(self, context: bpy.types.Context) -> None:
        from ..jobs.output_scene import read_corrections

        _store(context, read_corrections(Path(bpy.path.abspath(self.filepath))))


CLASSES = (
    SOLOCAP_OT_edit_bone_map,
    SOLOCAP_OT_reset_bone_map,
    SOLOCAP_OT_save_bone_map,
    SOLOCAP_OT_load_bone_map,
)
