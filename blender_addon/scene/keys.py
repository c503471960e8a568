"""Writes a motion as keys on the default armature, in bulk."""

import bpy
import numpy as np

from ...core import rotations as rot
from ...core.arrays import FloatArray
from ...core.body import BONES
from ...core.take import Motion
from .armature import rest_axes
from .compat import channels

FIRST_FRAME = 1
_LINEAR = 1
_UNTOUCHED = 1e-4  # a key this near to what was solved has not been edited


def _curves(motion: Motion) -> dict[tuple[str, str], FloatArray]:
    """Values (frames, components) by bone and data path."""
    axes = rest_axes(motion.body)
    turned = rot.rotate(rot.inverse(axes), motion.local[..., 1:])
    quaternions = np.concatenate([motion.local[..., :1], turned], -1)
    values = {(BONES[0], "location"): (motion.root - motion.body.rest[0]) @ axes[0]}
    values |= {(bone, "rotation_quaternion"): quaternions[:, i] for i, bone in enumerate(BONES)}
    return {(bone, f'pose.bones["{bone}"].{name}'): keys for (bone, name), keys in values.items()}


def write_keys(rig: bpy.types.Object, motion: Motion) -> None:
    """Into the rig's empty action, one key a frame."""
    holder, frames = channels(rig), FIRST_FRAME + np.arange(len(motion.root))
    for (bone, path), values in _curves(motion).items():
        group = holder.groups.get(bone) or holder.groups.new(bone)
        for index, column in enumerate(values.T):
            curve = holder.fcurves.new(path, index=index)
            curve.group = group
            curve.keyframe_points.add(len(frames))
            curve.keyframe_points.foreach_set("interpolation", np.full(len(frames), _LINEAR, "i4"))
            _set_points(curve, np.column_stack([frames, column]))


def rewrite_keys(rig: bpy.types.Object, old: Motion, new: Motion) -> None:
    """From `old` to `new`, leaving alone every key that the animator changed, moved or deleted."""
    holder, news = channels(rig), _curves(new)
    for key, olds in _curves(old).items():
        curves = [holder.fcurves.find(key[1], index=index) for index in range(olds.shape[1])]
        if not all(curves):
            continue
        points = [_points(curve) for curve in curves]
        # A rotation's four keys change together or not at all.
        ours = [_solved_frames(keys, column) for keys, column in zip(points, olds.T)]
        whole = np.flatnonzero(np.bincount(np.concatenate(ours) + 1)[1:] == len(curves))
        for curve, keys, frames, column in zip(curves, points, ours, news[key].T):
            changing = np.isin(frames, whole)
            keys[changing, 1] = column[frames[changing]]
            _set_points(curve, keys)


def _solved_frames(points: FloatArray, solved: FloatArray) -> FloatArray:
    """For each key, the index in `solved` that it still stands for, or -1."""
    index = np.rint(points[:, 0] - FIRST_FRAME).astype(int).clip(0, len(solved) - 1)
    same = abs(points - np.column_stack([FIRST_FRAME + index, solved[index]])).max(1) < _UNTOUCHED
    return np.where(same, index, -1)


def _points(curve: bpy.types.FCurve) -> FloatArray:
    points = np.empty(2 * len(curve.keyframe_points), "f4")
    curve.keyframe_points.foreach_get("co", points)
    return points.reshape(-1, 2)


def _set_points(curve: bpy.types.FCurve, points: FloatArray) -> None:
    curve.keyframe_points.foreach_set("co", points.astype("f4").ravel())
    curve.update()
