"""The sparse solver, the candidates and the choice among them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import puppet
from solocap.core.body import limb_bones, with_limb
from solocap.core.capture import capture
from solocap.core.editing.descriptions import describe
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.evidence.observations import observe
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import centred, length, unit
from solocap.core.lifting.anatomy import edge_lengths, is_possible
from solocap.core.lifting.candidates import alike, candidates_at
from solocap.core.lifting.contacts import free_moving_feet
from solocap.core.lifting.proposal import propose
from solocap.core.lifting.selection import select
from solocap.core.lifting.sparse import Problem, Weights, lift, shipped_bases
from solocap.core.lifting.swaps import relabelled
from solocap.core.settings import Settings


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
    return lift(problem, shipped_bases(), terms or Weights()).joints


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
    l2 = lifted(truth, points, weights=25.0, terms=Weights(rounding=1.0))
    assert puppet.pose_error(l1, truth) < 0.7 * puppet.pose_error(l2, truth)


def test_a_missing_joint_has_no_say(truth):
    weights, points = np.arange(12) != puppet.KNEE[0], truth[..., :2].copy()
    points[..., puppet.KNEE[0], :] = 50
    assert lifted(truth, points, weights) == pytest.approx(lifted(truth, None, weights), abs=1e-4)


def test_diversity_parts_candidates_that_would_end_alike(truth):
    twice = truth.repeat(2, axis=1)
    twice[:, 1, puppet.WRIST, :2] += 0.005
    apart = [
        np.linalg.norm(
            np.diff(lifted(twice, terms=Weights(diversity=weight)), axis=1), axis=(-1, -2)
        )
        for weight in (0.0, 20.0)
    ]
    assert apart[0].max() < 0.08
    assert apart[1].min() > 0.2


@pytest.mark.parametrize("limb", [None, 0, 1])
def test_a_frame_has_eight_different_candidates_that_fit_the_picture(walk_take, limb):
    lifting = walk_take.performance.lifting
    poses = candidates_at(lifting, 45, limb)
    assert (poses[0] == lifting.joints[45]).all()
    assert (length(poses[:, None] - poses).max(-1) + np.eye(8)).min() > 0.05
    assert abs(edge_lengths(poses) - lifting.lengths)[:, :8].max() < 0.02
    across, along = (length((poses - poses[0])[1:, :, axes]).max(1) for axes in ([0, 1], [2]))
    assert np.median(across) < np.median(along)


def test_a_hidden_arm_has_a_right_candidate_where_the_best_guess_is_wrong():
    joints = puppet.punch()[[0] * 60]
    joints[:, 3:6] = puppet.punch()[66, 3:6]
    hidden = KEYPOINTS.paired("elbow", "wrist")[:2]
    take = capture(puppet.without(puppet.film(joints), slice(20, 45), hidden[1:]), Settings())
    lifting, true = take.performance.lifting, joints[32] @ take.performance.alignment.axes[32]
    wrong = with_limb(lifting.joints, 1, limb_bones(lifting.joints)[:, 1] * (1, 1, -1))
    found = unit(limb_bones(candidates_at(replace(lifting, joints=wrong), 32, 1))[:, 1])
    assert alike(found, unit(limb_bones(true)[1])).tolist().index(True) > 0


def test_a_backward_knee_or_a_hand_in_the_chest_is_no_body():
    poses = puppet.squat()[[50] * 3]
    lengths = edge_lengths(poses[0])
    hip, knee, ankle = poses[1, :3]
    poses[1, 1] = hip + ankle - knee
    poses[2, 5] = poses[2, [0, 3, 6, 9]].mean(0)
    assert is_possible(poses, lengths).tolist() == [True, False, False]


def test_candidates_are_described_by_what_differs():
    world = puppet.walk(heading=20)[[0, 0]]
    world[1, puppet.WRIST[0]] += puppet.turned(np.array([[[0, -0.25, 0.2]]]), 20)[0, 0]
    first, raised = world @ rot.camera_axes(rot.Y, rot.Z).T
    poses = np.array([first, raised, *relabelled(first)[[1, 3]]])
    assert describe(poses) == [
        "best guess",
        "left hand forward and up",
        "legs swapped",
        "facing away",
    ]
    assert describe(poses, mirrored=True)[1] == "right hand forward and up"


def test_a_foot_that_the_picture_shows_to_move_is_not_held():
    joints = puppet.punch()[[0] * 70]
    joints[:, puppet.ANKLE[0], 0] += 0.15 * puppet.ease((np.arange(70) - 30) / 10)
    evidence, soles = puppet.film(joints), KEYPOINTS.paired("heel", "toe")
    evidence.track.pixels[:, soles] = evidence.track.pixels[:, puppet.ANKLE.repeat(2)]
    evidence.track.confidence[:, soles] = 0.9
    seen = observe(evidence, evidence.shots[0], 30)
    held = replace(
        propose(seen, None, False), contacts=np.ones((70, 9)), velocity=np.zeros((70, 3))
    )
    contacts = free_moving_feet(held, seen.virtual_camera(), seen).contacts
    assert contacts[33:38, :2].max() < 0.1
    assert min(contacts[:22].min(), contacts[48:].min(), contacts[:, 2:].min()) == 1


def test_a_limb_that_is_seen_badly_is_doubted_more(walk_take):
    evidence = puppet.without(
        walk_take.evidence, slice(35, 55), KEYPOINTS.paired("elbow", "wrist")[:2]
    )
    doubt = capture(evidence, Settings()).performance.lifting.doubt
    assert doubt[40:50, 1].mean() > 2 * max(
        walk_take.performance.lifting.doubt[40:50, 1].mean(), doubt[40:50, 0].mean()
    )


@pytest.mark.parametrize("seed", range(5))
def test_selection_is_the_cheapest_path(seed):
    rng = np.random.default_rng(seed)
    poses, costs = rng.normal(size=(5, 3, 2, 3)), 5 * rng.random((5, 3))
    costs[2, [0, 2]] = np.inf

    def cost(path):
        return (
            costs[range(5), path].sum() + 0.3 * (np.diff(poses[range(5), path], axis=0) ** 2).sum()
        )

    assert tuple(select(poses, costs, 0.3)) == min(product(range(3), repeat=5), key=cost)
