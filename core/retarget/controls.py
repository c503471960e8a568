"""Which bones get the keys, and their values: each one's move against what it would inherit."""

from dataclasses import dataclass, field

import numpy as np

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray
from ..framewise import Framewise
from .skeleton import OBJECT, STILL, Move, Skeleton


@dataclass(frozen=True)
class Tie:
    """A constraint on a control, or on a helper bone that a control hangs from."""

    # "parent", "location", "rotation", "aim", or "added": the other's local rotation on its own.
    kind: str
    to: str
    influence: float = 1.0  # an added rotation may be inverted or multiplied
    along: float = 0.0  # the point of `to` that counts, from its head (0) to its tail (1)


@dataclass(frozen=True)
class Hinge:
    """The one axis about which IK lets a knee or an elbow turn."""

    bone: str
    axis: int  # of the bone's own
    limits: tuple[float, float]  # radians from rest


@dataclass(frozen=True)
class Pole:
    """An IK constraint's pole target, towards which the solver turns the chain's first bone."""

    control: str
    first: str
    angle: float  # the constraint's Pole Angle: from that bone's X axis towards its Z


@dataclass(frozen=True)
class IkLimb:
    """The IK controls that turn with the line from a limb's root to its end, not with a bone."""

    base: str  # sets the limb's swivel; its scale undoes the solver's shrinking
    pole: str
    bends: FloatArray  # increasing, radians
    shares: FloatArray  # of its length that the solver leaves the limb at each of `bends`


@dataclass(frozen=True)
class Controls:
    body: dict[str, str]  # the character's bones, without the rig's machinery, and their parents
    # The controls that move as a bone of the body does. Without an entry, it is its own.
    following: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ties: dict[str, tuple[Tie, ...]] = field(default_factory=dict)
    ik: dict[int, IkLimb] = field(default_factory=dict)  # by limb
    hinges: dict[int, Hinge] = field(default_factory=dict)  # by limb
    poles: dict[int, Pole] = field(default_factory=dict)  # by limb
    fixed: frozenset[str] = frozenset()  # connected to the parent, so that they cannot shift
    unturned: frozenset[str] = frozenset()  # do not inherit the parent's rotation
    parent_located: frozenset[str] = frozenset()  # location is not along their own axes
    exact_hinges: bool = False  # IK bends the limbs only as they bend at rest, and twists forearms

    def of(self, bone: str) -> tuple[str, ...]:
        return self.following.get(bone, (bone,))


@dataclass(frozen=True)
class Sparse(Framewise):
    """How reduced keys are placed."""

    keys: BoolArray  # (frames,), those that get one
    allowance: FloatArray  # (frames,), by which the curve may miss a value


@dataclass(frozen=True)
class Channel:
    """One control's pose, as Blender counts it. A single frame stands for all."""

    bone: str
    follows: str
    rotation: FloatArray  # (frames, 3, 3)
    location: FloatArray  # (frames, 3), metres
    scale: FloatArray | None = None  # (frames,)
    turns: Sparse | None = None  # in radians; None keys every frame
    shifts: Sparse | None = None  # in metres


def channels(skeleton: Skeleton, controls: Controls, moves: dict[str, Move]) -> list[Channel]:
    """For every control of the bones in `moves`. A control that is in it too has its own move."""
    bones = [bone for bone in moves if bone in controls.body or bone == OBJECT]
    keyed = {control: bone for bone in bones for control in controls.of(bone)}
    known = {OBJECT: STILL} | {control: moves[bone] for control, bone in keyed.items()} | moves

    def inherited(bone: str) -> Move:
        move = actual(skeleton.parents[bone]) if bone != OBJECT else STILL
        if bone in controls.unturned:
            return move.turned_to(known[OBJECT].turn, skeleton.heads[bone])
        return move

    def actual(bone: str) -> Move:
        if bone not in known:
            known[bone] = inherited(bone)  # what a cycle of constraints sees
            for tie in controls.ties.get(bone, ()):
                known[bone] = tied(bone, known[bone], tie)
        return known[bone]

    def added(tie: Tie) -> FloatArray:
        axes = skeleton.axes[tie.to]
        local = axes.T @ rot.inverse(inherited(tie.to).turn) @ actual(tie.to).turn @ axes
        return rot.partway(local, tie.influence)

    def tied(bone: str, move: Move, tie: Tie) -> Move:
        if tie.kind == "parent":
            return actual(tie.to).after(known[OBJECT].inverse().after(move))
        if tie.kind == "added":
            axes = skeleton.axes[bone]
            return move.turned_to(move.turn @ axes @ added(tie) @ axes.T, skeleton.heads[bone])
        return _copying(skeleton, bone, move, tie, actual(tie.to))

    found = []
    for control, bone in keyed.items():
        axes, head = skeleton.axes[control], skeleton.heads[control]
        base, move = inherited(control), known[control]
        ties = controls.ties.get(control, ())
        for tie in (each for each in ties if each.kind == "parent"):
            base = tied(control, base, tie)
        rotation = axes.T @ rot.inverse(base.turn) @ move.turn @ axes
        for tie in (each for each in ties[::-1] if each.kind == "added"):
            rotation = rotation @ rot.inverse(added(tie))
        if control in controls.unturned:
            base = actual(skeleton.parents[control])
        if control in controls.parent_located:
            axes = skeleton.axes[skeleton.parents[control]]
        location = (base.back(move(head)) - head) @ axes
        found.append(Channel(control, bone, rotation.reshape(-1, 3, 3), location.reshape(-1, 3)))
    return found


def _copying(skeleton: Skeleton, bone: str, move: Move, tie: Tie, other: Move) -> Move:
    head, axes = skeleton.heads[bone], move.turn @ skeleton.axes[bone]
    point = skeleton.heads[tie.to] + tie.along * (skeleton.tails[tie.to] - skeleton.heads[tie.to])
    if tie.kind == "location":
        return move.shifted(tie.influence * (other(point) - move(head)))
    if tie.kind == "aim":
        turn = rot.between(axes[..., 1], other(point) - move(head))
    else:
        turn = other.turn @ skeleton.axes[tie.to] @ rot.inverse(axes)
    if not np.isclose(tie.influence, 1):
        turn = rot.partway(turn, tie.influence)
    return move.turned_to(turn @ move.turn, head)
