"""Plays the animator, who goes where the panel leads and knows the truth of that frame alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from solocap.core.body import JOINTS, LIMBS, TORSO, limb_bones
from solocap.core.editing.doubt import doubtful_stretches
from solocap.core.editing.picks import offered_poses, pick_at
from solocap.core.editing.pins import misses, pins_at
from solocap.core.editing.revise import with_edits
from solocap.core.editing.similar import repeats_of
from solocap.core.geometry.arrays import (
    BoolArray,
    FloatArray,
    centred,
    dot,
    interpolate,
    length,
    unit,
)
from solocap.core.lifting.doubt import FAR_OFF
from solocap.core.take.edits import Pick, Pin, adding
from solocap.core.take.take import Take

from .bench import HARD_SETS, Bench, table

_CLICK_S = 2.0


@dataclass(frozen=True)
class Judge:
    """A take's truth on the solver's frames, turned into the take's world."""

    bench: Bench
    truth: FloatArray  # (frames, JOINTS, 3), centred

    @classmethod
    def of(cls, bench: Bench, take: Take, truth: dict[str, FloatArray]) -> "Judge":
        seconds = take.timeline.seconds(np.arange(len(take.timeline)))
        true = centred(interpolate(seconds, truth["times"], truth["joints"]))
        found = centred(take.motion.places()[:, JOINTS])
        scale, turn, _ = bench.scorer["similarity"](true.reshape(-1, 3), found.reshape(-1, 3))
        return cls(bench, scale * true @ turn)

    def pose_mm(self, take: Take) -> FloatArray:
        return self.bench.pose_mm(take.motion.places()[:, JOINTS], self.truth)

    def far_off(self, take: Take) -> BoolArray:
        """Marks the bones (frames, limbs, 2) that point more than 30 degrees from the truth."""
        found, true = (unit(limb_bones(j)) for j in (take.motion.places()[:, JOINTS], self.truth))
        return dot(found, true) < np.cos(FAR_OFF)

    def offered_cosines(self, take: Take, frame: int, limb: int) -> FloatArray:
        """How well the two bones (poses, 2) of each offered pose of a limb agree with the truth."""
        true = limb_bones(self.truth[frame] @ take.performance.alignment.axes[frame])[limb]
        return dot(unit(limb_bones(offered_poses(take, frame, limb))[:, limb]), unit(true))

    def pick(self, take: Take, frame: int, limb: int) -> Sequence[Pick]:
        nearest = np.arccos(self.offered_cosines(take, frame, limb).clip(-1, 1)).sum(1).argmin()
        return [pick_at(take, frame, int(nearest), limb)]

    def pin(self, take: Take, frame: int, limb: int) -> Sequence[Pick]:
        """The limb is posed as it truly points, from where its hip or shoulder is."""
        shown = take.motion[frame : frame + 1].places()[0, JOINTS]
        bones = unit(limb_bones(self.truth[frame])) * length(limb_bones(shown))[..., None]
        positions = shown[TORSO[limb]] + bones[limb].cumsum(0)
        return pins_at(take, frame, dict(zip(LIMBS[limb, 1:].tolist(), positions)), {})

    def pin_and_repeat(self, take: Take, frame: int, limb: int) -> Sequence[Pick]:
        pins = self.pin(take, frame, limb)
        return [*pins, *(repeat for pin in pins for repeat in repeats_of(take, pin))]


def clicked(take: Take, click: Callable[[Take, int, int], Sequence[Pick]]) -> Take:
    """The take after one click on the worst doubtful moment for every two seconds."""
    for _ in range(max(round(float(take.timeline.seconds(len(take.timeline))) / _CLICK_S), 1)):
        if worst := max(doubtful_stretches(take), key=lambda each: each.total, default=None):
            edits = take.performance.edits
            for edit in click(take, worst.worst, worst.limb):
                edits = adding(edits, edit)
            take, _ = with_edits(take, edits)
    return take


def report(bench: Bench) -> Iterator[str]:
    ways = {"pick": Judge.pick, "pin": Judge.pin, "pin, similar": Judge.pin_and_repeat}
    counts, errors, furthest = {}, {}, 0.0
    for name in HARD_SETS:
        far_off, pose_mm = [], []
        for source, take in bench.takes(name):
            judge = Judge.of(bench, take, bench.truth(source))
            takes = [take, *(clicked(take, way.__get__(judge)) for way in ways.values())]
            far_off.append([judge.far_off(each).sum() for each in takes])
            pose_mm.append([judge.pose_mm(each).mean() for each in takes])
            pins = (each for each in takes[2].performance.edits if isinstance(each, Pin))
            furthest = max([furthest, *(misses(takes[2], pin) for pin in pins)])
        counts[name], errors[name] = np.sum(far_off, 0), np.mean(pose_mm, 0)
    counts["all"] = np.sum(list(counts.values()), 0)
    rows = {
        n: [str(c[0]), *(f"{1 - left / c[0]:.0%}" for left in c[1:])] for n, c in counts.items()
    }
    yield table(["far-off bones mended", "far off", *ways], rows)
    yield table(["pose_mm", "before", *ways], errors)
    yield f"The furthest that a pin was missed by is {1000 * furthest:.1f} mm."
