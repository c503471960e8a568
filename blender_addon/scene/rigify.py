"""A generated Rigify rig: its ORG bones are the character, and controls steer them."""

import re
from dataclasses import replace

import bpy

from ...core.errors import SolocapError
from ...core.retarget.bone_map import LIMB_ROLES, BoneMap
from ...core.retarget.controls import Controls, IkLimb
from ...core.retarget.skeleton import OBJECT
from .constraints import ties_of
from .ik_shrinkage import shrinkage

_ROOT = "root"
_TIES = {"parent", "rotation", "aim"}


def is_generated(rig: bpy.types.Object) -> bool:
    return "rig_id" in rig.data and any(bone.name.startswith("ORG-") for bone in rig.data.bones)


def _tree(rig: bpy.types.Object, members: set[str], prefix: str) -> dict[str, str]:
    """The root and `members`, parents first. Of a bone's ORG and DEF twins, either may tell."""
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
    return _tree(rig, {b.name for b in rig.data.bones if b.name.startswith("ORG-")}, "ORG-")


def deforming(rig: bpy.types.Object) -> dict[str, str]:
    return _tree(rig, {bone.name for bone in rig.data.bones if bone.use_deform}, "DEF-")


def _control(bone: str, kind: str) -> str:
    """Rigify puts the kind before the side or number: ORG-thigh.L has thigh_fk.L."""
    return re.sub(r"^ORG-(.*?)((?:[._][LR])?(?:\.\d{3})?)$", rf"\1{kind}\2", bone)


def with_controls(controls: Controls, rig: bpy.types.Object, roles: BoneMap) -> Controls:
    """FK and IK are both keyed, so that the switches between them need no keys."""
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
            ik[limb] = IkLimb(base, pole, *shrinkage(*(round(each, 4) for each in shape)))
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
    ties = {
        bone.name: tuple(tie for tie in ties_of(bone) if tie.kind in _TIES)
        for bone in rig.pose.bones
        if bone.name.startswith("MCH-")
    }
    return replace(controls, following=following, ties=ties, ik=ik, exact_hinges=True)
