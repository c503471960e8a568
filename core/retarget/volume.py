"""Measures a character's volume from its skin: solids for the body, and spheres for the arms."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np

from ..body import SITES, Body
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, unit
from .bone_map import LEG, SIDES
from .families import ACCESSORIES
from .naming import words
from .skeleton import IDENTITY, RigidTransform, Skin
from .solid import ArmVolume, Solid, Volume
from .target import Target

_FEWEST = 16  # vertices from which a part's own skin is used
_STRAY = 0.3  # metres from any limb or the spine, beyond which a bone's skin is no part of the body
_STANDARD = dict(zip(SITES, Body.standard().rest))
ARM_LENGTH = float(length(_STANDARD["LeftHand"] - _STANDARD["LeftArm"]))
# An average adult, for parts without skin. A ring is its share of the way along its part, and then
# in metres its half width, its half depth and how far back it lies.
_RINGS = {
    "Trunk": [(-0.1, 0.07, 0.075, 0), (0.05, 0.145, 0.105, 0.01), (0.3, 0.125, 0.086, 0),
              (0.6, 0.132, 0.096, 0), (0.85, 0.155, 0.11, -0.005), (1.05, 0.125, 0.07, 0.01),
              (1.13, 0.046, 0.046, 0.01), (1.3, 0.044, 0.044, 0)],
    "Head": [(-0.27, 0.02, 0.02, -0.055), (0.05, 0.063, 0.08, -0.018), (0.35, 0.074, 0.1, -0.014),
             (0.62, 0.075, 0.094, -0.003), (0.85, 0.058, 0.072, 0), (1, 0.01, 0.01, 0)],
    "UpLeg": [(0, 0.06, 0.06, 0), (0.25, 0.078, 0.083, 0), (0.65, 0.064, 0.068, 0),
              (1.05, 0.048, 0.05, 0)],
    "Leg": [(0, 0.048, 0.049, 0), (0.3, 0.054, 0.059, 0.008), (1, 0.03, 0.032, 0)],
}  # fmt: skip
_HEAD, _FOREARM = 0.175, 0.033  # metres: the height of a head, and the radius of a forearm
_HAND = np.array([(0.02, -0.04, -0.017), (0.17, 0.04, 0.017)])  # a left one's corners, in metres
_CHEST = (0.55, 0.9)  # shares of the way from the hips to the shoulders
# The directions in which a hand's outermost points are taken, with fingers and without.
_PALM_WAYS = unit(np.array([*product((-1, 1), repeat=3), (1, 0, 0), (0, 0, 1), (0, 0, -1)]))
_MITTEN_WAYS = unit(np.array([way for way in product((-1, 0, 1), repeat=3) if any(way)]))
_FINGER, _FINGERTIP = 0.01, 0.75  # metres of radius; a last bone's length, of the one before


def carriers(target: Target) -> list[str]:
    """The bones that carry the boxes of `PARTS`."""
    chest = (target.spine or [target.bones["Hips"]])[-1]
    return [target.bones.get("Head", chest), chest, *(target.bones[s + "UpLeg"] for s in SIDES)]


def body_boxes(body: Body) -> FloatArray:
    """The performer's `Volume.boxes`, taking their flesh to be an average adult's."""
    at, size = dict(zip(SITES, body.rest)), float(body.height / Body.standard().height)
    hips, shoulder = at["LeftUpLeg"][2], at["LeftArm"]

    def box(part: str, along: float, shares: tuple[float, float] = (-1, 2)) -> FloatArray:
        rings = _rings(part, along, size)
        rings = rings[(rings[:, 2] / along > shares[0]) & (rings[:, 2] / along < shares[1])]
        return np.array([rings.min(0), rings.max(0)])

    depth = box("Trunk", shoulder[2] - hips, _CHEST)[:, 1] + at["Hips"][1]
    trunk = np.column_stack([(-shoulder[0], shoulder[0]), depth, (hips, shoulder[2])])
    thigh = box("UpLeg", (at["LeftLeg"] - at["LeftUpLeg"])[2])
    thigh[:, 2] = (at["LeftLeg"] - at["LeftUpLeg"])[2], 0
    return np.array(
        [box("Head", (at["Crown"] - at["Head"])[2]), trunk - at["Spine2"], thigh, thigh]
    )


def measure(target: Target, skin: Skin) -> Volume:
    """The volume of a `skin` in the armature's space. A part without one is an average adult's."""
    skin, heads = _skin_by_part(target, skin), target.skeleton.heads
    hips, shoulders = (np.array([target.head(s + r) for s in SIDES]) for r in ("UpLeg", "Arm"))
    base, torso = hips.mean(0), float(length((shoulders - hips).mean(0)))
    size = torso / (_STANDARD["LeftArm"] - _STANDARD["LeftUpLeg"])[2]

    girth = min(size, float(length(shoulders[0] - shoulders[1])) / (2 * _STANDARD["LeftArm"][0]))

    def solid(part: str, origin: FloatArray, bones: list[str], along: float) -> Solid:
        own = RigidTransform.placing(origin, 0 * origin, target.to_t_pose.get(part, np.eye(3)))
        points = _moved(own, skin[part])
        points = points[points[:, 2] > -0.5 * torso] if along > 0 else points  # such as long hair
        if len(points) < _FEWEST:
            points = _rings(part.removeprefix("Left").removeprefix("Right"), along, girth)
        return Solid.around(points, own, {b: float(own(heads[b])[2]) for b in bones}, size)

    head, chest, *_ = carriers(target)
    crown = heads[head] if head != chest else shoulders.mean(0) + 0.3 * torso * rot.Z
    solids = [
        solid("Head", crown, [head], _HEAD * size),
        trunk := solid("Trunk", base, [target.bones["Hips"], *target.spine, *target.neck], torso),
        *(
            solid(side + role, target.head(side + role), [target.bones[side + role]], -leg[bone])
            for bone, role in enumerate(LEG[:2])
            for side, leg in zip(SIDES, target.lengths[::2])
        ),
    ]
    box = trunk.box((_CHEST[0] * torso, _CHEST[1] * torso)) + base
    box[:, 0], box[:, 2] = shoulders[::-1, 0], (base[2], shoulders[:, 2].mean())
    boxes = np.array(
        [_head_box(solids[0], skin["Head"] - crown) + crown - heads[head], box - heads[chest]]
    )
    thighs = [each.box((-leg[0], 0)) for each, leg in zip(solids[2:], target.lengths[::2])]
    reach = float(target.lengths[1::2].sum(1).mean()) / ARM_LENGTH
    arms = [_arm(target, side, skin, reach) for side in SIDES]
    return Volume(solids, np.concatenate([boxes, thighs]), arms, reach)


def _head_box(head: Solid, skin: FloatArray) -> FloatArray:
    """The box of a head from its chin up, without the hair that hangs beside or behind it."""
    box = head.box()
    face = skin[(abs(skin[:, 0]) < 0.12 * np.ptp(box[:, 0])) & (skin[:, 1] < 0.5 * box[0, 1])]
    return head.box((face[:, 2].min(), box[1, 2])) if len(face) >= _FEWEST else box


def _moved(transform: RigidTransform, points: FloatArray) -> FloatArray:
    return points @ transform.rotation.T + transform.translation


def _rings(part: str, along: float, size: float) -> FloatArray:
    """The skin (n, 3) of an average adult's part, which is `along` metres long up the Z axis."""
    share, width, depth, back = np.array(_RINGS[part]).T[..., None]
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    x, y = size * width * np.cos(angles), size * (depth * np.sin(angles) + back)
    return np.dstack([x, y, along * share + 0 * angles]).reshape(-1, 3)


def _skin_by_part(target: Target, skin: Skin) -> Skin:
    """The skin of the trunk and of each role, in the standing pose.

    A bone that plays no role, such as a twist bone or Rigify's, goes to the part that it lies on.
    """
    skeleton, bones = target.skeleton, target.bones
    trunk = [bones["Hips"], *target.spine, *target.neck]
    parts = {bone: role for role, bone in target.roles.items() if role != "Root"}
    parts |= dict.fromkeys(
        [*trunk, bones["Chest"], *(bones.get(s + "Shoulder") or bones["Chest"] for s in SIDES)],
        "Trunk",
    )
    names, starts, ends = _segments(target, trunk)
    digits = [b for h in target.hands.values() for d in (h.thumb[1:], *h.fingers) for b in d]
    knuckles, found = skeleton.points(digits).reshape(-1, 3), defaultdict(list)
    for bone, points in skin.items():
        points = _moved(target.standing.get(bone, IDENTITY).after(target.upright), points)
        part = parts.get(bone, "Head" if bones.get("Head") in skeleton.lineage(bone) else None)
        on_a_digit = (length(knuckles - skeleton.heads[bone]) < 1e-3 * target.leg).any()
        if bone not in parts and (on_a_digit or ACCESSORIES.intersection(words(bone))):
            continue
        if not part:
            away, axes = points.mean(0) - starts, ends - starts
            along = (dot(away, axes) / (dot(axes, axes) + 1e-12)).clip(0, 1)
            distances = length(away - along[:, None] * axes)
            part = names[distances.argmin()] if distances.min() < _STRAY * target.leg else ""
        found[part].append(points)
    return defaultdict(
        lambda: np.zeros((0, 3)), {p: np.concatenate(each) for p, each in found.items()}
    )


def _segments(target: Target, trunk: list[str]) -> tuple[list[str], FloatArray, FloatArray]:
    """The lines through the middle of the body's parts: each one's name, start and end."""
    head, spine = target.head, list(target.skeleton.points(trunk))
    top = head("Head") if "Head" in target.bones else (head("LeftArm") + head("RightArm")) / 2
    lines = [("Trunk", a, b) for a, b in pairwise([*spine, top])]
    lines += [("Head", top + 0.02 * target.leg * rot.Z, top + 0.4 * target.leg * rot.Z)]
    for side in SIDES:
        collar = 0.8 * head(side + "Arm") + 0.2 * spine[-1]
        lines += [("Trunk", spine[-1], collar)]
        for limb in (("Arm", "ForeArm", "Hand"), LEG[:3]):
            _, lower, end = joints = [head(side + role) for role in limb]
            tips = (lower, end, end + 0.7 * (end - lower))
            lines += [(side + role, a, b) for role, a, b in zip(limb, joints, tips)]
    names, starts, ends = zip(*lines)
    return list(names), np.array(starts), np.array(ends)


def _arm(target: Target, side: str, skin: Skin, size: float) -> ArmVolume:
    heads, wrist, hand = target.skeleton.heads, target.head(side + "Hand"), target.hands.get(side)
    forearm, palm = (
        (skin[side + role] - wrist) @ target.to_t_pose[side + role].T
        for role in ("ForeArm", "Hand")
    )
    outward = np.array([1 if side == "Left" else -1, 1, 1])
    radius = np.median(length(forearm[:, 1:])) if len(forearm) >= _FEWEST else _FOREARM * size
    palm = palm[length(palm) < 2 * _HAND[1, 0] * size]  # without what it holds
    corners, digits = _HAND * size, {}
    if hand:
        knuckles = target.to_t_pose[side + "Hand"] @ (
            target.skeleton.points(f[0] for f in hand.fingers).mean(0) - wrist
        )
        corners[1, 0] = length(knuckles)
        palm = palm[length(palm) < 1.25 * length(knuckles)]
        for digit in (hand.thumb, *hand.fingers):
            *_, before, last = digit[:3]
            digits[before] = heads[before]
            digits[last] = heads[last] + _FINGERTIP * (heads[last] - heads[before])
    if len(palm) < _FEWEST:
        palm = np.array(list(product(*corners.T))) * outward
    if not hand:
        knuckles = 0.6 * abs(palm[:, 0]).max() * outward * rot.X
    ways = _PALM_WAYS if hand else _MITTEN_WAYS
    outermost = np.unique((palm / np.ptp(palm, axis=0).clip(1e-6) * outward @ ways.T).argmax(0))
    return ArmVolume(float(radius), knuckles, palm[outermost], digits, _FINGER * size)
