"""Settings as Blender properties, shared by the sidebar and the Re-solve dialog."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ...core import settings
from ...core.settings import Keying, Settings, Smoothing

_LABELS = {
    "all": "All",
    "root": "Root Bone",
    "root-turn": "Root Bone with Turn",
    "in-place": "In Place",
    "keep": "Leave Alone",
}


def number(
    name: str, description: str, default: float, limits: tuple[float, float], **more: Any
) -> Any:
    kind = IntProperty if isinstance(default, int) else FloatProperty
    low, high = limits
    return kind(
        name=name,
        description=description,
        default=default,
        min=low,
        max=high,
        options={"SKIP_SAVE"},
        **more,
    )


def switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, options={"SKIP_SAVE"})


def choice(name: str, description: str, meanings: Mapping[str, str], default: str) -> Any:
    """A menu. A .blend stores the choice by its place, so new `meanings` must come last."""
    items = [(key, _LABELS.get(key, key.title()), meaning) for key, meaning in meanings.items()]
    return EnumProperty(
        name=name, description=description, items=items, default=default, options={"SKIP_SAVE"}
    )


def optional(layout: bpy.types.UILayout, owner: Any, name: str, heading: str) -> None:
    """A value with the checkbox `use_<name>` before it."""
    row = layout.row(heading=heading, align=True)
    row.prop(owner, f"use_{name}", text="")
    value = row.row()
    value.active = getattr(owner, f"use_{name}")
    value.prop(owner, name, text="")


def split(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    layout.use_property_split, layout.use_property_decorate = True, False
    return layout


def _smoothing(name: str) -> Any:
    return number(
        name,
        "0 is no smoothing; more is calmer and less exact",
        1.0,
        settings.SMOOTHINGS,
        soft_max=4,
    )


class TakeFields:
    """What can still be changed once the footage has been captured."""

    use_height: switch("Set Height", "Give the performer's height instead of an average adult's")
    height: number(
        "Height",
        "Sets the size of a new armature and its travel",
        1.72,
        settings.HEIGHTS,
        unit="LENGTH",
    )
    foot_lock: switch(
        "Foot Lock", "Hold contacts still. Off, a treadmill walk stays in place", True
    )
    collisions: switch("Collisions", settings.COLLISIONS["on"], True)
    posture: choice("Posture", "What legs do that the footage hides", settings.POSTURES, "auto")
    smooth_torso: _smoothing("Smooth Torso")
    smooth_head: _smoothing("Head")
    smooth_arms: _smoothing("Arms")
    smooth_legs: _smoothing("Legs")
    smooth_fingers: _smoothing("Fingers")
    smooth_face: _smoothing("Face")

    root_motion: choice(
        "Travel", "What carries the character through the scene", settings.ROOT_MOTIONS, "hips"
    )
    body: choice("Body", "The bones that get keys", settings.BODY_PARTS, "all")
    hands: choice("Hands", "What the fingers do", settings.HAND_POSES, "capture")
    face: choice("Face", "What drives shape keys, the jaw and the eyes", settings.FACES, "auto")
    start_frame: number("Start", "The frame of the first key", 1, settings.START_FRAMES)
    use_rate: switch("Set Rate", "Key at another frame rate than the scene's")
    rate: number("Rate", "Keys for each second of the performance", 30.0, settings.FRAME_RATES)
    loop: switch("Loop", "Keep only the best cycle, and close it")
    mirror: switch("Mirror", "Exchange left and right, as for a selfie")
    use_tolerance: switch("Reduce Keys", "Few Bezier keys instead of one on every frame")
    tolerance: number(
        "Tolerance",
        "The most that a joint may move by",
        0.01,
        settings.TOLERANCES,
        unit="LENGTH",
        precision=3,
    )
    standard: switch(
        "Standard Skeleton",
        "A new armature has fixed proportions and a root, so that clips can share it",
    )

    def solving(self, given: Settings) -> Settings:
        smoothing = Smoothing(
            *(round(getattr(self, f"smooth_{part}"), 5) for part in settings.PARTS)
        )
        return replace(
            given,
            height=round(self.height, 5) if self.use_height else None,
            foot_lock=self.foot_lock,
            collisions="on" if self.collisions else "off",
            posture=self.posture,
            smoothing=smoothing,
        )

    def keying(self, given: Keying) -> Keying:
        plain = {
            name: getattr(self, name)
            for name in ("root_motion", "body", "hands", "face", "start_frame", "loop", "mirror")
        }
        tolerance = round(self.tolerance, 5) if self.use_tolerance else 0.0
        return replace(
            given,
            tolerance=tolerance,
            rate=round(self.rate, 4) if self.use_rate else given.rate,
            **plain,
        )

    @staticmethod
    def values_of(solving: Settings, keying: Keying) -> dict[str, Any]:
        values = {f"smooth_{part}": amount for part, amount in vars(solving.smoothing).items()}
        values |= {
            name: value
            for name, value in vars(keying).items()
            if name != "trim" and value is not None
        }
        values |= {
            "use_height": bool(solving.height),
            "foot_lock": solving.foot_lock,
            "collisions": solving.collisions == "on",
            "posture": solving.posture,
            "use_tolerance": bool(keying.tolerance),
        }
        return values | {"height": solving.height or 1.72, "tolerance": keying.tolerance or 0.01}

    def draw_solving(self, layout: bpy.types.UILayout) -> None:
        optional(layout, self, "height", "Height")
        for name in ("foot_lock", "collisions", "posture"):
            layout.prop(self, name)
        column = layout.column(align=True)
        for part in settings.PARTS:
            column.prop(self, f"smooth_{part}")

    def draw_keying(self, layout: bpy.types.UILayout) -> None:
        for name in ("root_motion", "body", "hands", "face", "start_frame"):
            layout.prop(self, name)
        optional(layout, self, "rate", "Rate")
        optional(layout, self, "tolerance", "Reduce")
        column = layout.column(align=True)
        for name in ("loop", "mirror"):
            column.prop(self, name)
        column.prop(self, "standard", text="Standard Rig")
