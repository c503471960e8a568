"""Extracts evidence from footage: the performers' keypoints, the camera's motion, and cuts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np

from ...core.errors import SolocapError
from ...core.evidence.keypoints import KEYPOINTS
from ...core.evidence.timeline import Timeline, solver_rate
from ...core.evidence.tracks import Evidence, Recording, Track
from ...core.geometry.arrays import FloatArray, IntArray
from ...core.settings import Reading, check_length
from .detectors.blazepose import BlazePose
from .detectors.detector import Detection, flip_test
from .detectors.face_mesh import FaceMesh
from .detectors.hand_landmarks import HandLandmarks
from .detectors.weights import HEAVY_MODEL, LANDMARK_MODEL
from .readers.frames import Footage, Frame, nearest_standard
from .readers.pictures import brightened
from .readers.repeats import Repeats, signature_of
from .sources import choose_performers
from .tracking.background import BackgroundTracker, find_edges
from .tracking.cuts import NEW_SCENE, find_cuts
from .tracking.face_tracker import FaceTracker
from .tracking.group_tracker import GroupTracker
from .tracking.hand_tracker import HandTracker
from .tracking.identities import NOBODY, find_identities, is_performer

_DRAFT_RATE = 12.0  # frames a second that are looked at, at least
_MOST_THREADS = 4
_EDGES_S = 1.0  # between searches for edges


@cache
def detector(landmarks: str = LANDMARK_MODEL, cores: int = 1) -> BlazePose:
    return BlazePose(landmarks, min(cores, _MOST_THREADS))


@cache
def _hand_detector(cores: int) -> HandLandmarks:
    return HandLandmarks(2 if cores >= _MOST_THREADS else 1)


@cache
def _face_detector() -> FaceMesh:
    return FaceMesh()


class _TrackRecorder:
    """Collects one performer's keypoints, beside the trackers of their hands and face."""

    def __init__(self, details: Collection[str], cores: int) -> None:
        self.hands = HandTracker(partial(_hand_detector, cores)) if "hands" in details else None
        self.face = FaceTracker(_face_detector) if "face" in details else None
        self._rows: list[tuple[FloatArray, ...]] = []

    def add(self, image: IntArray, found: Detection | None) -> None:
        if not found:
            nobody = Track.of_points(np.zeros((1, len(KEYPOINTS), 3)))
            self._rows.append(
                (
                    nobody.pixels[0],
                    nobody.confidence[0],
                    nobody.visibility_depth[0],
                    nobody.peaks[0],
                )
            )
            return
        # A point outside the picture counts as missing.
        inside = ((found.pixels >= 0) & (found.pixels <= image.shape[1::-1])).all(1)
        self._rows.append(
            (found.pixels, found.confidence * inside, found.visibility_depth, found.peaks())
        )

    def track(self, person: int) -> Track:
        pixels, confidence, visibility_depth, peaks = map(np.array, zip(*self._rows))
        hands = self.hands.track() if self.hands else None
        face = self.face.track() if self.face else None
        return Track(pixels, confidence, visibility_depth, peaks, 0, person, hands, face)


class _Recorder:
    """Collects each frame's measurements. Its steps run on threads beside the detector's."""

    def __init__(self, performers: int, details: Collection[str], cores: int) -> None:
        self.tracks = [_TrackRecorder(details, cores) for _ in range(performers)]
        self.rows: list[tuple[float, float, FloatArray, bool]] = []
        self.edges: list[tuple[FloatArray, int]] = []
        self.size = (0, 0)
        self._background = BackgroundTracker()
        self._new_scene, self._edge_time = True, -np.inf

    def add_hands(self, _: float, image: IntArray, found: Sequence[Detection | None]) -> None:
        for track, body in zip(self.tracks, found):
            if track.hands:
                track.hands.follow(image, body)

    def add_faces(self, time: float, image: IntArray, found: Sequence[Detection | None]) -> None:
        for track, body in zip(self.tracks, found):
            if track.face:
                track.face.follow(image, body, time)

    def add_frame(self, time: float, image: IntArray, found: Sequence[Detection | None]) -> None:
        self.size = (image.shape[1], image.shape[0])
        for track, body in zip(self.tracks, found):
            track.add(image, body)
        bodies = [body.pixels for body in found if body]
        step, change = self._background.follow(image, bodies)
        self._new_scene |= change > NEW_SCENE
        if bodies and self._new_scene and time - self._edge_time > _EDGES_S:
            self.edges.append((find_edges(image, bodies), len(self.rows)))
            self._new_scene, self._edge_time = False, time
        self.rows.append((time, change, step, self._background.lost))


def extract_evidence(
    footage: Footage,
    reading: Reading,
    quality: str,
    progress: Callable[[float], None],
    cores: int = 1,
    details: Collection[str] = (),
) -> list[Evidence]:
    """Follows each performer through the footage. `progress` is told the share that is done."""
    cv2.setNumThreads(1)  # its threads spin, on cores that have better things to do
    reading = reading.at(footage.fps)
    start, end = reading.trim[0], min(reading.trim[1], footage.duration or np.inf)
    if start >= (footage.duration or np.inf):
        raise SolocapError(f"the trim starts after its end, at {footage.duration:.4g} seconds")
    check_length((end - start) / reading.slow_motion if footage.duration else 0)
    people = find_identities(detector(LANDMARK_MODEL, cores), footage, reading.trim)
    prominences = [each.prominence_in(reading.trim) for each in people]
    if reading.people == () and any(wanted := [is_performer(each, people) for each in people]):
        prominences = [own * is_wanted for own, is_wanted in zip(prominences, wanted)]
    numbers = choose_performers(reading, prominences)
    tracker = GroupTracker(detector(LANDMARK_MODEL, cores), people, numbers)
    recorder = _Recorder(len(numbers), details, cores)
    models = (HEAVY_MODEL, LANDMARK_MODEL) if quality == "best" else ()
    flip_detectors = [detector(model, cores) for model in models]

    stamps: list[float] = []
    repeats = Repeats(signature_of)
    frames = repeats.removed_from(_trimmed(footage, reading, stamps))
    images = _needed_images(frames, footage.fps, reading.slow_motion, quality)
    steps, running = (
        (recorder.add_hands, recorder.add_faces, recorder.add_frame),
        list[Future[None]](),
    )
    with ThreadPoolExecutor(len(steps)) as helper:
        coming = helper.submit(next, images, None)
        while arrived := coming.result():
            coming = helper.submit(next, images, None)
            time, image = arrived
            found = tracker.follow(image, time)
            for other in flip_detectors:
                found = [body and flip_test(body, other, image) for body in found]
            _finish(running)
            running = [helper.submit(step, time, image, found) for step in steps]
            progress(min(time * reading.slow_motion / max(end - start, 1e-3), 1.0))
        _finish(running)
    if not stamps:
        raise SolocapError("no frame of it lies within the trim")
    if not recorder.edges:
        raise SolocapError(NOBODY)

    fps = nearest_standard(_usual_rate(np.diff(stamps), footage.fps))
    times, changes, background, lost = map(np.array, zip(*recorder.rows))
    shown = stamps[0] + times * reading.slow_motion
    count = round((stamps[-1] - stamps[0]) / reading.slow_motion * fps) + 1
    recording = Recording(
        recorder.size,
        times + (repeats.filmed_at(shown) - shown) / reading.slow_motion,
        background,
        np.concatenate([edges for edges, _ in recorder.edges]),
        np.concatenate([np.full(len(edges), frame) for edges, frame in recorder.edges]),
        np.zeros(0, int),
    )
    timeline = Timeline(fps, count, stamps[0], reading.slow_motion)
    tracks = [each.track(number) for each, number in zip(recorder.tracks, numbers)]
    clearest = max(tracks, key=lambda track: track.confidence.sum())
    cuts = find_cuts(Evidence(timeline, recording, clearest), changes, lost)
    background[cuts] = np.eye(3)
    return [Evidence(timeline, replace(recording, cuts=cuts), track) for track in tracks]


def _finish(steps: Iterable[Future[None]]) -> None:
    """Waits for each, and raises its error if it has one."""
    for step in steps:
        step.result()


def _trimmed(footage: Footage, reading: Reading, stamps: list[float]) -> Iterator[Frame]:
    """Yields the frames within the trim, and adds each one's time to `stamps`."""
    for frame in footage.frames(reading.trim[0]):
        if frame.time > reading.trim[1] + 0.5 / footage.fps:
            break
        stamps.append(frame.time)
        check_length((frame.time - stamps[0]) / reading.slow_motion)
        yield frame


def _needed_images(
    frames: Iterable[Frame], rate: float, slow_motion: float, quality: str
) -> Iterator[tuple[float, IntArray]]:
    """Yields images at about the solver's rate, with their real times. `rate` is the footage's."""
    fps = rate * slow_motion
    beat = max(fps // _DRAFT_RATE, 1) / fps if quality == "draft" else 1 / solver_rate(rate)
    due, first = 0.0, None
    for frame in frames:
        first = first or frame
        if (time := (frame.time - first.time) / slow_motion) >= due:
            due = time + beat - 0.5 / fps
            yield time, brightened(frame.image())


def _usual_rate(intervals: FloatArray, stated: float) -> float:
    """Returns the rate without dropped frames, or the `stated` one if it is right to 1 ms."""
    if not len(intervals):
        return stated
    usual = intervals[intervals < 1.4 * np.median(intervals)]
    return stated if abs(usual.sum() - len(usual) / stated) < 1e-3 else float(1 / usual.mean())
