"""Solocap: single-camera motion capture for Blender.

Nothing is imported here, so that the command and the worker process start without bpy.
"""


def register() -> None:
    from .blender_addon import ui

    ui.register()


def unregister() -> None:
    from .blender_addon import ui

    ui.unregister()
