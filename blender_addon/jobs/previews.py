"""Draws what a user judges a capture by: a preview, a camera's backdrop, and portraits."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from pathlib import Path

import cv2
import numpy as np

from ...core.body import CONTACTS, LIMBS, SITES, SKELETON, paired, sites
from ...core.errors import SolocapError
from ...core.evidence.camera import Lens
from ...core.evidence.hands import DIGIT_LANDMARKS, LANDMARK_COUNT
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, IntArray, interpolate, smooth
from ...core.hands.skeleton import directions_of, from_wrists
from ...core.lifting.anatomy import EDGES
from ...core.settings import Reading
from ...core.storage import take_file
from ...core.take.motion import Motion
from ...core.take.take import Take
from ..footage.readers.frames import Footage, images_at
from ..footage.readers.images import open_footage
from ..footage.readers.video import write_video
from ..footage.sources import kind_of
from ..footage.tracking.identities import NOBODY, find_identities
from ..system.files import reading_of, replacing
from .face_output import draw_face
from .job import Job, Progress

LEFT, RIGHT, MIDDLE = (255, 140, 50), (70, 180, 255), (240, 240, 240)
_HEIGHT = 540
_BACKDROP, _GRID, _SHADOW, _CONTACT = (40, 42, 46), (86, 90, 96), (22, 23, 26), (120, 255, 120)
_COLOURS = [LEFT if "Left" in name else RIGHT if "Right" in name else MIDDLE for name in SITES]
_LINES = [[int(parent), site] for site, parent in enumerate(SKELETON.parents) if parent >= 0]
_LINES += [*paired("Heel", "Ball").reshape(2, 2).tolist(), sites("Crown", "Nose").tolist()]
_HAND_LINES = [list(ends) for digit in DIGIT_LANDMARKS for ends in pairwise([0, *digit])]
_SIDE_LENS = Lens(56.0, (_HEIGHT, _HEIGHT))
_SIDE_EYE = np.array([2.7, 0.0, 0.5])  # from what it looks at, in body heights
_SIDE_AXES = rot.camera_axes(-_SIDE_EYE, rot.Z)
_TILE = 0.5  # metres
_SIDE = 1280
_KEY_FRAMES = 6  # so that it scrubs
_SUBPIXEL = 4  # bits


def write_preview(take: Take, source: Path, fps: float | None, path: Path) -> None:
    """Writes the skeleton over the footage, beside a side view. `fps` is a sequence's rate."""
    footage = open_footage(source, fps) if kind_of(source) in ("video", "images") else None
    write_video(pictures(take, footage), take.timeline.fps, path)


def pictures(take: Take, footage: Footage | None) -> Iterator[IntArray]:
    """Yields one RGB picture for each keyed frame."""
    motion, camera = take.keyed_motion(), take.camera.path
    places, height = _with_fingers(motion), float(motion.body.height)
    frames, solved = take.keyed_frames(), np.arange(len(camera))
    axes, eyes = (interpolate(frames, solved, values) for values in (camera.axes, camera.position))
    follow = smooth(motion.root, motion.rate / 8)
    follow[:, 2] = np.maximum(follow[:, 2], 0.5 * height)
    scale = _HEIGHT / take.camera.lens.image_size[1]
    size = (2 * max(round(take.camera.lens.image_size[0] * scale / 2), 1), _HEIGHT)
    blank = np.full((2, 2, 3), _BACKDROP, "u1")
    times = take.timeline.footage_seconds(np.arange(len(places)) / motion.rate)
    for frame, image in zip(
        range(len(places)), images_at(footage, times) if footage else repeat(blank)
    ):
        over = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        _draw_skeleton(
            over, scale * take.camera.lens.project((places[frame] - eyes[frame]) @ axes[frame].T)
        )
        side = _side_view(places[frame], motion.contacts[frame], follow[frame], height)
        if motion.face is not None:
            draw_face(side, motion.face[frame])
        yield np.hstack([over, side])


def _with_fingers(motion: Motion) -> FloatArray:
    """The sites (frames, n, 3), followed by the landmarks of both hands if they were captured."""
    places, wrists = motion.places(), paired("Hand")
    if motion.fingers is None:
        return places
    hands = from_wrists(motion.body, directions_of(motion.fingers))
    hands = places[:, wrists, None] + hands @ rot.inverse(motion.rotations()[:, wrists])
    return np.hstack([places, *hands.swapaxes(0, 1)])


def _side_view(
    places: FloatArray, contacts: FloatArray, target: FloatArray, height: float
) -> IntArray:
    def project(points: FloatArray) -> FloatArray:
        return _SIDE_LENS.project((points - target - height * _SIDE_EYE) @ _SIDE_AXES.T)

    picture = np.full((_HEIGHT, _HEIGHT, 3), _BACKDROP, "u1")
    middle, reach = (target / _TILE).round() * _TILE * (1, 1, 0), 1.5 * height // _TILE * _TILE
    for offset in np.arange(-reach, reach + _TILE / 2, _TILE):
        for along, across in ((rot.X, rot.Y), (rot.Y, rot.X)):
            draw_line(
                picture,
                project(middle + offset * across + np.outer((-reach, reach), along)),
                _GRID,
                1,
            )
    shadow = project(places * (1, 1, 0))
    for line in _LINES:
        draw_line(picture, shadow[line], _SHADOW, 4)
    pixels = project(places)
    for site in CONTACTS[contacts > 0.5]:
        draw_line(picture, pixels[[site, site]], _CONTACT, 9)
    _draw_skeleton(picture, pixels)
    return picture


def _draw_skeleton(picture: IntArray, pixels: FloatArray) -> None:
    hands = pixels[len(SITES) :].reshape(-1, LANDMARK_COUNT, 2)
    for start, end in _LINES:
        if not len(hands) or start not in paired("Hand"):
            draw_line(picture, pixels[[start, end]], _COLOURS[end], 2)
    for landmarks, colour in zip(hands, (LEFT, RIGHT)):
        for line in _HAND_LINES:
            draw_line(picture, landmarks[line], colour, 1)


def write_backdrop(job: Job, progress: Progress) -> Path:
    """Writes the footage of `job.take` to `job.output`, with its keypoints drawn on it."""

    if not job.take or kind_of(job.source) not in ("video", "images"):
        raise SolocapError(f"{job.source}: it has no pictures to show")
    take, keying = take_file.load(job.take.read_bytes()), job.options.keying
    evidence, rate = take.evidence, keying.rate or take.timeline.fps
    times = np.arange(len(take.keyed_frames(rate))) / rate
    scale = min(_SIDE / max(evidence.recording.image_size), 1)
    size = [2 * max(round(side * scale / 2), 1) for side in evidence.recording.image_size]
    # Through a stall the joints wait with the picture.
    lead = (
        np.median(np.diff(evidence.recording.times)) / 2 if len(evidence.recording.times) > 1 else 0
    )
    colours = (RIGHT, LEFT) if keying.mirror else (LEFT, RIGHT)

    def pictures() -> Iterator[IntArray]:
        footage = open_footage(job.source, job.options.reading.fps)
        for time, image in zip(times, images_at(footage, evidence.timeline.footage_seconds(times))):
            picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            frame = np.searchsorted(evidence.recording.times, time + lead, "right") - 1
            for ends in EDGES[(evidence.track.confidence[frame, EDGES] > 0).all(1)]:
                sides = ends // (LIMBS.size // 2)
                draw_line(
                    picture,
                    scale * evidence.track.pixels[frame, ends],
                    MIDDLE if np.ptp(sides) else colours[sides[0]],
                    2,
                )
            for joint in np.flatnonzero(evidence.track.confidence[frame, : LIMBS.size]):
                draw_line(
                    picture,
                    scale * evidence.track.pixels[frame, [joint, joint]],
                    colours[joint // 6],
                    8,
                )
            progress("footage", time / max(times[-1], 1e-3))
            yield cv2.flip(picture, 1) if keying.mirror else picture

    with reading_of(job.source):
        write_video(pictures(), rate, job.output, _KEY_FRAMES)
    return job.output


def write_portraits(source: Path, reading: Reading, folder: Path) -> list[Path]:
    """Writes a portrait of each person. `person_1.png` is the most prominent."""

    from ..footage.extraction import detector

    with reading_of(source):
        if kind_of(source) not in ("video", "images"):
            raise SolocapError("it has no pictures; its people are numbered by their size")
        footage = open_footage(source, reading.fps)
        people = find_identities(detector(), footage, reading.at(footage.fps).trim)
        if not people:
            raise SolocapError(NOBODY)
    paths = [folder / f"person_{number}.png" for number in range(1, len(people) + 1)]
    for person, path in zip(people, paths):
        with replacing(path) as partial:
            partial.write_bytes(
                cv2.imencode(".png", person.appearances[0].portrait[..., ::-1])[1].tobytes()
            )
    return paths


def draw_line(
    picture: IntArray, ends: FloatArray, colour: tuple[int, int, int], width: int
) -> None:
    start, end = (ends.clip(-1e5, 1e5) * 2**_SUBPIXEL).astype(int).tolist()
    cv2.line(picture, start, end, colour, width, cv2.LINE_AA, _SUBPIXEL)
