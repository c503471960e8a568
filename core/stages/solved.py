"""The last stages: from a lifting to the motion of the body, the fingers and the face."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..calibration.alignment import Alignment, CameraPath, align
from ..calibration.lens import PosedShot
from ..evidence.observations import observe
from ..evidence.tracks import Evidence, Shot
from ..face.expressions import solve_face
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, interpolate, length, smooth
from ..hands.fitting import hand_sizes, solve_fingers
from ..lifting.touches import find_touches
from ..motion.objective import objective
from ..motion.optimiser import Convergence, solve
from ..motion.targets import Poses, Targets
from ..search.schedule import Finds
from ..settings import Settings
from ..take.motion import Motion
from ..take.take import Camera, Performance, Take
from .ensemble import Ensemble
from .lifted import Lifted

_OTHER_ANGLE = np.radians(35)  # a cut across which the body turns more is to another camera
_IN_THE_AIR = 0.3  # metres
_DRAFT = Convergence(iterations=3)
_HAND_OVER_FRAMES = (3.0, 30.0)  # over which a view's say fades, and its last shape still counts
_SHARPER = 4  # exponent on the size in the picture, so that the best view all but decides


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
        return self.moved(angle * (abs(angle) > _OTHER_ANGLE), np.append(last.root[0, :2], height))


def solve_body(lifted: Lifted, settings: Settings, ensemble: Ensemble | None) -> Take:
    """The take without edits or details. Each shot is solved alone."""
    evidence, lifting = lifted.evidence, lifted.lifting
    scale = settings.height / float(lifting.body.height) if settings.height else 1.0
    given = ensemble.scaled(1 / scale) if ensemble else None
    parts = [_solve_shot(lifted, shot, settings, given) for shot in evidence.shots]
    for part in parts[1:]:
        part.motion.contacts[0] = 0  # nothing holds across a cut
    parts = parts if ensemble else _chained(parts)
    path = CameraPath.joined([part.path for part in parts])
    path = ensemble.path if ensemble else replace(path, position=path.position * scale)
    alignment = Alignment.joined([part.alignment for part in parts])
    motion = Motion.joined([part.motion for part in parts]).scaled(scale)
    performance = Performance(
        0,
        lifting,
        Finds.none(),
        alignment,
        motion,
        (),
        motion,
        others=ensemble.others if ensemble else None,
    )
    camera = Camera(evidence.recording, lifted.focal, path)
    return Take(evidence.timeline, settings, (camera,), (evidence.track,), (performance,))


def _chained(parts: list[_SolvedShot]) -> list[_SolvedShot]:
    """The shots starting over the origin, and each where the one before ended."""
    chained = [parts[0].moved(0.0, parts[0].motion.root[0] * rot.Z)]
    for part in parts[1:]:
        chained.append(part.after(chained[-1]))
    if lowest := min(part.alignment.floor[0] for part in chained):
        return [part.moved(0.0, part.motion.root[0] - lowest * rot.Z) for part in chained]
    return chained


def _solve_shot(
    lifted: Lifted, shot: Shot, settings: Settings, ensemble: Ensemble | None
) -> _SolvedShot:
    evidence, focal, lifting = lifted.evidence, lifted.focal, lifted.lifting[shot.frames]
    observations, rate = observe(evidence, shot, focal), evidence.timeline.rate
    posed = PosedShot.of(evidence, shot, focal, lifting)
    if ensemble:
        trajectory = posed.trajectory_under(focal, settings.foot_lock, ensemble[shot.frames].path)
        alignment, path = align(trajectory, posed.posed, observations, waits=False)
        alignment = (
            ensemble[shot.frames].kept_apart(alignment)
            if settings.collisions == "on"
            else alignment
        )
    else:
        trajectory = posed.trajectory(focal, settings.foot_lock)
        alignment, path = align(trajectory, posed.posed, observations)
    poses = Poses.unedited(lifting, alignment, find_touches(lifting))
    targets = Targets.of(poses, lifting, alignment, settings, rate)
    convergence = _DRAFT if settings.quality == "draft" else Convergence()
    state = solve(targets.state, objective(targets), convergence=convergence)
    motion = Motion.of(state, targets.firm, lifting.body, rate, targets.touches)
    return _SolvedShot(alignment, path, motion)


def with_details(take: Take) -> Take:
    """The take with its fingers and its face, each from the view that shows it best at the time."""
    smoothing = take.settings.smoothing
    return take.revised(
        fingers=_from_best_view(
            take, lambda own: solve_fingers(own, smoothing.fingers), hand_sizes
        ),
        face=_from_best_view(take, lambda own: solve_face(own, smoothing.face), _face_sizes),
    )


def _face_sizes(evidence: Evidence) -> FloatArray:
    face = evidence.track.face
    return (
        length(face.up) * (face.presence > 0) if face else np.zeros(len(evidence.recording.times))
    )


def _from_best_view(
    take: Take,
    solved: Callable[[Evidence], FloatArray | None],
    sizes: Callable[[Evidence], FloatArray],
) -> FloatArray | None:
    """Blends what is `solved` from each view, by the `sizes` in pixels that it was read at."""
    seconds = take.timeline.seconds(np.arange(len(take.timeline)))
    values, weights = list[FloatArray](), list[FloatArray]()
    for evidence, offset in take.views:
        if (own := solved(evidence)) is None:
            continue
        times = evidence.recording.times + offset
        size = interpolate(seconds, times, sizes(evidence))
        size[(seconds < times[0]) | (seconds > times[-1])] = 0
        now, lately = (smooth(size**_SHARPER, frames) for frames in _HAND_OVER_FRAMES)
        weights.append((now + 1e-3 * lately + 1e-3 * (not weights))[..., None])
        values.append(
            interpolate(seconds, offset + evidence.timeline.seconds(np.arange(len(own))), own)
        )
    if len(values) < 2:
        return values[0] if values else None
    return np.sum(np.multiply(values, weights), 0) / np.sum(weights, 0)
