"""Builds the kinds of rig that animators bring."""

import bpy
import numpy as np
from mathutils import Matrix

from solocap.blender_addon.scene.armature import build_armature
from solocap.core.body import BONES, JOINTS, SITES, SKELETON, TIPS, Body, paired
from solocap.core.geometry import rotations as rot
from solocap.core.retarget.bone_map import ARM, LEG, SIDES

# Per family: how it writes each side; its centre bones, from the hips to the head; and its limbs.
FAMILIES = {
    "mixamo": (
        SIDES,
        " ".join(f"mixamorig:{bone}" for bone in BONES[:6]),
        " ".join(f"mixamorig:@{role}" for role in ARM + LEG),
    ),
    "unprefixed": (SIDES, " ".join(BONES[:6]), " ".join(f"@{role}" for role in ARM + LEG)),
    "unreal": (
        "lr",
        "pelvis spine_01 spine_02 spine_03 neck_01 head",
        "clavicle_@ upperarm_@ lowerarm_@ hand_@ thigh_@ calf_@ foot_@ ball_@",
    ),
    "vroid": (
        "LR",
        "J_Bip_C_Hips J_Bip_C_Spine J_Bip_C_Chest J_Bip_C_UpperChest J_Bip_C_Neck J_Bip_C_Head",
        " ".join(
            f"J_Bip_@_{n}"
            for n in (
                "Shoulder",
                "UpperArm",
                "LowerArm",
                "Hand",
                "UpperLeg",
                "LowerLeg",
                "Foot",
                "ToeBase",
            )
        ),
    ),
    "vrm": (
        ("left", "right"),
        "hips spine chest upperChest neck head",
        "@Shoulder @UpperArm @LowerArm @Hand @UpperLeg @LowerLeg @Foot @Toes",
    ),
    "biped": (
        "LR",
        "Bip001~Pelvis Bip001~Spine Bip001~Spine1 Bip001~Spine2 Bip001~Neck Bip001~Head",
        " ".join(
            f"Bip001~@~{n}"
            for n in ("Clavicle", "UpperArm", "Forearm", "Hand", "Thigh", "Calf", "Foot", "Toe0")
        ),
    ),
    "character creator": (
        "LR",
        " ".join(
            f"CC_Base_{n}" for n in ("Hip", "Waist", "Spine01", "Spine02", "NeckTwist01", "Head")
        ),
        " ".join(
            f"CC_Base_@_{n}"
            for n in ("Clavicle", "Upperarm", "Forearm", "Hand", "Thigh", "Calf", "Foot", "ToeBase")
        ),
    ),
    "daz": (
        "lr",
        "hip abdomenLower chestLower chestUpper neckLower head",
        "@Collar @ShldrBend @ForearmBend @Hand @ThighBend @Shin @Foot @Toe",
    ),
    "makehuman": (
        "LR",
        "root spine05 spine03 spine01 neck01 head",
        "clavicle.@ upperarm01.@ lowerarm01.@ wrist.@ upperleg01.@ lowerleg01.@ foot.@ toe1-1.@",
    ),
    "metarig": (
        "LR",
        "spine spine.001 spine.002 spine.003 spine.004 spine.005",
        "shoulder.@ upper_arm.@ forearm.@ hand.@ thigh.@ shin.@ foot.@ toe.@",
    ),
    "humanik": (
        SIDES,
        " ".join(f"Character1_{bone}" for bone in BONES[:6]),
        " ".join(f"Character1_@{role}" for role in ARM + LEG),
    ),
    "mmd": (
        "左右",
        "腰 上半身 上半身2 上半身3 首 頭",
        "@肩 @腕 @ひじ @手首 @足 @ひざ @足首 @つま先",
    ),
    "mmd translated": (
        "LR",
        "waist UpperBody UpperBody2 UpperBody3 neck head",
        "shoulder_@ arm_@ elbow_@ wrist_@ leg_@ knee_@ ankle_@ toe_@",
    ),
    "auto-rig pro": (
        "lr",
        "root.x spine_01.x spine_02.x spine_03.x neck.x head.x",
        "shoulder.@ arm_stretch.@ forearm_stretch.@ hand.@ "
        "thigh_stretch.@ leg_stretch.@ foot.@ toes_01.@",
    ),
    "unknown": ("AB", "k1 k2 k3 k4 k5 k6", 'q"1@ q2@ q3@ q4@ q5@ q6@ q7@ é8@'),
}
# Bones that a family has in the middle of others: the one that they split, and their own name.
_SPLITS = {
    "daz": {
        "@Arm": "@ShldrTwist",
        "@ForeArm": "@ForearmTwist",
        "@UpLeg": "@ThighTwist",
        "Neck": "neckUpper",
        "Spine": "abdomenUpper",
    },
    "makehuman": {
        "@Shoulder": "shoulder01.@",
        "@Arm": "upperarm02.@",
        "@ForeArm": "lowerarm02.@",
        "@UpLeg": "upperleg02.@",
        "@Leg": "lowerleg02.@",
        "Neck": "neck02",
    },
    "humanik": {"@Arm": "Character1_@ArmRoll", "@ForeArm": "Character1_@ForeArmRoll"},
    "mmd": {"@Arm": "@腕捩", "@ForeArm": "@手捩"},
    "mmd translated": {"@Arm": "arm twist_@", "@ForeArm": "wrist twist_@"},
    "character creator": {"Neck": "CC_Base_NeckTwist02"},
}
LIMB_JOINTS = [SITES[joint] for joint in JOINTS]


def names_of(family):
    """The family's name for each of our bones."""
    sides, centre, limbs = FAMILIES[family]
    names = centre.split() + [name.replace("@", side) for side in sides for name in limbs.split()]
    return dict(zip(BONES, (name.replace("~", " ") for name in names)))


def joints_of(family):
    return [names_of(family)[joint] for joint in LIMB_JOINTS]


def build_rig(
    family="unprefixed", arms_down=0.0, legs=1.0, rolls=False, placed=None, fingers=False
):
    """`placed` is the object's matrix, which the bones make up for. Its turn about Z stays."""
    body = Body(np.array([1, 1, 1, 1, legs, legs, 1, 1, 1.0]))
    turns = np.tile(np.eye(3), (len(BONES), 1, 1))
    turns[paired("Arm", "ForeArm", "Hand")] = rot.from_vector(
        np.radians(arms_down) * np.outer([1] * 3 + [-1] * 3, rot.Y)
    )
    places, names = body.rest[0] + body.place(turns), names_of(family)
    bones = {
        names[bone]: [names[BONES[SKELETON.parents[i]]] if i else "", places[i], places[TIPS[i]]]
        for i, bone in enumerate(BONES)
    }
    for side, written, outward in zip(SIDES, FAMILIES[family][0], (1, -1)):
        for split, name in _SPLITS.get(family, {}).items():
            _split(bones, names[split.replace("@", side)], name.replace("@", written))
        hand, turn = names[side + "Hand"], turns[BONES.index(side + "Hand")]
        for digit, (x, y) in enumerate(
            [(0.03, -0.04), (0.09, -0.03), (0.095, -0.01), (0.09, 0.01), (0.085, 0.03)] * fingers
        ):
            points = bones[hand][1] + [(outward * (x + 0.025 * i), y, 0) for i in range(4)] @ turn.T
            for i in range(3):
                bones[f"{side}Digit{digit}{i}"] = [
                    f"{side}Digit{digit}{i - 1}" if i else hand,
                    *points[i : i + 2],
                ]
        if family == "biped":
            bones[names[side + "UpLeg"]][0], bones[names[side + "Shoulder"]][0] = (
                names["Spine"],
                names["Neck"],
            )
        if family == "unreal":
            forearm = bones[names[side + "ForeArm"]]
            bones[f"lowerarm_twist_01_{written}"] = [
                names[side + "ForeArm"],
                (forearm[1] + forearm[2]) / 2,
                forearm[2],
            ]
            for end in ("Foot", "Hand"):
                bones[f"ik_{end.lower()}_{written}"] = ["root", *bones[names[side + end]][1:]]
    if family == "unreal":
        bones = {"root": ["", np.zeros(3), 0.2 * rot.Y]} | bones
        bones["pelvis"][0] = "root"
    return _armature(bones, rolls, np.eye(4) if placed is None else np.array(placed))


def _split(bones, upper, name):
    if name not in bones:
        middle, tail = (bones[upper][1] + bones[upper][2]) / 2, bones[upper][2]
        for bone in bones.values():
            bone[0] = name if bone[0] == upper else bone[0]
        bones[upper][2], bones[name] = middle, [upper, middle, tail]


def _armature(bones, rolls, placed):
    order = [""]
    for carrier in order:
        order += [name for name, (parent, _, _) in bones.items() if parent == carrier]
    heading = np.eye(4)
    heading[:3, :3] = rot.about_z(np.arctan2(placed[1, 0], placed[0, 0]))
    heading[:3, 3] = placed[:3, 3]
    inside = np.linalg.inv(placed) @ heading
    heads, tails = (
        np.array([bones[name][end] for name in order[1:]]) @ inside[:3, :3].T for end in (1, 2)
    )
    sideways = (
        np.random.default_rng(1).normal(size=heads.shape) if rolls else np.array([0.3, 0.5, 0.8])
    )
    matrices = np.tile(np.eye(4), (len(heads), 1, 1))
    matrices[:, :3, :3] = rot.frame(tails - heads, sideways)[..., [2, 0, 1]]
    matrices[:, :3, 3] = heads
    parents = {name: bones[name][0] for name in order[1:]}
    rig = build_armature(
        bpy.context, "Character", parents, matrices, np.linalg.norm(tails - heads, axis=1)
    )
    rig.matrix_world = Matrix(placed.tolist())
    bpy.context.view_layer.update()
    return rig


def skin(rig):
    """A small triangle on every bone."""
    corners = [(0, 0, 0), (0.3, 0.5, 0), (0, 0.5, 0.3)]
    points = [
        bone.matrix_local @ (bone.length * Matrix(corners)[i])
        for bone in rig.data.bones
        for i in range(3)
    ]
    mesh = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    mesh.data.from_pydata(points, [], np.arange(len(points)).reshape(-1, 3).tolist())
    for index, bone in enumerate(rig.data.bones):
        mesh.vertex_groups.new(name=bone.name).add(
            list(range(3 * index, 3 * index + 3)), 1, "REPLACE"
        )
    mesh.parent, mesh.modifiers.new("Armature", "ARMATURE").object = rig, rig
    bpy.context.scene.collection.objects.link(mesh)
    return mesh
