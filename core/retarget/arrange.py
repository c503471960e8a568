"""Prepares the part of a take that is keyed: resampled, trimmed, mirrored and looped."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import BONES, SKELETON, sites
from ..errors import SolocapError
from ..geometry.arrays import FloatArray, length, smooth
from ..settings import Keying
from ..take.motion import Motion
from ..take.take import Take
from .loop import close, find_cycle, repeated

_PATH_S, _HEADING_S = 0.4, 0.25  # smoothing that leaves a stride's sway to the hips
_UPPER = SKELETON.lineage[: len(BONES), sites("Spine")[0]] > 0


@dataclass(frozen=True)
class Clip:
    """A motion that is ready to be keyed. It starts over the origin."""

    motion: Motion  # a loop is played three times, so that its middle one has no ends
    keyed: slice  # the frames of `motion` that get keys
    path: FloatArray  # (frames, 3), smooth travel on the floor
    heading: FloatArray  # (frames,), the root's smooth turn since the first keyed frame, radians
    first: int  # which of the take's frames, at this rate, is keyed first

    @property
    def frames(self) -> int:
        return self.keyed.stop - self.keyed.start

    @property
    def speed(self) -> float:
        """The mean speed from the first keyed frame to the last, in metres a second."""
        travel = length(self.path[self.keyed.stop - 1] - self.path[self.keyed.start])
        return float(travel * self.motion.rate / max(self.frames - 1, 1))

    def window(self, frames: slice, margin: int) -> "Clip":
        """The clip that keys only `frames`, with a `margin` of frames as context for contacts."""
        start, stop = self.keyed.start + frames.start, self.keyed.start + frames.stop
        seen = slice(max(start - margin, 0), stop + margin)
        keyed = slice(start - seen.start, stop - seen.start)
        first = self.first + frames.start
        return Clip(self.motion[seen], keyed, self.path[seen], self.heading[seen], first)


def arrange(take: Take, keying: Keying, cycle: tuple[int, int] | None = None) -> Clip:
    """Makes the clip that `keying` asks for.

    A loop uses `cycle`, its first and last frame in the take, or else finds the best cycle.
    """
    motion = take.keyed_motion(keying.rate)
    first, last = _trimmed(take, keying, motion)
    if keying.loop:
        first, last = cycle or (first + frame for frame in find_cycle(motion[first : last + 1]))
    motion = motion[first : last + 1]
    motion = _part(motion.mirrored() if keying.mirror else motion, keying.body)
    keyed = slice(0, len(motion.root))
    if keying.loop:
        motion, keyed = repeated(close(motion), 3), slice(last - first, 2 * (last - first) + 1)
    # The origin is where the unedited motion starts, so that no edit shifts the rest of the clip.
    at = round(take.keyed_frames(keying.rate)[first])
    moved = (take.motion.root[at] - take.performance.unedited.root[at]) * (keying.body != "upper")
    origin = motion.root[keyed.start] - moved * (-1 if keying.mirror else 1, 1, 1)
    if take.performance.others is None or keying.loop:  # one of several stays among the others
        motion = motion.shifted(-origin * (1, 1, 0))

    ground, heading = motion.root * (1, 1, 0), np.zeros(len(motion.root))
    if keying.loop:
        path = np.linspace(ground[0], ground[-1], len(ground))
    else:
        path = _smoothed(ground, _PATH_S * motion.rate)
        if keying.root_motion == "root-turn":
            heading = _smoothed(motion.heading(), _HEADING_S * motion.rate)
    return Clip(motion, keyed, path, heading - heading[keyed.start], first)


def _trimmed(take: Take, keying: Keying, motion: Motion) -> tuple[int, int]:
    """The first and last frame of `motion` that lie within the trim."""
    times = take.timeline.footage_seconds(np.arange(len(motion.root)) / motion.rate)
    start, end = keying.trim
    slack = 0.5 * take.timeline.slow_motion / motion.rate
    kept = np.flatnonzero((times > start - slack) & (times < end + slack))
    if not len(kept):
        raise SolocapError(f"the trim keeps nothing of {times[0]:g} to {times[-1]:.4g} seconds")
    return int(kept[0]), int(kept[-1])


def _part(motion: Motion, body: str) -> Motion:
    """The motion of the upper or lower body alone.

    The other half is put at rest, so that the keyed half can be layered over any other.
    """
    if body == "all":
        return motion
    resting = _UPPER if body == "lower" else ~_UPPER
    motion = replace(motion, local=np.where(resting[:, None], (1.0, 0, 0, 0), motion.local))
    if body == "lower":
        return replace(motion, contacts=motion.contacts * (1, 1, 1, 1, 0, 0, 1, 1, 1))
    root = np.broadcast_to(motion.body.rest[0], motion.root.shape)
    return replace(motion, root=root, contacts=0 * motion.contacts)


def _smoothed(values: FloatArray, frames: float) -> FloatArray:
    """Smooths a path over `frames`, keeping the position and velocity of both ends."""
    pad = round(4 * frames) + 1
    widths = [(pad, pad)] + [(0, 0)] * (values.ndim - 1)
    return smooth(np.pad(values, widths, "reflect", reflect_type="odd"), frames)[pad:-pad]
