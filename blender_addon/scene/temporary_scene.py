"""A scene for Solocap's own work, so that none of it touches the user's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import bpy

from .armature import object_mode


@dataclass(frozen=True)
class TemporaryScene:
    """A scene that is removed afterwards with what it owns. What it borrows is left in place."""

    context: bpy.types.Context
    scene: bpy.types.Scene
    _undo: ExitStack
    _borrowed: list[bpy.types.Object] = field(default_factory=list)

    def own(self, made: bpy.types.ID) -> bpy.types.ID:
        self._undo.callback(bpy.data.batch_remove, [made])
        return made

    def borrow(self, rig: bpy.types.Object) -> None:
        """Links it in. One that is disabled in viewports would not be evaluated."""
        self.scene.collection.objects.link(rig)
        self._borrowed.append(rig)
        if rig.hide_viewport:
            self._undo.callback(setattr, rig, "hide_viewport", True)
            rig.hide_viewport = False


@contextmanager
def temporary_scene(context: bpy.types.Context, shown: bool = True) -> Iterator[TemporaryScene]:
    """An empty scene at the user's frame rate.

    Operators need it `shown`, as the window's scene. Blender then writes the poses that it
    evaluates back to what is borrowed, so the user's frame is evaluated again afterwards.
    """
    theirs = context.scene

    def pose_again() -> None:
        if shown and temporary._borrowed:
            theirs.frame_set(theirs.frame_current, subframe=theirs.frame_subframe)

    with object_mode(context, only_from_edit=not shown), ExitStack() as undo:
        temporary = TemporaryScene(context, bpy.data.scenes.new("Solocap"), undo)
        undo.callback(pose_again)
        scene = temporary.own(temporary.scene)
        scene.render.fps, scene.render.fps_base = theirs.render.fps, theirs.render.fps_base
        scene.unit_settings.system = theirs.unit_settings.system
        scene.unit_settings.scale_length = theirs.unit_settings.scale_length
        if shown:
            _show(context, scene, undo)
        yield temporary


def _show(context: bpy.types.Context, scene: bpy.types.Scene, undo: ExitStack) -> None:
    # A change of scene makes viewports drop their camera. Without a screen they have no view.
    for area in [] if bpy.app.background else context.window.screen.areas:
        if (space := area.spaces.active).type == "VIEW_3D":
            view = space.region_3d
            undo.callback(setattr, view, "view_perspective", view.view_perspective)
            undo.callback(setattr, space, "camera", space.camera)
    undo.callback(setattr, context.window, "view_layer", context.view_layer)
    undo.callback(setattr, context.window, "scene", context.scene)
    context.window.scene = scene
