"""The joint search: the experiments of Simo-Serra et al., and what it gains on video."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from solocap.core.body import JOINTS, torso_axes
from solocap.core.calibration.lens import Sight
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, centred, interpolate, length
from solocap.core.lifting.anatomy import edge_lengths
from solocap.core.lifting.sparse import shipped_bases
from solocap.core.models import weights_of
from solocap.core.search.cma_es import Effort, Searcher
from solocap.core.search.finishing import finish
from solocap.core.search.latent import LatentModel, shipped_model
from solocap.core.search.schedule import Lifting
from solocap.core.take.take import Take

from ..training.bases import learn as learn_bases
from ..training.latent import learn
from .bench import HARD_SETS, Bench, table
from .review import Judge, doubtful_fifth

_PAPERS_STATES = 6
_EVERY = 12  # of the solver's frames
_IDEAL_PIXELS = 20**0.5  # the spread of the paper's Gaussians, whose covariance is 20 pixels
# The paper's start: an eighth of a turn, 50 mm, a quarter of the states' spread; 100 generations.
_PAPERS_EFFORT = Effort(32, 100, (0.05, np.pi / 4, 0.05), (0.05, 0.05, 0.015), 0.25)
_FAR_OFF = 0.08  # of the body's height in the picture; half of that is right


def _round_trip_mm(model: LatentModel, poses: FloatArray) -> float:
    back, _ = model.decompress(model.compress(poses))
    return 1000 * float(length(back - centred(poses) @ torso_axes(poses)).mean())


def _reconstruction(bench: Bench, training: dict[str, FloatArray]) -> str:
    rows = {}
    for action, poses in training.items():
        tests = [
            bench.truth(source)["joints"][::6]
            for source in bench.sources("humaneva")
            if action in source.parent.name
        ]
        models = [*(learn(poses, states)[0] for states in range(1, 8)), shipped_model()]
        rows[action] = [_round_trip_mm(model, np.concatenate(tests)) for model in models]
    return table(["mm, by states", *map(str, range(1, 8)), "shipped (16)"], rows)


def _ideal_detector(bench: Bench, training: dict[str, FloatArray]) -> str:
    learned = {
        action: (learn(poses, _PAPERS_STATES)[0], learn_bases(poses))
        for action, poses in training.items()
    }
    errors: dict[str, list[FloatArray]] = {}
    for source, take in bench.takes("humaneva", "off"):
        model, bases = next(
            each for action, each in learned.items() if action in source.parent.name
        )
        sight = Sight.of(take.evidence, take.evidence.shots[0], take.camera.lens.focal)
        truth = Judge.of(bench, take, bench.truth(source)).truth
        lengths = edge_lengths(take.performance.lifting.body.rest[JOINTS])
        lifting = Lifting(
            sight.sightings,
            sight.view,
            rot.Z,
            lengths,
            take.performance.lifting.proposal,
            take.performance.lifting.candidates,
        )
        searcher = Searcher(model, weights_of("parts")["weights"], lengths, _PAPERS_EFFORT)
        ours = Searcher(shipped_model(), searcher.part_weights, lengths)
        for frame in range(0, len(truth), _EVERY):
            maps, middle = (
                lifting.heat_maps(frame),
                take.performance.lifting.proposal.joints[frame].mean(0),
            )
            maps = replace(maps, spread=_IDEAL_PIXELS / take.camera.lens.pixels / maps.nearness)
            true = truth[frame] @ take.performance.alignment.axes[frame]
            offered = take.performance.lifting.candidates[frame : frame + 1]
            own = offered.joints[np.isfinite(offered.costs)] + middle
            runs = {
                "the paper's model, from around the truth": (searcher, true[None] + middle, bases),
                "the paper's model, from our candidates": (searcher, own, bases),
                "our model and effort, from our candidates": (ours, own, shipped_bases()),
            }
            for name, (each, starts, its_bases) in runs.items():
                coarse = each.search(maps, starts, frame)
                poses = np.array([coarse, finish(maps, coarse, lengths, its_bases)[0]])
                errors.setdefault(name, []).append(bench.pose_mm(poses, true))
    return table(
        ["pose_mm", "search alone", "finished"],
        {name: np.mean(each, 0) for name, each in errors.items()},
    )


def _pixel_errors(take: Take, truth: dict[str, FloatArray]) -> list[float]:
    """Of the detector, the take, and the detector given its best peaks; and two shares."""
    evidence = take.evidence
    seen = (truth["joints"] @ rot.inverse(truth["R"]) + truth["t"][..., None, :]) @ truth["K"].T
    true = interpolate(evidence.recording.times, truth["times"], seen[..., :2] / seen[..., 2:])
    found = take.camera.lens.project(
        (take.motion.places()[:, JOINTS] - take.camera.position[:, None])
        @ rot.inverse(take.camera.axes)
    )
    found = interpolate(evidence.recording.times, np.arange(len(found)) / take.motion.rate, found)
    detected = length(evidence.track.pixels[:, :12] - true)
    peak = np.where(
        evidence.track.peaks[..., 2] > 0.1,
        length(evidence.track.peaks[..., :2] - true[:, :, None]),
        np.inf,
    ).min(-1)
    far = detected > (limit := _FAR_OFF * np.ptp(true, axis=1).max(1).mean())
    best = np.where(far, np.minimum(detected, peak), detected)
    return [
        detected.mean(),
        length(found - true).mean(),
        best.mean(),
        100 * far.mean(),
        100 * (far & (peak < limit / 2)).mean(),
    ]


def _on_video(bench: Bench) -> Iterator[str]:
    rows, pixels = {}, {}
    for name in HARD_SETS:
        plain = bench.takes(name, "off")
        started = time.process_time()
        searched = bench.takes(name, "all")
        seconds, errors = time.process_time() - started, []
        for (source, before), (_, after) in zip(plain, searched):
            judge = Judge.of(bench, before, bench.truth(source))
            both = np.array(
                [
                    judge.pose_mm(before),
                    judge.pose_mm(after),
                    *(judge.candidates_mm(t).min(1) for t in (before, after)),
                ]
            )
            errors.append(
                [*both[:2].mean(1), *both[:2, doubtful_fifth(before)].mean(1), *both[2:].mean(1)]
            )
        rows[name] = [
            *np.mean(errors, 0),
            f"{seconds / sum(len(take.timeline) for _, take in plain):.2f}",
        ]
        if name == "stage":
            for search, takes in (("off", plain), ("all", searched)):
                pixels[search] = np.mean(
                    [_pixel_errors(take, bench.truth(s)) for s, take in takes], 0
                )
    kinds = [
        f"{kind}, {search}"
        for kind in ("mean", "doubtful fifth", "best of 8")
        for search in ("off", "all")
    ]
    yield table(["pose_mm", *kinds, "s a frame"], rows)
    shares = ["% of joints far off", "% far off, with a right peak"]
    yield table(["search", "detector, px", "take, px", "with the best peak, px", *shares], pixels)


def report(bench: Bench) -> Iterator[str]:
    poses = np.load(bench.folder("humaneva") / "training_poses.npz")
    training = {
        action: np.concatenate([poses[n] for n in poses if action in n.lower()])
        for action in ("walking", "jog")
    }
    yield _reconstruction(bench, training)
    yield _ideal_detector(bench, training)
    yield from _on_video(bench)
