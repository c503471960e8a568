"""The stage that gives several performers one camera, one floor and one scale.

A picture does not tell a tall person from a near one, but the floor does, since the camera is
equally high above everyone's feet. That gives the ratio of their heights, and where each stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import least_squares

from ..calibration.alignment import Alignment, CameraPath
from ..calibration.gravity import level_axes
from ..calibration.lens import PosedShot
from ..calibration.trajectory import Trajectory
from ..evidence.observations import observe
from ..evidence.tracks import Shot
from ..geometry.arrays import FloatArray, dot, length, runs, smooth, unit
from ..settings import HEIGHTS, Settings
from .lifted import Lifted

_FLOOR, _TILT, _STATURE = 0.03, 0.025, 0.07  # expected errors: metres, radians and a log
_FEWEST_FRAMES = 3
_APART = 0.36  # metres between the centres of two bodies, at the least
_GIVE_WAY_FRAMES = 6


@dataclass(frozen=True)
class Ensemble:
    """What one performer's solve takes as given, in metres of the common world."""

    path: CameraPath
    others: FloatArray  # (frames, performers, 3), the centres of the other bodies

    def scaled(self, factor: float) -> "Ensemble":
        return Ensemble(
            replace(self.path, position=factor * self.path.position), factor * self.others
        )

    def __getitem__(self, frames: slice) -> "Ensemble":
        return Ensemble(self.path[frames], self.others[frames])

    def kept_apart(self, alignment: Alignment) -> Alignment:
        """The alignment with the body moved half of the way out of any other body.

        It moves along the line of sight, where its place is least sure.
        """
        sight = unit((alignment.centre - self.path.position) * (1, 1, 0))
        shifts = np.zeros(len(sight))
        for other in self.others.swapaxes(0, 1):
            apart = alignment.centre - other
            along = dot(apart, sight)
            across = length(apart - along[:, None] * sight)
            needed = np.sqrt((_APART**2 - across**2).clip(0))
            depths = np.zeros(len(sight))
            for run in runs(abs(along) < needed):
                depths[run] = (np.sign(along[run].sum()) * needed[run] - along[run]) / 2
            for side in (1, -1):
                shifts += side * maximum_filter1d((side * depths).clip(0), 2 * _GIVE_WAY_FRAMES + 1)
        shifts = smooth(shifts, _GIVE_WAY_FRAMES / 2)
        return replace(alignment, centre=alignment.centre + shifts[:, None] * sight)


def find_ensemble(
    performers: Sequence[Lifted], settings: Settings
) -> list[tuple[Settings, Ensemble]]:
    """Each performer's settings, which now have their height, and their part in the ensemble.

    A given height is the first performer's. Without one, the tallest is an average adult.
    """
    shots = max((each.evidence.shots for each in performers), key=len)
    found = [_SharedShot.of(performers, shot, settings.foot_lock) for shot in shots]
    logs = np.average([each.logs for each in found], 0, [each.weights + 1e-9 for each in found])
    statures = np.array([each.lifting.body.height for each in performers])
    heights = statures * np.exp(logs - logs.max())
    heights = (heights * (settings.height or heights[0]) / heights[0]).clip(*HEIGHTS).round(3)

    paths, centres, last = [], [], np.zeros(3)
    for each in found:
        path, own = each.placed(heights / statures, settings.foot_lock)
        shift = (last - np.nanmean(own[0], 0)) * (1, 1, 0)
        paths.append(path.moved(np.eye(3), shift))
        centres.append(own + shift)
        last = np.nanmean(centres[-1][-1], 0)
    path, everyone = CameraPath.joined(paths), np.nan_to_num(np.concatenate(centres), nan=1e3)
    return [
        (replace(settings, height=float(height)), Ensemble(path, np.delete(everyone, index, 1)))
        for index, height in enumerate(heights)
    ]


@dataclass(frozen=True)
class _SharedShot:
    """One shot, with the up direction and the performers' sizes that suit its floor best."""

    posed: dict[int, PosedShot]  # by performer, of those who are in it
    trajectories: dict[int, Trajectory]  # as each has it alone
    focal: float
    up: FloatArray  # in the stabilised frame
    logs: FloatArray  # (performers,), of each one's size over the standard
    weights: FloatArray  # (performers,), the frames that each is seen on

    @classmethod
    def of(cls, performers: Sequence[Lifted], shot: Shot, footsteps: bool) -> "_SharedShot":
        focal = performers[0].focal
        weights = np.array([observe(each.evidence, shot, focal).seen.sum() for each in performers])
        present = np.flatnonzero(weights >= min(_FEWEST_FRAMES, weights.max())).tolist()
        posed = {
            i: PosedShot.of(performers[i].evidence, shot, focal, performers[i].lifting[shot.frames])
            for i in present
        }
        found = {
            i: own.trajectory(focal, footsteps, own.has_parallax(focal)) for i, own in posed.items()
        }
        ups = np.array([each.axes[2] for each in found.values()])
        feet = np.array(
            [
                (own.centre * (1, 1, 0) - own.camera)[posed[i].posed.seen].mean(0) @ own.axes
                for i, own in found.items()
            ]
        )
        say, logs = np.sqrt(weights[present] / weights.max())[:, None], np.zeros(len(performers))

        def residuals(unknowns: FloatArray) -> FloatArray:
            up, sizes = unit(unknowns[:3]), unknowns[3:]
            heights = np.exp(sizes) * (feet @ up)
            tilts = say * (unknowns[:3] - ups) / _TILT
            return np.hstack([(heights - heights.mean()) / _FLOOR, tilts.ravel(), sizes / _STATURE])

        start = np.append(unit(ups.sum(0)), logs[present])
        solved = least_squares(residuals, start, loss="soft_l1").x
        logs[present] = solved[3:]
        return cls(posed, found, focal, unit(solved[:3]), logs, 1.0 * weights)

    def placed(self, scales: FloatArray, footsteps: bool) -> tuple[CameraPath, FloatArray]:
        """The camera's path and everyone's centres (frames, performers, 3); NaN for the absent."""
        lead = int(self.weights.argmax())
        shot, axes = self.posed[lead], level_axes(self.up)
        rotations = observe(shot.evidence, shot.shot, self.focal).camera_rotations
        path = CameraPath(rotations @ axes.T, scales[lead] * self.trajectories[lead].camera)
        centres = np.full((len(path), len(scales), 3), np.nan)
        for index, own in self.posed.items():
            given = replace(path, position=path.position / scales[index])
            found = own.trajectory_under(self.focal, footsteps, given)
            centres[:, index] = scales[index] * found.centre
            if index == lead:
                position = scales[index] * found.camera
        return replace(path, position=position), centres
