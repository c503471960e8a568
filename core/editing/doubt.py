"""Where in a take the animator should look, and whether it is poor as a whole."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing

from ..body import LIMB_NAMES, OPPOSITE_LIMBS
from ..evidence.keypoints import enough_joints
from ..geometry.arrays import BoolArray, FloatArray, runs
from ..lifting.candidates import DOUBTFUL
from ..lifting.occlusion import unseen_limbs
from ..take.edits import Contact
from ..take.take import Take

_APART = 5  # frames; stretches closer than this are one
# A result is poor from these shares of its frames on. Clean footage has next to none of each, and
# a fast sport that is well filmed is doubtful on up to a quarter.
_POOR_EMPTY, _POOR_DOUBTFUL, _POOR_UNSEEN = 0.1, 1 / 3, 0.5
_POOR_EMPTY_S = 2.0  # with nobody in it, however long the clip


@dataclass(frozen=True)
class Stretch:
    """A doubtful stretch of the solver's frames, with both ends included."""

    first: int
    last: int
    worst: int  # the frame to look at
    limb: int
    doubt: float


def gaps(take: Take) -> BoolArray:
    """Marks the frames in which nobody was seen."""
    return ~enough_joints(take.performance.lifting.image.confidence)


def unseen(take: Take) -> BoolArray:
    """Marks (frames, limbs) where the performer was seen, and a limb was not."""
    return unseen_limbs(take.performance.lifting.image.confidence) & ~gaps(take)[:, None]


def open_doubt(take: Take) -> FloatArray:
    """The doubt (frames, limbs) where there is something to choose, and no edit yet."""
    doubt = take.performance.lifting.candidates.doubt * ~(unseen(take) | gaps(take)[:, None])
    for edit in (each for each in take.performance.edits if not isinstance(each, Contact)):
        limbs = slice(None) if edit.limb is None else edit.limb_index
        doubt[take.timeline.span(edit.start, edit.end), limbs] = 0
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


@dataclass(frozen=True)
class Shortfall:
    """What is poor about a result, and what to do about it. The panel has a row for each."""

    finding: str
    advice: str

    def __str__(self) -> str:
        return f"{self.finding}; {self.advice}"


def shortfall(take: Take, frames: slice = slice(None), mirror: bool = False) -> Shortfall | None:
    """What is poor about these of the solver's frames, or None. A doubt that was picked is settled.

    With `mirror`, limbs are named as they are keyed.
    """
    empty = gaps(take)[frames]
    if not len(empty):
        return None
    doubtful = (open_doubt(take)[frames].max(1) > DOUBTFUL).mean()
    hidden = unseen(take)[frames].mean(0)[OPPOSITE_LIMBS if mirror else slice(None)]
    findings, advice = [], []
    if empty.mean() >= _POOR_EMPTY or empty.sum() >= _POOR_EMPTY_S * take.motion.rate:
        findings.append(f"nobody was seen in {_percent(empty.mean())} of the clip")
        advice.append("trim that part, or film again with more light and the whole body in view")
    if doubtful >= _POOR_DOUBTFUL or (findings and doubtful >= _POOR_EMPTY):
        findings.append(f"the pose is doubtful in {_percent(doubtful)} of the clip")
        advice.append("review the doubtful moments in Blender, or film again from another side")
    if limbs := [name for name, share in zip(LIMB_NAMES, hidden) if share >= _POOR_UNSEEN]:
        were, them = ("were", "them") if len(limbs) > 1 else ("was", "it")
        names = " and ".join(limbs)
        findings.append(f"the {names} {were} out of view in {_percent(hidden.max())} of the clip")
        advice.append(f"key {them} yourself, or film again with the whole body in view")
    return Shortfall(", and ".join(findings), advice[0]) if findings else None


def _percent(share: float) -> str:
    return f"{max(share, 0.01):.0%}"
