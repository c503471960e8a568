"""Tables of the bone names that each family of rigs uses.

A name is written in lower case without its side, numbers, separators and the rig's own prefix:
`Character1_LeftUpLeg` is `upleg`. The names of a role are separated by spaces, likeliest first.
"""

FAMILIES: dict[str, dict[str, str]] = {
    # Also Unreal, Rigify, 3ds Max Biped, Character Creator, Daz and MakeHuman.
    "anatomical": {
        "Shoulder": "clavicle collar collarbone clav shoulder",
        "Arm": "upperarm uparm armupper arm shldr humerus bicep shoulder",
        "ForeArm": "forearm lowerarm armlower lowarm loarm elbow",
        "Hand": "wrist hand",
        "UpLeg": "upleg upperleg legupper thigh femur leg hip",
        "Leg": "lowerleg leglower lowleg loleg shin calf knee leg",
        "Foot": "ankle foot",
        "ToeBase": "toebase toes toe ball foot",
    },
    # Also Mixamo and most BVH files.
    "HumanIK": {
        "Shoulder": "shoulder",
        "Arm": "arm",
        "ForeArm": "forearm",
        "Hand": "hand",
        "UpLeg": "upleg",
        "Leg": "leg",
        "Foot": "foot",
        "ToeBase": "toebase",
    },
    "MMD": {
        "Shoulder": "肩",
        "Arm": "腕",
        "ForeArm": "ひじ 肘",
        "Hand": "手首",
        "UpLeg": "足",
        "Leg": "ひざ 膝",
        "Foot": "足首",
        "ToeBase": "足先ex つま先 爪先 足首先",
    },
    "MMD, translated": {
        "Shoulder": "shoulder",
        "Arm": "arm",
        "ForeArm": "elbow",
        "Hand": "wrist",
        "UpLeg": "leg",
        "Leg": "knee",
        "Foot": "ankle",
        "ToeBase": "legtipex toeex toe toetip",
    },
    # Its deforming bones, as they are exported. The upper half of a limb may be the twist bone.
    "Auto-Rig Pro": {
        "Shoulder": "shoulder",
        "Arm": "armstretch armtwist armtwistoffset",
        "ForeArm": "forearmstretch",
        "Hand": "hand",
        "UpLeg": "thighstretch thightwist",
        "Leg": "legstretch",
        "Foot": "foot",
        "ToeBase": "toes",
    },
}

# The bones without a side, in any family.
CENTRE = {
    "Root": "root 全ての親 parentnode master motherbone traj",
    "Hips": "hips pelvis hip",
    "Chest": "spine chest upperchest 上半身 upperbody",
    "Neck": "neck 首",
    "Head": "head 頭",
}

SIDE_WORDS = dict.fromkeys(("l", "left", "lf", "左"), "Left")
SIDE_WORDS |= dict.fromkeys(("r", "right", "rt", "右"), "Right")
FILLERS = {"mixamorig", "bip", "cc", "j", "c", "x", "def", "org", "jnt", "joint", "bone", "bend"}
TWISTS = {"twist", "roll", "捩"}
THUMBS = {"thumb", "親指"}
# Words of bones that are no part of a limb, whatever their shape and the rest of their name.
_ACCESSORIES = (
    "hair ponytail pigtail twintail braid skirt dress cape cloak coat sleeve ribbon scarf",
    "tail wing weapon sword shield slot socket prop item attach",
    "髪 ツインテ 三つ編み スカート 袖 リボン マント 尻尾 しっぽ 翼 羽 武器 ダミー",
)
ACCESSORIES = {word for line in _ACCESSORIES for word in line.split()}
