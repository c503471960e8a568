"""From evidence to a take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import rotations as rot
from .arrays import FloatArray
from .body import JOINTS, Body
from .camera import Camera, Lens
from .errors import SolocapError
from .evidence import Evidence, enough_joints
from .lens_estimate import USUAL_FOCAL, Glance, Sight
from .lifting.bases import edge_lengths
from .lifting.candidates import Candidates, find_candidates
from .lifting.proportions import fit_body
from .lifting.proposal import Proposal
from .lifting.proposing import propose
from .motion.choices import Choices
from .motion.chosen import choose
from .motion.contacts import firmness
from .motion.figure import Figure
from .motion.footing import Footing, goals_for
from .motion.whole_clip import fit
from .search.campaign import Lifting, frames_to_search, search_frames
from .settings import Settings
from .sightings import Shot, shots_of, solving_rate
from .take import Motion, Take

STAGES = ("lens", "proposal", "candidates", "search", "motion")
_OTHER_ANGLE = np.radians(35)  # a cut across which the body turns more is to another camera


def solve(
    evidence: Evidence,
    settings: Settings,
    begin: Callable[[str], None] = lambda _: None,
    choices: Choices = Choices(),
) -> Take:
    """`begin` is told the name of each of `STAGES` as it starts."""
    if not enough_joints(evidence.confidence).any():
        raise SolocapError("no person was found")
    begin("lens")
    shots = shots_of(evidence)
    glances = [Glance.at(evidence, shot, settings.focal or USUAL_FOCAL) for shot in shots]
    clearest = max(glances, key=lambda glance: glance.figure.seen.sum())
    focal = settings.focal or clearest.focal(settings.foot_lock)
    ups = [glance.place(focal, settings.foot_lock).axes[2] for glance in glances]
    begin("proposal")
    sights = [Sight.of(evidence, shot, focal) for shot in shots]
    proposals = [
        propose(sight.sightings, up, settings.quality != "draft") for sight, up in zip(sights, ups)
    ]
    begin("candidates")
    body = fit_body(Proposal.joined(proposals))
    lengths = edge_lengths(body.rest[JOINTS])
    liftings = [
        Lifting(
            s.sightings,
            s.view,
            up,
            lengths,
            p,
            find_candidates(p, s.view, s.sightings, up, lengths),
        )
        for p, s, up in zip(proposals, sights, ups)
    ]
    begin("search")
    search = "off" if (settings.quality, settings.search) == ("draft", "auto") else settings.search
    photograph = len(evidence.times) == 1
    liftings = [
        search_frames(each, [0] if photograph else frames_to_search(each, search))
        for each in liftings
    ]
    begin("motion")
    proposal = Proposal.joined([each.proposal for each in liftings])
    candidates = Candidates.joined([each.candidates for each in liftings])
    return in_the_world(
        evidence, settings, Lens(focal, evidence.image_size), body, proposal, candidates, choices
    )


@dataclass(frozen=True)
class _Solved:
    footing: Footing
    camera: Camera
    motion: Motion

    def moved(self, angle: float, to: FloatArray) -> "_Solved":
        """Turned about Z, and starting over the point `to`."""
        turn, motion = rot.about_z(np.array(angle)), self.motion.turned(angle)
        shift = (to - motion.root[0]) * (1, 1, 0)
        footing, camera = self.footing, self.camera
        return _Solved(
            Footing(
                turn @ footing.axes,
                footing.centre @ turn.T + shift,
                footing.grounded,
                footing.confidence,
            ),
            Camera(camera.axes @ turn.T, camera.position @ turn.T + shift),
            motion.shifted(shift),
        )


def in_the_world(
    evidence: Evidence,
    settings: Settings,
    lens: Lens,
    body: Body,
    proposal: Proposal,
    candidates: Candidates,
    choices: Choices,
) -> Take:
    """Each shot is solved alone, and starts where the last one ended."""
    parts: list[_Solved] = []
    for shot in shots_of(evidence):
        part = _solve_shot(
            evidence, shot, settings, lens, body, proposal[shot.frames], candidates, choices
        )
        angle, start = 0.0, np.zeros(3)
        if parts:
            last = parts[-1].motion[-1:]
            angle = (last.heading()[0] - part.motion[:1].heading()[0] + np.pi) % (2 * np.pi) - np.pi
            angle, start = angle * (abs(angle) > _OTHER_ANGLE), last.root[0]
            part.motion.contacts[0] = 0  # nothing holds across a cut
        parts.append(part.moved(angle, start))
    scale = settings.height / float(body.height) if settings.height else 1.0
    camera = Camera.joined([part.camera for part in parts])
    return Take(
        evidence,
        settings,
        lens,
        body,
        proposal,
        candidates,
        Footing.joined([part.footing for part in parts]),
        Camera(camera.axes, camera.position * scale),
        choices,
        _joined([part.motion for part in parts]).scaled(scale),
    )


def _joined(motions: Sequence[Motion]) -> Motion:
    root, local, contacts = (
        np.concatenate([getattr(m, n) for m in motions]) for n in ("root", "local", "contacts")
    )
    return Motion(motions[0].rate, motions[0].body, root, rot.continuous(local), contacts)


def _solve_shot(
    evidence: Evidence,
    shot: Shot,
    settings: Settings,
    lens: Lens,
    body: Body,
    proposal: Proposal,
    candidates: Candidates,
    choices: Choices,
) -> _Solved:
    """The shot is placed as it was first seen, so that a choice changes nothing beyond its range."""
    sight, rate = Sight.of(evidence, shot, lens.focal), solving_rate(evidence.fps)
    first, firm = candidates.fitted[shot.frames].astype(float), firmness(proposal.contacts)
    figure = Figure.of(body, first, proposal, firm, sight.sightings.seen, rate)
    placement = sight.place(figure, proposal, settings.foot_lock, travels=True)
    footing = Footing(
        placement.axes @ rot.inverse(sight.view.axes),
        placement.centre,
        np.where(firm > 0, placement.grounded / firm.clip(1e-9), -1.0),
        sight.sightings.confidence[:, : len(JOINTS)],
    )
    goals = goals_for(
        choose(candidates, firm, choices, shot.frames), proposal, footing, body, settings.foot_lock
    )
    root, local = fit(goals, body, rate, settings.smoothing, settings.quality)
    camera = Camera(sight.sightings.turns @ placement.axes.T, placement.camera)
    return _Solved(
        footing,
        camera,
        Motion(rate, body, root, rot.continuous(rot.to_quaternion(local)), goals.firm.clip(max=1)),
    )
