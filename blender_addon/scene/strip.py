"""The timeline strip as coloured triangles: X in the scene's frames, Y in rows."""

import numpy as np

from ...core.geometry.arrays import BoolArray, FloatArray, ramp, runs
from ...core.hands.fitting import hand_sizes
from ...core.lifting.doubt import DOUBTFUL
from ...core.take.edits import Adjustment, Pick
from ...core.take.take import Take
from .reviewing import Review

_BACK, _GAP, _UNSEEN = (0, 0, 0, 0.45), (0.85, 0.2, 0.25, 1), (0.6, 0.6, 0.65, 1)
_DOUBT, _CONTACT, _EDIT = (1, 0.65, 0.1, 1), (0.3, 0.75, 0.35, 0.9), (0.35, 0.65, 1, 1)
_MADE, _HAND = (1, 1, 1, 1), (0.8, 0.5, 0.95, 0.9)
_SHADES, _WORST = 4, 0.6  # heights of the doubt, and the doubt of the tallest


def _hands_read(take: Take) -> BoolArray:
    """Whether any camera has read each hand (frames, sides)."""
    seconds = take.timeline.seconds(np.arange(len(take.timeline)))
    read = [
        [
            np.interp(seconds, own.recording.times + offset, side > 0, 0, 0)
            for side in hand_sizes(own).T
        ]
        for own, offset in take.views
    ]
    return np.max(read, 0).T > 0.5


def strip_triangles(review: Review) -> tuple[FloatArray, FloatArray]:
    """From the bottom: planted feet, hands that were read, and then doubt and picks."""
    take = review.take
    edited = np.zeros(len(take.timeline), bool)
    made = edited.copy()
    for edit in (each for each in take.performance.edits if not isinstance(each, Adjustment)):
        edited[take.timeline.span(edit.start, edit.end)] = True
        if isinstance(edit, Pick):
            made[take.timeline.frame(edit.time)] = True
    right_first = slice(None, None, 1 if review.record.keying.mirror else -1)
    lines = [(foot, _CONTACT) for foot in take.motion.feet_firm().T[right_first] > 0.5]
    if take.performance.fingers is not None and review.record.keying.hands == "capture":
        lines += [(hand, _HAND) for hand in _hands_read(take).T[right_first]]
    height = 2 / len(lines)
    doubt = review.survey.doubt.max(1)
    shades = np.ceil(ramp(doubt, DOUBTFUL, _WORST) * _SHADES)
    layers = [
        (np.ones_like(edited), (0, 5), _BACK),
        *(
            (mask, (height * row, height * (row + 0.75)), colour)
            for row, (mask, colour) in enumerate(lines)
        ),
        *(
            (shades == shade, (2, 2.6 + 2.4 * shade / _SHADES), _DOUBT)
            for shade in range(1, _SHADES + 1)
        ),
        (review.survey.unseen.any(1), (2, 2.75), _UNSEEN),
        (review.survey.gaps, (2, 5), _GAP),
        (edited, (3.5, 5), _EDIT),
        (made, (2, 5), _MADE),
    ]
    ends = np.add(review.extent, (-0.5, 0.5))
    corners, colours = [], []
    for mask, (low, high), colour in layers:
        for run in runs(mask):
            left, right = review.scene_frames([run.start - 0.5, run.stop - 0.5]).clip(*ends)
            corners += [
                (left, low),
                (right, low),
                (right, high),
                (left, low),
                (right, high),
                (left, high),
            ]
            colours += [colour] * 6
    return np.array(corners, "f4"), np.array(colours, "f4")
