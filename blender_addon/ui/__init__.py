"""The sidebar and overlays. Enabling them imports nothing heavy; operators do, when they run."""

import sys
from contextlib import ExitStack

import bpy

from . import (
    capture_panels,
    capturing,
    ensemble,
    ghost_overlay,
    mapping,
    pinning,
    resolving,
    review_panels,
    reviewing,
    strip_overlay,
)
from .exporting import SOLOCAP_OT_character_file, SOLOCAP_OT_export
from .properties import SolocapPerformer, SolocapProperties, SolocapView
from .reporting import on_scene_update
from .tasks import Task

_CLASSES = (
    SolocapPerformer,
    SolocapView,
    SolocapProperties,
    *capturing.CLASSES,
    *ensemble.CLASSES,
    *reviewing.CLASSES,
    *pinning.CLASSES,
    *resolving.CLASSES,
    *mapping.CLASSES,
    SOLOCAP_OT_export,
    SOLOCAP_OT_character_file,
    *capture_panels.CLASSES,
    *review_panels.CLASSES,
    ghost_overlay.SOLOCAP_GGT_ghosts,
)
_OVERLAYS = (
    (bpy.types.SpaceView3D, ghost_overlay.draw, "POST_VIEW"),
    (bpy.types.SpaceDopeSheetEditor, strip_overlay.draw, "POST_PIXEL"),
)
_SHORTCUTS = {  # with Alt
    "DOWN_ARROW": ("solocap.step_candidate", 1),
    "UP_ARROW": ("solocap.step_candidate", -1),
    "RIGHT_ARROW": ("solocap.jump_to_doubt", 1),
    "LEFT_ARROW": ("solocap.jump_to_doubt", -1),
}
_undo = ExitStack()


def _command(arguments: list[str]) -> int:
    from ..cli import main

    status = main(arguments)
    sys.stdout.flush()
    return status


def register() -> None:
    for each in _CLASSES:
        bpy.utils.register_class(each)
        _undo.callback(bpy.utils.unregister_class, each)
    bpy.types.Scene.solocap = bpy.props.PointerProperty(type=SolocapProperties)
    _undo.callback(delattr, bpy.types.Scene, "solocap")
    bpy.app.handlers.depsgraph_update_post.append(on_scene_update)
    _undo.callback(bpy.app.handlers.depsgraph_update_post.remove, on_scene_update)
    for space, draw, when in _OVERLAYS:
        _undo.callback(
            space.draw_handler_remove, space.draw_handler_add(draw, (), "WINDOW", when), "WINDOW"
        )
    if keys := bpy.context.window_manager.keyconfigs.addon:
        keymap = keys.keymaps.new("Frames")
        for key, (operator, step) in _SHORTCUTS.items():
            item = keymap.keymap_items.new(operator, key, "PRESS", alt=True)
            item.properties.step = step
            _undo.callback(keymap.keymap_items.remove, item)
    _undo.callback(
        bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("solocap", _command)
    )
    for forget in (Task.stop, capturing.Portraits.forget, strip_overlay.forget):
        _undo.callback(forget)


def unregister() -> None:
    _undo.close()
