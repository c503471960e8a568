"""From evidence to a take."""

from collections.abc import Callable

from .body import JOINTS
from .camera import Lens
from .errors import SolocapError
from .evidence import Evidence, enough_joints
from .lens_estimate import USUAL_FOCAL, Glance, Sight
from .lifting.bases import edge_lengths
from .lifting.candidates import Candidates, find_candidates
from .lifting.proportions import fit_body
from .lifting.proposal import Proposal
from .lifting.proposing import propose
from .motion.choices import Choices
from .search.campaign import Lifting, frames_to_search, search_frames
from .settings import Settings
from .sightings import shots_of
from .take import Take
from .world import in_the_world

STAGES = ("lens", "proposal", "candidates", "search", "motion")


def solve(
    evidence: Evidence,
    settings: Settings,
    begin: Callable[[str], None] = lambda _: None,
    choices: Choices | None = None,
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
        evidence,
        settings,
        Lens(focal, evidence.image_size),
        body,
        proposal,
        candidates,
        choices or Choices(),
    )
