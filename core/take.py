"""A take: everything known about one performance, so that no choice needs the footage again."""

from dataclasses import dataclass, replace

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, IntArray, interpolate, unit
from .body import BONES, OPPOSITE, OPPOSITE_CONTACTS, Body, paired, to_world
from .camera import Camera, Lens
from .evidence import Evidence
from .lifting.candidates import Candidates
from .lifting.proposal import Proposal
from .motion.choices import Choices
from .motion.footing import Footing
from .settings import Settings
from .sightings import shots_of


@dataclass(frozen=True)
class Motion:
    """World space: metres, Z up, the floor at z = 0, starting over the origin."""

    rate: float  # frames a second; frame 0 is the footage's first
    body: Body
    root: FloatArray  # (frames, 3), the hips
    local: FloatArray  # (frames, BONES, 4), continuous quaternions wxyz, each in its parent's axes
    contacts: FloatArray  # (frames, CONTACTS), 0..1

    def rotations(self) -> FloatArray:
        """(frames, BONES, 3, 3) in the world."""
        return to_world(rot.from_quaternion(self.local))

    def places(self) -> FloatArray:
        """(frames, SITES, 3)."""
        return self.root[:, None] + self.body.place(self.rotations())

    def feet_firm(self) -> FloatArray:
        """(frames, 2), 0..1: left and right, by heel or ball."""
        return self.contacts[:, :4].reshape(-1, 2, 2).max(2)

    def heading(self) -> FloatArray:
        """(frames,), radians about Z from facing -Y, unwrapped."""
        hips, shoulders = np.diff(self.places()[:, paired("UpLeg", "Arm").reshape(2, 2)], axis=1)[
            :, 0
        ].swapaxes(0, 1)
        left = -unit(hips) - unit(shoulders)  # these swing against each other in a walk
        return np.unwrap(np.arctan2(left[:, 1], left[:, 0]))

    def __getitem__(self, frames: slice | IntArray) -> "Motion":
        parts = (self.root, self.local, self.contacts)
        return Motion(self.rate, self.body, *(part[frames] for part in parts))

    def turned(self, angle: float) -> "Motion":
        """About the world's Z."""
        turn, local = rot.about_z(np.array(angle)), self.local.copy()
        local[:, 0] = rot.continuous(rot.to_quaternion(turn @ rot.from_quaternion(local[:, 0])))
        return replace(self, root=self.root @ turn.T, local=local)

    def mirrored(self) -> "Motion":
        local = self.local[:, OPPOSITE[: len(BONES)]] * (1, 1, -1, -1)
        root, contacts = self.root * (-1, 1, 1), self.contacts[:, OPPOSITE_CONTACTS]
        return Motion(self.rate, self.body, root, local, contacts)

    def shifted(self, by: FloatArray) -> "Motion":
        return replace(self, root=self.root + by)

    def scaled(self, factor: float) -> "Motion":
        return replace(self, body=self.body.scaled(factor), root=self.root * factor)

    def at(self, frames: FloatArray, rate: float) -> "Motion":
        """On fractional `frames`, which come `rate` a second."""
        if (abs(frames - frames.round()) < 1e-6).all():
            return replace(self[frames.round().astype(int)], rate=rate)
        own = np.arange(len(self.root))
        root, local = (_flowing(values, frames) for values in (self.root, self.local))
        return Motion(rate, self.body, root, unit(local), interpolate(frames, own, self.contacts))


def _flowing(values: FloatArray, frames: FloatArray) -> FloatArray:
    """A cubic that keeps each frame's speed, and stays still between two frames that are alike."""
    steps = np.diff(values, axis=0)
    before, after = np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]])
    slopes = (abs(after) * before + abs(before) * after) / (abs(before) + abs(after) + 1e-12)
    first = frames.astype(int).clip(max=len(steps) - 1)
    share = (frames - first).reshape((-1,) + (1,) * (values.ndim - 1))
    bend = (1 - share) * (slopes[first] - steps[first]) + share * (steps[first] - slopes[first + 1])
    return values[first] + share * steps[first] + share * (1 - share) * bend


@dataclass(frozen=True)
class Take:
    """All but the evidence is on the solver's frames, at `motion.rate`."""

    evidence: Evidence
    settings: Settings
    lens: Lens
    body: Body  # of the standard stature; the motion's has the performer's height
    proposal: Proposal
    candidates: Candidates
    footing: Footing
    camera: Camera
    choices: Choices
    motion: Motion

    def keyed_frames(self, rate: float | None = None) -> FloatArray:
        """The solver's frames at which keys come, `rate` a second. None falls across a cut."""
        rate = rate or self.evidence.fps
        count = round((self.evidence.frame_count - 1) * rate / self.evidence.fps) + 1
        frames = np.minimum(np.arange(count) * self.motion.rate / rate, len(self.candidates) - 1)
        for shot in shots_of(self.evidence)[1:]:
            start, time = shot.frames.start, self.evidence.times[shot.sources.start] - 1e-3
            across = (frames > start - 1) & (frames < start)
            frames[across] = start - (frames[across] < time * self.motion.rate)
        return frames

    def keyed_motion(self, rate: float | None = None) -> Motion:
        """The motion for as long as the footage lasts, at `rate` or else at the footage's own."""
        return self.motion.at(self.keyed_frames(rate), rate or self.evidence.fps)

    def check(self) -> None:
        """Raises ValueError unless its parts fit together."""
        count, motion = shots_of(self.evidence)[-1].frames.stop, self.motion
        arrays = [motion.root, motion.local, motion.contacts]
        for part in (self.proposal, self.footing, self.camera):
            arrays += vars(part).values()
        if not all(
            len(a) == count and np.isfinite(a).all() for a in [*arrays, self.candidates.joints]
        ):
            raise ValueError("a take's arrays must be finite and cover its frames")
