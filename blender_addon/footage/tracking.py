"""Follows one performer from frame to frame."""

from dataclasses import replace

import numpy as np

from ...core.arrays import IntArray
from .crop import Crop
from .detector import Detection, Detector

_PRESENT = 0.3  # presence below which the crop has lost the body
_CONVINCING = 0.55  # mean heat on the limbs that a newly found body needs; furniture reaches 0.4
_LEAD = 0.6  # share of the last step by which the crop runs ahead
# A crop that shrinks onto a misread pose cuts the limbs off and never recovers, so its size lags.
_SIZE_LAG = 0.8
_MEMORY_S = 1.0  # for this long, a lost performer is looked for where they were


class Tracker:
    """Every second crop is mirrored: the detector then errs in two ways, which average out."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._next: Crop | None = None
        self._last: Crop | None = None
        self._last_time = -np.inf
        self._frames = 0

    def expect(self, crop: Crop) -> None:
        """Look here first in the next frame."""
        self._next = crop

    def follow(self, image: IntArray, time: float) -> Detection | None:
        self._frames += 1
        recent = self._last if time - self._last_time < _MEMORY_S else None
        found = self._look(image, self._next) if self._next else None
        if found and self._next:
            step = found.framing.centre - (recent or found.framing).centre
            size = (self._next.side / found.framing.side) ** _SIZE_LAG
            self._next = Crop(found.framing.centre + _LEAD * step, found.framing.up * size)
        else:
            found = self._search(image, recent)
            self._next = found.framing if found else recent
        if found:
            self._last, self._last_time = found.framing, time
        return found

    def _look(self, image: IntArray, crop: Crop) -> Detection | None:
        found = self._detector.detect(image, replace(crop, mirrored=self._frames % 2 == 0))
        return found if found.presence > _PRESENT and found.framing.side > 8 else None

    def _search(self, image: IntArray, recent: Crop | None) -> Detection | None:
        """The body nearest to where the performer just was, or else the most prominent one."""
        whole, *others = _regions(image)
        if self._frames > 1:  # an empty stretch must stay cheap: one more region a frame, in turn
            others = [others[self._frames % len(others)]]
        for region in [whole, *([replace(recent, up=1.2 * recent.up)] if recent else []), *others]:
            bodies = [self._settle(image, crop) for crop in self._detector.people(image, region)]
            found = [body for body in bodies if body]
            if found and recent:
                away = [np.hypot(*(body.framing.centre - recent.centre)) for body in found]
                if min(away) < recent.side:
                    return found[np.argmin(away)]
            elif found:
                return max(found, key=lambda body: body.framing.side * _heat(body))
        return None

    def _settle(self, image: IntArray, crop: Crop) -> Detection | None:
        """The person model frames a body roughly; a second look, framed by the first, fits it."""
        first = self._look(image, crop)
        second = first and self._look(image, first.framing)
        return second if second and _heat(second) > _CONVINCING else None


def _heat(body: Detection) -> float:
    """Of the better-seen half of the limbs' joints, so that a waist-up shot counts in full."""
    return float(np.sort(body.confidence[:12])[6:].mean())


def _regions(image: IntArray) -> list[Crop]:
    """The whole image; then turned views for people not upright, and closer ones for the small."""
    size = np.array(image.shape[1::-1], float)
    up, centre = np.array([0.0, -1.0]), size / 2
    closer = [
        Crop(size * (x, y), up * size.max() / 4) for x in (0.5, 0.25, 0.75) for y in (0.35, 0.65)
    ]
    turned = [Crop(centre, np.array(way) * size.max() / 2) for way in ((0, 1), (1, 0), (-1, 0))]
    return [Crop(centre, up * size.max() / 2), Crop(centre, up * size.min() / 2), *turned, *closer]
