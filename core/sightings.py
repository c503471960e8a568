"""Evidence on the solver's even beat, as rays that a turning camera does not disturb."""

from dataclasses import dataclass

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, interpolate
from .camera import Lens, track_turns
from .evidence import Evidence

_RATE = 30.0  # frames a second that the network was trained around


def solving_rate(fps: float) -> float:
    """The multiple or whole fraction of the footage's rate that is nearest to 30 a second."""
    factors = np.arange(1, 41)
    rates = np.concatenate([fps / factors, fps * factors])
    return float(rates[abs(np.log(rates / _RATE)).argmin()])


@dataclass(frozen=True)
class Sightings:
    """Steady space is the camera space of the first frame."""

    rate: float  # frames a second; frame 0 is the footage's first
    rays: FloatArray  # (frames, POINTS, 3), steady space
    confidence: FloatArray  # (frames, POINTS)
    hints: FloatArray  # (frames, POINTS, HINTS)
    turns: FloatArray  # (frames, 3, 3), from steady space to each frame's camera space
    edges: FloatArray  # (edges, 2, 3), steady space

    @classmethod
    def of(cls, evidence: Evidence, lens: Lens) -> "Sightings":
        rate = solving_rate(evidence.fps)
        count = int(np.ceil((evidence.frame_count - 1) * rate / evidence.fps - 1e-6)) + 1
        at = np.arange(max(count, 3)) / rate
        turns = track_turns(evidence.background, lens)

        def sample(values: FloatArray) -> FloatArray:
            return interpolate(at, evidence.times, values)

        # A point is known between two frames that both show it, or right beside one that does.
        known = (evidence.confidence > 0) * 1.0
        share = sample(known)
        scale = 1 / np.maximum(share, 1e-9)[..., None]
        rays = sample(lens.rays(evidence.pixels) @ turns * known[..., None]) * scale
        return cls(
            rate,
            np.where(share[..., None] > 0, rays, rot.Z),
            sample(evidence.confidence) * (share > 0.85),
            sample(evidence.hints * known[..., None]) * scale,
            rot.nearest(sample(turns)),
            lens.rays(evidence.edges) @ turns[evidence.edge_frame],
        )
