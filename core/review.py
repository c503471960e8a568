"""Where in a take the animator should look."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing

from .arrays import BoolArray, FloatArray, runs
from .evidence import enough_joints
from .lifting.candidates import DOUBTFUL
from .lifting.unseen import unseen_limbs
from .motion.choices import Contact
from .take import Take

_APART = 5  # frames; stretches closer than this are one


@dataclass(frozen=True)
class Stretch:
    """Of the solver's frames, both ends included."""

    first: int
    last: int
    worst: int  # the frame to look at
    limb: int
    doubt: float


def gaps(take: Take) -> BoolArray:
    """(frames,): nobody was seen."""
    return ~enough_joints(take.footing.confidence)


def unseen(take: Take) -> BoolArray:
    """(frames, limbs): the performer was seen, and this limb was not."""
    return unseen_limbs(take.footing.confidence) & ~gaps(take)[:, None]


def open_doubt(take: Take) -> FloatArray:
    """(frames, limbs): the doubt where there is something to choose, and nothing is chosen yet."""
    doubt = take.candidates.doubt * ~(unseen(take) | gaps(take)[:, None])
    for choice in (each for each in take.choices.all() if not isinstance(each, Contact)):
        doubt[choice.first : choice.last + 1, choice.limb if choice.limb >= 0 else slice(None)] = 0
    return doubt


def doubtful_stretches(take: Take) -> list[Stretch]:
    doubt, found = open_doubt(take), []
    doubtful = doubt.max(1) > DOUBTFUL
    for run in runs(doubtful | binary_closing(doubtful, np.ones(_APART))):
        frame, limb = map(int, np.unravel_index(doubt[run].argmax(), doubt[run].shape))
        first = int(run.start)
        found.append(
            Stretch(
                first, int(run.stop) - 1, first + frame, limb, float(doubt[first + frame, limb])
            )
        )
    return found
