"""Reads an Auto-Rig Pro control rig, whose bones have fixed names. Its `c_` bones take keys."""

import re
from dataclasses import replace
from itertools import pairwise

import bpy

from ...core.retarget.bone_map import SIDES, BoneMap
from ...core.retarget.controls import Controls
from .constraints import with_constraints

_CENTRE = {"Root": "c_traj", "Hips": "c_root_master.x", "Head": "c_head.x"}
# Per role: the bones that may show its pose, likeliest first, and the controls that steer it.
_SIDED = {
    "Shoulder": ("c_shoulder", "c_shoulder"),
    "Arm": ("arm arm_stretch c_arm_fk", "c_arm_fk c_arms_pole"),
    "ForeArm": ("forearm forearm_stretch c_forearm_fk", "c_forearm_fk"),
    "Hand": ("hand c_hand_fk", "c_hand_fk c_hand_ik"),
    "UpLeg": ("thigh thigh_stretch c_thigh_fk", "c_thigh_fk c_leg_pole"),
    "Leg": ("leg leg_stretch c_leg_fk", "c_leg_fk"),
    "Foot": ("foot c_foot_fk", "c_foot_fk c_foot_ik"),
    "ToeBase": ("toes_01 toes c_toes_fk", "c_toes_fk c_toes_ik"),
}
_SPINE = re.compile(r"c_spine_\d+\.x")
_NECK = re.compile(r"c_(subneck_\d+|neck)\.x")
_FINGER = re.compile(r"c_(thumb|index|middle|ring|pinky)[123](\.[lr])")


def is_control_rig(rig: bpy.types.Object) -> bool:
    """Whether the rig has working Auto-Rig Pro controls.

    An export to FBX or glTF may keep the controls, but not the constraints behind them.
    """
    bones = rig.pose.bones
    return _CENTRE["Hips"] in bones and any(bone.constraints for bone in bones)


def _present(rig: bpy.types.Object, column: int) -> dict[str, tuple[str, ...]]:
    """One column of `_SIDED`, as the bones that the rig has for each role."""
    return {
        side + role: tuple(n + suffix for n in row[column].split() if n + suffix in rig.data.bones)
        for side, suffix in zip(SIDES, (".l", ".r"))
        for role, row in _SIDED.items()
    }


def roles(rig: bpy.types.Object) -> BoneMap:
    """The bone map, from Auto-Rig Pro's fixed names."""
    spine = sorted(filter(_SPINE.fullmatch, rig.data.bones.keys()))
    found = {role: bone for role, bone in _CENTRE.items() if bone in rig.data.bones}
    found |= {role: bones[0] for role, bones in _present(rig, 0).items() if bones}
    return found | dict(zip(["Chest"], spine[::-1]))


def body(rig: bpy.types.Object, parents: dict[str, str]) -> dict[str, str]:
    """The rig's `parents`, with the controls of the spine, neck and fingers in plain chains."""
    names, played = sorted(parents), roles(rig)
    hands = {played.get(side + "Hand") for side in SIDES}
    tree = {
        bone.name: parents[bone.name]
        for bone in rig.data.bones
        if hands.isdisjoint(above.name for above in bone.parent_recursive)
    }
    necks = sorted(filter(_NECK.fullmatch, names), key=lambda name: "sub" not in name)
    chain = [played["Hips"], *filter(_SPINE.fullmatch, names), *necks, played.get("Head", "")]
    tree |= {bone: above for above, bone in pairwise(chain) if bone}
    tips: dict[tuple[str, ...], str] = {}
    for found in filter(None, map(_FINGER.fullmatch, names)):
        if hand := played.get(SIDES[found[2] == ".r"] + "Hand"):
            tree[found[0]], tips[found.groups()] = tips.get(found.groups(), hand), found[0]
    return tree


def with_controls(controls: Controls, rig: bpy.types.Object, bones: BoneMap) -> Controls:
    """Adds the controls. FK and IK are both keyed, so their switches need no keys."""
    following = {bones[role]: each for role, each in _present(rig, 1).items() if role in bones}
    following |= {
        bone: (bone,)
        for bone in controls.body
        if any(kind.fullmatch(bone) for kind in (_SPINE, _NECK, _FINGER))
    }
    controls = replace(controls, following=controls.following | following, exact_hinges=True)
    return with_constraints(controls, rig, bones)
