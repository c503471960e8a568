"""Draws random shots: a varied stretch of the corpus, on a random body, before a random camera."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from solocap.core.body import (
    BONES,
    OPPOSITE_CONTACTS,
    PROPORTIONS,
    SKELETON,
    Body,
    mirror_rotations,
    paired,
    sites,
)
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, ramp, smooth, unit

from .corpus import Corpus
from .procedural import animate_arms, drift, vary_footwork

_SPREAD = np.array([0.08, 0.11, 0.08, 0.06, 0.045, 0.045, 0.08, 0.06, 0.06])  # of PROPORTIONS, log
_LEGGINESS = 0.04  # log, of thigh and shin together
_STATURE = [PROPORTIONS.index(name) for name in ("torso", "thigh", "shin")]
_LEGS = _STATURE[1:]
# Radians about X, Y and Z by which a bone wanders from the recording. The corpus has hardly any
# motion in wrists and collar bones, and a network never predicts what it has not seen.
_WANDER = {
    "Spine": (0.06, 0.04, 0.05),
    "Spine1": (0.06, 0.04, 0.05),
    "Spine2": (0.06, 0.04, 0.05),
    "Neck": (0.1, 0.05, 0.12),
    "Head": (0.13, 0.07, 0.2),
    "Shoulder": (0.0, 0.09, 0.11),
    "Arm": (0.2, 0.16, 0.16),
    "Hand": (0.4, 0.3, 0.14),
}
_WANDERING = [
    i for i, b in enumerate(BONES) if b.replace("Left", "").replace("Right", "") in _WANDER
]
_ARMS = paired("Shoulder", "Arm", "ForeArm", "Hand")
_KEYED_ARMS = 0.3  # share of the shots whose arms are procedural


@dataclass(frozen=True)
class Shots:
    """Performances in camera space (X right, Y down, Z ahead, metres), by (shots, frames)."""

    proportions: FloatArray  # (shots, 1, PROPORTIONS)
    rotations: FloatArray  # (..., BONES, 3, 3)
    root: FloatArray  # (..., 3)
    velocity: FloatArray  # (..., 3), of the root over the ground, metres a frame
    up: FloatArray  # (shots, 1, 3)
    contacts: FloatArray  # (..., CONTACTS)

    @cached_property
    def places(self) -> FloatArray:
        """(..., SITES, 3)."""
        return self.root[..., None, :] + Body(self.proportions).place(self.rotations)

    def mirrored(self) -> "Shots":
        flip = np.array([-1, 1, 1], "f4")
        return Shots(
            self.proportions,
            mirror_rotations(self.rotations),
            self.root * flip,
            self.velocity * flip,
            self.up * flip,
            self.contacts[..., OPPOSITE_CONTACTS],
        )


@dataclass(frozen=True)
class Performances:
    """Bodies and their motion in world space (Z up), by (shots, frames)."""

    proportions: FloatArray
    rotations: FloatArray
    root: FloatArray
    contacts: FloatArray


class ShotDrawer:
    def __init__(self, corpus: Corpus, chances: FloatArray, rng: Generator) -> None:
        self._corpus, self._chances, self._rng = corpus, chances, rng
        # Procedural arms go on a body that is upright, and mostly one that stands or sits.
        w, x, y, z = corpus.local[:, 0].T
        upright = w * w - x * x - y * y + z * z > 0.85
        planted = corpus.contacts[:, [1, 3]].min(1) > 0.5
        standing = np.cumsum(np.diff(chances, prepend=0) * (upright * (0.15 + planted) + 1e-9))
        self._standing = standing / standing[-1]

    def seeded(self, rng: Generator) -> "ShotDrawer":
        """The same drawer with another source of chance."""
        drawer = copy(self)
        drawer._rng = rng
        return drawer

    def draw(self, count: int, frames: int) -> Shots:
        proportions = draw_proportions(np.zeros(count, bool), self._rng)
        return film(self.perform(proportions, frames), self._rng)

    def perform(self, proportions: FloatArray, frames: int) -> Performances:
        """One performance for each of the bodies (shots, 1, PROPORTIONS)."""
        rng, count = self._rng, len(proportions)
        keyed = rng.random(count) < _KEYED_ARMS
        root, local, contacts = self._stretches(keyed, frames)
        # Upright bodies sometimes borrow their arms from another clip, for pairs never recorded.
        borrow = np.flatnonzero((rng.random(count) < 0.2) & (contacts[..., 4:6].max((1, 2)) < 0.1))
        local[np.ix_(borrow, np.arange(frames), _ARMS)] = local[borrow - 1][:, :, _ARMS]
        local = _vary(rot.from_quaternion(local), rng)
        for shot in np.flatnonzero(keyed):
            animate_arms(local[shot], rng)
        contacts[keyed, :, 4:6] = 0
        rotations = SKELETON.to_world(_move_collar_bones(local, rng))
        vary_footwork(root, rotations, contacts, rng)
        root *= proportions[..., _LEGS].mean(-1, keepdims=True)

        flip = rng.random(count) < 0.5
        rotations[flip] = mirror_rotations(rotations[flip])
        root[flip] *= (-1, 1, 1)
        contacts[flip] = contacts[flip][..., OPPOSITE_CONTACTS]
        return Performances(proportions, rotations, root, contacts)

    def _stretches(self, standing: BoolArray, frames: int) -> list[FloatArray]:
        """The root, local quaternions and contacts of random stretches, at random paces."""
        corpus, rng, count = self._corpus, self._rng, len(standing)
        middles = (np.searchsorted(c, rng.random(count)) for c in (self._standing, self._chances))
        middle = np.where(standing, *middles)
        first, last = corpus.clips[middle].T
        pace = np.exp(rng.normal(0.05, 0.24, count))
        still = (corpus.contacts[middle, :4].min(1) > 0.5) & (rng.random(count) < 0.3 * standing)
        pace = np.minimum(pace * np.where(still, 0.05, 1), (last - first) / frames)
        start = np.clip(middle - pace * frames / 2, first, last - pace * frames)
        at = start[:, None] + pace[:, None] * np.arange(frames)
        before, share = at.astype(int), at % 1
        stretches = []
        for values in (corpus.root, corpus.local, corpus.contacts):
            weight = share.reshape(share.shape + (1,) * (values.ndim - 1))
            stretches.append(values[before] * (1 - weight) + values[before + 1] * weight)
        return stretches


def draw_proportions(odd: BoolArray, rng: Generator) -> FloatArray:
    """(bodies, 1, PROPORTIONS), all of one stature.

    `odd` bodies have their hips and shoulders wherever some keypoint convention puts them.
    """
    logs = rng.normal(size=(len(odd), 1, len(PROPORTIONS))) * _SPREAD
    logs[..., _LEGS] += rng.normal(0, _LEGGINESS, (len(odd), 1, 1))
    logs[..., :2] += odd[:, None, None] * rng.uniform((-0.8, -0.35), (0.4, 0.25), (len(odd), 1, 2))
    return np.exp(logs - logs[..., _STATURE].mean(-1, keepdims=True))


def _vary(local: FloatArray, rng: Generator) -> FloatArray:
    count, frames = local.shape[:2]
    spread = np.array(
        [_WANDER[BONES[i].replace("Left", "").replace("Right", "")] for i in _WANDERING]
    )
    shape = (count, frames, *spread.shape)
    wander = 0.7 * rng.normal(size=(count, 1, *spread.shape)) + 0.7 * drift(rng, shape, 16)
    wander += 0.4 * drift(rng, shape, 5) * (rng.random((count, 1, len(spread), 1)) < 0.2)
    wander *= spread * rng.uniform(0.2, 1.3, (count, 1, 1, 1))
    local[:, :, _WANDERING] = local[:, :, _WANDERING] @ rot.from_vector(wander)

    # Stances differ for good, so that planted feet stay planted: in width, and in how toes point.
    stance = rng.normal((0, 0.015, 0), (0.02, 0.025, 0.08), (count, 1, 1, 3))
    stance = stance * np.array([(1, 1, 1), (1, -1, -1)])
    local[:, :, paired("UpLeg")] = rot.from_vector(stance) @ local[:, :, paired("UpLeg")]
    return local


def _move_collar_bones(local: FloatArray, rng: Generator) -> FloatArray:
    """Makes each collar bone follow its arm up and forward. The arm keeps its own direction."""
    collars, arms, sign = paired("Shoulder"), paired("Arm"), np.array([1, -1])
    reach = local[:, :, arms][..., 0] * sign[:, None]
    lift = 0.65 * ramp(reach[..., 2], -0.5, 1.0) ** 1.3 - 0.04
    forward = 0.25 * reach[..., 1] - 0.2 * ramp(reach[..., 0] * sign, 0.0, -1.0)
    follow = np.stack([0 * lift, -lift * sign, forward * sign], -1)
    follow = rot.from_vector(follow * rng.uniform(0.4, 1.2, (len(local), 1, 1, 1)))
    local[:, :, collars] = local[:, :, collars] @ follow
    local[:, :, arms] = rot.inverse(follow) @ local[:, :, arms]
    return local


def film(performances: Performances, rng: Generator) -> Shots:
    """Films with cameras that are mostly level; some are steep, rolled, close or travelling."""
    root = performances.root
    count, frames = root.shape[:2]

    def mostly(usual: ArrayLike, rare: ArrayLike, chance: float) -> FloatArray:
        return np.where(rng.random(count) < chance, rare, usual)

    # Performers tend to face the camera.
    left = performances.rotations[:, frames // 2, sites("Spine2")[0], :, 0]
    bearing = np.arctan2(left[:, 1], left[:, 0]) - np.pi / 2
    bearing += mostly(rng.uniform(-np.pi, np.pi, count), rng.normal(0, 0.7, count), 0.3)
    rise = mostly(rng.normal(0.09, 0.12, count), rng.uniform(-0.25, 0.85, count), 0.25)
    towards = np.column_stack([np.cos(bearing), np.sin(bearing), np.tan(rise)])
    travel = root - root.mean(1, keepdims=True)
    follows = mostly(np.zeros(count), np.minimum(rng.uniform(0.3, 1.3, count), 1), 0.12)
    path = follows[:, None, None] * smooth(travel, 10, axis=1) * (1, 1, 0)
    path += 0.08 * drift(rng, root.shape, 20) * (rng.random((count, 1, 1)) < 0.1)
    distance = mostly(1.9 * 4.2 ** rng.random(count), rng.uniform(1.1, 1.9, count), 0.06)
    distance += np.einsum("sfi,si->sf", travel - path, unit(towards)).max(1)
    eye = path + (unit(towards) * distance[:, None])[:, None]

    level = 0.5 * rng.random(count) * rise  # cameras are held more level than their subject asks
    aim = np.column_stack([rng.normal(0, 0.1, count) + level, rng.normal(0, 0.18, count)])
    roll = mostly(rng.normal(0, 0.025, count), rng.normal(0, 0.35, count), 0.2)
    axes = rot.from_vector(-aim[:, :1] * rot.X) @ rot.camera_axes(-towards, rot.Z)
    axes = rot.from_vector(roll[:, None] * rot.Z) @ axes @ rot.from_vector(aim[:, 1:] * rot.Z)
    axes = axes[:, None]
    return Shots(
        performances.proportions,
        axes[:, :, None] @ performances.rotations,
        rot.rotate(axes, travel - eye),
        rot.rotate(axes, np.gradient(root, axis=1)),
        axes[..., 2],
        performances.contacts,
    )
