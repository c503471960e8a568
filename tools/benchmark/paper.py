"""The experiments of Wang et al. on HumanEva: our sparse solver from the mean pose, no network."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from solocap.core.evidence.keypoints import JOINT_KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, centred
from solocap.core.lifting.candidates import COUNT
from solocap.core.lifting.selection import select
from solocap.core.lifting.sparse import Bases, Lifted, Problem, Weights, lift, shipped_bases

from ..training.bases import learn
from .bench import Bench, evidence_of, table

_STEP = 6  # every sixth frame
_STARTS = 4
_SMOOTHNESS = 1.0
_L2_KNEE = 1.0  # metres: no error reaches it, so all count as squares
_SHIFTS = range(8, 57, 8)


def from_mean_pose(pixels: FloatArray, bases: Bases, terms: Weights, count: int) -> Lifted:
    """Starts are the mean pose before the level cameras that fit it best.

    Equation 5 has several minima, so the first candidate is the lowest that a few starts reach.
    """
    headings = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    views = bases.mean @ rot.inverse(
        rot.from_vector(headings[:, None] * rot.Y) @ rot.frame(-rot.Y, rot.X)
    )
    flat, points = views[..., :2], centred(pixels)[:, None]
    scales = (flat * points).sum((-1, -2), keepdims=True) / (flat**2).sum((-1, -2), keepdims=True)
    best = abs(points - scales * flat).sum((-1, -2)).argsort(1)[:, : max(count, _STARTS)]
    points = points / np.take_along_axis(scales, best[..., None, None], 1)
    # L2 gets the weight that L1 gives to small errors, so that the two differ in large ones only.
    weights = np.full(points.shape[:-1], terms.rounding / Weights().rounding)

    def solve(order: IntArray, terms: Weights) -> Lifted:
        chosen = np.arange(len(order))[:, None], order
        seen = points[chosen], weights[chosen]
        problem = Problem(*seen, bases.lengths, views[best[chosen]], np.ones(3), np.zeros(1))
        return lift(problem, bases, terms)

    order = np.tile(np.arange(best.shape[1]), (len(best), 1))
    order[:, :_STARTS] = solve(order[:, :_STARTS], replace(terms, diversity=0)).costs.argsort(1)
    return solve(order[:, :count], terms)


def report(bench: Bench) -> Iterator[str]:
    sources = bench.sources("humaneva")
    clips = [evidence_of(source).track.pixels[::_STEP, JOINT_KEYPOINTS] for source in sources]
    truths = [np.load(source.with_name("truth.npz"))["joints"][::_STEP, None] for source in sources]
    training = np.load(bench.folder("humaneva") / "training_poses.npz")
    both = {
        "HumanEva's bases": learn(np.concatenate(list(training.values()))),
        "our bases": shipped_bases(),
    }

    def first(bases: Bases, terms: Weights, shift: float = 0.0) -> float:
        rng, errors = np.random.default_rng(0), []
        for pixels, truth in zip(clips, truths):
            moved, turn = pixels.copy(), rng.uniform(0, 2 * np.pi, len(pixels))
            moved[range(len(moved)), rng.integers(12, size=len(moved))] += (
                shift * np.c_[np.cos(turn), np.sin(turn)]
            )
            errors.append(
                bench.pose_mm(from_mean_pose(moved, bases, terms, 1).joints, truth).mean()
            )
        return float(np.mean(errors))

    rows = {}
    for name, bases in both.items():
        figures = []
        for pixels, truth in zip(clips, truths):
            candidates = from_mean_pose(pixels, bases, Weights(), COUNT)
            errors = bench.pose_mm(candidates.joints, truth)
            path = select(candidates.joints, candidates.costs, _SMOOTHNESS)
            figures.append(
                np.mean([errors[:, 0], errors[range(len(path)), path], errors.min(1)], axis=1)
            )
        rows[name] = np.mean(figures, axis=0)
    yield table(["pose_mm", "first candidate", "selection over time", "best of 8"], rows)

    variants = {
        "both": Weights(),
        "sparsity only": Weights(limbs=0),
        "limb lengths only": Weights(sparsity=1e-4),
        "neither": Weights(sparsity=1e-4, limbs=0),
    }
    rows = {
        name: [first(bases, terms) for terms in variants.values()] for name, bases in both.items()
    }
    yield table(["pose_mm", *variants], rows)

    norms = {"L1": Weights(), "L2": replace(Weights(), rounding=_L2_KNEE)}
    own = both["HumanEva's bases"]
    rows = {
        name: [first(own, terms, shift) for shift in (0, *_SHIFTS)] for name, terms in norms.items()
    }
    yield table(["one joint off by", *(f"{shift} px" for shift in (0, *_SHIFTS))], rows)
