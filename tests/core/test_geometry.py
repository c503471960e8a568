"""Rotations, the body and the banded solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from solocap.core.body import (
    HINGE_AXES,
    LIMBS,
    OPPOSITE,
    SKELETON,
    Body,
    bend_limbs,
    mirror_rotations,
)
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import fill_gaps, unit
from solocap.core.geometry.banded import BANDWIDTH, Banded
from solocap.core.geometry.skeleton import State


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def local(rng):
    angles = rng.uniform(*SKELETON.limits.clip(-1.5, 1.5), (6, len(SKELETON.dof_bones)))
    root = rot.from_vector(rng.normal(size=(6, 3)))
    return State(SKELETON, SKELETON.offsets, np.zeros((6, 3)), root, angles).local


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
    body, world = Body.standard(), SKELETON.to_world(local)
    assert_allclose(
        body.place(mirror_rotations(world)), body.place(world)[:, OPPOSITE] * (-1, 1, 1), atol=1e-9
    )


def test_limbs_are_recovered_from_their_joints(local):
    world = SKELETON.to_world(local)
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


def test_banded_solve_matches_a_dense_one(rng):
    frames, size = 7, 4
    frame = np.arange(frames * size) // size
    dense = rng.normal(size=(len(frame),) * 2) * (abs(frame[:, None] - frame) < BANDWIDTH)
    dense = dense + dense.T + 30 * np.eye(len(frame))
    padded = np.pad(dense, ((0, 0), (0, BANDWIDTH * size))).reshape(frames, size, -1, size)
    matrix = Banded(frames, size)
    matrix.blocks[:] = [padded[i, :, i : i + BANDWIDTH] for i in range(frames)]
    right = rng.normal(size=(frames, size))
    assert_allclose(matrix.solve(right).ravel(), np.linalg.solve(dense, right.ravel()))
