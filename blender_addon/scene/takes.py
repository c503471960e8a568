"""Takes in a scene. Each lives in its action, so it is saved and undone with the keys."""

from functools import lru_cache

import bpy

from ...core import take_file
from ...core.motion.selection import Pick
from ...core.take import Take
from ..pipeline import repick
from .armature import add_armature
from .compat import new_action
from .keys import FIRST_FRAME, rewrite_keys, write_keys
from .marks import RATE, TAKE

_load = lru_cache(maxsize=1)(take_file.load)  # the panel asks on every redraw


def add_take(context: bpy.types.Context, take: Take, name: str) -> bpy.types.Object:
    """A new armature with a new action, which keeps the footage's timing at the scene's rate."""
    rig = add_armature(context, take.motion.body, name)
    action = new_action(rig, name)
    action.use_fake_user = True  # the take must outlive a switch to another action
    action[RATE] = context.scene.render.fps / context.scene.render.fps_base
    write_keys(rig, take.keyed_motion(action[RATE]))
    _store(action, take)
    return rig


def take_at(rig: bpy.types.Object, frame: int) -> tuple[Take, int]:
    """The rig's take, and which of its frames is nearest to the scene's `frame`."""
    action = rig.animation_data.action
    take = _load(action[TAKE])
    return take, take.frame_at((frame - FIRST_FRAME) / action[RATE])


def pick(rig: bpy.types.Object, frame: int, candidate: int) -> None:
    action = rig.animation_data.action
    old, solver_frame = take_at(rig, frame)
    new = repick(old, Pick(solver_frame, candidate))
    rewrite_keys(rig, old.keyed_motion(action[RATE]), new.keyed_motion(action[RATE]))
    _store(action, new)


def _store(action: bpy.types.Action, take: Take) -> None:
    # Bytes assigned over an existing property are cut at their first zero.
    action.pop(TAKE, None)
    action[TAKE] = take_file.dump(take)
