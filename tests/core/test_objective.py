"""The terms' Jacobians, the normal equations and the optimiser."""

from dataclasses import replace

import numpy as np
import pytest

from solocap.core.body import ARMS, HINGE_AXES, SKELETON, paired
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length
from solocap.core.geometry.banded import BANDWIDTH
from solocap.core.geometry.skeleton import State
from solocap.core.motion.objective import TERMS, objective
from solocap.core.motion.optimiser import Convergence, cost, descend, normal_equations, solve
from solocap.core.motion.targets import Poses, Targets

FRAMES = np.arange(4)


def targets_of(take, frames):
    lifting, alignment = take.performance.lifting[frames], take.performance.alignment[frames]
    return Targets.of(Poses.unedited(lifting, alignment), lifting, alignment, take.settings, 30)


@pytest.fixture(scope="module")
def targets(walk_take):
    """Targets on which every term has something to say."""
    own = targets_of(walk_take, slice(40, 44))
    # Both arms hang and bend fast, so the hands move as one.
    local, bends = own.state.local[[0] * len(FRAMES)], 0.2 * FRAMES[:, None, None]
    local[:, paired("Arm")] = rot.from_vector(np.outer([1.5, -1.5], rot.Y))
    local[:, paired("ForeArm")] = rot.from_vector(bends * HINGE_AXES[ARMS])
    own = replace(own, state=State.of(SKELETON, own.state.offsets, own.state.root, local))
    firm = np.full(own.firm.shape, 0.8)
    pins = np.where(np.isin(SKELETON.sites, "Head")[:, None], own.state.positions, np.nan)
    return replace(own, pins=pins, firm=firm, grounded=firm, touches=own.touches + 0.6)


@pytest.mark.parametrize("name", TERMS)
def test_a_terms_normal_equations_match_finite_differences(targets, name):
    term, size = TERMS[name](targets, 0.1), 6 + targets.state.angles.shape[1]
    state = targets.state.stepped(np.random.default_rng(0).normal(0, 0.3, (len(FRAMES), size)))
    # A body this small is in the floor, and its parts are in each other.
    state = replace(state, root=state.root - 0.6 * rot.Z, offsets=0.5 * state.offsets)

    def values(step):
        return term.linearise(state.stepped(step.reshape(-1, size)), FRAMES).values.ravel()

    steps = 1e-7 * np.eye(len(FRAMES) * size)
    residuals = values(0 * steps[0])
    jacobian = np.column_stack([(values(step) - residuals) / 1e-7 for step in steps])
    blocks = np.zeros((len(FRAMES), size, BANDWIDTH, size))
    gradient = normal_equations(state, [term.linearise(state, FRAMES)], np.arange(size), blocks)
    expected = (jacobian.T @ jacobian).reshape(len(FRAMES), size, -1, size)
    expected = np.pad(expected, ((0, 0), (0, 0), (0, BANDWIDTH), (0, 0)))
    expected = np.array([expected[frame, :, frame : frame + BANDWIDTH] for frame in FRAMES])
    assert abs(gradient).max() > 0
    assert abs(gradient.ravel() - jacobian.T @ residuals).max() < 1e-5 * abs(gradient).max()
    assert abs(blocks - expected).max() < 1e-5 * abs(expected).max()


@pytest.mark.parametrize("noise", [0.0, 0.4])
def test_no_step_raises_the_objective(walk_take, noise):
    targets = targets_of(walk_take, slice(30, 60))
    terms, size = objective(targets), 6 + targets.state.angles.shape[1]
    state = targets.state.stepped(np.random.default_rng(0).normal(0, noise, (30, size)))
    costs = [cost(state[:], terms)]
    costs += [cost(state[:], terms) for _ in descend(state, terms, None, Convergence(12, 0))]
    assert len(costs) > 3 and (np.diff(costs) < 0).all()


def test_the_default_solve_ends_near_the_minimum(walk_take):
    targets = targets_of(walk_take, slice(0, 90))
    terms = objective(targets)
    state = solve(targets.state, terms)
    further = solve(state, terms, convergence=Convergence(20, 1e-5))
    assert length(further.positions - state.positions).mean() < 0.001


def test_only_what_is_free_changes(walk_take):
    targets, free = targets_of(walk_take, slice(30, 60)), np.arange(30) % 15 > 9
    state = solve(targets.state, objective(targets), np.outer(free, SKELETON.step_bones > 2))
    assert (state.root == targets.state.root).all()
    moved = length(state.positions - targets.state.positions).max(1)
    assert ((moved > 1e-12) == free).all()
