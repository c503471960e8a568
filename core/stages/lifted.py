"""The first stages: from one camera's evidence to its lens, and to each performer's lifting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..calibration.lens import USUAL_FOCAL, PosedShot
from ..errors import SolocapError
from ..evidence.camera import Lens
from ..evidence.observations import observe
from ..evidence.tracks import Evidence
from ..face.pose import head_orientations
from ..geometry.arrays import FloatArray
from ..hands.fitting import palm_orientations
from ..lifting.anatomy import fit_body
from ..lifting.doubt import find_doubt
from ..lifting.fitting import ImagePoints, Lifting
from ..lifting.network import Proposal
from ..lifting.orientations import with_orientations
from ..lifting.proposal import propose
from ..lifting.selection import select_sides
from ..settings import Settings

Begin = Callable[[str], None]  # is told the name of each stage as it starts


@dataclass(frozen=True)
class Lifted:
    """One performer's poses, before they have a place in the world."""

    evidence: Evidence
    focal: float
    lifting: Lifting


def is_seen(evidence: Evidence) -> bool:
    return any(observe(evidence, shot, USUAL_FOCAL).seen.any() for shot in evidence.shots)


def lift(performers: Sequence[Evidence], settings: Settings, begin: Begin) -> list[Lifted]:
    """Lifts the performers that one camera saw. They all have a say in its lens."""
    for each in (each for each in performers if not is_seen(each)):
        several = len(performers) > 1
        raise SolocapError(
            f"person {each.track.person} was not found" if several else "no person was found"
        )
    begin("lens")
    quick = [
        [PosedShot.quickly(each, shot, settings.focal or USUAL_FOCAL) for shot in each.shots]
        for each in performers
    ]
    focal = settings.focal or _common_focal(quick, settings.foot_lock)
    return [
        _lift(each, focal, [shot.up(focal, settings.foot_lock) for shot in shots], settings, begin)
        for each, shots in zip(performers, quick)
    ]


def _common_focal(quick: Sequence[Sequence[PosedShot]], footsteps: bool) -> float:
    """The mean of what each performer's clearest shot says."""
    clearest = [max(shots, key=lambda shot: shot.posed.seen.sum()) for shots in quick]
    weights = [shot.posed.seen.sum() ** 2 + 1 for shot in clearest]
    return float(np.average([shot.focal(footsteps) for shot in clearest], weights=weights))


def _lift(
    evidence: Evidence, focal: float, ups: Sequence[FloatArray], settings: Settings, begin: Begin
) -> Lifted:
    begin("proposal")
    lens, track = Lens(focal, evidence.recording.image_size), evidence.track
    measured = palm_orientations(track.hands, lens) if track.hands else []
    measured += [head_orientations(track.face, lens)] if track.face else []
    proposals, images, doubts = [], [], []
    for shot, up in zip(evidence.shots, ups):
        seen = select_sides(observe(evidence, shot, focal))
        proposal = propose(seen, up, settings.quality != "draft", settings.posture)
        for each in measured:
            proposal = with_orientations(proposal, each, evidence, shot, seen)
        proposals.append(proposal)
        images.append(ImagePoints.of(proposal, seen.virtual_camera(), seen.confidence))
        doubts.append(find_doubt(proposal, seen, up))
    begin("lifting")
    whole, doubt = Proposal.joined(proposals), np.concatenate(doubts)
    lifting = Lifting.of(fit_body(whole), whole, ImagePoints.joined(images), doubt)
    return Lifted(evidence, focal, lifting)
