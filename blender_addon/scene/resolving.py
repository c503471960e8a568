"""Keys a take that was solved again: in its own action, or as a variant in a new one."""

from dataclasses import replace

import bpy
import numpy as np

from ...core.errors import NothingChanged
from ...core.geometry.arrays import length
from ...core.settings import Keying
from ...core.take.take import Take
from ..system.libraries import one_blas_thread
from .armature import activate, object_mode
from .nla import Playing, playing
from .resizing import check_height_matters, is_resizable, resized
from .reviewing import Review, apply_update, held_by_edits
from .takes import Update, rig_or_new
from .variants import add_variant

_STILL = 1e-4  # metres
_SAME_DETAIL = 5e-3  # of a face's weights, and radians of a finger


@one_blas_thread
def replace_take(
    review: Review,
    take: Take,
    keying: Keying,
    rig: bpy.types.Object | None,
    standard: bool,
    keep_edits: bool,
) -> tuple[Review, str]:
    """Keys a take that was solved again, and returns its review too.

    The take alone changes this action. Other keying options or another rig make a new one,
    and without a `rig` an armature is made.
    """
    context, shown = bpy.context, review.playing
    in_place = rig == shown.rig and keying == review.keying and keep_edits
    if in_place and take is review.take:
        raise NothingChanged("these are the settings that the take already has")
    factor = float(take.motion.body.height / review.take.motion.body.height)
    if take.settings.height == review.take.settings.height:  # lifting again changes it a little
        factor = 1.0
    # Fingers or a face that are new to the take need curves of their own.
    old, new = review.take.performance, take.performance
    in_place &= (old.fingers is None, old.face is None) == (new.fingers is None, new.face is None)
    with object_mode(context):
        if rig == shown.rig and not np.isclose(factor, 1):
            if in_place and replace(take.settings, height=None) == replace(
                review.take.settings, height=None
            ):
                check_height_matters(shown)
            if is_resizable(shown):
                shown = resized(shown, factor)
                rig = shown.rig
        if in_place:
            update = Update(shown.rig, shown.action, take, slice(0, len(take.timeline)))
            if np.isclose(factor, 1):
                _check_effect(review, take, update)
            action, notes = shown.action, [apply_update(update)]
        else:
            action, rig, notes = _variant(review, shown, take, keying, rig, standard, keep_edits)
        if rig and rig != review.playing.rig and rig.visible_get():
            activate(context, rig)
    if shown.rig != review.playing.rig:
        notes.append(f"resized a copy, because other actions need {review.playing.rig.name}")
    context.scene.frame_set(context.scene.frame_current)
    now = next(e for e in playing(rig, context.scene.frame_current) if e.action == action)
    return Review(now), "; ".join(filter(None, notes))


def _check_effect(review: Review, take: Take, update: Update) -> None:
    old, new = review.take.performance, take.performance
    details = (old.face, new.face), (old.fingers, new.fingers)
    same = all(a is None or b is None or np.allclose(a, b, atol=_SAME_DETAIL) for a, b in details)
    if same and length(new.motion.places() - old.motion.places()).max() < _STILL:
        raise NothingChanged("these settings make no difference to this take")
    if not update.reaches(None, 0, len(review.timing.times)):
        raise held_by_edits(update)


def _variant(
    review: Review,
    shown: Playing,
    take: Take,
    keying: Keying,
    rig: bpy.types.Object | None,
    standard: bool,
    keep_edits: bool,
) -> tuple[bpy.types.Action, bpy.types.Object, list[str]]:
    own = review.record.own_rig if rig == shown.rig else not rig and not standard
    with rig_or_new(bpy.context, rig, take, review.record.name, keying, standard) as rig:
        keyings = review.keying, keying
        action, switched_off = add_variant(shown, take, keyings, rig, own, keep_edits)
    notes = [f"made the action {action.name!r}", *(f"{n} was turned off" for n in switched_off)]
    return action, rig, notes
