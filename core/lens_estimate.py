"""A first, quick look at a shot: which way is up, and what lens it was filmed with."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from .arrays import FloatArray
from .camera import Lens, pan_misfit
from .evidence import Evidence
from .lifting.bases import centred
from .lifting.proportions import fit_body
from .lifting.proposal import Proposal
from .lifting.proposing import propose
from .lifting.view import View, aim_at
from .motion.contacts import firmness
from .motion.figure import Figure
from .motion.gravity import find_gravity
from .motion.placement import Placement, place
from .sightings import Shot, Sightings, solving_rate

USUAL_FOCAL, _FOCAL_SPREAD = 32.0, 0.35  # millimetres, and log
_FOCAL_RANGE = (12.0, 200.0)
_TRAVELS = 1.0  # metres
_ENOUGH_FRAMES = 600


@dataclass(frozen=True)
class Sight:
    """One shot's evidence as seen through one lens."""

    sightings: Sightings
    edges: FloatArray
    view: View

    @classmethod
    def of(cls, evidence: Evidence, shot: Shot, focal: float) -> "Sight":
        sightings, edges = shot.sightings(evidence, Lens(focal, evidence.image_size))
        return cls(sightings, edges, aim_at(sightings.rays, sightings.confidence, sightings.turns))

    def place(
        self, figure: Figure, proposal: Proposal, footsteps: bool, travels: bool
    ) -> Placement:
        gravity = find_gravity(proposal, self.view, self.sightings.seen, self.edges)
        return place(figure, proposal, self.view, gravity, footsteps, travels)


@dataclass(frozen=True)
class Glance:
    """The best-seen 20 seconds of a shot, posed with a usual lens."""

    evidence: Evidence
    shot: Shot
    proposal: Proposal
    figure: Figure

    @classmethod
    def at(cls, evidence: Evidence, shot: Shot, focal: float) -> "Glance":
        rate = solving_rate(evidence.fps)
        if shot.frames.stop - shot.frames.start > _ENOUGH_FRAMES:
            times = evidence.times[shot.sources]
            totals = np.append(0, evidence.confidence[shot.sources, :12].sum(1).cumsum())
            ends = np.searchsorted(times, times + _ENOUGH_FRAMES / rate)
            first = int((totals[ends] - totals[:-1]).argmax())
            start = min(
                max(round(times[first] * rate), shot.frames.start),
                shot.frames.stop - _ENOUGH_FRAMES,
            )
            shot = replace(shot, frames=slice(start, start + _ENOUGH_FRAMES))
        sightings = Sight.of(evidence, shot, focal).sightings
        proposal = propose(sightings, None, thorough=False)
        figure = Figure.of(
            fit_body(proposal),
            centred(proposal.joints),
            proposal,
            firmness(proposal.contacts),
            sightings.seen,
            rate,
        )
        return cls(evidence, shot, proposal, figure)

    def place(self, focal: float, footsteps: bool, travels: bool = True) -> Placement:
        sight = Sight.of(self.evidence, self.shot, focal)
        return sight.place(self.figure, self.proposal, footsteps, travels)

    def focal(self, footsteps: bool) -> float:
        """The lens with which footsteps, the floor, up and any pan agree best."""
        # Footsteps say nothing of the lens if the camera goes along with them.
        footsteps &= bool(
            np.ptp(self.place(USUAL_FOCAL, footsteps).camera, axis=0).max() <= _TRAVELS
        )
        background = self.evidence.background[self.shot.sources]

        def misfit(log_focal: float) -> float:
            lens = Lens(np.exp(log_focal), self.evidence.image_size)
            unusual = ((log_focal - np.log(USUAL_FOCAL)) / _FOCAL_SPREAD) ** 2
            return (
                self.place(lens.focal, footsteps, False).misfit
                + pan_misfit(background, lens)
                + unusual
            )

        best = minimize_scalar(misfit, bounds=np.log(_FOCAL_RANGE), options={"xatol": 0.04})
        return float(np.exp(best.x))
