"""From candidates to a motion: each shot is placed and solved, and the shots are joined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import rotations as rot
from .arrays import FloatArray, ease, runs, smooth
from .body import JOINTS, Body
from .camera import Camera, Lens
from .evidence import Evidence
from .lens_estimate import Sight
from .lifting.candidates import Candidates
from .lifting.proposal import Proposal
from .lifting.unseen import resting_shares
from .motion.choices import Choices
from .motion.chosen import choose
from .motion.contacts import CLEARANCE, firmness
from .motion.figure import Figure
from .motion.footing import Footing, goals_for
from .motion.whole_clip import fit
from .settings import Settings
from .sightings import Shot, shots_of, solving_rate
from .take import Motion, Take

_OTHER_ANGLE = np.radians(35)  # a cut across which the body turns more is to another camera
_IN_THE_AIR = 0.3  # metres
_GONE_S, _EASE_S = 1.5, 0.15


@dataclass(frozen=True)
class _Solved:
    footing: Footing
    camera: Camera
    motion: Motion

    def moved(self, angle: float, to: FloatArray) -> "_Solved":
        """Turned about Z, and starting at the point `to`."""
        turn, motion = rot.about_z(np.array(angle)), self.motion.turned(angle)
        shift, footing = to - motion.root[0], self.footing
        centre, floor = footing.centre @ turn.T + shift * (1, 1, 0), footing.floor + shift[2]
        return _Solved(
            replace(footing, axes=turn @ footing.axes, centre=centre, floor=floor),
            Camera(self.camera.axes @ turn.T, self.camera.position @ turn.T + shift),
            motion.shifted(shift),
        )

    def after(self, earlier: "_Solved") -> "_Solved":
        """Going on from where `earlier` ends. Only a body in the air shows that floors differ."""
        last, first = earlier.motion[-1:], self.motion[:1]
        angle = (last.heading()[0] - first.heading()[0] + np.pi) % (2 * np.pi) - np.pi
        floor = earlier.footing.floor[-1]
        flying = (
            max(last.places()[..., 2].min() - floor, first.places()[..., 2].min()) > _IN_THE_AIR
        )
        height = last.root[0, 2] if flying else first.root[0, 2] + floor
        self.motion.contacts[0] = 0  # nothing holds across a cut
        return self.moved(angle * (abs(angle) > _OTHER_ANGLE), np.append(last.root[0, :2], height))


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
        parts.append(
            part.after(parts[-1]) if parts else part.moved(0.0, part.motion.root[0] * rot.Z)
        )
    lowest = min(part.footing.floor[0] for part in parts)
    if lowest:
        parts = [part.moved(0.0, part.motion.root[0] - lowest * rot.Z) for part in parts]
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
    """It is placed as it was first seen, so that a choice changes nothing beyond its range."""
    sight, rate = Sight.of(evidence, shot, lens.focal), solving_rate(evidence.fps)
    first, firm = candidates.fitted[shot.frames].astype(float), firmness(proposal.contacts)
    figure = Figure.of(body, first, proposal, firm, sight.sightings.seen, rate)
    placement = sight.place(figure, proposal, settings.foot_lock, travels=True)
    axes = placement.axes @ rot.inverse(sight.view.axes)
    shift = _unseen_shift(placement.centre, figure, axes, sight.sightings.confidence)
    footing = Footing(
        axes,
        placement.centre + shift,
        np.zeros(len(first)),
        np.where(firm > 0, placement.grounded / firm.clip(1e-9), -1.0),
        sight.sightings.confidence[:, : len(JOINTS)],
    )
    goals = goals_for(
        choose(candidates, firm, choices, shot.frames), proposal, footing, body, settings.foot_lock
    )
    root, local = fit(goals, body, rate, settings.smoothing, settings.quality)
    camera = Camera(sight.sightings.turns @ placement.axes.T, placement.camera + shift)
    return _Solved(
        footing,
        camera,
        Motion(rate, body, root, rot.continuous(rot.to_quaternion(local)), goals.firm.clip(max=1)),
    )


def _unseen_shift(
    centre: FloatArray, figure: Figure, axes: FloatArray, confidence: FloatArray
) -> FloatArray:
    """The body stands still while it is long gone, and on the floor while its legs are unseen."""
    gone = np.zeros(len(centre))
    for gap in runs(~figure.seen):
        gone[gap] = gap.stop - gap.start > _GONE_S * figure.rate
    steps = (
        np.diff(centre, axis=0, prepend=centre[:1]) * smooth(gone, _EASE_S * figure.rate)[:, None]
    )
    shift = -steps.cumsum(0) * (1, 1, 0)
    lowest = centre[:, 2] + ((figure.sites @ rot.inverse(axes))[..., 2] - CLEARANCE).min(1)
    legless = resting_shares(confidence)[:, ::2].min(1)
    shift[:, 2] = -lowest * np.maximum(legless, ease(2 * smooth(gone, _EASE_S * figure.rate) - 1))
    return shift
