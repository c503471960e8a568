"""Rotations, the body, its Jacobians and the banded solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from solocap.core import rotations as rot
from solocap.core.arrays import fill_gaps, unit
from solocap.core.body import (
    HINGE_AXES,
    LIMBS,
    OPPOSITE,
    Body,
    mirror_rotations,
    to_world,
)
from solocap.core.limbs import bend_limbs
from solocap.core.motion import joints
from solocap.core.motion.banded import REACH, Banded


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def local(rng):
    angles = rng.uniform(joints.LOW.clip(-1.5), joints.HIGH.clip(None, 1.5), (6, len(joints.BONE)))
    return joints.turns(angles)


def test_rotation_vectors_agree_with_scipy(rng):
    vectors = (
        unit(rng.normal(size=(200, 3)))
        * np.append(rng.uniform(0, np.pi, 198), [0, 3.1415])[:, None]
    )
    assert_allclose(rot.to_vector(Rotation.from_rotvec(vectors).as_matrix()), vectors, atol=1e-9)


def test_between_reaches_its_target_even_when_opposite(rng):
    sources = unit(np.vstack([rng.normal(size=(20, 3)), np.eye(3)]))
    for targets in (unit(rng.normal(size=sources.shape)), sources, -sources):
        assert_allclose(rot.rotate(rot.between(sources, targets), sources), targets, atol=1e-6)


def test_a_double_spin_has_continuous_quaternions():
    spin = rot.from_vector(np.linspace(0, 4 * np.pi, 50)[:, None] * rot.Z)
    quaternions = rot.continuous(rot.to_quaternion(spin))
    assert abs(np.diff(quaternions, axis=0)).max() < 0.15
    assert_allclose(rot.from_quaternion(quaternions), spin, atol=1e-9)


def test_gaps_are_bridged_and_ends_held():
    values = np.array([9.0, 1, 9, 9, 4, 9])[:, None]
    assert_allclose(fill_gaps(values, values[:, 0] != 9)[:, 0], [1, 1, 2, 3, 4, 4])


def test_a_mirrored_pose_has_mirrored_sites(local):
    body, world = Body.standard(), to_world(local)
    assert_allclose(
        body.place(mirror_rotations(world)), body.place(world)[:, OPPOSITE] * (-1, 1, 1), atol=1e-9
    )


def test_limbs_are_recovered_from_their_joints(local):
    world = to_world(local)
    hinges = rot.rotate(world[:, LIMBS[:, 0]], HINGE_AXES)
    found = bend_limbs(Body.standard().place(world)[:, LIMBS], hinges, trust=0.3)
    assert_allclose(found, world[:, LIMBS[:, :2]], atol=1e-6)


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_euler_angles_spell_the_rotation_and_run_on(order):
    rotations = rot.from_vector(np.linspace(0, 13, 400)[:, None] * np.array([0.1, 0.98, 0.17]))
    angles, spelled = rot.to_euler(rotations, order), np.eye(3)
    for axis in map("XYZ".index, order):
        spelled = rot.from_vector(angles[:, axis, None] * np.eye(3)[axis]) @ spelled
    assert_allclose(spelled, rotations, atol=1e-9)
    assert abs(np.diff(angles, axis=0)).max() < 1.2


def test_jacobians_match_finite_differences(local, rng):
    body, world = Body.standard(), to_world(local)
    step = 1e-6 * rng.normal(size=(len(local), len(joints.BONE)))
    after = to_world(local @ joints.turns(step))
    axes = joints.axes_of(world)
    spins = joints.spins(axes, np.arange(local.shape[1]))
    change = body.place(after) - body.place(world)
    assert sorted(np.concatenate([chain.sites for chain in joints.CHAINS])) == list(
        range(change.shape[1])
    )
    for chain in joints.CHAINS:
        moves = joints.moves(body.place(world), axes, chain)[..., 3:]
        assert_allclose(
            rot.rotate(moves, step[:, None, chain.freedoms]), change[:, chain.sites], atol=1e-10
        )
    assert_allclose(
        rot.rotate(spins, step[:, None]), rot.to_vector(after @ rot.inverse(world)), atol=1e-10
    )


def test_banded_solve_matches_a_dense_one(rng):
    frames, size = 7, 4
    frame = np.arange(frames * size) // size
    dense = rng.normal(size=(len(frame),) * 2) * (abs(frame[:, None] - frame) < REACH)
    dense = dense + dense.T + 30 * np.eye(len(frame))
    padded = np.pad(dense, ((0, 0), (0, REACH * size))).reshape(frames, size, -1, size)
    matrix = Banded(frames, size)
    matrix.blocks[:] = [padded[i, :, i : i + REACH] for i in range(frames)]
    right = rng.normal(size=(frames, size))
    assert_allclose(matrix.solve(right).ravel(), np.linalg.solve(dense, right.ravel()))
