"""A scene for Solocap's own work, so that none of it touches the user's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy

from .armature import object_mode


@dataclass(frozen=True)
class Workshop:
    """Whatever is made in it is removed afterwards, and borrowed names are given back."""

    context: bpy.types.Context
    _undo: ExitStack

    def own(self, made: bpy.types.ID, name: str | None = None) -> bpy.types.ID:
        """Files show these names, so `made` gets its `name` even if something else has it."""
        kinds = {"OBJECT": bpy.data.objects, "ACTION": bpy.data.actions, "SCENE": bpy.data.scenes}
        if name is not None:
            if (holder := kinds[made.id_type].get((name, None))) and holder != made:
                self._undo.callback(setattr, holder, "name", name)
                holder.name = "Solocap borrowed name"
            made.name = name
        self._undo.callback(bpy.data.batch_remove, [made])
        return made

    def borrow(self, rig: bpy.types.Object) -> None:
        """Links it in. One that is disabled in viewports would not be evaluated."""
        self.context.scene.collection.objects.link(rig)
        if rig.hide_viewport:
            self._undo.callback(setattr, rig, "hide_viewport", True)
            rig.hide_viewport = False


@contextmanager
def workshop(context: bpy.types.Context, name: str | None = None) -> Iterator[Workshop]:
    """An empty scene at the user's frame rate."""
    theirs = context.scene
    with object_mode(context), ExitStack() as undo:
        undo.callback(theirs.frame_set, theirs.frame_current)
        shop = Workshop(context, undo)
        scene = shop.own(bpy.data.scenes.new("Solocap"), name)
        scene.render.fps, scene.render.fps_base = theirs.render.fps, theirs.render.fps_base
        scene.unit_settings.system = theirs.unit_settings.system
        scene.unit_settings.scale_length = theirs.unit_settings.scale_length
        # A change of scene makes viewports drop their camera. Without a screen they have no view.
        for area in [] if bpy.app.background else context.window.screen.areas:
            if (space := area.spaces.active).type == "VIEW_3D":
                view = space.region_3d
                undo.callback(setattr, view, "view_perspective", view.view_perspective)
                undo.callback(setattr, space, "camera", space.camera)
        undo.callback(setattr, context.window, "scene", theirs)
        context.window.scene = scene
        yield shop
