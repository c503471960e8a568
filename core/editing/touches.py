"""The animator's touches: which part a hand is to touch, and what edits do to those found."""

import numpy as np

from ..body import ARMS, LIMB_NAMES
from ..errors import SolocapError
from ..geometry.arrays import BoolArray
from ..solids import HANDS, PALMS, PARTS, TOUCHES, TOUCHING
from ..take.edits import Touch
from ..take.take import Take

OTHER_HAND = "other hand"
_ARMS = [LIMB_NAMES[limb] for limb in ARMS]


def touch_over(take: Take, start: float, end: float, limb: str, part: str | None) -> Touch:
    """The edit by which an arm's hand touches the nearest part whose name ends in `part`.

    The empty string allows any part, and None releases the hand.
    """
    if limb not in _ARMS:
        raise SolocapError("only a hand can touch; choose an arm")
    if take.motion.touches is None:
        raise SolocapError("this take has Collisions off; turn them on under Re-solve")
    if part is None:
        return Touch(start, end, limb, None)
    places = take.motion[take.timeline.span(start, end)].places()
    parts = dict(zip(PARTS, TOUCHING[_ARMS.index(limb)])) | {OTHER_HAND: PALMS}
    gaps = {name: np.median(pairs.gaps(places).min(1)) for name, pairs in parts.items()}
    return Touch(
        start, end, limb, min((n for n in parts if n.endswith(part)), key=gaps.__getitem__)
    )


def columns_of(edit: Touch) -> BoolArray:
    """Marks the `TOUCHES` that an edit sets: the one that it holds, or all of its hand's."""
    side = _ARMS.index(edit.limb or "")
    parts = {edit.part} if edit.part else {*PARTS, OTHER_HAND}
    parts |= {HANDS[1 - side]} if OTHER_HAND in parts else set()
    return np.array([HANDS[side] in touch and bool(parts & {*touch}) for touch in TOUCHES])
