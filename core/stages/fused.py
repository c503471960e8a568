"""The stage that adds further cameras to the first one's lifting."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..calibration.alignment import CameraPath
from ..errors import Mismatch, SolocapError
from ..evidence.timeline import Timeline
from ..evidence.tracks import Evidence
from ..geometry import rotations as rot
from ..settings import Settings
from ..take.take import Camera, Take
from ..views.calibration import calibrate
from ..views.fusion import fuse
from ..views.matching import Timing, match
from ..views.view import Placement, View
from .lifted import Lifted, is_seen, lift


@dataclass(frozen=True)
class Footage:
    """A further camera's evidence of the people that it saw."""

    name: str  # for messages
    people: Sequence[Evidence]
    timing: Timing = field(default_factory=Timing)

    @classmethod
    def stored_in(cls, take: Take) -> list["Footage"]:
        """The further cameras that a take already has."""
        return [
            cls(f"view {number}", [evidence], Timing(offset))
            for number, (evidence, offset) in enumerate(take.views[1:], 1)
        ]


@dataclass(frozen=True)
class Fused:
    """One performer as all cameras have them, and the placed views that went into that."""

    lifted: Lifted
    views: Sequence[View] = ()
    placements: Sequence[Placement] = ()

    def added_to(self, take: Take) -> Take:
        """The solved take with each camera, and with the tracks as they were detected."""
        if len(self.views) < 2:
            return take
        seconds, world = self.views[0].seconds, take.camera.path
        first, *paths = (
            view.camera(seconds, own) for view, own in zip(self.views, self.placements)
        )
        turn = rot.nearest((rot.inverse(world.axes) @ first.axes).sum(0))
        scale = take.performance.scale
        shift = (world.position - scale * first.position @ turn.T).mean(0)
        cameras = [
            Camera(
                view.evidence.recording,
                view.focal * own.zoom,
                CameraPath(path.axes, scale * path.position).moved(turn, shift),
                own.offset,
            )
            for view, own, path in zip(self.views[1:], self.placements[1:], paths)
        ]
        tracks = [replace(view.evidence.track, camera=n) for n, view in enumerate(self.views)]
        return replace(take, cameras=(take.camera, *cameras), tracks=(*take.tracks, *tracks))


def with_footage(
    performers: Sequence[Lifted], further: Sequence[Footage], settings: Settings
) -> list[Fused]:
    """Each performer, fused with the same person in every further camera that shows them."""
    if not further:
        return [Fused(each) for each in performers]
    firsts = [_view(each, "the first camera's footage") for each in performers]
    matches = [_matches(firsts, each, settings) for each in further]
    fused, zoom, free_lens = {}, 1.0, not settings.focal
    # Whoever most cameras see settles the first camera's lens.
    for index in sorted(range(len(firsts)), key=lambda i: -sum(i in each for each in matches)):
        found = [(*each[index], own.timing) for each, own in zip(matches, further) if index in each]
        views = [firsts[index], *(view for view, _, _ in found)]
        placements = [replace(Placement.unmoved(), zoom=zoom), *(own for _, own, _ in found)]
        if found:
            free_offsets = [timing.given is None for _, _, timing in found]
            placements = calibrate(views, placements, free_offsets, free_lens)
        zoom, free_lens = placements[0].zoom, False
        evidence, lifting = fuse(views, placements)
        fused[index] = Fused(Lifted(evidence, views[0].focal * zoom, lifting), views, placements)
    return [fused[index] for index in range(len(firsts))]


def _matches(
    firsts: Sequence[View], footage: Footage, settings: Settings
) -> dict[int, tuple[View, Placement]]:
    rate = firsts[0].evidence.timeline.rate
    people = [
        replace(each, timeline=Timeline.spanning(each.recording.times, rate))
        for each in footage.people
    ]
    try:
        if not (people := [each for each in people if is_seen(each)]):
            raise Mismatch("no person was found")
        lifted = lift(people, replace(settings, focal=None), lambda _: None)
        return match(firsts, [_view(each, footage.name) for each in lifted], footage.timing)
    except Mismatch as error:
        raise Mismatch(f"{footage.name}: {error}") from error


def _view(lifted: Lifted, name: str) -> View:
    evidence = lifted.evidence
    if len(evidence.shots) > 1:
        cut = evidence.timeline.footage_seconds(
            evidence.timeline.seconds(evidence.shots[1].frames.start)
        )
        raise SolocapError(f"{name} has a cut at {cut:.1f} s; views must each be a single shot")
    return View.of(evidence, lifted.focal, lifted.lifting)
