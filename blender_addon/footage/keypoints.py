"""Evidence from 2D joints that another tool found."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...core.arrays import FloatArray, length
from ...core.errors import SolocapError
from ...core.evidence import POINTS, Evidence, enough_joints
from ...core.settings import Reading, check_length
from ..sources import files_of
from .cuts import find_cuts
from .frame_rates import nearest_standard
from .keypoint_formats import read_sheet

_PHOTO_FPS = 30.0
_MOST_PEOPLE = 30  # a frame; the largest are kept
_COAST_S = 0.5  # for which a lost person is expected to go on as they went
_STEADY = 0.25  # share of each step that goes into a track's velocity


@dataclass
class _Track:
    poses: dict[int, FloatArray] = field(default_factory=dict)  # by frame
    velocity: FloatArray = field(default_factory=lambda: np.zeros(2))

    def misfit(self, person: FloatArray, frame: int, coast: float) -> float:
        """In body sizes. Whoever has been missing is the less likely the longer it has been."""
        before, last = next(reversed(self.poses.items()))
        expected = last[:, :2] + self.velocity * min(frame - before, coast)
        both = (last[:, 2] > 0) & (person[:, 2] > 0)
        away = length(person[both, :2] - expected[both]).mean() / _size(last) if both.any() else 1.0
        return float(
            away
            + abs(np.log(_size(person) / _size(last))) / 2
            + 0.1 * min((frame - before - 1) / coast, 1)
        )

    def add(self, person: FloatArray, frame: int) -> None:
        if self.poses:
            before, last = next(reversed(self.poses.items()))
            if (both := (last[:, 2] > 0) & (person[:, 2] > 0)).any():
                step = (person - last)[both, :2].mean(0) / (frame - before)
                self.velocity += _STEADY * (step - self.velocity)
        self.poses[frame] = person


def _size(person: FloatArray) -> float:
    return max(float(length(np.ptp(person[person[:, 2] > 0, :2], axis=0))), 1e-6)


def _tracks(people: dict[int, list[FloatArray]], coast: float) -> list[_Track]:
    """The most prominent first. There are only as many as were ever seen at once."""
    tracks: list[_Track] = []
    for frame in sorted(people):
        found = [person for person in people[frame] if enough_joints(person[:, 2])]
        found = sorted(found, key=_size, reverse=True)[:_MOST_PEOPLE]
        misfits = [[track.misfit(person, frame, coast) for track in tracks] for person in found]
        owners = dict(zip(*linear_sum_assignment(np.reshape(misfits, (len(found), len(tracks))))))
        for index, person in enumerate(found):
            if index not in owners:
                tracks.append(_Track())
            tracks[owners.get(index, -1)].add(person, frame)
    return sorted(tracks, key=lambda track: -sum(map(_size, track.poses.values())))


def read_keypoints(source: Path, reading: Reading) -> Evidence:
    sheet = read_sheet(files_of(source))
    first, last = min(sheet.people, default=0), max(sheet.people, default=0)
    if reading.fps is None and last > first:
        raise SolocapError("a keypoint file has no frame rate; give one with --fps")
    if not (size := sheet.size or reading.image_size):
        raise SolocapError("it does not say how large its pictures were; give --image-size WxH")
    fps = reading.fps or _PHOTO_FPS
    start, stop = (
        first + round(min(time * fps, last - first + 1)) for time in reading.at(fps).trim
    )
    if start > last:
        raise SolocapError(f"the trim starts after its end, at {(last - first) / fps:.4g} seconds")
    frames = range(start, min(stop, last) + 1)
    check_length(len(frames) / fps / reading.slow_motion)

    tracks = _tracks({f: found for f, found in sheet.people.items() if f in frames}, _COAST_S * fps)
    if not tracks:
        raise SolocapError("no person was found")
    if reading.person > len(tracks):
        raise SolocapError(f"there is no person {reading.person}: {len(tracks)} found")
    points, poses = np.zeros((len(frames), len(POINTS), 3)), tracks[reading.person - 1].poses
    points[np.array(list(poses)) - start] = list(poses.values())
    if abs(points[..., :2]).max() <= 2:
        raise SolocapError("its points are fractions of the picture; Solocap needs pixels")
    times = np.arange(len(frames)) / fps / reading.slow_motion
    evidence = Evidence.of_points(points, times, size, nearest_standard(fps))
    return replace(
        evidence,
        cuts=find_cuts(evidence, None),
        start=(start - first) / fps,
        slow_motion=reading.slow_motion,
    )
