"""Reads a generated Rigify rig, whose ORG bones are the character and follow its controls."""

import re
from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length, unit
from ...core.retarget.bone_map import LIMB_ROLES, BoneMap
from ...core.retarget.controls import Controls, IkLimb
from ...core.retarget.skeleton import OBJECT
from .armature import build_armature
from .constraints import read_constraints
from .temporary_scene import temporary_scene

_ROOT = "root"
_KINDS = {"parent", "rotation", "aim"}
# The distances from a limb's root, in limb lengths, at which its IK shrinkage is measured.
_REACHES = (0.25, 0.5, 0.7, 0.82, 0.9, 0.95, 0.975, 0.99, 1.0, 1.01, 1.03, 1.08)


def is_generated(rig: bpy.types.Object) -> bool:
    return "rig_id" in rig.data and any(bone.name.startswith("ORG-") for bone in rig.data.bones)


def _tree(rig: bpy.types.Object, members: set[str], prefix: str) -> dict[str, str]:
    """The parents of `members` under the root, parents first.

    A bone's parent is found through either its ORG or its DEF twin.
    """
    real = {bone.name: bone.parent.name if bone.parent else OBJECT for bone in rig.data.bones}

    def twin(name: str, kind: str) -> str:
        return kind + name[4:] if name.startswith(("ORG-", "DEF-")) else name

    def parent(name: str) -> str:
        for above in (twin(name, "DEF-"), twin(name, "ORG-")):
            while above := real.get(above, OBJECT):
                if name != twin(above, prefix) in members:
                    return twin(above, prefix)
        return _ROOT

    parents, order = {name: parent(name) for name in real if name in members}, [_ROOT]
    for carrier in order:
        order += [bone for bone in parents if parents[bone] == carrier]
    return {bone: parents.get(bone, OBJECT) for bone in order}


def body(rig: bpy.types.Object) -> dict[str, str]:
    """The ORG bones and their parents."""
    return _tree(rig, {b.name for b in rig.data.bones if b.name.startswith("ORG-")}, "ORG-")


def deforming(rig: bpy.types.Object) -> dict[str, str]:
    """The deforming bones and their parents."""
    return _tree(rig, {bone.name for bone in rig.data.bones if bone.use_deform}, "DEF-")


def _control(bone: str, kind: str) -> str:
    """The name of a control for an ORG bone: `ORG-thigh.L` has `thigh_fk.L`."""
    return re.sub(r"^ORG-(.*?)((?:[._][LR])?(?:\.\d{3})?)$", rf"\1{kind}\2", bone)


def with_controls(controls: Controls, rig: bpy.types.Object, roles: BoneMap) -> Controls:
    """Adds Rigify's controls. FK and IK are both keyed, so their switches need no keys."""
    if lacking := [r for limb in LIMB_ROLES for r in ("Hips", limb[2]) if r not in roles]:
        raise SolocapError(f"no bone was found for {lacking[0]}; name it in a bone map")
    bones = rig.data.bones
    following = {}
    for bone in controls.body:
        head = bones[bone].head_local
        names = [name for kind in ("_fk", "_ik", "") if (name := _control(bone, kind)) in bones]
        # The lower spine's controls sit at their bones' tips, and turn with the torso.
        near = [
            n
            for n in dict.fromkeys(names)
            if (bones[n].head_local - head).length < 0.5 * bones[bone].length
        ]
        following[bone] = tuple(near)
    ik = {}
    for limb, three in enumerate(LIMB_ROLES):
        upper, lower = (bones[roles[role]] for role in three[:2])
        base, pole = (_control(upper.name, kind) for kind in ("_ik", "_ik_target"))
        if base in bones and pole in bones:
            following[upper.name] += (pole,)
            bend = (upper.tail_local - upper.head_local).angle(lower.tail_local - lower.head_local)
            shape = (upper.length, lower.length, bend, rig.pose.bones[base].ik_stretch)
            ik[limb] = IkLimb(base, pole, *_ik_shrinkage(*(round(each, 4) for each in shape)))
    following[roles["Hips"]] = ("torso",)
    if head := roles.get("Head"):
        following[head] = ("head",)
        neck = head
        while controls.body[neck] not in (roles["Chest"], OBJECT):
            neck = controls.body[neck]
        following |= {neck: ("neck",)} if neck != head else {}
    following = {bone: tuple(c for c in each if c in bones) for bone, each in following.items()}
    if lacking := [role for role, bone in roles.items() if not following[bone]]:
        raise SolocapError(f"this Rigify rig has no standard control for {', '.join(lacking)}")
    # Constraints in local space copy controls that stay at rest, and the others only scale.
    constraints = {
        bone.name: tuple(
            constraint for constraint in read_constraints(bone) if constraint.kind in _KINDS
        )
        for bone in rig.pose.bones
        if bone.name.startswith("MCH-")
    }
    return replace(controls, following=following, constraints=constraints, ik=ik, exact_hinges=True)


@cache
def _ik_shrinkage(
    upper: float, lower: float, bend: float, stretch: float
) -> tuple[FloatArray, FloatArray]:
    """Measures how much Blender's IK shrinks a stretchy limb as it bends: up to 4% for Rigify's.

    `bend` is the limb's angle at rest. Returns increasing bend angles, and the share of its length
    that the limb keeps at each.
    """
    axes = rot.from_vector(np.outer((0, bend, 0), rot.X))
    matrices = np.tile(np.eye(4), (3, 1, 1))
    matrices[:, :3, :3], matrices[1, 1, 3] = axes, upper
    towards = unit(upper * rot.Y + lower * axes[1, :, 1])
    found = []
    with temporary_scene(bpy.context) as temporary:
        parents = {"upper": "", "lower": "upper", "goal": ""}
        rig = build_armature(bpy.context, "Solocap", parents, matrices, (upper, lower, lower))
        temporary.own(rig.data)
        temporary.own(rig)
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
