"""Who is in the footage, from a few frames spread over it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, takewhile

import cv2
import numpy as np

from ...core.arrays import FloatArray, IntArray, length
from ...core.evidence import POINTS
from .appearance import likeness, look_of
from .crop import Crop
from .detector import Detection, Detector
from .finding import bodies_in, heat, unusual_regions, usual_regions
from .frames import Footage, Frame
from .pictures import brightened

NOBODY = "no person was found; film in more light, with the whole body in view and larger"
_SAMPLE_S, _SAMPLES = 3.0, (3, 30)
_SAME_PERSON = 0.6  # likeness
_SAME_PLACE = 0.1  # of a body's crop
_CENTRAL = 0.3  # of the picture, around its middle
_PORTRAIT = 160  # pixels


@dataclass(frozen=True)
class Appearance:
    """One person in one frame."""

    time: float
    framing: Crop
    look: FloatArray
    prominence: float
    portrait: IntArray  # RGB bytes, square

    def repeats(self, other: "Appearance") -> bool:
        """Someone who is partly hidden can be found twice, and would become their own rival."""
        near = length(self.framing.centre - other.framing.centre) < _SAME_PLACE * self.framing.side
        return bool(near and likeness(self.look, other.look[None]) > _SAME_PERSON)


@dataclass(frozen=True)
class Person:
    appearances: list[Appearance]  # the most prominent first

    @property
    def looks(self) -> FloatArray:
        return np.array([each.look for each in self.appearances])


def prominence(body: Detection, image: IntArray) -> float:
    """Large, clearly seen, near the middle, and facing the camera."""
    size = np.array(image.shape[1::-1])
    shown = body.pixels.clip(0, size)
    aside = length((shown[:12].mean(0) - size / 2) / size) / _CENTRAL
    left, right = body.pixels[[POINTS.index("left_shoulder"), POINTS.index("right_shoulder")]]
    facing = (left - right) @ body.framing.right > 0
    return float(length(np.ptp(shown, axis=0)) * heat(body) / (1 + aside**2) * (1 + 0.4 * facing))


def find_cast(detector: Detector, footage: Footage, trim: tuple[float, float]) -> list[Person]:
    """The most prominent first."""
    start = trim[0]
    end = min(trim[1], (footage.duration or _SAMPLE_S * _SAMPLES[0]) - 1 / footage.fps)
    count = int(np.clip((end - start) / _SAMPLE_S + 1, *_SAMPLES))
    times = np.unique(np.linspace(start, max(end, start), count, endpoint=False))
    frames = takewhile(
        lambda frame: frame.time < trim[1] + 1 / footage.fps, footage.samples(times.tolist())
    )
    return _grouped(list(_appearances(detector, frames)))


def _grouped(seen: list[Appearance]) -> list[Person]:
    """The most alike are joined first, but never two who are in the same frame."""
    seen = sorted(seen, key=lambda each: -each.prominence)
    pairs = [
        (likeness(a.look, b.look[None]), i, j)
        for (i, a), (j, b) in combinations(enumerate(seen), 2)
    ]
    groups, times = np.arange(len(seen)), np.array([each.time for each in seen])
    for alike, one, other in sorted(pairs, reverse=True):
        first, second = groups == groups[one], groups == groups[other]
        if alike > _SAME_PERSON and not np.isin(times[first], times[second]).any():
            groups[second] = groups[one]
    people = [
        Person([seen[i] for i in np.flatnonzero(groups == group)]) for group in np.unique(groups)
    ]
    return sorted(people, key=lambda person: -sum(each.prominence for each in person.appearances))


def _appearances(detector: Detector, frames: Iterable[Frame]) -> Iterable[Appearance]:
    for frame in frames:
        image = brightened(frame.image())
        bodies = bodies_in(detector, image, usual_regions(image))
        seen: list[Appearance] = []
        for body in bodies or bodies_in(detector, image, unusual_regions(image)):
            low, high = body.pixels.min(0).clip(0), body.pixels.max(0).clip(0, image.shape[1::-1])
            around = Crop((low + high) / 2, np.array([0, -0.65 * (high - low).max()]))
            portrait = cv2.resize(
                around.cut(image, 3 * _PORTRAIT), (_PORTRAIT,) * 2, interpolation=cv2.INTER_AREA
            )
            look = look_of(image, body.pixels)
            new = Appearance(frame.time, body.framing, look, prominence(body, image), portrait)
            seen += [] if any(map(new.repeats, seen)) else [new]
        yield from seen
