"""The sidebar panel. Enabling it imports nothing heavy; operators do, when they run."""

import bpy

from . import operators, panels, properties

_register, _unregister = bpy.utils.register_classes_factory(
    (properties.SolocapProperties, *operators.CLASSES, *panels.CLASSES)
)


def register() -> None:
    _register()
    bpy.types.Scene.solocap = bpy.props.PointerProperty(type=properties.SolocapProperties)


def unregister() -> None:
    del bpy.types.Scene.solocap
    _unregister()
