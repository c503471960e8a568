"""A motion: one body's root and bone rotations on each frame, in the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..body import BONES, FOOT_CONTACTS, OPPOSITE, OPPOSITE_CONTACTS, SKELETON, Body, paired
from ..face.curves import MIRRORED
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, IntArray, interpolate, unit
from ..geometry.skeleton import State


@dataclass(frozen=True)
class Motion:
    """A body's motion in metres, with Z up and the floor at z = 0. It starts over the origin."""

    rate: float  # frames a second; frame 0 is the footage's first
    body: Body
    root: FloatArray  # (frames, 3), the hips
    local: FloatArray  # (frames, BONES, 4), continuous quaternions wxyz, each in its parent's axes
    contacts: FloatArray  # (frames, CONTACTS), 0..1
    touches: FloatArray | None = None  # (frames, TOUCHES), 0..1; None if the body is not solid
    # A take keeps these apart from its motion, which has them only when it is about to be keyed.
    fingers: FloatArray | None = None  # (frames, sides, angles of the hand's skeleton)
    face: FloatArray | None = None  # (frames, curves)

    @classmethod
    def of(
        cls,
        state: State,
        contacts: FloatArray,
        body: Body,
        rate: float,
        touches: FloatArray | None = None,
    ) -> "Motion":
        local = rot.continuous(rot.to_quaternion(state.local))
        touches = None if touches is None else touches.clip(max=1)
        return cls(rate, body, state.root, local, contacts.clip(max=1), touches)

    @classmethod
    def joined(cls, parts: Sequence["Motion"]) -> "Motion":
        root, local, contacts = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("root", "local", "contacts")
        )
        solid = [part.touches for part in parts if part.touches is not None]
        touches = np.concatenate(solid) if solid else None
        local = rot.continuous(local)
        return replace(parts[0], root=root, local=local, contacts=contacts, touches=touches)

    def state(self) -> State:
        """The motion as the solver holds it."""
        return State.of(SKELETON, self.body.offsets, self.root, rot.from_quaternion(self.local))

    def rotations(self) -> FloatArray:
        """The bones' rotations (frames, BONES, 3, 3) in the world."""
        return SKELETON.to_world(rot.from_quaternion(self.local))

    def places(self) -> FloatArray:
        """The sites' positions (frames, SITES, 3) in the world."""
        return self.root[:, None] + self.body.place(self.rotations())

    def feet_firm(self) -> FloatArray:
        """How firmly each foot (frames, 2) is planted, by its heel or its ball."""
        return self.contacts[:, FOOT_CONTACTS].max(2)

    def heading(self) -> FloatArray:
        """The way the body faces (frames,), in radians about Z from -Y, unwrapped."""
        places = self.places()
        hips, shoulders = (np.diff(places[:, paired(n)], axis=1)[:, 0] for n in ("UpLeg", "Arm"))
        left = -unit(hips) - unit(shoulders)  # these swing against each other in a walk
        return np.unwrap(np.arctan2(left[:, 1], left[:, 0]))

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, frames: slice | IntArray) -> "Motion":
        parts = (self.root, self.local, self.contacts)
        details = self.details(lambda values: values[frames])
        return Motion(self.rate, self.body, *(part[frames] for part in parts), **details)

    def details(self, change: Callable[[FloatArray], FloatArray]) -> dict[str, Any]:
        """Whichever of touches, fingers and face it has, by name and each with a `change` made."""
        each = {"touches": self.touches, "fingers": self.fingers, "face": self.face}
        return {name: change(values) for name, values in each.items() if values is not None}

    def assign(self, frames: slice | BoolArray, part: "Motion") -> None:
        """Writes `part` into these frames, in place."""
        self.root[frames], self.local[frames] = part.root, part.local
        self.contacts[frames] = part.contacts
        if self.touches is not None and part.touches is not None:
            self.touches[frames] = part.touches

    def turned(self, angle: float) -> "Motion":
        """The motion turned about the world's Z."""
        turn, local = rot.about_z(np.array(angle)), self.local.copy()
        local[:, 0] = rot.continuous(rot.to_quaternion(turn @ rot.from_quaternion(local[:, 0])))
        return replace(self, root=self.root @ turn.T, local=local)

    def mirrored(self) -> "Motion":
        local = self.local[:, OPPOSITE[: len(BONES)]] * (1, 1, -1, -1)
        root, contacts = self.root * (-1, 1, 1), self.contacts[:, OPPOSITE_CONTACTS]
        fingers = None if self.fingers is None else self.fingers[:, ::-1]
        touches = None if self.touches is None else self.touches[:, ::-1]
        face = None if self.face is None else self.face[:, MIRRORED]
        details: dict[str, Any] = {"touches": touches, "fingers": fingers, "face": face}
        return replace(self, root=root, local=local, contacts=contacts, **details)

    def shifted(self, by: FloatArray) -> "Motion":
        return replace(self, root=self.root + by)

    def scaled(self, factor: float) -> "Motion":
        return replace(self, body=self.body.scaled(factor), root=self.root * factor)

    def at(self, frames: FloatArray, rate: float) -> "Motion":
        """Resamples the motion on fractional `frames`, which come `rate` a second."""
        if (abs(frames - frames.round()) < 1e-6).all():
            return replace(self[frames.round().astype(int)], rate=rate)
        own = np.arange(len(self.root))
        root, local = (_monotone_cubic(values, frames) for values in (self.root, self.local))
        contacts = interpolate(frames, own, self.contacts)
        details = self.details(lambda values: _monotone_cubic(values, frames))
        return Motion(rate, self.body, root, unit(local), contacts, **details)


def _monotone_cubic(values: FloatArray, frames: FloatArray) -> FloatArray:
    """Cubic interpolation that never overshoots, so a planted foot stays still."""
    steps = np.diff(values, axis=0)
    before, after = np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]])
    slopes = (abs(after) * before + abs(before) * after) / (abs(before) + abs(after) + 1e-12)
    first = frames.astype(int).clip(max=len(steps) - 1)
    share = (frames - first).reshape((-1,) + (1,) * (values.ndim - 1))
    bend = (1 - share) * (slopes[first] - steps[first]) + share * (steps[first] - slopes[first + 1])
    return values[first] + share * steps[first] + share * (1 - share) * bend
