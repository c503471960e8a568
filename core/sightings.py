"""Evidence on the solver's even beat, as rays that a turning camera does not disturb."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from . import rotations as rot
from .arrays import BoolArray, FloatArray, interpolate, length
from .camera import Lens, track_turns
from .evidence import Evidence, enough_joints
from .framewise import Framewise

_RATE = 30.0  # frames a second that the network was trained around
_SHORTEST = 3  # frames
# Over less than these seconds, or times the usual interval, interpolated points beat a gap.
_STALL_S, _STALL = 0.4, 2.5
_MOVED = 0.15  # of the body's size


def solving_rate(fps: float) -> float:
    """The multiple or whole fraction of the footage's rate that is nearest to 30 a second."""
    factors = np.arange(1, 41)
    rates = np.concatenate([fps / factors, fps * factors])
    return float(rates[abs(np.log(rates / _RATE)).argmin()])


@dataclass(frozen=True)
class Sightings(Framewise):
    """Steady space is the camera space of the footage's first frame."""

    rays: FloatArray  # (frames, POINTS, 3), steady space
    confidence: FloatArray  # (frames, POINTS)
    hints: FloatArray  # (frames, POINTS, HINTS)
    peak_rays: FloatArray  # (frames, 12, PEAKS, 3), from the nearest frame of the footage
    peak_heat: FloatArray  # (frames, 12, PEAKS)
    turns: FloatArray  # (frames, 3, 3), from steady space to each frame's camera space

    @property
    def seen(self) -> BoolArray:
        return enough_joints(self.confidence)


@dataclass(frozen=True)
class Shot:
    """A stretch between cuts."""

    frames: slice  # of the solver; its frame 0 is the footage's first
    sources: slice  # the frames of the evidence

    def sightings(self, evidence: Evidence, lens: Lens) -> tuple[Sightings, FloatArray]:
        """Also the background's straight edges, as rays (edges, 2, 3) in steady space."""
        at = np.arange(self.frames.start, self.frames.stop) / solving_rate(evidence.fps)
        all_turns = track_turns(evidence.background[: self.sources.stop], lens)
        times, turns = evidence.times[self.sources], all_turns[self.sources]
        confidence = evidence.confidence[self.sources]

        def sample(values: FloatArray) -> FloatArray:
            return interpolate(at, times, values)

        # A point is known between two frames that both show it, or right beside one that does.
        known = (confidence > 0) * 1.0
        share = sample(known)
        scale = 1 / np.maximum(share, 1e-9)[..., None]
        rays = sample(lens.rays(evidence.pixels[self.sources]) @ turns * known[..., None]) * scale
        position = sample(np.arange(len(times)))
        nearest = np.rint(position).astype(int)
        stalled = _stalls(times, evidence.pixels[self.sources], confidence)[position.astype(int)]
        filmed = ~stalled | (abs(at - times[nearest]) < 0.5 / solving_rate(evidence.fps))
        peaks = evidence.peaks[self.sources][nearest]
        sightings = Sightings(
            np.where(share[..., None] > 0, rays, rot.Z),
            sample(confidence) * (share > 0.85) * filmed[:, None],
            sample(evidence.hints[self.sources] * known[..., None]) * scale,
            lens.rays(peaks[..., :2]) @ turns[nearest, None],
            peaks[..., 2] * known[nearest, :12, None] * filmed[:, None, None],
            rot.frame(*np.moveaxis(sample(turns)[..., :2], -1, 0)),
        )
        # A jump cut keeps the background, and with it the edges that were last found.
        earlier = evidence.edge_frames[evidence.edge_frames < self.sources.stop]
        own = earlier[earlier >= self.sources.start]
        frame = own.min() if len(own) else earlier.max(initial=0)
        edges = evidence.edges[evidence.edge_frames == frame]
        return sightings, lens.rays(edges) @ all_turns[frame]


def _stalls(times: FloatArray, pixels: FloatArray, confidence: FloatArray) -> BoolArray:
    """(frames,): the next frame comes so late, and finds the body so changed, that it is a gap.

    A body that is found where it was has kept still: some files store nothing while all is still.
    """
    stalls, intervals = np.zeros(len(times), bool), np.diff(times)
    usual = np.median(intervals) if len(intervals) else 0
    for frame in np.flatnonzero(intervals > max(_STALL_S, _STALL * usual)):
        both = (confidence[frame : frame + 2, :12] > 0).all(0)
        before, after = pixels[frame : frame + 2, :12][:, both]
        stalls[frame] = not both.any() or (
            length(after - before).max() > _MOVED * length(np.ptp(before, axis=0))
        )
    return stalls


def shots_of(evidence: Evidence) -> list[Shot]:
    """One in which nobody is seen, or that is too short to solve, is part of its neighbour."""
    rate, seen = solving_rate(evidence.fps), enough_joints(evidence.confidence)
    count = max(
        int(np.ceil((evidence.frame_count - 1) * rate / evidence.fps - 1e-6)) + 1, _SHORTEST
    )
    bounds = [(0, 0)]
    for cut in evidence.cuts.tolist():
        frame, (last_frame, last_cut) = int(np.ceil(evidence.times[cut] * rate - 0.25)), bounds[-1]
        if (
            last_frame + _SHORTEST <= frame <= count - _SHORTEST
            and min(seen[last_cut:cut].sum(), seen[cut:].sum()) >= _SHORTEST
        ):
            bounds.append((frame, cut))
    bounds.append((count, len(seen)))
    return [Shot(slice(a, b), slice(c, d)) for (a, c), (b, d) in pairwise(bounds)]
