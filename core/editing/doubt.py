"""Where in a take the animator should look, and whether it is poor as a whole."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing

from ..body import LIMB_NAMES, OPPOSITE_LIMBS
from ..evidence.keypoints import enough_joints
from ..geometry.arrays import BoolArray, FloatArray, runs, smooth
from ..lifting.doubt import DOUBTFUL
from ..lifting.occlusion import unseen_limbs
from ..take.edits import Interpolation, Pick
from ..take.take import Take

_APART = 5  # frames; stretches closer than this are one
_NEGLIGIBLE = 0.5  # far-off frames that a stretch is expected to hold
_LONGEST_S, _LASTING_S = 1.5, 0.3
# A result is poor from these shares of its frames on. Clean footage has next to none of each, and
# a fast sport that is well filmed is doubtful on up to half.
_POOR_EMPTY, _POOR_DOUBTFUL, _POOR_UNSEEN = 0.1, 0.6, 0.5
_POOR_EMPTY_S = 2.0  # with nobody in it, however long the clip


@dataclass(frozen=True)
class Stretch:
    """A stretch of the solver's frames in which a limb is doubtful, with both ends included."""

    first: int
    last: int
    worst: int  # the frame to look at
    limb: int
    doubt: float  # at its peak
    total: float  # the doubt summed over its frames, which is what there is to gain


def gaps(take: Take) -> BoolArray:
    """Marks the frames in which nobody was seen."""
    return ~enough_joints(take.performance.lifting.image.confidence)


def unseen(take: Take) -> BoolArray:
    """Marks (frames, limbs) where the performer was seen, and a limb was not."""
    return unseen_limbs(take.performance.lifting.image.confidence) & ~gaps(take)[:, None]


def all_stretches(take: Take) -> list[Stretch]:
    """Each limb's doubtful stretches, whatever the edits. A long one is cut where it is surest."""
    doubt, rate, found = _seen_doubt(take), take.timeline.rate, []
    ranking = doubt + smooth(doubt, _LASTING_S * rate)
    for shot in (shot.frames for shot in take.evidence.shots):
        for limb, own in enumerate(doubt[shot].T > DOUBTFUL):
            pending = runs(own | binary_closing(own, np.ones(_APART)))
            while pending:
                run = pending.pop()
                first, count = shot.start + run.start, run.stop - run.start
                values = ranking[first : first + count, limb]
                if count > _LONGEST_S * rate:
                    cut = run.start + count // 3 + int(values[count // 3 : -count // 3].argmin())
                    pending += [slice(run.start, cut), slice(cut, run.stop)]
                    continue
                worst, own_doubt = first + int(values.argmax()), doubt[first : first + count, limb]
                peak, total = float(own_doubt.max()), float(own_doubt.sum())
                found.append(Stretch(first, first + count - 1, worst, limb, peak, total))
    found = [each for each in found if each.total > _NEGLIGIBLE]
    return sorted(found, key=lambda each: (each.worst, each.limb))


def doubtful_stretches(take: Take) -> list[Stretch]:
    """The stretches that no edit has settled, in the order of time."""
    settled = np.zeros((len(take.timeline), len(LIMB_NAMES)), bool)
    made = settled.copy()
    for edit in (e for e in take.performance.edits if isinstance(e, Pick | Interpolation)):
        limbs = slice(None) if edit.limb is None else edit.limb_index
        start, end = edit.start, edit.end
        if isinstance(edit, Pick):
            made[take.timeline.frame(edit.time), limbs] = True
            if edit.fades:  # its outer half is too faint to settle anything
                start, end = (start + edit.time) / 2, (end + edit.time) / 2
        settled[take.timeline.span(start, end), limbs] = True
    return [
        each
        for each in all_stretches(take)
        if not (settled[each.worst, each.limb] or made[each.first : each.last + 1, each.limb].any())
    ]


def open_doubt(take: Take, stretches: list[Stretch]) -> FloatArray:
    """The doubt (frames, limbs) inside these stretches, and zero elsewhere."""
    doubt, inside = _seen_doubt(take), np.zeros((len(take.timeline), len(LIMB_NAMES)), bool)
    for each in stretches:
        inside[each.first : each.last + 1, each.limb] = True
    return doubt * inside


def _seen_doubt(take: Take) -> FloatArray:
    """There is nothing to choose between for a limb that was not seen."""
    return take.performance.lifting.doubt * ~(unseen(take) | gaps(take)[:, None])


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
    doubtful = (open_doubt(take, doubtful_stretches(take))[frames].max(1) > DOUBTFUL).mean()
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
