"""Follows one performer from frame to frame, and tells them from everybody else."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.evidence.keypoints import JOINT_KEYPOINTS
from ....core.geometry.arrays import FloatArray, IntArray, length
from ..detectors.detector import Box, Detection, Detector
from .identities import Person, describe, prominence, similarity
from .person_detection import (
    bodies_in,
    covered,
    detect_refined,
    same_body,
    unusual_regions,
    usual_regions,
)

_LEAD = 0.6  # share of the last step by which the box runs ahead
# A box that shrinks onto a misread pose cuts the limbs off and never recovers, so its size lags.
_SIZE_LAG = 0.8
_STEADY = 0.15  # share of each step that goes into the velocity
_MEMORY_S = 1.0  # for this long, a lost performer is looked for where they were
_SEARCH_S = 0.12  # after that, between searches
_SURE, _POSSIBLE, _STRANGER = 0.8, 0.62, 0.45  # similarity to the performer
_MOSTLY = 0.6  # of a body's joints; with more on somebody else, it is not really there
_RIVAL_MARGIN = 0.06  # by which a body must be more like somebody else, to be them
_GALLERY_S, _GALLERY_SIZE = 0.4, 40  # between the descriptors that are kept, and how many


class Tracker:
    """Tracks one person. Every second box is mirrored, so that the detector's bias cancels.

    Without a `performer`, it takes the most prominent person that it finds first.
    """

    def __init__(
        self, detector: Detector, performer: Person | None = None, others: Sequence[Person] = ()
    ) -> None:
        self._detector = detector
        self._appearances = performer.appearances if performer else []
        self._gallery = deque[FloatArray](maxlen=_GALLERY_SIZE)
        self._rivals = [each for person in others for each in person.descriptors]
        self._next: Box | None = None
        self._last: Box | None = None
        self._last_time = self._gallery_time = self._search_time = -np.inf
        self._frames = self._searches = 0
        self._taken: Sequence[Detection] = ()
        self._hidden: IntArray | None = None
        self._velocity, self._missed = np.zeros(2), False  # pixels a second

    def expect(self, box: Box) -> None:
        """Sets the box that is tried first in the next frame."""
        self._next = box

    def follow(
        self,
        image: IntArray,
        time: float,
        taken: Sequence[Detection] = (),
        hidden: IntArray | None = None,
    ) -> Detection | None:
        """Returns the performer in the next frame.

        The `taken` bodies are other people's, and the mask `hidden` is where they were painted out.
        """
        self._frames, self._taken, self._hidden = self._frames + 1, taken, hidden
        lost = time - self._last_time
        recent = self._last if lost < _MEMORY_S else None
        if recent and self._missed:  # they go on as they went, behind whatever hides them
            recent = self._next = replace(recent, centre=recent.centre + lost * self._velocity)
        expected = self._next and replace(self._next, mirrored=self._frames % 2 == 0)
        found = expected and self._detector.detect(image, expected)
        # With nobody to be taken for, the appearance needs checking only now and then.
        checked = self._rivals or time - self._gallery_time > _GALLERY_S
        own = (self._match(image, found) if checked else 1.0) if found else 0.0
        in_the_open = recent and hidden is None
        if own < _POSSIBLE and (in_the_open or time - self._search_time >= _SEARCH_S):
            self._search_time = time
            other = self._search(image, time, recent)
            if other and self._match(image, other) > own + _RIVAL_MARGIN:
                found, expected, own = other, None, self._match(image, other)
        self._missed = not found or bool(own < _STRANGER and self._rivals)
        if not found or self._missed:
            self._next = recent
            return None

        self._next = found.next_box
        if expected:
            step = found.next_box.centre - (recent or found.next_box).centre
            size = (expected.side / found.next_box.side) ** _SIZE_LAG
            self._next = Box(found.next_box.centre + _LEAD * step, found.next_box.up * size)
        if self._last and lost < _MEMORY_S:
            velocity = (found.next_box.centre - self._last.centre) / lost
            self._velocity += _STEADY * (velocity - self._velocity)
        self._last, self._last_time = found.next_box, time
        if time - self._gallery_time > _GALLERY_S and (own > _SURE or not self._rivals):
            self._gallery.append(describe(image, found.pixels, hidden))
            self._gallery_time = time
        return found

    def _match(self, image: IntArray, body: Detection) -> float:
        """Returns a body's similarity to the performer, or 0 if it is clearly somebody else."""
        ghost = covered(body, self._hidden)[JOINT_KEYPOINTS].mean() > _MOSTLY
        if ghost or any(same_body(body, other) for other in self._taken):
            return 0.0
        known = [*(each.descriptor for each in self._appearances), *self._gallery]
        if not known:
            return 1.0
        descriptor = describe(image, body.pixels, self._hidden)
        own = similarity(descriptor, np.array(known))
        return (
            0.0
            if self._rivals and similarity(descriptor, np.array(self._rivals)) > own + _RIVAL_MARGIN
            else own
        )

    def _search(self, image: IntArray, time: float, recent: Box | None) -> Detection | None:
        """Returns the body that is most like the performer, and nearest to where they just were."""
        whole, *others = [*usual_regions(image), *unusual_regions(image)]
        if self._searches:  # an empty stretch must stay cheap: one more region a time, in turn
            others = [others[self._searches % len(others)]]
        self._searches += 1

        def fit(body: Detection) -> float:
            if not (self._appearances or self._gallery):
                return 1 + prominence(body, image)
            away = length(body.next_box.centre - recent.centre) / recent.side if recent else 0.0
            return self._match(image, body) - 0.2 * float(away)

        needed = _POSSIBLE if self._rivals else 0.2
        seen = min(self._appearances, key=lambda each: abs(each.time - time), default=None)
        if seen and abs(seen.time - time) < _MEMORY_S:
            body = detect_refined(self._detector, image, seen.next_box)
            if body and fit(body) > _SURE:
                return body
        for region in [*([replace(recent, up=1.2 * recent.up)] if recent else []), whole, *others]:
            best = max(bodies_in(self._detector, image, [region]), key=fit, default=None)
            if best and fit(best) > needed:
                return best
        return None
