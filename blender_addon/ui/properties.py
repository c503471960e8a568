"""The panel's fields."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from ...core.settings import FOCALS, HEIGHTS, SMOOTHINGS, Settings, Smoothing

# Blender 4.5 warns of a path that starts with // unless the property says that it expects one.
_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def _number(
    name: str, description: str, default: float, limits: tuple[float, float], **more: Any
) -> Any:
    low, high = limits
    return FloatProperty(
        name=name,
        description=description,
        default=default,
        min=low,
        max=high,
        options=set(),
        **more,
    )


def _switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set())


def _smoothing(name: str) -> Any:
    return _number(
        name, "0 is no smoothing; more is calmer and less exact", 1, SMOOTHINGS, soft_max=4
    )


class SolocapProperties(bpy.types.PropertyGroup):
    clip: StringProperty(
        name="Clip",
        description="A video of one performer, or a COCO keypoint file",
        subtype="FILE_PATH",
        options=_PATH_OPTIONS,
    )
    fps: _number("Frame Rate", "A keypoint file does not say its own", 30, (1, 1000))
    use_height: _switch("Set Height", "Give the performer's height instead of an average adult's")
    height: _number(
        "Height", "Sets the scale of the rig and its travel", 1.72, HEIGHTS, unit="LENGTH"
    )
    use_focal: _switch("Set Lens", "Give the focal length instead of estimating it")
    focal: _number("Lens", "Focal length, full-frame equivalent", 26, FOCALS, unit="CAMERA")
    foot_lock: _switch(
        "Foot Lock", "Hold contacts still. Off, a treadmill walk stays in place", True
    )
    smooth_torso: _smoothing("Smooth Torso")
    smooth_head: _smoothing("Head")
    smooth_arms: _smoothing("Arms")
    smooth_legs: _smoothing("Legs")

    def settings(self) -> Settings:
        return Settings(
            self.height if self.use_height else None,
            self.focal if self.use_focal else None,
            self.foot_lock,
            Smoothing(self.smooth_torso, self.smooth_head, self.smooth_arms, self.smooth_legs),
        )
