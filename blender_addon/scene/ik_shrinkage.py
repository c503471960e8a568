"""Measures how much Blender's IK shrinks a stretchy limb as it bends it: up to 4% for Rigify's."""

from functools import cache

import bpy
import numpy as np

from ...core import rotations as rot
from ...core.arrays import FloatArray, length, unit
from .armature import build_armature
from .workshop import workshop

_REACHES = (0.25, 0.5, 0.7, 0.82, 0.9, 0.95, 0.975, 0.99, 1.0, 1.01, 1.03, 1.08)  # of its length


@cache
def shrinkage(
    upper: float, lower: float, bend: float, stretch: float
) -> tuple[FloatArray, FloatArray]:
    """Increasing bends, and the share of its length that a limb with this `bend` at rest keeps."""
    axes = rot.from_vector(np.outer((0, bend, 0), rot.X))
    matrices = np.tile(np.eye(4), (3, 1, 1))
    matrices[:, :3, :3], matrices[1, 1, 3] = axes, upper
    towards = unit(upper * rot.Y + lower * axes[1, :, 1])
    found = []
    with workshop(bpy.context) as shop:
        parents = {"upper": "", "lower": "upper", "goal": ""}
        rig = build_armature(bpy.context, "Solocap", parents, matrices, (upper, lower, lower))
        shop.own(rig.data)
        shop.own(rig)
        first, second, goal = (rig.pose.bones[name] for name in parents)
        first.ik_stretch = second.ik_stretch = stretch
        second.lock_ik_y = second.lock_ik_z = True
        solver = second.constraints.new("IK")
        solver.target, solver.subtarget, solver.chain_count = rig, "goal", 2
        for reach in _REACHES[::-1]:
            goal.location = reach * (upper + lower) * towards
            bpy.context.view_layer.update()
            bones = np.array([first.vector, second.vector])
            found.append((first.vector.angle(second.vector), length(bones).sum() / (upper + lower)))
    bends, shares = np.array(found).T
    return np.maximum.accumulate(bends), shares
