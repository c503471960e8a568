"""The operators that pin and adjust a take, and the handles that drag its joints."""

import math
from contextlib import suppress
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty

from ...core.errors import SolocapError
from ...core.retarget.bone_map import LIMB_ROLES, ROLES
from .fields import number, split
from .ghost_overlay import beside_the_tab, draw_lines
from .reporting import Dialog, OnTake, has_take, redraw, review_of

_JOINT_ROLES = [role for limb in LIMB_ROLES for role in limb]
_HANDLE_ROLES = [role for limb in LIMB_ROLES for role in limb[1:]]
_CLICK = 4  # pixels, within which a drag is only a click
_ANGLE, _LENGTH = (-math.radians(45), math.radians(45)), (-0.1, 0.1)


class SOLOCAP_OT_pin(OnTake, bpy.types.Operator):
    """Drag this joint to where it belongs. The limb and the frames around it follow"""

    bl_idname = "solocap.pin"
    bl_label = "Pin Joint"

    role: EnumProperty(
        name="Role",
        description="The bone whose head is pinned",
        items=[(role, role, "") for role in ROLES if role != "Root"],
        default="LeftHand",
    )
    location: FloatVectorProperty(
        name="Location", description="In the world", subtype="TRANSLATION", options={"SKIP_SAVE"}
    )
    in_picture: BoolProperty(
        name="In the Picture",
        description="Correct the joint's place in the footage, and let the solve find its depth",
        options={"SKIP_SAVE"},
    )

    def perform(self, context: bpy.types.Context) -> None:
        import numpy as np

        from ..scene.pins import pin_joint

        if not self.properties.is_property_set("location"):
            raise SolocapError("give the location to pin the joint at")
        self.tell(
            pin_joint(review_of(context), self.role, np.array(self.location), self.in_picture)
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        from ..scene.footage_camera import looks_at_footage
        from ..scene.ghosts import rig_joints

        draggable = context.region_data and self.role in _HANDLE_ROLES
        if self.properties.is_property_set("location") or not draggable:
            return self.execute(context)
        if (joints := rig_joints(review_of(context))) is None:
            return {"CANCELLED"}
        index = _JOINT_ROLES.index(self.role)
        ends = [index - 1, index + 1] if _JOINT_ROLES[index] in _HANDLE_ROLES[::2] else [index - 2]
        self._joint, self._neighbours = joints[index].tolist(), joints[ends].tolist()
        self._pressed = event.mouse_region_x, event.mouse_region_y
        self.location, self.in_picture = self._joint, looks_at_footage(context)
        self._drawing = bpy.types.SpaceView3D.draw_handler_add(
            self._draw, (), "WINDOW", "POST_VIEW"
        )
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _draw(self) -> None:
        ends = [point for each in self._neighbours for point in (each, tuple(self.location))]
        draw_lines(bpy.context, ends, (1, 1, 1, 1))

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        from bpy_extras.view3d_utils import region_2d_to_location_3d
        from mathutils import Vector

        mouse, joint = (event.mouse_region_x, event.mouse_region_y), Vector(self._joint)
        start, now = (
            region_2d_to_location_3d(context.region, context.region_data, each, joint)
            for each in (self._pressed, mouse)
        )
        self.location = joint + now - start
        context.area.tag_redraw()
        released = event.type == "LEFTMOUSE" and event.value == "RELEASE"
        if not released and event.type not in ("ESC", "RIGHTMOUSE"):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        dragged = released and math.dist(mouse, self._pressed) > _CLICK
        return self.execute(context) if dragged else {"CANCELLED"}

    def cancel(self, context: bpy.types.Context) -> None:
        bpy.types.SpaceView3D.draw_handler_remove(self._drawing, "WINDOW")
        redraw(context)


class SOLOCAP_OT_pin_pose(OnTake, bpy.types.Operator):
    """Pose the rig on this frame, and then pin what you moved. The frames around it follow"""

    bl_idname = "solocap.pin_pose"
    bl_label = "Pin Pose"

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.pins import pin_pose

        self.tell(pin_pose(review_of(context)))


class SOLOCAP_OT_apply_to_similar(OnTake, bpy.types.Operator):
    """Give this pick or pin to every other moment that looks the same in the footage"""

    bl_idname = "solocap.apply_to_similar"
    bl_label = "Apply to Similar"

    def perform(self, context: bpy.types.Context) -> None:
        self.tell(review_of(context).apply_to_similar(context.scene.frame_current))


def _angle(name: str, description: str) -> Any:
    return number(name, description, 0.0, _ANGLE, subtype="ANGLE", step=100)


def _length(name: str, description: str, limits: tuple[float, float]) -> Any:
    return number(name, description, 0.0, limits, unit="LENGTH", precision=3, step=1)


class SOLOCAP_OT_adjust(Dialog, OnTake, bpy.types.Operator):
    """Offset the posture over the whole take. Planted feet and hands stay planted"""

    bl_idname = "solocap.adjust"
    bl_label = "Adjust"

    lean: _angle("Lean", "Bend the trunk forward, or below zero back")
    head_pitch: _angle("Head Pitch", "Raise the gaze, or below zero lower it")
    shoulder_height: _length("Shoulder Height", "Raise or lower both shoulders", _LENGTH)
    arm_spacing: _angle("Arm Spacing", "Move the arms away from the body, as for a broad character")
    stance_width: _length("Stance Width", "Set the feet further apart or closer", (-0.3, 0.5))
    OFFSETS = ("lean", "head_pitch", "shoulder_height", "arm_spacing", "stance_width")

    def fill(self, context: bpy.types.Context) -> None:
        """What the call does not say is as the take has it."""
        for name in (name for name in self.OFFSETS if not self.properties.is_property_set(name)):
            setattr(self, name, getattr(review_of(context).adjustment, name))

    def draw(self, context: bpy.types.Context) -> None:
        for name in self.OFFSETS:
            split(self.layout).prop(self, name)

    def perform(self, context: bpy.types.Context) -> None:
        self.fill(context)
        offsets = {name: round(getattr(self, name), 5) for name in self.OFFSETS}
        self.tell(review_of(context).adjust(**offsets))


class SOLOCAP_GGT_joints(bpy.types.GizmoGroup):
    """A ring on each elbow, hand, knee and foot. Pose Mode has Blender's own tools instead."""

    bl_label = "Solocap Joints"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        wanted = context.scene.solocap.show_handles and context.mode == "OBJECT"
        return wanted and has_take(context) and beside_the_tab(context)

    def setup(self, context: bpy.types.Context) -> None:
        self.handles = [self.gizmos.new("GIZMO_GT_move_3d") for _ in _HANDLE_ROLES]
        for role, handle in zip(_HANDLE_ROLES, self.handles):
            handle.target_set_operator("solocap.pin").role = role
            handle.draw_options, handle.scale_basis = {"FILL_SELECT", "ALIGN_VIEW"}, 0.09
            handle.color = handle.color_highlight = (1, 1, 1)
            handle.alpha, handle.alpha_highlight, handle.line_width = 0.7, 1, 2

    def draw_prepare(self, context: bpy.types.Context) -> None:
        from mathutils import Matrix

        from ..scene.ghosts import rig_joints

        joints = None
        if not context.screen.is_animation_playing:
            with suppress(SolocapError):  # the panel says why
                review = review_of(context)
                joints = rig_joints(review) if review.covers(context.scene.frame_current) else None
        for role, handle in zip(_HANDLE_ROLES, self.handles):
            handle.hide = joints is None
            if joints is not None:
                handle.matrix_basis = Matrix.Translation(joints[_JOINT_ROLES.index(role)])


CLASSES = (
    SOLOCAP_OT_pin,
    SOLOCAP_OT_pin_pose,
    SOLOCAP_OT_apply_to_similar,
    SOLOCAP_OT_adjust,
    SOLOCAP_GGT_joints,
)
