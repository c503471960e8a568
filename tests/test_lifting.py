"""The sparse solver, the candidates and the choice among them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import puppet
from solocap.core import rotations as rot
from solocap.core.arrays import length
from solocap.core.errors import SolocapError
from solocap.core.lifting.bases import centred, edge_lengths, shipped_bases
from solocap.core.lifting.candidates import Candidates
from solocap.core.lifting.sparse import Problem, Terms, lift
from solocap.core.motion.selection import Pick, select


@pytest.fixture
def truth():
    return centred(puppet.walk(heading=50)[:32:4, None] @ rot.camera_axes(rot.Y, rot.Z).T)


def lifted(truth, points=None, weights=1.0, terms=None):
    """From the mean pose, turned roughly the right way."""
    start = shipped_bases().mean @ np.array([[0, -1, 0], [0.8, 0, 0.6], [-0.6, 0, 0.8]])
    problem = Problem(
        truth[..., :2] if points is None else points,
        np.ones(truth.shape[:-1]) * weights,
        edge_lengths(truth).mean((0, 1)),
        np.broadcast_to(start, truth.shape),
        np.ones(3),
        np.zeros(1),
    )
    return lift(problem, shipped_bases(), terms or Terms()).joints


def test_the_shipped_bases_are_200_unit_vectors():
    assert length(shipped_bases().atoms) == pytest.approx(np.ones(200), abs=1e-5)


def test_lifting_finds_the_pose_and_keeps_limb_lengths(truth):
    joints = lifted(truth)
    assert puppet.pose_error(joints, truth) < 0.05
    assert abs(edge_lengths(joints) - edge_lengths(truth))[..., :8].mean() < 0.01


def test_l1_shrugs_off_a_stray_joint_better_than_l2(truth):
    points = truth[..., :2].copy()
    points[..., puppet.HIP[0], 0] += 0.5
    l1 = lifted(truth, points)
    l2 = lifted(truth, points, weights=25.0, terms=Terms(rounding=1.0))
    assert puppet.pose_error(l1, truth) < 0.7 * puppet.pose_error(l2, truth)


def test_a_missing_joint_has_no_say(truth):
    weights, points = np.arange(12) != puppet.KNEE[0], truth[..., :2].copy()
    points[..., puppet.KNEE[0], :] = 50
    assert lifted(truth, points, weights) == pytest.approx(lifted(truth, None, weights), abs=1e-4)


def test_diversity_parts_candidates_that_would_end_alike(truth):
    twice = truth.repeat(2, axis=1)
    twice[:, 1, puppet.WRIST, :2] += 0.005
    apart = [
        np.linalg.norm(np.diff(lifted(twice, terms=Terms(diversity=weight)), axis=1), axis=(-1, -2))
        for weight in (0.0, 20.0)
    ]
    assert apart[0].max() < 0.08
    assert apart[1].min() > 0.2


def test_every_frame_has_eight_different_bodies(walk_take):
    joints = walk_take.candidates.joints
    assert joints.shape[1] == 8
    apart = length(joints[:, :, None] - joints[:, None]).max(-1) + np.eye(8)
    assert np.percentile(apart.min((1, 2)), 10) > 0.06
    limbs = edge_lengths(joints)[..., :8]
    assert np.percentile(abs(limbs - limbs.mean((0, 1))), 95) < 0.04


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("picks", [[], [Pick(2, 1)], [Pick(0, 2), Pick(4, 0)]])
def test_selection_is_the_cheapest_path_through_the_picks(seed, picks):
    rng = np.random.default_rng(seed)
    candidates = Candidates(rng.normal(size=(5, 3, 2, 3)), 5 * rng.random((5, 3)))

    def cost(path):
        steps = np.diff(candidates.joints[range(5), path], axis=0)
        return candidates.costs[range(5), path].sum() + 0.3 * (steps**2).sum()

    paths = [
        p for p in product(range(3), repeat=5) if all(p[k.frame] == k.candidate for k in picks)
    ]
    assert tuple(select(candidates, picks, 0.3)) == min(paths, key=cost)


@pytest.mark.parametrize("change", [{"candidate": 8}, {"candidate": -1}, {"frame": 10_000}])
def test_a_pick_out_of_range_is_refused(walk_take, change):
    with pytest.raises(SolocapError, match="candidate below 8"):
        select(walk_take.candidates, [replace(Pick(0, 0), **change)], 1.0)
