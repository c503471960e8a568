"""Computes the animation curves that play a clip on a target."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, unit
from ..settings import Keying
from .arms import Digits
from .arrange import Clip
from .bone_map import LEG, LIMB_ROLES, SIDES
from .controls import Channel, channels
from .fingers import finger_directions, pose_hand
from .naming import words
from .reduction import reduced, reduced_fingers
from .skeleton import IDENTITY, RigidTransform
from .target import Target
from .transfer import leg_scale, transfer

_PLANTED = 0.7  # contact strength above which a foot counts as planted


@dataclass(frozen=True)
class PosedClip:
    """A target's bones on all of a clip's frames."""

    body: dict[str, RigidTransform]  # with root motion applied
    digits: Digits

    @classmethod
    def of(cls, clip: Clip, target: Target, keying: Keying) -> "PosedClip":
        digits = finger_transforms(clip, target, keying)
        body = _with_root(transfer(clip.motion, target, digits), clip, target, keying.root_motion)
        if keying.body == "upper":
            hips = body[target.bones["Hips"]]
            body = {bone: transform.shifted(-hips.translation) for bone, transform in body.items()}
        return cls(body, digits)


def curves(posed: PosedClip, clip: Clip, target: Target, keying: Keying) -> list[Channel]:
    """The channels of every keyed control: body, IK controls, poles and fingers."""
    transforms = posed.body
    legs = {target.bones.get(side + role) for side in SIDES for role in LEG}
    lower = legs | {target.bones["Hips"], target.root}
    lower |= set(target.skeleton.lineage(target.bones["Hips"]))
    aimed, scales = _ik_controls(target, transforms)
    found = [
        replace(
            each,
            rotation=each.rotation[clip.keyed],
            location=each.location[clip.keyed],
            scale=scales[each.bone][clip.keyed] if each.bone in scales else None,
        )
        for each in _from_rest(target, transforms | aimed | _poles(target, transforms))
        if keying.body == "all" or (each.follows in lower) == (keying.body == "lower")
    ]
    if keying.tolerance and clip.frames > 2:
        keyed = {
            bone: RigidTransform(transform.rotation[clip.keyed], transform.translation[clip.keyed])
            for bone, transform in transforms.items()
        }
        planted = clip.motion.feet_firm()[clip.keyed] > _PLANTED
        found = reduced(found, keyed, planted, target, keying.tolerance, clip.motion.rate)
    if keying.hands != "keep" and keying.body != "lower":
        found += _mitten_channels(target)
    return found + _finger_channels(posed.digits, clip, target, keying)


def finger_transforms(clip: Clip, target: Target, keying: Keying) -> Digits:
    """By side, the transforms of the digits on a hand at rest, for all of the clip's frames."""
    if keying.hands == "keep" or keying.body == "lower":
        return {}
    return {
        side: pose_hand(
            target.skeleton,
            hand,
            target.to_t_pose[side + "Hand"],
            finger_directions(clip.motion.fingers, SIDES.index(side), keying.hands),
        )
        for side, hand in target.hands.items()
    }


def _finger_channels(digits: Digits, clip: Clip, target: Target, keying: Keying) -> list[Channel]:
    found = []
    for side, transforms in digits.items():
        wrist = target.hands[side].wrist
        posed = channels(target.skeleton, target.controls, {wrist: IDENTITY} | transforms)
        found += [each for each in posed if each.follows != wrist]
    if keying.hands != "capture" or clip.motion.fingers is None:
        return found
    found = [
        replace(each, rotation=each.rotation[clip.keyed], location=each.location[clip.keyed])
        for each in found
    ]
    return reduced_fingers(found, target, keying.tolerance) if keying.tolerance else found


def _mitten_channels(target: Target) -> list[Channel]:
    """Straightens a fingerless hand that has a bone of its own below the wrist's."""
    found = []
    for wrist in (target.bones[side + "Hand"] for side in SIDES if side not in target.hands):
        below = (bone for bone, parent in target.controls.body.items() if parent == wrist)
        if mittens := [bone for bone in below if words(bone)[:1] == ("hand",)]:
            straight = dict.fromkeys([wrist, *mittens], IDENTITY)
            found += [
                c
                for c in channels(target.skeleton, target.controls, straight)
                if c.follows != wrist
            ]
    return found


def _from_rest(target: Target, transforms: dict[str, RigidTransform]) -> list[Channel]:
    """Converts transforms of the standing pose to channels, which count from the rest pose."""
    rest = target.skeleton.posed(
        {bone: transform.inverse() for bone, transform in target.standing.items()}
    )
    transforms = {
        bone: transform.after(target.standing.get(bone, IDENTITY))
        for bone, transform in transforms.items()
    }
    return channels(rest, target.controls, transforms)


def _poles(target: Target, transforms: dict[str, RigidTransform]) -> dict[str, RigidTransform]:
    """Places each pole target so that the IK solver keeps the limb's swivel."""
    placed = {}
    for limb, pole in target.controls.poles.items():
        roles, head = LIMB_ROLES[limb], target.skeleton.heads[pole.control]
        top, middle, end = (transforms[target.bones[role]](target.head(role)) for role in roles)
        turn = transforms[target.bones[roles[0]]].rotation
        facing = (
            turn @ target.skeleton.axes[pole.first] @ (np.cos(pole.angle), 0, np.sin(pole.angle))
        )
        away = rot.frame(end - top, facing)[..., 1]
        distance = max(float(length(head - target.head(roles[1]))), target.lengths[limb].mean())
        foot = top + unit(end - top) * dot(middle - top, unit(end - top))[:, None]
        placed[pole.control] = RigidTransform.placing(head, foot + distance * away, turn)
    return placed


def _ik_controls(
    target: Target, transforms: dict[str, RigidTransform]
) -> tuple[dict[str, RigidTransform], dict[str, FloatArray]]:
    """The transforms of Rigify's IK controls, and the scales that keep each limb's length."""
    aimed, scales = {}, {}
    for limb, controls in target.controls.ik.items():
        top, _, end = rest = [target.head(role) for role in LIMB_ROLES[limb]]
        carriers = [transforms[target.bones[role]] for role in LIMB_ROLES[limb]]
        upper, lower = np.diff(
            [transform(point) for transform, point in zip(carriers, rest)], axis=0
        )
        turn = rot.between(carriers[0].rotation @ (end - top), upper + lower) @ carriers[0].rotation
        aimed[controls.base] = aimed[controls.pole] = carriers[0].with_rotation(turn, top)
        bend = np.arctan2(length(np.cross(upper, lower)), dot(upper, lower))
        scales[controls.base] = 1 / np.interp(bend, controls.bends, controls.shares)
    return aimed, scales


def _with_root(
    transforms: dict[str, RigidTransform], clip: Clip, target: Target, mode: str
) -> dict[str, RigidTransform]:
    """Adds the transforms of the bones above the hips for one root-motion mode."""
    path, hips = clip.path * leg_scale(clip.motion, target), target.bones["Hips"]
    if mode == "in-place":
        transforms = {bone: transform.shifted(-path) for bone, transform in transforms.items()}
    elif mode != "hips" and target.root != hips:
        transforms[target.root] = RigidTransform(rot.about_z(clip.heading), path)

    still = RigidTransform(rot.about_z(0 * clip.heading), 0 * path)
    above = target.skeleton.lineage(hips)
    if target.standing and above and above[0] in target.controls.body:
        transforms.setdefault(above[0], still)
    # Hips that are connected to their parent cannot travel, so the nearest bone that can does.
    free = [bone for bone in above if bone not in target.controls.fixed]
    if hips in target.controls.fixed:
        turn = transforms.get(free[-1], still).rotation
        transforms[free[-1]] = RigidTransform.placing(
            target.head("Hips"), transforms[hips](target.head("Hips")), turn
        )
    return transforms
