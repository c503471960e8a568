"""Capture: from evidence to takes, one stage after another, and from a take to another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .editing.picks import with_search
from .editing.revise import with_edits
from .errors import SolocapError
from .evidence.keypoints import enough_joints
from .evidence.tracks import Evidence
from .geometry.arrays import FloatArray
from .search.schedule import Finds, frames_to_search
from .settings import MOST_VIEWS, Settings
from .stages.ensemble import Ensemble, find_ensemble
from .stages.fused import Footage, Fused, with_footage
from .stages.lifted import Begin, Lifted, lift
from .stages.solved import solve_body, with_details
from .take.edits import Adjustment, Edit
from .take.take import Take

STAGES = ("lens", "proposal", "lifting", "motion", "search")


def capture(evidence: Evidence, settings: Settings) -> Take:
    """Solves the take of one performer, seen by one camera."""
    return capture_all([evidence], [], settings)[0]


def capture_all(
    performers: Sequence[Evidence],
    further: Sequence[Footage],
    settings: Settings,
    begin: Begin = lambda _: None,
) -> list[Take]:
    """Solves a take for each of the first camera's performers, all in one world.

    `begin` is told the name of each of `STAGES` as it starts.
    """
    fused = with_footage(lift(performers, settings, begin), further, settings)
    begin("motion")
    parts: Sequence[tuple[Settings, Ensemble | None]] = [(settings, None)]
    if len(fused) > 1:
        parts = find_ensemble([each.lifted for each in fused], settings)
    takes = [_solved(each, *part) for each, part in zip(fused, parts)]
    begin("search")
    return [_searched(take) for take in takes]


def with_settings(take: Take, settings: Settings) -> Take:
    """Solves a take again, with its edits. Only another lens or posture repeats lifting."""
    old = take.performance
    if (settings.focal, settings.posture) != (take.settings.focal, take.settings.posture):
        return _captured_again(take, settings)
    if replace(settings, search=take.settings.search) == take.settings:
        return _searched(replace(take, settings=settings).revised(finds=Finds.none()))
    lifted = Lifted(take.evidence, take.camera.focal, old.lifting)
    new = solve_body(lifted, settings, _ensemble(take, settings))
    views = [each.scaled(new.performance.scale / old.scale) for each in take.cameras[1:]]
    new = with_details(replace(new, cameras=(new.camera, *views), tracks=take.tracks))
    new = (
        new.revised(finds=old.finds) if settings.search == take.settings.search else _searched(new)
    )
    return with_edits(new, old.edits)[0]


def with_views(take: Take, further: Sequence[Footage]) -> Take:
    """Solves a take again, with its edits and with more cameras."""
    if len(take.cameras) - 1 + len(further) > MOST_VIEWS:
        raise SolocapError(f"a take can have {MOST_VIEWS} views besides the first")
    return _captured_again(take, take.settings, further)


def with_identities_swapped(one: Take, other: Take, seconds: float) -> tuple[Take, Take]:
    """Two performers' takes, in which each goes on as the other from this time on.

    Edits stay with the motion that they were made on.
    """
    times, ours, theirs = (
        one.camera.recording.times,
        one.performance.others,
        other.performance.others,
    )
    same = np.array_equal(times, other.camera.recording.times)
    if not same or ours is None or theirs is None or ours.shape != theirs.shape:
        raise SolocapError("these two takes were not captured together")
    if len(one.cameras) > 1 or len(other.cameras) > 1:
        raise SolocapError("takes with a second view cannot be swapped; swap before you add it")
    source, frame = (
        int(np.searchsorted(times, seconds - 1e-4)),
        one.timeline.frame(seconds),
    )

    def later(edit: Edit) -> bool:
        return not isinstance(edit, Adjustment) and edit.start + edit.end >= 2 * seconds

    def going_on_as(own: Take, new: Take, company: Sequence[FloatArray]) -> Take:
        edits = [each for each in own.performance.edits if not later(each)]
        edits += filter(later, new.performance.edits)
        swapped = replace(own, tracks=(own.evidence.track.going_on_as(new.evidence.track, source),))
        places = np.concatenate([company[0][:frame], company[1][frame:]])
        return _captured_again(swapped.revised(edits=tuple(edits), others=places), own.settings)

    return going_on_as(one, other, [ours, theirs]), going_on_as(other, one, [theirs, ours])


def _solved(fused: Fused, settings: Settings, ensemble: Ensemble | None) -> Take:
    return with_details(fused.added_to(solve_body(fused.lifted, settings, ensemble)))


def _ensemble(take: Take, settings: Settings) -> Ensemble | None:
    """The take's part in its ensemble, which is scaled along with another height."""
    if (others := take.performance.others) is None:
        return None
    height = settings.height or take.performance.lifting.body.height
    return Ensemble(take.camera.path, others).scaled(float(height / take.motion.body.height))


def _captured_again(take: Take, settings: Settings, further: Sequence[Footage] = ()) -> Take:
    """The take from its tracks, with its edits. One of an ensemble keeps the ensemble's camera."""
    ensemble = _ensemble(take, settings)
    lifting = replace(settings, focal=settings.focal or take.camera.focal) if ensemble else settings
    lifted = lift([take.views[0][0]], lifting, lambda _: None)
    [fused] = with_footage(lifted, [*Footage.stored_in(take), *further], lifting)
    return with_edits(_searched(_solved(fused, settings, ensemble)), take.performance.edits)[0]


def _searched(take: Take) -> Take:
    search = take.settings.search
    if len(take.camera.recording.times) == 1:  # a photograph
        return with_search(take, [0])
    if (take.settings.quality, search) == ("draft", "auto"):
        return take
    lifting, detected = take.performance.lifting, bool(take.evidence.track.visibility_depth.any())
    seen = enough_joints(lifting.image.confidence)
    return with_search(take, frames_to_search(search, seen, lifting.doubt, detected))
