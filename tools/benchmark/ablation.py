"""What each stage, each term and each method of the two papers contributes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from solocap.core.body import JOINTS, LIMBS, MIDDLES, limb_bones
from solocap.core.capture import capture, with_settings
from solocap.core.editing.picks import with_search
from solocap.core.editing.pins import pins_at
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry.arrays import FloatArray, dot, length, unit
from solocap.core.lifting.candidates import limb_candidates
from solocap.core.lifting.doubt import FAR_OFF
from solocap.core.lifting.selection import select
from solocap.core.settings import Settings
from solocap.core.take.take import Take

from .bench import FIGURES, HARD_SETS, SETS, Bench, evidence_of, table
from .review import Judge
from .switches import STAGES, WITHOUT

_UNSEARCHED = Settings(search="off")
_SWAPPED = {"kp_swap3.json": slice(12, 15), "kp_swap10.json": slice(12, 22)}
_NOTICING = (("balance", "limb_deg"), ("balance", "reach_deg"), ("parkour", "pose_mm"))
_SMOOTHNESS = 20.0
_EVERY = 6  # frames, of those on which a hand or foot is pinned


def _figures(bench: Bench, name: str, joints: Callable[[Take], FloatArray]) -> FloatArray:
    rows = [bench.figures(path, take.motion.rate, joints(take)) for path, take in bench.takes(name)]
    return np.ma.masked_invalid(rows).mean(0).filled(np.nan)


def _after_each_stage(bench: Bench) -> Iterator[str]:
    stages: dict[str, Callable[[Take], FloatArray]] = {
        "the proposal": lambda take: take.performance.lifting.proposal.joints,
        "sparse lifting": lambda take: take.performance.lifting.joints,
        "the solve": _joints,
    }
    found = {s: np.array([_figures(bench, name, stages[s]) for name in SETS]) for s in stages}
    for figure in ("pose_mm", "reach_deg"):
        rows = {stage: each[:, FIGURES.index(figure)] for stage, each in found.items()}
        yield table([f"{figure} after", *SETS], rows)


def _joints(take: Take) -> FloatArray:
    return take.motion.places()[:, JOINTS]


def _without(part: str, take: Take) -> FloatArray:
    """The joints of the take when it is captured, or only solved again, without one part."""
    with WITHOUT[part]():
        if part in STAGES:
            return _joints(capture(take.evidence, _UNSEARCHED))
        return _joints(
            with_settings(
                replace(take, settings=Settings(foot_lock=False, search="off")), _UNSEARCHED
            )
        )


def _without_each_part(bench: Bench) -> str:
    ways: dict[str, Callable[[Take], FloatArray]] = {"nothing": _joints}
    ways |= {part: partial(_without, part) for part in WITHOUT if part != "pin"}
    rows = {}
    for part, way in ways.items():
        means = np.nanmean([_figures(bench, name, way) for name in SETS], 0)
        rows[part.replace("_", " ")] = [f"{value:.2f}" for value in means]
    return table(["left out", *FIGURES], rows)


def _switched(part: str) -> tuple[Callable[[], AbstractContextManager[None]], ...]:
    """The contexts in which a part is on, and off."""
    return nullcontext, WITHOUT[part]


def _selection(bench: Bench) -> str:
    """Each swapped input is compared with the same keypoints under their right labels."""
    rows: dict[str, list[float]] = {"on": [], "off": []}
    legs = KEYPOINTS.paired("knee", "ankle")
    for name, frames in _SWAPPED.items():
        swapped = evidence_of(bench.shared / "faults" / name, 30)
        pixels = swapped.track.pixels.copy()
        pixels[frames, legs] = pixels[frames, KEYPOINTS.opposite[legs]]
        clean = replace(swapped, track=replace(swapped.track, pixels=pixels))
        for row, switch in zip(rows.values(), _switched("selection over time")):
            with switch():
                places = [capture(each, _UNSEARCHED).motion.places() for each in (swapped, clean)]
            cosines = dot(*unit(limb_bones(np.array(places)[:, :, JOINTS])))
            row.append(np.degrees(np.arccos(cosines.clip(-1, 1))).mean((1, 2)).max())
    for name, figure in _NOTICING:
        rows["on"].append(_figures(bench, name, _joints)[FIGURES.index(figure)])
        rows["off"].append(
            _figures(bench, name, partial(_without, "selection over time"))[FIGURES.index(figure)]
        )
    header = [f"{name}, worst frame in degrees" for name in _SWAPPED]
    return table(["selection over time", *header, *map(" ".join, _NOTICING)], rows)


def _candidates(bench: Bench) -> str:
    rows = {}
    for name in HARD_SETS:
        counts = np.zeros(5)
        for source, take in bench.takes(name):
            judge, lifting = Judge.of(bench, take, bench.truth(source)), take.performance.lifting
            for frame, limb in np.argwhere(judge.far_off(take).any(-1)).tolist():
                listed = judge.offered_cosines(take, frame, limb).min(1).max() > np.cos(FAR_OFF)
                searched = take if listed else with_search(take, [frame])
                found = judge.offered_cosines(searched, frame, limb).min(1).max() > np.cos(FAR_OFF)
                counts[:3] += 1, listed, found and not listed
            truth = unit(limb_bones(judge.truth @ take.performance.alignment.axes))
            for limb in range(len(LIMBS)):
                bones, chances = limb_candidates(lifting, limb)
                path = select(bones, -np.log(chances + 1e-9), _SMOOTHNESS)
                both = unit(np.array([bones[:, 0], bones[range(len(path)), path]]))
                counts[3:] += (dot(both, truth[:, limb]) < np.cos(FAR_OFF)).sum((1, 2))
        rows[name] = counts
    rows["all"] = np.sum(list(rows.values()), 0)
    header = ["set", "limbs far off", "one of eight is right", "else Search Harder finds one"]
    header += ["far-off bones, best guess", "with selection among candidates"]
    shares = {
        name: [
            f"{far:.0f}",
            f"{listed / far:.0%}",
            f"{found / max(far - listed, 1):.0%}",
            f"{first:.0f}",
            f"{chosen:.0f}",
        ]
        for name, (far, listed, found, first, chosen) in rows.items()
    }
    return table(header, shares)


def _completion(bench: Bench) -> str:
    """A hand or foot is pinned where it truly is, and its elbow or knee is completed."""
    rows = {}
    for label, switch in zip(("learned", "random"), _switched("the learned bases")):
        errors: dict[str, list[float]] = {name: [] for name in HARD_SETS}
        for name in HARD_SETS:
            for source, take in bench.takes(name):
                shown, truth = (
                    take.motion.places(),
                    Judge.of(bench, take, bench.truth(source)).truth,
                )
                for frame in range(0, len(shown), _EVERY):
                    limb = frame // _EVERY % len(LIMBS)
                    sizes = length(limb_bones(shown[frame, JOINTS]))[limb, :, None]
                    true = shown[frame, LIMBS[limb, 0]] + (
                        unit(limb_bones(truth[frame])[limb]) * sizes
                    ).cumsum(0)
                    with switch():
                        [pin] = pins_at(take, frame, {int(LIMBS[limb, 2]): true[1]}, {})
                    change = (pin.pose - take.performance.lifting.joints[frame])[MIDDLES[limb]]
                    middle = (
                        shown[frame, LIMBS[limb, 1]]
                        + take.performance.alignment.axes[frame] @ change
                    )
                    errors[name].append(float(length(middle - true[0])))
        rows[f"{label} bases"] = [1000 * np.mean(each) for each in errors.values()]
    return table(["mm off, elbow or knee", *HARD_SETS], rows)


def report(bench: Bench) -> Iterator[str]:
    yield _completion(bench)
    yield _candidates(bench)
    yield _selection(bench)
    yield from _after_each_stage(bench)
    yield _without_each_part(bench)
