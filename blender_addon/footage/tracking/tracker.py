"""Follows one performer from frame to frame, and tells them from everybody else."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.arrays import FloatArray, IntArray, length
from ..detectors.detector import Box, Detection, Detector
from .identities import Person, describe, likeness, prominence
from .person_detection import bodies_in, settle, unusual_regions, usual_regions

_LEAD = 0.6  # share of the last step by which the box runs ahead
# A box that shrinks onto a misread pose cuts the limbs off and never recovers, so its size lags.
_SIZE_LAG = 0.8
_MEMORY_S = 1.0  # for this long, a lost performer is looked for where they were
_SEARCH_S = 0.12  # after that, between searches
_SURE, _POSSIBLE, _STRANGER = 0.8, 0.62, 0.45  # likeness to the performer
_RIVAL_MARGIN = 0.06  # by which a body must be more like somebody else, to be them
_LOOK_S, _LOOKS = 0.4, 40  # between the looks that are remembered, and how many


class Tracker:
    """Every second box is mirrored: the detector then errs in two ways, which average out.

    Without a `performer`, it takes the most prominent person that it finds first.
    """

    def __init__(
        self, detector: Detector, performer: Person | None = None, others: Sequence[Person] = ()
    ) -> None:
        self._detector = detector
        self._appearances = performer.appearances if performer else []
        self._looks = deque[FloatArray](maxlen=_LOOKS)
        self._rivals = [look for person in others for look in person.looks]
        self._next: Box | None = None
        self._last: Box | None = None
        self._last_time = self._look_time = self._search_time = -np.inf
        self._frames = self._searches = 0

    def expect(self, box: Box) -> None:
        """Look here first in the next frame."""
        self._next = box

    def follow(self, image: IntArray, time: float) -> Detection | None:
        self._frames += 1
        recent = self._last if time - self._last_time < _MEMORY_S else None
        expected = self._next and replace(self._next, mirrored=self._frames % 2 == 0)
        found = expected and self._detector.detect(image, expected)
        # With nobody to be taken for, the looks need checking only now and then.
        checked = self._rivals or time - self._look_time > _LOOK_S
        own = (self._ownness(image, found) if checked else 1.0) if found else 0.0
        if own < _POSSIBLE and (recent or time - self._search_time >= _SEARCH_S):
            self._search_time = time
            other = self._search(image, time, recent)
            if other and self._ownness(image, other) > own + _RIVAL_MARGIN:
                found, expected, own = other, None, self._ownness(image, other)
        if not found or (own < _STRANGER and self._rivals):
            self._next = recent
            return None

        self._next = found.next_box
        if expected:
            step = found.next_box.centre - (recent or found.next_box).centre
            size = (expected.side / found.next_box.side) ** _SIZE_LAG
            self._next = Box(found.next_box.centre + _LEAD * step, found.next_box.up * size)
        self._last, self._last_time = found.next_box, time
        if time - self._look_time > _LOOK_S and (own > _SURE or not self._rivals):
            self._looks.append(describe(image, found.pixels))
            self._look_time = time
        return found

    def _ownness(self, image: IntArray, body: Detection) -> float:
        """How like the performer a body is; 0 if it is clearly somebody else."""
        known = [*(each.look for each in self._appearances), *self._looks]
        if not known:
            return 1.0
        look = describe(image, body.pixels)
        own = likeness(look, np.array(known))
        return (
            0.0
            if self._rivals and likeness(look, np.array(self._rivals)) > own + _RIVAL_MARGIN
            else own
        )

    def _search(self, image: IntArray, time: float, recent: Box | None) -> Detection | None:
        """The body that is most like the performer, and nearest to where they just were."""
        whole, *others = [*usual_regions(image), *unusual_regions(image)]
        if self._searches:  # an empty stretch must stay cheap: one more region a time, in turn
            others = [others[self._searches % len(others)]]
        self._searches += 1

        def fit(body: Detection) -> float:
            if not (self._appearances or self._looks):
                return 1 + prominence(body, image)
            away = length(body.next_box.centre - recent.centre) / recent.side if recent else 0.0
            return self._ownness(image, body) - 0.2 * float(away)

        needed = _POSSIBLE if self._rivals else 0.2
        seen = min(self._appearances, key=lambda each: abs(each.time - time), default=None)
        if seen and abs(seen.time - time) < _MEMORY_S:
            body = settle(self._detector, image, seen.next_box)
            if body and fit(body) > _SURE:
                return body
        for region in [*([replace(recent, up=1.2 * recent.up)] if recent else []), whole, *others]:
            best = max(bodies_in(self._detector, image, [region]), key=fit, default=None)
            if best and fit(best) > needed:
                return best
        return None
