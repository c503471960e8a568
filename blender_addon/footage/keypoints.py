"""Makes evidence of the 2D keypoints that another tool found."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...core.errors import SolocapError
from ...core.evidence.keypoints import KEYPOINTS, enough_joints
from ...core.evidence.timeline import Timeline
from ...core.evidence.tracks import Evidence, Track
from ...core.geometry.arrays import BoolArray, FloatArray, length
from ...core.settings import Reading, check_length
from .readers.frames import PHOTO_FPS, Frame, nearest_standard
from .readers.keypoint_formats import read_annotations
from .readers.repeats import Repeats
from .sources import choose_performers, files_of
from .tracking.cuts import find_cuts

_MOST_PEOPLE = 30  # a frame; the largest are kept
_COAST_S = 0.5  # for which a lost person is expected to go on as they went
_STEADY = 0.25  # share of each step that goes into a track's velocity
_BORDER = 0.05  # of the picture, by which a point may lie beyond it
_MOST_OUTSIDE = (0.6, 0.15)  # share of points beyond a size that the file states, and a given one
_SIGNATURE_SIZE = 2000.0  # of a body, at which its points change about as much as a picture does


@dataclass
class _Person:
    """One person's keypoints over time, with a constant-velocity prediction."""

    poses: dict[int, FloatArray] = field(default_factory=dict)  # by frame
    velocity: FloatArray = field(default_factory=lambda: np.zeros(2))

    def cost(self, person: FloatArray, frame: int, coast: float) -> float:
        """Returns the cost of adding a person, in body sizes. It grows while a track is lost."""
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


def _tracks(people: dict[int, list[FloatArray]], coast: float) -> list[_Person]:
    """Links each frame's people into tracks, the most prominent first.

    There are only as many as were ever seen at once.
    """
    tracks: list[_Person] = []
    for frame in sorted(people):
        found = [person for person in people[frame] if enough_joints(person[:, 2])]
        found = sorted(found, key=_size, reverse=True)[:_MOST_PEOPLE]
        costs = [[track.cost(person, frame, coast) for track in tracks] for person in found]
        owners = dict(zip(*linear_sum_assignment(np.reshape(costs, (len(found), len(tracks))))))
        for index, person in enumerate(found):
            if index not in owners:
                tracks.append(_Person())
            tracks[owners.get(index, -1)].add(person, frame)
    return sorted(tracks, key=lambda track: -sum(map(_size, track.poses.values())))


def read_keypoints(source: Path, reading: Reading) -> list[Evidence]:
    """Returns the evidence of each performer that the reading asks for."""
    annotations = read_annotations(files_of(source))
    first, last = min(annotations.people, default=0), max(annotations.people, default=0)
    if reading.fps is None and last > first:
        raise SolocapError("a keypoint file has no frame rate; give one with --fps")
    if not (annotations.size or reading.image_size):
        raise SolocapError("it does not say how large its pictures were; give --image-size WxH")
    fps = reading.fps or PHOTO_FPS
    start, stop = (
        first + round(min(time * fps, last - first + 1)) for time in reading.at(fps).trim
    )
    if start > last:
        raise SolocapError(f"the trim starts after its end, at {(last - first) / fps:.4g} seconds")
    check_length((min(stop, last) + 1 - start) / fps / reading.slow_motion)
    # A tool that looked at every second frame did not miss anybody on the others.
    stride = math.gcd(*(frame - first for frame in annotations.people)) or 1
    frames = range(start + (first - start) % stride, min(stop, last) + 1, stride)

    # People are tracked through the whole file, so that their numbers do not depend on the trim.
    tracks = [
        {frame: pose for frame, pose in track.poses.items() if frame in frames}
        for track in _tracks(annotations.people, _COAST_S * fps)
    ]
    numbers = choose_performers(reading, [sum(map(_size, t.values())) for t in tracks])
    if not any(tracks):
        raise SolocapError("no person was found")
    points = np.zeros((len(numbers), len(frames), len(KEYPOINTS), 3))
    for own, person in zip(points, numbers):
        if not (poses := tracks[person - 1]):
            raise SolocapError(f"person {person} is not in the trimmed part")
        own[[frames.index(frame) for frame in poses]] = list(poses.values())
    size = _picture_size(points, annotations.size, reading.image_size)
    times, rate = np.arange(len(frames)) * stride / fps / reading.slow_motion, nearest_standard(fps)
    count = round(times[-1] * rate) + 1
    timeline = Timeline(rate, count, (frames[0] - first) / fps, reading.slow_motion)
    kept, times = _without_repeats(points[0], times)
    evidence = Evidence.of_points(points[0, kept], times, size, rate)
    recording = replace(evidence.recording, cuts=find_cuts(evidence, None))
    return [
        Evidence(timeline, recording, replace(Track.of_points(own[kept]), person=person))
        for own, person in zip(points, numbers)
    ]


def _picture_size(
    points: FloatArray, stated: tuple[int, int] | None, given: tuple[int, int] | None
) -> tuple[int, int]:
    """Returns the file's own size if the points lie within it, or else the user's."""
    found = points[points[..., 2] > 0]
    if abs(found[:, :2]).max() <= 2:
        raise SolocapError("its points are fractions of the picture; Solocap needs pixels")
    # Detectors also guess at joints beyond the picture's edge, but are less sure of those.
    sure = found[found[:, 2] >= 0.8 * np.percentile(found[:, 2], 75), :2]
    sizes = [(size, most) for size, most in zip((stated, given), _MOST_OUTSIDE) if size]
    for size, most in sizes:
        if (abs(sure / size - 0.5) > 0.5 + _BORDER).any(1).mean() <= most:
            return size
    (width, height), (right, bottom) = sizes[-1][0], sure.max(0)
    raise SolocapError(
        f"its points lie outside the picture of {width}x{height}, as far as x = {right:.0f} and "
        f"y = {bottom:.0f}; give the size that they were found at with --image-size WxH"
    )


def _without_repeats(points: FloatArray, times: FloatArray) -> tuple[BoolArray, FloatArray]:
    """Returns which frames are not a video's repeated ones, and when those were filmed."""
    seen = enough_joints(points[..., 2])
    scale = _SIGNATURE_SIZE / np.median([_size(person) for person in points[seen]])
    repeats = Repeats(lambda frame: scale * frame.image()[:, :2])
    frames = (Frame(time, person.copy) for time, person in zip(times[seen], points[seen]))
    kept = ~seen | np.isin(times, [frame.time for frame in repeats.removed_from(frames)])
    return kept, repeats.filmed_at(times[kept])
