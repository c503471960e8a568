"""Capture: from evidence to a take, one stage after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .calibration.alignment import Alignment, CameraPath, align
from .calibration.lens import USUAL_FOCAL, PosedShot
from .editing.picks import with_search
from .editing.revise import with_edits
from .errors import SolocapError
from .evidence.camera import Lens
from .evidence.keypoints import enough_joints
from .evidence.observations import observe
from .evidence.tracks import Evidence, Shot
from .face.expressions import solve_face
from .face.pose import head_orientations
from .geometry import rotations as rot
from .geometry.arrays import FloatArray
from .hands.fitting import Hands, solve_hands
from .lifting.anatomy import fit_body
from .lifting.doubt import find_doubt
from .lifting.fitting import ImagePoints, Lifting
from .lifting.network import Proposal
from .lifting.orientations import Orientations, with_orientations
from .lifting.posing import PosedBody
from .lifting.proposal import propose
from .lifting.selection import select_sides
from .lifting.touches import find_touches
from .motion.objective import objective
from .motion.optimiser import Convergence, solve
from .motion.targets import Poses, Targets
from .search.schedule import Finds, frames_to_search
from .settings import Settings, Smoothing
from .take.motion import Motion
from .take.take import Camera, Performance, Take

STAGES = ("lens", "proposal", "lifting", "motion", "search")

_OTHER_ANGLE = np.radians(35)  # a cut across which the body turns more is to another camera
_IN_THE_AIR = 0.3  # metres
_DRAFT = Convergence(iterations=3)


def capture(
    evidence: Evidence, settings: Settings, begin: Callable[[str], None] = lambda _: None
) -> Take:
    """Solves a take. `begin` is told the name of each of `STAGES` as it starts."""
    if not any(observe(evidence, shot, USUAL_FOCAL).seen.any() for shot in evidence.shots):
        raise SolocapError("no person was found")
    begin("lens")
    quick = [PosedShot.quickly(evidence, s, settings.focal or USUAL_FOCAL) for s in evidence.shots]
    clearest = max(quick, key=lambda each: each.posed.seen.sum())
    focal = settings.focal or clearest.focal(settings.foot_lock)
    ups = [each.up(focal, settings.foot_lock) for each in quick]
    details = _Details.of(evidence, focal, settings.smoothing)
    lifting = _lift(evidence, focal, ups, details.orientations(), settings, begin)
    begin("motion")
    take = details.added_to(_solve(evidence, settings, focal, lifting, Finds.none()))
    begin("search")
    return _searched(take)


def with_settings(take: Take, settings: Settings) -> Take:
    """Solves a take again, with its edits. Only another lens or posture repeats lifting."""
    old = take.performance
    if (settings.focal, settings.posture) != (take.settings.focal, take.settings.posture):
        new = capture(take.evidence, settings)
    elif replace(settings, search=take.settings.search) == take.settings:
        return _searched(replace(take, settings=settings).revised(finds=Finds.none()))
    else:
        same_search = settings.search == take.settings.search
        new = _solve(take.evidence, settings, take.camera.focal, old.lifting, old.finds)
        new = _Details.of(take.evidence, take.camera.focal, settings.smoothing).added_to(new)
        new = new if same_search else _searched(new.revised(finds=Finds.none()))
    return with_edits(new, old.edits)[0]


@dataclass(frozen=True)
class _Details:
    """What close crops have shown of the performer."""

    hands: Hands | None
    face: FloatArray | None
    head: Orientations | None

    @classmethod
    def of(cls, evidence: Evidence, focal: float, smoothing: Smoothing) -> "_Details":
        lens = Lens(focal, evidence.recording.image_size)
        hands, face = solve_hands(evidence, lens, smoothing.fingers), evidence.track.face
        head = head_orientations(face, lens) if face else None
        return cls(hands, solve_face(evidence, smoothing.face), head)

    def orientations(self) -> list[Orientations]:
        hands = self.hands.orientations() if self.hands else []
        return [*hands, self.head] if self.head else hands

    def added_to(self, take: Take) -> Take:
        return take.revised(fingers=self.hands.fingers if self.hands else None, face=self.face)


def _lift(
    evidence: Evidence,
    focal: float,
    ups: Sequence[FloatArray],
    measured: Sequence[Orientations],
    settings: Settings,
    begin: Callable[[str], None],
) -> Lifting:
    begin("proposal")
    shots = [select_sides(observe(evidence, shot, focal)) for shot in evidence.shots]
    thorough = settings.quality != "draft"
    proposals = [propose(seen, up, thorough, settings.posture) for seen, up in zip(shots, ups)]
    for each in measured:
        proposals = [
            with_orientations(proposal, each, evidence, shot, seen)
            for proposal, shot, seen in zip(proposals, evidence.shots, shots)
        ]
    begin("lifting")
    whole = Proposal.joined(proposals)
    images, doubts = [], []
    for seen, proposal, up in zip(shots, proposals, ups):
        images.append(ImagePoints.of(proposal, seen.virtual_camera(), seen.confidence))
        doubts.append(find_doubt(proposal, seen, up))
    return Lifting.of(fit_body(whole), whole, ImagePoints.joined(images), np.concatenate(doubts))


def _searched(take: Take) -> Take:
    search = take.settings.search
    if len(take.camera.recording.times) == 1:  # a photograph
        return with_search(take, [0])
    if (take.settings.quality, search) == ("draft", "auto"):
        return take
    lifting, detected = take.performance.lifting, bool(take.evidence.track.visibility_depth.any())
    seen = enough_joints(lifting.image.confidence)
    return with_search(take, frames_to_search(search, seen, lifting.doubt, detected))


@dataclass(frozen=True)
class _SolvedShot:
    alignment: Alignment
    path: CameraPath
    motion: Motion

    def moved(self, angle: float, to: FloatArray) -> "_SolvedShot":
        """The shot turned about Z, and starting at the point `to`."""
        turn, motion = rot.about_z(np.array(angle)), self.motion.turned(angle)
        shift = to - motion.root[0]
        return _SolvedShot(
            self.alignment.moved(turn, shift), self.path.moved(turn, shift), motion.shifted(shift)
        )

    def after(self, earlier: "_SolvedShot") -> "_SolvedShot":
        """The shot going on from where `earlier` ends. Floors differ only for a body in the air."""
        last, first = earlier.motion[-1:], self.motion[:1]
        angle = (last.heading()[0] - first.heading()[0] + np.pi) % (2 * np.pi) - np.pi
        floor = earlier.alignment.floor[-1]
        lowest = max(last.places()[..., 2].min() - floor, first.places()[..., 2].min())
        height = last.root[0, 2] if lowest > _IN_THE_AIR else first.root[0, 2] + floor
        self.motion.contacts[0] = 0  # nothing holds across a cut
        return self.moved(angle * (abs(angle) > _OTHER_ANGLE), np.append(last.root[0, :2], height))


def _solve(
    evidence: Evidence, settings: Settings, focal: float, lifting: Lifting, finds: Finds
) -> Take:
    """The take without edits. Each shot is solved alone, and starts where the last one ended."""
    parts: list[_SolvedShot] = []
    for shot in evidence.shots:
        part = _solve_shot(evidence, shot, settings, focal, lifting[shot.frames])
        start = part.motion.root[0] * rot.Z
        parts.append(part.after(parts[-1]) if parts else part.moved(0.0, start))
    if lowest := min(part.alignment.floor[0] for part in parts):
        parts = [part.moved(0.0, part.motion.root[0] - lowest * rot.Z) for part in parts]
    scale = settings.height / float(lifting.body.height) if settings.height else 1.0
    path = CameraPath.joined([part.path for part in parts])
    camera = Camera(evidence.recording, focal, replace(path, position=path.position * scale))
    alignment = Alignment.joined([part.alignment for part in parts])
    motion = Motion.joined([part.motion for part in parts]).scaled(scale)
    performance = Performance(0, lifting, finds, alignment, motion, (), motion)
    return Take(evidence.timeline, settings, (camera,), (evidence.track,), (performance,))


def _solve_shot(
    evidence: Evidence, shot: Shot, settings: Settings, focal: float, lifting: Lifting
) -> _SolvedShot:
    observations, rate = observe(evidence, shot, focal), evidence.timeline.rate
    proposal, joints = lifting.proposal, lifting.joints
    posed = PosedBody.of(lifting.body, joints, proposal, observations.seen, rate)
    trajectory = PosedShot(evidence, shot, proposal, posed).trajectory(focal, settings.foot_lock)
    alignment, path = align(trajectory, posed, observations)
    poses = Poses.unedited(lifting, alignment, find_touches(lifting))
    targets = Targets.of(poses, lifting, alignment, settings, rate)
    convergence = _DRAFT if settings.quality == "draft" else Convergence()
    state = solve(targets.state, objective(targets), convergence=convergence)
    motion = Motion.of(state, targets.firm, lifting.body, rate, targets.touches)
    return _SolvedShot(alignment, path, motion)
