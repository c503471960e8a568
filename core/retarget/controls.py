"""Models a rig's controls and constraints, and converts bone transforms to local channels."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, Framewise
from .skeleton import IDENTITY, OBJECT, RigidTransform, Skeleton


@dataclass(frozen=True)
class Constraint:
    """A constraint on a control, or on a helper bone that a control hangs from."""

    # "parent", "location", "rotation", "aim", or "added", which adds the target's local rotation.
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
    """Rigify's IK controls of one limb, which follow the line from the limb's root to its end."""

    base: str  # sets the limb's swivel; its scale undoes the solver's shrinking
    pole: str
    bends: FloatArray  # increasing, radians
    shares: FloatArray  # of its length that the solver leaves the limb at each of `bends`


@dataclass(frozen=True)
class Controls:
    """Which bones of a rig get keys, and how they inherit from each other."""

    body: dict[str, str]  # the character's bones, without the rig's machinery, and their parents
    # The controls that move as a bone of the body does. Without an entry, it is its own.
    following: dict[str, tuple[str, ...]] = field(default_factory=dict)
    constraints: dict[str, tuple[Constraint, ...]] = field(default_factory=dict)
    ik: dict[int, IkLimb] = field(default_factory=dict)  # by limb
    hinges: dict[int, Hinge] = field(default_factory=dict)  # by limb
    poles: dict[int, Pole] = field(default_factory=dict)  # by limb
    fixed: frozenset[str] = frozenset()  # connected to the parent, so that they cannot shift
    unturned: frozenset[str] = frozenset()  # do not inherit the parent's rotation
    parent_located: frozenset[str] = frozenset()  # location is not along their own axes
    exact_hinges: bool = False  # IK bends the limbs only as they bend at rest, and twists forearms

    def of(self, bone: str) -> tuple[str, ...]:
        """The controls that are keyed to move `bone`."""
        return self.following.get(bone, (bone,))


@dataclass(frozen=True)
class KeyReduction(Framewise):
    """The frames on which a reduced curve has keys, and its tolerance on each frame."""

    keys: BoolArray  # (frames,), true where a frame gets a key
    tolerance: FloatArray  # (frames,), by which the curve may miss a value


@dataclass(frozen=True)
class Channel:
    """One control's local rotation, location and scale. A single frame stands for all."""

    bone: str
    follows: str
    rotation: FloatArray  # (frames, 3, 3)
    location: FloatArray  # (frames, 3), metres
    scale: FloatArray | None = None  # (frames,)
    rotation_keys: KeyReduction | None = None  # in radians; None keys every frame
    location_keys: KeyReduction | None = None  # in metres


def channels(
    skeleton: Skeleton, controls: Controls, transforms: dict[str, RigidTransform]
) -> list[Channel]:
    """The local channels that give every control the transform of the bone that it follows.

    Parents and constraints are compensated for. A control that is itself in `transforms` gets that
    transform instead.
    """
    bones = [bone for bone in transforms if bone in controls.body or bone == OBJECT]
    keyed = {control: bone for bone in bones for control in controls.of(bone)}
    known = (
        {OBJECT: IDENTITY}
        | {control: transforms[bone] for control, bone in keyed.items()}
        | transforms
    )

    def inherited(bone: str) -> RigidTransform:
        transform = actual(skeleton.parents[bone]) if bone != OBJECT else IDENTITY
        if bone in controls.unturned:
            return transform.with_rotation(known[OBJECT].rotation, skeleton.heads[bone])
        return transform

    def actual(bone: str) -> RigidTransform:
        if bone not in known:
            known[bone] = inherited(bone)  # what a cycle of constraints sees
            for constraint in controls.constraints.get(bone, ()):
                known[bone] = constrained(bone, known[bone], constraint)
        return known[bone]

    def added(constraint: Constraint) -> FloatArray:
        axes = skeleton.axes[constraint.to]
        local = (
            axes.T
            @ rot.inverse(inherited(constraint.to).rotation)
            @ actual(constraint.to).rotation
            @ axes
        )
        return rot.partway(local, constraint.influence)

    def constrained(bone: str, transform: RigidTransform, constraint: Constraint) -> RigidTransform:
        if constraint.kind == "parent":
            return actual(constraint.to).after(known[OBJECT].inverse().after(transform))
        if constraint.kind == "added":
            axes = skeleton.axes[bone]
            return transform.with_rotation(
                transform.rotation @ axes @ added(constraint) @ axes.T, skeleton.heads[bone]
            )
        return _apply_constraint(skeleton, bone, transform, constraint, actual(constraint.to))

    found = []
    for control, bone in keyed.items():
        axes, head = skeleton.axes[control], skeleton.heads[control]
        base, transform = inherited(control), known[control]
        constraints = controls.constraints.get(control, ())
        for constraint in (each for each in constraints if each.kind == "parent"):
            base = constrained(control, base, constraint)
        rotation = axes.T @ rot.inverse(base.rotation) @ transform.rotation @ axes
        for constraint in (each for each in constraints[::-1] if each.kind == "added"):
            rotation = rotation @ rot.inverse(added(constraint))
        if control in controls.unturned:
            base = actual(skeleton.parents[control])
        if control in controls.parent_located:
            axes = skeleton.axes[skeleton.parents[control]]
        location = (base.apply_inverse(transform(head)) - head) @ axes
        found.append(Channel(control, bone, rotation.reshape(-1, 3, 3), location.reshape(-1, 3)))
    return found


def _apply_constraint(
    skeleton: Skeleton,
    bone: str,
    transform: RigidTransform,
    constraint: Constraint,
    other: RigidTransform,
) -> RigidTransform:
    """The bone's transform after a location, rotation or aim constraint to the bone `other`."""
    head, axes = skeleton.heads[bone], transform.rotation @ skeleton.axes[bone]
    point = skeleton.heads[constraint.to] + constraint.along * (
        skeleton.tails[constraint.to] - skeleton.heads[constraint.to]
    )
    if constraint.kind == "location":
        return transform.shifted(constraint.influence * (other(point) - transform(head)))
    if constraint.kind == "aim":
        turn = rot.between(axes[..., 1], other(point) - transform(head))
    else:
        turn = other.rotation @ skeleton.axes[constraint.to] @ rot.inverse(axes)
    if not np.isclose(constraint.influence, 1):
        turn = rot.partway(turn, constraint.influence)
    return transform.with_rotation(turn @ transform.rotation, head)
