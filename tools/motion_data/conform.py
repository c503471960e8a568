"""Carries a recording from its own skeleton onto the standard body."""

import re

import numpy as np
from scipy.special import softmax

from solocap.core.body import (
    BONES,
    HINGE_AXES,
    JOINTS,
    LIMBS,
    SIDES,
    Body,
    bend_limbs,
    paired,
    sites,
)
from solocap.core.errors import SolocapError
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, dot, length, ramp, smooth, unit

from .sources import RATE, Recording

_TRUNK = sites("Hips", "Spine", "Spine1", "Spine2", "Neck", "Head")
_ENOUGH_FRAMES = 20
_STRAIGHTEST = np.radians([2, 6, 2, 6])  # per limb, what a subject's least bend ought to be
_MOST_EXCESS = np.radians(17)


def conform(recording: Recording) -> tuple[FloatArray, FloatArray]:
    """The hips' path (frames, 3) and world rotations (frames, BONES, 3, 3)."""
    body, source = Body.standard(), _find_bones(recording)
    world, places = _pose(recording, recording.local, recording.root)
    _, (rest,) = _pose(recording, np.eye(3) + 0 * recording.local[:1], np.zeros((1, 3)))
    rest, places = rest[source], places[:, source]
    left, right = paired("UpLeg")
    facing = rot.frame(rest[left] - rest[right], rest[_TRUNK[-1]] - rest[0])
    facing = rot.nearest(facing.round()) @ rot.inverse(rot.frame(rot.X, rot.Z))
    rotations = world[:, source] @ facing

    # The source may rest with its arms down or its legs apart.
    lower = (rest[LIMBS[:, 2]] - rest[LIMBS[:, 1]]) @ facing
    rotations[:, LIMBS] = (
        rotations[:, LIMBS] @ rot.between(body.offsets[LIMBS[:, 2]], lower)[:, None]
    )
    hinges = _hinges(rotations[:, LIMBS[:, 0]], places[:, LIMBS])
    rotations[:, LIMBS[:, :2]] = bend_limbs(places[:, LIMBS], hinges, trust=0.15)

    places = places * _leg(body.rest) / _leg(rest)
    _level_feet(rotations, places)
    _straighten_trunk(rotations, places)
    hips = paired("UpLeg")
    root = places[:, hips].mean(1) - body.place(rotations)[:, hips].mean(1)
    # Marker fits leave many subjects standing with knees bent by 30 degrees. A network would learn
    # that crouch, and give it to everyone who faces the camera.
    excess = np.percentile(_bends(rotations), 3, axis=0) - _STRAIGHTEST
    return root + _extend_limbs(rotations, excess.clip(0, _MOST_EXCESS)), rotations


def _bends(rotations: FloatArray) -> FloatArray:
    upper, lower = (rotations[..., LIMBS[:, i], :, :] for i in range(2))
    return rot.twist(rot.inverse(upper) @ lower, HINGE_AXES)


def _extend_limbs(rotations: FloatArray, excess: FloatArray) -> FloatArray:
    """Straightens the limbs in place, and returns the shift of the hips that keeps the feet put.

    `rotations` are (..., frames, BONES, 3, 3). A limb that is nearly straight opens by `excess`
    (..., limbs) radians, a bent one by less, and none beyond straight.
    """
    before = Body.standard().place(rotations)[..., paired("Foot"), :]
    bend = _bends(rotations)
    opening = np.minimum(excess * ramp(bend, 2.0, 0.6), 0.8 * bend.clip(0))
    half = rot.from_vector(opening[..., None] / 2 * HINGE_AXES)
    rotations[..., LIMBS[:, 0], :, :] @= half
    rotations[..., LIMBS[:, 1], :, :] @= rot.inverse(half)
    moved = Body.standard().place(rotations)[..., paired("Foot"), :] - before
    return -smooth((moved * softmax(-before[..., 2:] / 0.05, axis=-2)).sum(-2), 2, axis=-2)


def _find_bones(recording: Recording) -> list[int]:
    """The source joint of each of `BONES`. Names find the extremities; the hierarchy, the rest."""
    names = [re.sub(r".*:|^def-|[^a-z0-9]", "", name.lower()) for name in recording.names]

    def chain(*aliases: str) -> list[int]:
        known = [names.index(alias) for alias in aliases if alias in names]
        if not known:
            raise SolocapError(f"{recording.subject}: no joint named {' or '.join(aliases)}")
        path = known[:1]
        while recording.parents[path[0]] >= 0:
            path.insert(0, int(recording.parents[path[0]]))
        return [joint for joint in path if not re.search("twist|roll", names[joint])]

    found: dict[str, int] = {}
    for side in SIDES:
        word = side.lower()
        arm, leg = (
            chain(word + joint, word + end, word[0] + end, end + word[0])
            for joint, end in (("wrist", "hand"), ("ankle", "foot"))
        )
        toes = [*np.flatnonzero(recording.parents == leg[-1]), leg[-1]]
        parts = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
        found |= {side + part: joint for part, joint in zip(parts, arm[-4:] + leg[-3:] + toes)}
    head = chain("head")
    spine = [joint for joint in head if joint in arm]
    picks = np.linspace(0, len(spine) - 1, 4).round().astype(int)
    trunk = [*(spine[i] for i in picks), head[-2], head[-1]]
    found |= {BONES[bone]: joint for bone, joint in zip(_TRUNK, trunk)}
    return [found[bone] for bone in BONES]


def _pose(
    recording: Recording, local: FloatArray, root: FloatArray
) -> tuple[FloatArray, FloatArray]:
    world, places = local.copy(), np.repeat(root[:, None], local.shape[1], 1).astype(float)
    for joint, parent in enumerate(recording.parents[1:], 1):
        world[:, joint] = world[:, parent] @ local[:, joint]
        places[:, joint] = places[:, parent] + world[:, parent] @ recording.offsets[joint]
    return world, places


def _leg(places: FloatArray) -> float:
    return float(length(np.diff(places[JOINTS[:3]], axis=0)).sum())


def _hinges(upper: FloatArray, joints: FloatArray) -> FloatArray:
    """Each limb's usual hinge, carried by its upper bone. Skeletons differ in where they put it."""
    directions = unit(np.diff(joints, axis=-2))
    shown = rot.rotate(rot.inverse(upper), np.cross(directions[..., 0, :], directions[..., 1, :]))
    return rot.rotate(upper, unit(shown.mean(0) + 0.01 * HINGE_AXES))


def _level(rotations: FloatArray, when: BoolArray) -> FloatArray:
    """The correction after which a bone is typically upright in the given frames."""
    if when.sum() < _ENOUGH_FRAMES:
        return np.eye(3)
    return rot.between(rot.Z, np.median(rotations[when, 2], axis=0))


def _level_feet(rotations: FloatArray, places: FloatArray) -> None:
    """Markers sit differently on every subject, but a foot that bears weight is flat."""
    for foot, toe in zip(paired("Foot"), paired("ToeBase")):
        still = length(np.gradient(places[:, foot], axis=0)) * RATE < 0.15
        planted = still & (rotations[:, foot - 1, 2, 2] > 0.95)
        for bone in (foot, toe):
            rotations[:, bone] = rotations[:, bone] @ _level(rotations[:, bone], planted)


def _straighten_trunk(rotations: FloatArray, places: FloatArray) -> None:
    """Makes the subject's usual stance the rest pose, and keeps the lean from hips to shoulders."""

    def trunk(points: FloatArray) -> FloatArray:
        return unit(points[:, paired("Arm")].mean(1) - points[:, paired("UpLeg")].mean(1))

    upright = (trunk(places)[:, 2] > 0.97) & (rotations[:, paired("UpLeg"), 2, 2].min(1) > 0.85)
    for bone in _TRUNK:
        correction = _level(rotations[:, bone], upright)
        rotations[:, bone] = rotations[:, bone] @ correction
        if BONES[bone] == "Spine2":
            rotations[:, paired("Shoulder")] = rotations[:, paired("Shoulder")] @ correction
    chest, head = rotations[:, BONES.index("Spine2")], rotations[:, _TRUNK[-1]]
    yaw = np.median(np.arctan2(dot(head[..., 0], chest[..., 1]), dot(head[..., 0], chest[..., 0])))
    rotations[:, _TRUNK[-2:]] = rotations[:, _TRUNK[-2:]] @ rot.from_vector(-yaw * rot.Z)
    lean = rot.between(trunk(Body.standard().place(rotations)), trunk(places))
    leaning = np.concatenate([_TRUNK[:4], paired("Shoulder")])
    rotations[:, leaning] = lean[:, None] @ rotations[:, leaning]
