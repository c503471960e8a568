"""A take: everything known about one performance, so that no choice needs the footage again."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import Akima1DInterpolator

from . import rotations as rot
from .arrays import FloatArray, IntArray, interpolate
from .body import Body, to_world
from .camera import Camera
from .evidence import Evidence
from .lifting.candidates import Candidates
from .lifting.proposal import Proposal
from .motion.selection import Pick
from .settings import Settings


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

    def resampled(self, rate: float, frames: int) -> "Motion":
        times = np.arange(len(self.root)) / self.rate
        at = np.minimum(np.arange(frames) / rate, times[-1])
        root, local = (
            Akima1DInterpolator(times, v, method="makima")(at) for v in (self.root, self.local)
        )
        local /= np.linalg.norm(local, axis=-1, keepdims=True)
        return Motion(rate, self.body, root, local, interpolate(at, times, self.contacts))


@dataclass(frozen=True)
class Take:
    """All but the evidence is on the solver's frames, at `motion.rate`."""

    evidence: Evidence
    settings: Settings
    proposal: Proposal
    candidates: Candidates
    picks: tuple[Pick, ...]
    selection: IntArray  # (frames,), the candidate in use
    camera: Camera
    motion: Motion

    def keyed_motion(self, rate: float | None = None) -> Motion:
        """The motion for as long as the footage lasts, at `rate` or else at the footage's own."""
        rate = rate or self.evidence.fps
        frames = round((self.evidence.frame_count - 1) * rate / self.evidence.fps) + 1
        return self.motion.resampled(rate, frames)

    def frame_at(self, seconds: float) -> int:
        return min(max(round(seconds * self.motion.rate), 0), len(self.selection) - 1)
