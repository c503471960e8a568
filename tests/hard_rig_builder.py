"""Builds small rigs of the kinds that need more than a bone map: MMD, Auto-Rig Pro, VRM and BVH."""

import json
import struct
from contextlib import contextmanager
from itertools import pairwise

import bpy
import numpy as np
from mathutils import Vector

from rig_builder import build_rig, names_of
from solocap.core.body import BONES, SKELETON, TIPS, Body
from solocap.core.retarget.bone_map import ARM, LEG, SIDES

FORWARD, UP = Vector((0, -1, 0)), Vector((0, 0, 1))


@contextmanager
def editing(rig):
    """Yields the rig's edit bones."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    yield rig.data.edit_bones
    bpy.ops.object.mode_set(mode="OBJECT")


def add_bone(bones, name, parent, head, tail):
    bone = bones.new(name)
    bone.head, bone.tail, bone.parent = head, tail, bones.get(parent)
    return bone


def copy_bone(bones, source, name, parent):
    add_bone(bones, name, parent, bones[source].head, bones[source].tail).roll = bones[source].roll


def constrain(rig, bone, kind, target=None, **settings):
    """Adds a constraint to a bone. `target` is another bone's name, or an object."""
    constraint = rig.pose.bones[bone].constraints.new(kind)
    if isinstance(target, str):
        constraint.target, constraint.subtarget = rig, target
    elif target:
        constraint.target = target
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def add_empty(location=(0, 0, 0)):
    empty = bpy.data.objects.new("Empty", None)
    empty.location = location
    bpy.context.scene.collection.objects.link(empty)
    return empty


def add_accessories(rig, family, named):
    """Adds floor-length pigtails, a skirt, wings, a tail and a sword."""
    names = names_of(family)
    with editing(rig) as bones:

        def chain(word, parent, start, end, count):
            parent = names[parent]
            for head, tail in pairwise(np.linspace(start, end, count + 1)):
                name = f"{word if named else 'x'}{len(bones)}"
                parent = add_bone(bones, name, parent, head, tail).name

        for x in (1, -1):
            chain("hair", "Head", (0.12 * x, 0.08, 1.68), (0.3 * x, 0.2, 0.1), 4)
            chain("wing", "Spine2", (0.08 * x, 0.15, 1.4), (0.6 * x, 0.5, 1.6), 3)
            for y in (0.1, -0.1):
                chain("skirt", "Hips", (0.1 * x, y, 1), (0.25 * x, 3 * y, 0.2), 3)
        chain("tail", "Hips", (0, 0.1, 0.9), (0, 0.7, 0.3), 4)
        hand = bones[names["RightHand"]].tail
        chain("sword", "RightHand", hand, hand + FORWARD, 2)


def build_mmd():
    """An MMD model as mmd_tools imports it: twist bones, limited leg IK, and D bones for skin."""
    rig = build_rig("mmd", arms_down=35)
    with editing(rig) as bones:
        waist = bones["腰"].head
        add_bone(bones, "全ての親", "", (0, 0, 0), 0.2 * UP)
        bones["腰"].parent = add_bone(bones, "センター", "全ての親", 0.6 * UP, (0, 0, 0))
        add_bone(bones, "下半身", "腰", waist + 0.05 * UP, waist - 0.1 * UP)
        for side in "左右":
            thigh, shin, foot = (bones[side + name] for name in ("足", "ひざ", "足首"))
            thigh.tail = shin.head = shin.head + 0.015 * FORWARD
            for bone in (thigh, shin):
                bone.align_roll(-FORWARD)
            ends = thigh.head, thigh.head + 0.1 * UP
            thigh.parent = parent = add_bone(bones, "腰キャンセル" + side, "下半身", *ends)
            for bone in (thigh, shin, foot):
                copy_bone(bones, bone.name, bone.name + "D", parent.name)
                parent = bones[bone.name + "D"]
            toe = bones[side + "つま先"].head
            add_bone(bones, side + "足IK", "全ての親", foot.head, foot.head - 0.1 * FORWARD)
            add_bone(bones, side + "つま先IK", side + "足IK", toe, toe - 0.1 * UP)
    for side in "左右":
        constrain(rig, side + "ひざ", "IK", side + "足IK", chain_count=2, iterations=200)
        constrain(rig, side + "足首", "IK", side + "つま先IK", chain_count=1)
        knee = rig.pose.bones[side + "ひざ"]
        knee.use_ik_limit_x = knee.use_ik_limit_y = knee.use_ik_limit_z = True
        knee.ik_min_x, knee.ik_max_x = np.radians([0.5, 180])
        knee.ik_min_y = knee.ik_max_y = knee.ik_min_z = knee.ik_max_z = 0
        for name in (side + each for each in ("足", "ひざ", "足首")):
            local = {"owner_space": "LOCAL", "target_space": "LOCAL", "mix_mode": "ADD"}
            constrain(rig, name + "D", "COPY_ROTATION", name, **local)
    add_accessories(rig, "mmd", named=False)
    return rig


def build_auto_rig_pro(fk):
    """Auto-Rig Pro's layout in small: each limb blends an IK and an FK chain by the switch `fk`."""
    rig, names = build_rig("auto-rig pro", arms_down=30), names_of("auto-rig pro")
    limbs = [
        (side, three, pole, top)
        for side in (".l", ".r")
        for three, pole, top in (
            (("arm", "forearm", "hand"), "c_arms_pole", "c_shoulder" + side),
            (("thigh", "leg", "foot"), "c_leg_pole", "c_root_master.x"),
        )
    ]
    copies = {}
    with editing(rig) as bones:
        parent = add_bone(bones, "c_traj", "", (0, 0, 0), 0.2 * FORWARD).name
        for name in [*(names[bone] for bone in BONES[:6]), "shoulder.l", "shoulder.r"]:
            copies[name] = "c_root_master.x" if name == "root.x" else "c_" + name
            copy_bone(bones, name, copies[name], "c_spine_03.x" if "shoulder" in name else parent)
            parent = copies[name]
        for side, (upper, lower, end), pole, top in limbs:
            deforming = [f"{upper}_stretch{side}", f"{lower}_stretch{side}", end + side]
            first, second = bones[deforming[0]], bones[deforming[1]]
            out = FORWARD if end == "foot" else -FORWARD
            first.tail = second.head = second.head + 0.02 * out
            for bone in (first, second):
                bone.align_roll(out)
            for form in ("c_{}_fk", "{}_ik", "{}"):
                copy_bone(bones, deforming[0], form.format(upper) + side, top)
                copy_bone(bones, deforming[1], form.format(lower) + side, form.format(upper) + side)
            copy_bone(bones, end + side, f"c_{end}_fk{side}", f"c_{lower}_fk{side}")
            copy_bone(bones, end + side, f"c_{end}_ik{side}", "c_traj")
            add_bone(bones, pole + side, "c_traj", second.head + 0.4 * out, second.head + 0.5 * out)
            copies |= {deforming[0]: upper + side, deforming[1]: lower + side}
        for side in (".l", ".r"):
            copy_bone(bones, "toes_01" + side, "c_toes_fk" + side, "c_foot_fk" + side)
            copy_bone(bones, "toes_01" + side, "c_toes_ik" + side, "c_foot_ik" + side)
    for bone, source in copies.items():
        constrain(rig, bone, "COPY_TRANSFORMS", source)
    for side, (upper, lower, end), pole, _ in limbs:
        poled = {"pole_target": rig, "pole_subtarget": pole + side, "pole_angle": np.pi / 2}
        constrain(rig, f"{lower}_ik{side}", "IK", f"c_{end}_ik{side}", chain_count=2, **poled)
        blends = {name: (f"{name}_ik", f"c_{name}_fk") for name in (upper, lower)}
        blends[end] = (f"c_{end}_ik", f"c_{end}_fk")
        if end == "foot":
            blends["toes_01"] = ("c_toes_ik", "c_toes_fk")
        for bone, sources in blends.items():
            for source, influence in zip(sources, (1, fk)):
                constrain(rig, bone + side, "COPY_ROTATION", source + side, influence=influence)
    return rig


def write_vrm(path, version):
    """A VRM whose bones have misleading names: only its humanoid table tells the sides and roles.

    Returns the name of each of our bones in it.
    """
    rest = Body.standard().rest[: len(BONES)] @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    rest *= (-1, 1, -1) if version == 0 else 1  # VRM 0 faces the other way
    names = dict(zip(BONES, [*(f"n{i}" for i in range(6)), *BONES[:5:-1]]))
    nodes = [
        {
            "name": names[bone],
            "translation": (rest[i] - rest[SKELETON.parents[i]] * bool(i)).tolist(),
        }
        for i, bone in enumerate(BONES)
    ]
    for index, parent in enumerate(SKELETON.parents[1 : len(BONES)], 1):
        nodes[parent].setdefault("children", []).append(index)
    table = {name: {"node": index} for index, name in enumerate(names_of("vrm").values())}
    if version == 0:
        listed = [{"bone": name} | entry for name, entry in table.items()]
        extensions = {"VRM": {"humanoid": {"humanBones": listed}}}
    else:
        extensions = {"VRMC_vrm": {"specVersion": "1.0", "humanoid": {"humanBones": table}}}
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "skins": [{"joints": list(range(len(BONES)))}],
        "extensions": extensions,
        "extensionsUsed": list(extensions),
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)
    return names


def write_bvh(path, along_x=False):
    """A skeleton in centimetres, Y up. With `along_x`, its spine and limbs all rest along X."""
    rest = 100 * Body.standard().rest @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    forks = {side + limb[0] for side in SIDES for limb in (ARM, LEG)}

    def offset(site, parent):
        step = rest[site] - rest[parent]
        if along_x and site < len(BONES) and BONES[site] in forks:
            step = np.array([step[1], -step[0], step[2]])
        elif along_x:
            step = np.linalg.norm(step) * np.array([1, 0, 0])
        return "OFFSET {:.3f} {:.3f} {:.3f}".format(*step)

    def below(bone):
        children = [i for i in range(1, len(BONES)) if SKELETON.parents[i] == bone]
        for child in children:
            yield from (f"JOINT {BONES[child]}", "{", offset(child, bone))
            yield from ("CHANNELS 3 Zrotation Xrotation Yrotation", *below(child), "}")
        if not children:
            yield from ("End Site", "{", offset(TIPS[bone], bone), "}")

    lines = ["HIERARCHY", "ROOT Hips", "{", "OFFSET 0 0 0"]
    lines += ["CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation"]
    lines += [*below(0), "}", "MOTION", "Frames: 1", "Frame Time: 0.033333"]
    path.write_text("\n".join([*lines, " ".join("0" * (3 + 3 * len(BONES))), ""]))
