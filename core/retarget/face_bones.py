"""Finds a rig's eye and jaw bones by name, and turns them as a face's curves say."""

from dataclasses import dataclass

import numpy as np

from ..face.curves import eye_rotations, named
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray
from .bone_map import SIDES
from .controls import Channel
from .families import FILLERS, SIDE_WORDS
from .naming import side_of, words
from .target import Target

_EYES = {"eye", "eyeball", "目"}
_JAWS = {"jaw", "jawroot", "lowerjaw", "あご", "顎"}
_OTHERS = {"upper", "target", "aim", "look", "mch", "dummy", "shadow", "end"}
_DRAWN_EYES = {"目", "adj"}  # MMD's and VRoid's, whose flat irises leave their sockets sooner
_DRAWN_GAZE = 0.4
_JAW_OPEN, _JAW_ASIDE = np.radians([20, 6])  # at a weight of 1


@dataclass(frozen=True)
class FaceBone:
    """An eye or the jaw."""

    bone: str  # that turns
    control: str  # that is keyed. Rigify's eye looks at its control, which circles it.


def _find(target: Target, names: set[str], side: str) -> FaceBone | None:
    def matches(bone: str) -> bool:
        own = [word for word in words(bone) if word not in FILLERS and word not in SIDE_WORDS]
        ends = {"".join(own[-count:]) for count in (1, 2)}
        return side_of(bone) == side and bool(ends & names) and _OTHERS.isdisjoint(own)

    below = target.skeleton.descendants(target.bones["Head"]) if "Head" in target.roles else []
    bone = min(filter(matches, below), key=lambda each: len(words(each)), default=None)
    return FaceBone(bone, bone) if bone else None


def find_eyes(target: Target) -> list[FaceBone]:
    """The left and the right eye, or none."""
    rigify = [FaceBone(f"ORG-eye.{side}", f"eye.{side}") for side in "LR"]
    if all({*vars(eye).values()} <= target.skeleton.heads.keys() for eye in rigify):
        return rigify
    eyes = [eye for side in SIDES if (eye := _find(target, _EYES, side))]
    return eyes if len(eyes) == len(SIDES) else []


def find_jaw(target: Target) -> FaceBone | None:
    if "jaw_master" in target.skeleton.heads:  # Rigify's
        return FaceBone("jaw_master", "jaw_master")
    return _find(target, _JAWS, "")


def eye_channels(target: Target, eyes: list[FaceBone], curves: FloatArray) -> list[Channel]:
    """The channels of the eyes' controls, from curves (frames, CURVES)."""
    return [
        _turning(target, eye, rot.partway(turns, _DRAWN_GAZE if _is_drawn(eye) else 1))
        for eye, turns in zip(eyes, eye_rotations(curves).swapaxes(0, 1))
    ]


def _is_drawn(eye: FaceBone) -> bool:
    return not _DRAWN_EYES.isdisjoint(words(eye.bone))


def jaw_channel(target: Target, jaw: FaceBone, curves: FloatArray) -> Channel:
    """A jaw alone cannot close the lips over an open mouth, so it opens only as far as they do."""
    opened, closed, left, right = curves[:, named("jawOpen", "mouthClose", "jawLeft", "jawRight")].T
    down = rot.from_vector(_JAW_OPEN * (opened - closed).clip(0)[:, None] * rot.X)
    return _turning(target, jaw, rot.about_z(_JAW_ASIDE * (left - right)) @ down)


def _turning(target: Target, part: FaceBone, turns: FloatArray) -> Channel:
    axes, heads = target.skeleton.axes[part.control], target.skeleton.heads
    lever = heads[part.control] - heads[part.bone]
    return Channel(part.control, part.bone, axes.T @ turns @ axes, (turns @ lever - lever) @ axes)
