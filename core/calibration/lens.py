"""The initial calibration of a shot: a quick estimate of its focal length and its up direction."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from ..evidence.camera import Lens, has_parallax, pan_cost
from ..evidence.keypoints import JOINT_KEYPOINTS
from ..evidence.observations import edge_rays, observe
from ..evidence.tracks import Evidence, Shot
from ..geometry.arrays import FloatArray, centred
from ..lifting.anatomy import fit_body
from ..lifting.fitting import Lifting
from ..lifting.network import Proposal
from ..lifting.posing import PosedBody
from ..lifting.proposal import propose
from ..lifting.selection import select_sides
from .alignment import CameraPath
from .gravity import Gravity, find_gravity
from .trajectory import Trajectory, find_trajectory, on_level_ground

USUAL_FOCAL, _FOCAL_SPREAD = 32.0, 0.35  # millimetres, and log
_FOCAL_RANGE = (12.0, 200.0)
_KNOWN_UP = np.full(2, 1e-4)  # radians
_TRAVELS = 1.0  # metres
_ENOUGH_FRAMES = 600


@dataclass(frozen=True)
class PosedShot:
    """A shot whose poses are known, and can be placed in the world through any lens."""

    evidence: Evidence
    shot: Shot
    proposal: Proposal
    posed: PosedBody

    @classmethod
    def of(cls, evidence: Evidence, shot: Shot, focal: float, lifting: Lifting) -> "PosedShot":
        """The shot in the poses of its `lifting`."""
        seen, rate = observe(evidence, shot, focal).seen, evidence.timeline.rate
        posed = PosedBody.of(lifting.body, lifting.joints, lifting.proposal, seen, rate)
        return cls(evidence, shot, lifting.proposal, posed)

    @classmethod
    def quickly(cls, evidence: Evidence, shot: Shot, focal: float) -> "PosedShot":
        """Poses the best-seen 20 seconds of a shot, without knowing which way is up."""
        shot = _best_seen(evidence, shot)
        observations = select_sides(observe(evidence, shot, focal))
        proposal = propose(observations, None, thorough=False)
        joints, rate = centred(proposal.joints), evidence.timeline.rate
        posed = PosedBody.of(fit_body(proposal), joints, proposal, observations.seen, rate)
        return cls(evidence, shot, proposal, posed)

    def trajectory(self, focal: float, footsteps: bool, travels: bool = True) -> Trajectory:
        camera = observe(self.evidence, self.shot, focal).virtual_camera()
        edges = edge_rays(self.evidence.recording, self.shot, focal)
        gravity = find_gravity(self.proposal, camera, self.posed.seen, edges)
        found = find_trajectory(self.posed, self.proposal, camera, gravity, footsteps, travels)
        level = travels and self.has_parallax(focal)
        return on_level_ground(found, self.posed, camera) if level else found

    def trajectory_under(self, focal: float, footsteps: bool, path: CameraPath) -> Trajectory:
        """The trajectory in a world where the camera's path is known, but for its height."""
        observations = observe(self.evidence, self.shot, focal)
        camera, seen = observations.virtual_camera(), np.flatnonzero(self.posed.seen)
        at = seen[len(seen) // 2]
        gravity = Gravity(path.axes[at].T @ observations.camera_rotations[at], _KNOWN_UP, 0.0)
        start, travel = (
            path.position[at] * (1, 1, 0),
            (path.position - path.position[at]) * (1, 1, 0),
        )
        found = find_trajectory(self.posed, self.proposal, camera, gravity, footsteps, travel)
        found = replace(found, centre=found.centre + start, camera=found.camera + start)
        return on_level_ground(found, self.posed, camera) if self.has_parallax(focal) else found

    def has_parallax(self, focal: float) -> bool:
        """Whether the background shows that the camera travels."""
        recording = self.evidence.recording
        lens = Lens(focal, recording.image_size)
        return has_parallax(recording.homographies[self.shot.sources], lens)

    def up(self, focal: float, footsteps: bool) -> FloatArray:
        """The up direction in the stabilised frame."""
        return self.trajectory(focal, footsteps).axes[2]

    def focal(self, footsteps: bool) -> float:
        """The focal length with which footsteps, the floor, up and any pan agree best."""
        # Footsteps say nothing of the lens if the camera goes along with them.
        travel = np.ptp(self.trajectory(USUAL_FOCAL, footsteps).camera, axis=0).max()
        footsteps &= bool(travel <= _TRAVELS)
        recording = self.evidence.recording

        def cost(log_focal: float) -> float:
            lens = Lens(np.exp(log_focal), recording.image_size)
            prior = ((log_focal - np.log(USUAL_FOCAL)) / _FOCAL_SPREAD) ** 2
            pan = pan_cost(recording.homographies[self.shot.sources], lens)
            return self.trajectory(lens.focal, footsteps, False).cost + pan + prior

        best = minimize_scalar(cost, bounds=np.log(_FOCAL_RANGE), options={"xatol": 0.04})
        return float(np.exp(best.x))


def _best_seen(evidence: Evidence, shot: Shot) -> Shot:
    if shot.frames.stop - shot.frames.start <= _ENOUGH_FRAMES:
        return shot
    times, timeline = evidence.recording.times[shot.sources], evidence.timeline
    confidence = evidence.track.confidence[shot.sources, JOINT_KEYPOINTS]
    totals = np.append(0, confidence.sum(1).cumsum())
    ends = np.searchsorted(times, times + timeline.seconds(_ENOUGH_FRAMES))
    start = timeline.frame(times[(totals[ends] - totals[:-1]).argmax()])
    start = min(max(start, shot.frames.start), shot.frames.stop - _ENOUGH_FRAMES)
    return replace(shot, frames=slice(start, start + _ENOUGH_FRAMES))
