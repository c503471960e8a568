"""Finds and numbers the people in footage, by their colours in a few frames spread over it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, groupby, takewhile

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ....core.errors import SolocapError
from ....core.evidence.keypoints import JOINT_KEYPOINTS, KEYPOINTS
from ....core.geometry.arrays import FloatArray, IntArray, centred, length
from ....core.settings import WHOLE
from ..detectors.detector import Box, Detection, Detector
from ..readers.frames import Footage, Frame
from ..readers.pictures import brightened
from .person_detection import bodies_in, body_score, unusual_regions, usual_regions

NOBODY = "no person was found; film in more light, with the whole body in view and larger"
_SAMPLE_S, _SAMPLES = 3.0, (3, 30)
_SAME_PERSON = 0.6  # similarity
_GEOMETRY = 0.1  # the most that another place and size take from a similarity
_REFLECTED, _REFLECTED_SIZE = 0.9, 0.95  # a reflection's least similarity and largest size
_TRIM_SLACK_S = 0.1
_SAME_PLACE = 0.1  # of a body's crop
_CENTRAL = 0.3  # of the picture, around its middle
_PORTRAIT = 160  # pixels
_SMALL = 0.35  # of the greatest prominence in any frame, under which someone is in the background
_POSTER = 0.006  # of a body's crop, by which no living body's joints differ between samples


@dataclass(frozen=True)
class Appearance:
    """One person in one frame."""

    time: float
    next_box: Box
    descriptor: FloatArray  # as `describe` gives it
    prominence: float
    portrait: IntArray  # RGB bytes, square
    pose: FloatArray  # (JOINTS, 2), from their centre, in sides of the crop
    reflected: bool = False

    def repeats(self, other: "Appearance") -> bool:
        """Whether both are the same detection. Someone who is partly hidden can be found twice."""
        near = (
            length(self.next_box.centre - other.next_box.centre) < _SAME_PLACE * self.next_box.side
        )
        return bool(near and similarity(self.descriptor, other.descriptor[None]) > _SAME_PERSON)


@dataclass(frozen=True)
class Person:
    """One identity: the appearances of the same person in different frames."""

    appearances: list[Appearance]  # the first is the most prominent

    @property
    def descriptors(self) -> FloatArray:
        return np.array([each.descriptor for each in self.appearances])

    def prominence_in(self, trim: tuple[float, float]) -> float:
        start, end = trim[0] - _TRIM_SLACK_S, trim[1] + _TRIM_SLACK_S
        total = sum(each.prominence for each in self.appearances if start <= each.time <= end)
        return total / 100 if self.is_poster else total

    @property
    def is_poster(self) -> bool:
        """Whether the pose never changes, as that of a picture or a statue."""
        poses = np.array([each.pose for each in self.appearances])
        return len(poses) > 2 and bool(length(poses - np.median(poses, 0)).mean() < _POSTER)


def is_performer(person: Person, people: Sequence[Person]) -> bool:
    """Whether someone is neither a reflection, a poster, nor small in the background."""
    best = max(each.appearances[0].prominence for each in people)
    reflected = np.mean([each.reflected for each in person.appearances]) > 0.5
    return not (reflected or person.is_poster) and person.appearances[0].prominence > _SMALL * best


def prominence(body: Detection, image: IntArray) -> float:
    """Scores a body for being large, clearly seen, near the middle and facing the camera."""
    size = np.array(image.shape[1::-1])
    shown = body.pixels.clip(0, size)
    aside = length((shown[:12].mean(0) - size / 2) / size) / _CENTRAL
    left, right = body.pixels[
        [KEYPOINTS.names.index("left_shoulder"), KEYPOINTS.names.index("right_shoulder")]
    ]
    facing = (left - right) @ body.next_box.right > 0
    score = body_score(body, image) / (1 + aside**2) * (1 + 0.4 * facing)
    return float(length(np.ptp(shown, axis=0)) * score)


def find_identities(
    detector: Detector, footage: Footage, trim: tuple[float, float]
) -> list[Person]:
    """Returns the people in the footage, the most prominent first.

    They are ranked over the whole file, so that a person's number does not depend on the trim.
    Anyone who is found only by the closer look at the trimmed part comes last.
    """
    trimmed = _appearances(detector, _samples(footage, trim))
    if trim[0] == 0 and trim[1] >= (footage.duration or np.inf):
        return _clustered(list(trimmed))
    within, overall = list(trimmed), []
    with suppress(SolocapError):  # damage outside the trim does no harm
        for each in _appearances(detector, _samples(footage, WHOLE)):
            overall.append(each)
    known = [person.appearances for person in _clustered(overall)]
    sampled = {each.time for each in overall}
    strangers: list[Appearance] = []
    for _, found in groupby(within, lambda each: each.time):
        if (frame := list(found))[0].time not in sampled:
            strangers += _assigned(frame, known)
    return [*map(Person, known), *_clustered(strangers)]


def _samples(footage: Footage, trim: tuple[float, float]) -> Iterator[Frame]:
    start = trim[0]
    end = min(trim[1], (footage.duration or _SAMPLE_S * _SAMPLES[0]) - 1 / footage.fps)
    count = int(np.clip((end - start) / _SAMPLE_S + 1, *_SAMPLES))
    times = np.unique(np.linspace(start, max(end, start), count, endpoint=False))
    return takewhile(
        lambda frame: frame.time < trim[1] + 1 / footage.fps, footage.samples(times.tolist())
    )


def _affinity(one: Appearance, other: Appearance) -> float:
    """Returns their similarity, or 0 if it is too low. Place and size decide among look-alikes."""
    if (similar := similarity(one.descriptor, other.descriptor[None])) <= _SAME_PERSON:
        return 0.0
    first, second = one.next_box, other.next_box
    apart = length(first.centre - second.centre) / max(first.side, second.side)
    return similar - _GEOMETRY * min(float(apart + abs(np.log(first.side / second.side))), 1)


def _clustered(seen: list[Appearance]) -> list[Person]:
    """Groups appearances by single linkage, but never joins two who are in the same frame."""
    seen = sorted(seen, key=lambda each: -each.prominence)
    pairs = [(_affinity(a, b), i, j) for (i, a), (j, b) in combinations(enumerate(seen), 2)]
    groups, times = np.arange(len(seen)), np.array([each.time for each in seen])
    for affinity, one, other in sorted(pairs, reverse=True):
        first, second = groups == groups[one], groups == groups[other]
        if affinity and not np.isin(times[first], times[second]).any():
            groups[second] = groups[one]
    people = [
        Person([seen[i] for i in np.flatnonzero(groups == group)]) for group in np.unique(groups)
    ]
    return sorted(people, key=lambda person: -person.prominence_in(WHOLE))


def _assigned(frame: list[Appearance], people: list[list[Appearance]]) -> list[Appearance]:
    """Adds one frame's appearances to the people that they show, and returns the rest."""
    affinities = np.array(
        [[max(_affinity(new, old) for old in person) for person in people] for new in frame]
    )
    owners = {i: j for i, j in zip(*linear_sum_assignment(-affinities)) if affinities[i, j]}
    for index, owner in owners.items():
        people[owner].append(frame[index])
    return [new for index, new in enumerate(frame) if index not in owners]


def _appearances(detector: Detector, frames: Iterable[Frame]) -> Iterator[Appearance]:
    for frame in frames:
        image = brightened(frame.image())
        bodies = bodies_in(detector, image, usual_regions(image))
        seen: list[Appearance] = []
        for body in bodies or bodies_in(detector, image, unusual_regions(image)):
            descriptor, portrait = describe(image, body.pixels), _portrait(image, body)
            box, pose = body.next_box, centred(body.pixels[JOINT_KEYPOINTS]) / body.next_box.side
            new = Appearance(frame.time, box, descriptor, prominence(body, image), portrait, pose)
            seen += [] if any(map(new.repeats, seen)) else [new]
        yield from (_behind_original(each, seen) for each in seen)


def _behind_original(one: Appearance, frame: list[Appearance]) -> Appearance:
    """Makes a reflection less prominent than the person that it shows, who is larger."""
    limits = [
        other.prominence * ratio
        for other in frame
        if (ratio := one.next_box.side / other.next_box.side) < _REFLECTED_SIZE
        and similarity(one.descriptor, other.descriptor[None]) > _REFLECTED
    ]
    return replace(one, prominence=min([one.prominence, *limits]), reflected=bool(limits))


def _portrait(image: IntArray, body: Detection) -> IntArray:
    low, high = body.pixels.min(0).clip(0), body.pixels.max(0).clip(0, image.shape[1::-1])
    around = Box((low + high) / 2, np.array([0, -0.65 * (high - low).max()]))
    large = around.crop(image, 3 * _PORTRAIT)
    return cv2.resize(large, (_PORTRAIT, _PORTRAIT), interpolation=cv2.INTER_AREA)


def _strip(
    start: str, end: str, along: tuple[float, float], across: tuple[float, ...]
) -> FloatArray:
    """Weights (spots, 4) on the left and right `start` and `end`, for spots between them."""
    down, side = (
        grid.ravel() for grid in np.meshgrid(np.linspace(*along, 36 // len(across)), across)
    )
    return np.column_stack(
        [(1 - down) * (1 - side), down * (1 - side), (1 - down) * side, down * side]
    )


_INSIDE, _LIMBS = (0.15, 0.38, 0.62, 0.85), (0.0, 0.04, 0.96, 1.0)
_PARTS = (
    ("shoulder", "ear", (0.7, 1.35), _INSIDE),
    ("shoulder", "hip", (0.1, 0.85), _INSIDE),
    ("hip", "knee", (0.1, 0.7), _LIMBS),
    ("knee", "ankle", (0.15, 0.8), _LIMBS),
)
_WEIGHTS = np.array([_strip(*part) for part in _PARTS])
_CORNERS = np.array([KEYPOINTS.paired(start, end) for start, end, _, _ in _PARTS])
_PART_WEIGHTS = np.array([0.6, 2.0, 1.2, 0.7])
# A coarse palette in OpenCV's Lab. Lightness counts less: light and shade change it.
_STEP = np.array([55.0, 13.0, 13.0])
_PALETTE = np.stack(np.meshgrid(range(5), range(-2, 3), range(-2, 3)), -1).reshape(-1, 3)
_PALETTE = _PALETTE + np.array([18, 128, 128]) / _STEP


def describe(image: IntArray, pixels: FloatArray, hidden: IntArray | None = None) -> FloatArray:
    """Returns a body's appearance descriptor: a colour histogram for each of its parts.

    Its shape is (parts, colours). Each row has length 1, or 0 for a part that is outside the
    picture or under the mask `hidden`.
    """
    spots = (_WEIGHTS @ pixels[_CORNERS]).astype(int)
    size = np.array(image.shape[1::-1])
    inside = ((spots >= 0) & (spots < size)).all(-1)
    columns, rows = np.moveaxis(spots.clip(0, size - 1), -1, 0)
    inside &= True if hidden is None else hidden[rows, columns] == 0
    colours = cv2.cvtColor(image[rows, columns], cv2.COLOR_RGB2Lab) / _STEP
    nearness = 3 * (2 * colours @ _PALETTE.T - (_PALETTE**2).sum(1))
    shares = np.exp(nearness - nearness.max(-1, keepdims=True))
    counts = (shares / shares.sum(-1, keepdims=True) * inside[..., None]).sum(1)
    return np.sqrt(counts / inside.sum(1, keepdims=True).clip(1)) * (inside.mean(1) > 0.5)[:, None]


def similarity(descriptor: FloatArray, known: FloatArray) -> float:
    """Returns 0 to 1 for the nearest `known` descriptor, over the parts that both show."""
    weights = _PART_WEIGHTS * (descriptor.any(-1) & known.any(-1))
    return float(
        ((weights * (descriptor * known).sum(-1)).sum(-1) / weights.sum(-1).clip(1e-6)).max(
            initial=0
        )
    )
