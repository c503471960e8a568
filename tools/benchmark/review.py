"""Whether the doubt leads to the errors, and the candidates lead out of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solocap.core.body import JOINTS
from solocap.core.editing.picks import pick_at
from solocap.core.editing.revise import with_choices
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import (
    BoolArray,
    FloatArray,
    centred,
    dot,
    interpolate,
    length,
    runs,
)
from solocap.core.lifting.hypotheses import FAR_OFF
from solocap.core.take.edits import WHOLE_BODY, adding
from solocap.core.take.take import Take

from .bench import HARD_SETS, Bench, table

_CLICK_S = 2.0
_SEEN_S = 0.3  # around a frame that was looked at, the next click does not go


@dataclass(frozen=True)
class Judge:
    """A take's truth on the solver's frames, turned into the take's world."""

    bench: Bench
    truth: FloatArray  # (frames, JOINTS, 3), centred

    @classmethod
    def of(cls, bench: Bench, take: Take, truth: dict[str, FloatArray]) -> "Judge":
        true = centred(
            interpolate(
                np.arange(len(take.timeline)) / take.motion.rate, truth["times"], truth["joints"]
            )
        )
        found = centred(take.motion.places()[:, JOINTS])
        scale, turn, _ = bench.scorer["similarity"](true.reshape(-1, 3), found.reshape(-1, 3))
        return cls(bench, scale * true @ turn)

    def pose_mm(self, take: Take) -> FloatArray:
        return self.bench.pose_mm(take.motion.places()[:, JOINTS], self.truth)

    def far_off(self, take: Take) -> BoolArray:
        """(frames, 8), of the limb bones."""
        found, true = map(
            self.bench.scorer["limb_directions"], (take.motion.places()[:, JOINTS], self.truth)
        )
        return dot(found, true) < np.cos(FAR_OFF)

    def candidates_mm(self, take: Take) -> FloatArray:
        return self.bench.pose_mm(
            take.performance.lifting.candidates.joints.astype(float), self.truth[:, None]
        )

    def clicked(self, take: Take, by_limb: bool) -> Take:
        """After a pick of the nearest candidate, on the most doubtful frame, every two seconds."""
        doubt, rate = take.performance.lifting.candidates.doubt.copy(), take.motion.rate
        for _ in range(max(round(len(doubt) / rate / _CLICK_S), 1)):
            frame, limb = map(int, np.unravel_index(doubt.argmax(), doubt.shape))
            misses = (
                take.performance.lifting.candidates.joints[frame]
                @ rot.inverse(take.performance.alignment.axes[frame])
                - self.truth[frame]
            )
            if by_limb:
                misses = misses[:, 3 * limb : 3 * limb + 3] - misses[:, 3 * limb, None]
            pick = pick_at(
                take, frame, int(length(misses).mean(1).argmin()), limb if by_limb else WHOLE_BODY
            )
            take, _ = with_choices(take, adding(take.performance.edits, pick))
            seen = round(_SEEN_S * rate)
            doubt[
                max(min(pick.first, frame - seen), 0) : max(pick.last, frame + seen) + 1,
                limb if by_limb else slice(None),
            ] = 0
        return take


def doubtful_fifth(take: Take) -> BoolArray:
    doubt = take.performance.lifting.candidates.doubt.sum(1)
    return doubt >= np.percentile(doubt, 80)


def _figures(judge: Judge, take: Take) -> FloatArray:
    """Counts and sums, to be added up over clips."""
    far_off, errors = judge.far_off(take), judge.candidates_mm(take)
    clicked = [judge.clicked(take, by_limb) for by_limb in (False, True)]
    frames = [pick.frame for pick in clicked[0].choices.picks]
    reached = [
        run
        for bone in far_off.T
        for run in runs(bone)
        if any(run.start <= f < run.stop for f in frames)
    ]
    return np.array(
        [
            far_off.sum(),
            far_off[doubtful_fifth(take)].sum(),
            *(far_off.sum() - judge.far_off(each).sum() for each in clicked),
            sum(run.stop - run.start for run in reached),
            errors[:, 0].sum(),
            errors.min(1).sum(),
            len(errors),
        ]
    )


def _row(judged: list[tuple[Judge, Take, FloatArray]]) -> list[float | str]:
    far_off, *counts, first, best, frames = np.sum([figures for _, _, figures in judged], 0)
    doubt = np.concatenate(
        [take.performance.lifting.candidates.doubt.sum(1) for _, take, _ in judged]
    )
    pooled = np.concatenate([judge.far_off(take) for judge, take, _ in judged])
    pooled = pooled[doubt >= np.percentile(doubt, 80)]
    shares = [f"{count / far_off:.0%}" for count in (pooled.sum(), *counts)]
    return [f"{far_off:.0f}", *shares, first / frames, best / frames, f"{1 - best / first:.0%}"]


def report(bench: Bench) -> Iterator[str]:
    judged: dict[str, list[tuple[Judge, Take, FloatArray]]] = {}
    for name in HARD_SETS:
        pairs = [
            (Judge.of(bench, take, bench.truth(source)), take) for source, take in bench.takes(name)
        ]
        judged[name] = [(judge, take, _figures(judge, take)) for judge, take in pairs]
    judged["all"] = [each for name in HARD_SETS for each in judged[name]]
    header = [
        "set",
        "bones far off",
        "in the doubtful fifth",
        "in each clip's fifth",
        "mended by clicks",
    ]
    header += ["by clicks on limbs", "by perfect clicks", "first, mm", "best of 8, mm", "closer by"]
    yield table(header, {name: _row(each) for name, each in judged.items()})
