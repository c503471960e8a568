"""A model of the detector's errors, so that shots can be trained on without rendering them.

Regression on the rendered shots gives what the detector typically reports on a pose, and how far it
strays on a fast, hidden or doubtful joint. The straying itself is replayed from those shots, with
its bursts and its swaps of left and right.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from solocap.core.body import JOINTS, LIMBS, TORSO, torso_axes
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, dot, length, ramp, smooth
from solocap.core.lifting.swaps import find_swaps, swap

from ..motion_data.procedural import drift
from .augmentation import CONFIDENCE, DEPTHS, SCORES, XY, Projection

_LEGS = KEYPOINTS.paired("knee", "ankle", "heel", "toe").reshape(2, -1)
_ARMS = KEYPOINTS.paired("elbow", "wrist", "pinky", "index", "thumb").reshape(2, -1)
_LIMB_POINTS = (_LEGS[0], _ARMS[0], _LEGS[1], _ARMS[1])
# The three points that each point is predicted from, besides itself: its limb, or else the face.
_NEIGHBOURS = np.tile(
    [KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("ear")], (len(KEYPOINTS), 1)
)
for _joints, _own in zip(np.arange(len(JOINTS)).reshape(LIMBS.shape), _LIMB_POINTS):
    _NEIGHBOURS[[_joints[0], *_own]] = _joints

_RIDGE = 0.01
_OUTLIER = np.array([0.08, 0.08, 3.0, 6.0, 0.25, 0.2])  # in each channel, from the typical
_BLEND = 0.45  # radians towards a second shot's errors, or the network would learn each by heart
_CONFUSED = 0.6  # share of the limbs whose lapses become another pose
_LAPSE = (0.03, 0.25)  # metres that a limb's end strays by, from none of that pose to all of it
_DEPTH = (0.08, 0.17)  # mean and spread of the share that any limb's depth has of that pose


class NoiseModel:
    def __init__(self, projection: Projection, keypoints: FloatArray) -> None:
        """Fits the model to the detector's `keypoints` on some rendered shots."""
        joints, anchors = keypoints[..., : len(JOINTS), :], projection.anchors
        self._swaps = find_swaps(joints[..., XY], joints[..., CONFIDENCE] > 0, anchors[..., XY])
        values = swap(keypoints, self._swaps, DEPTHS)
        self._found = values[..., CONFIDENCE] > 0
        values[..., XY] -= anchors[..., XY]
        values[..., SCORES] = logit(values[..., SCORES].clip(1e-3, 1 - 1e-4))

        difficulty = _difficulty(anchors)
        inputs, weights = _regressors(anchors, projection.chest, difficulty), self._found * 1.0
        for _ in range(3):  # reweighted, so that lapses do not drag the typical
            self._typical = _ridge(inputs, values, weights)
            strays = values - _predict(inputs, self._typical)
            weights = self._found / (1 + length(strays / _OUTLIER) ** 2)
        sizes = np.log(length(strays[..., XY])[..., None] + 0.01)
        causes = _causes(values, difficulty)
        self._spread = _ridge(causes, sizes, self._found * 1.0)
        strays[..., XY] /= np.exp(_predict(causes, self._spread))
        self._strays = (strays * self._found[..., None]).astype("f4")

    def keypoints(self, projection: Projection, rng: Generator) -> FloatArray:
        """What the detector might report on other shots."""
        count, frames = projection.anchors.shape[:2]
        donor, other = (self._donors(count, frames, rng) for _ in range(2))
        # It is never negative, which would pair the second shot's lapses with high confidence.
        blend = abs(rng.normal(0, _BLEND, (count, 1, 1, 1))).astype("f4")
        strays = np.cos(blend) * self._strays[donor] + np.sin(blend) * self._strays[other]
        turns = rot.about_z(rng.normal(0, 1, (count, 1)))[..., XY, XY].astype("f4")
        difficulty = _difficulty(projection.anchors)
        inputs = _regressors(projection.anchors, projection.chest, difficulty)
        scored = _predict(inputs, self._typical) + strays
        spread = _predict(_causes(scored, difficulty), self._spread)
        spread = np.exp(spread + rng.normal(-0.07, 0.2, blend.shape))
        strays[..., XY] = (strays[..., XY] @ turns * spread).clip(-0.8, 0.8)
        strays[..., DEPTHS] *= rng.choice([-1, 1], blend.shape)

        believed = _confuse(projection.anchors, strays[..., XY], rng)
        inputs = _regressors(believed, projection.chest, difficulty)
        keypoints = _predict(inputs, self._typical) + strays
        keypoints[..., XY] += believed[..., XY]
        keypoints[..., SCORES] = expit(scored[..., SCORES])
        keypoints[..., CONFIDENCE] *= self._found[donor]
        return swap(keypoints, self._swaps[donor], DEPTHS)

    def _donors(self, count: int, frames: int, rng: Generator) -> tuple[IntArray, IntArray]:
        """Rendered shots, each played to and fro from any frame at about its pace."""
        last = self._strays.shape[1] - 1
        pace = rng.choice([1.0, 1.0, 0.7, 1.4], (count, 1))
        played = rng.integers(2 * last, size=(count, 1)) + (pace * np.arange(frames)).astype(int)
        return rng.integers(len(self._strays), size=(count, 1)), abs(played % (2 * last) - last)


def _difficulty(anchors: FloatArray) -> FloatArray:
    """(..., KEYPOINTS, 3): how fast each point is, how hidden by the trunk, and a constant."""
    speed = length(np.gradient(anchors[..., XY], axis=1))
    hips, chest = (
        anchors[:, :, KEYPOINTS.paired(n)].mean(2, keepdims=True) for n in ("hip", "shoulder")
    )
    spine, offsets = chest - hips, anchors - hips
    along = dot(offsets[..., XY], spine[..., XY]) / (length(spine[..., XY]) ** 2 + 1e-3)
    offsets -= along.clip(-0.2, 1.3)[..., None] * spine
    hidden = ramp(length(offsets[..., XY]), 0.25, 0.08) * ramp(offsets[..., 2], 0.0, 0.15)
    return np.stack([10 * speed.clip(0, 0.15), hidden, np.ones_like(speed)], -1)


def _causes(values: FloatArray, difficulty: FloatArray) -> FloatArray:
    """What the size of a point's error is predicted from: its confidence and its difficulty."""
    return np.concatenate([4 * expit(values[..., CONFIDENCE, None]), difficulty], -1)


def _regressors(anchors: FloatArray, chest: FloatArray, difficulty: FloatArray) -> FloatArray:
    """What a point's typical report is predicted from, (..., KEYPOINTS, n)."""
    each = anchors.shape[:-1]
    around = (anchors[:, :, _NEIGHBOURS] - anchors[..., None, :]).reshape(*each, -1)
    facing = np.broadcast_to(chest[..., None, :, 1], anchors.shape)
    return np.concatenate([4 * anchors, 3 * around, facing, difficulty], -1, dtype="f4")


def _ridge(inputs: FloatArray, values: FloatArray, weights: FloatArray) -> FloatArray:
    """Each point's coefficients (KEYPOINTS, inputs, values). The last input is not penalised."""
    x, y, w = (
        a.reshape(-1, *a.shape[2:]).swapaxes(0, 1) for a in (inputs, values, weights[..., None])
    )
    weighted = (x * w / w.sum(1, keepdims=True)).swapaxes(1, 2)
    penalty = np.diag(_RIDGE * (np.arange(x.shape[-1]) < x.shape[-1] - 1))
    return np.linalg.solve(weighted @ x + penalty, weighted @ y).astype("f4")


def _predict(inputs: FloatArray, coefficients: FloatArray) -> FloatArray:
    return (inputs.swapaxes(1, 2) @ coefficients).swapaxes(1, 2)


def _confuse(anchors: FloatArray, strays: FloatArray, rng: Generator) -> FloatArray:
    """The poses that the detector believes in. The `strays` that go into them are taken away.

    A detector that is wrong for long reports another possible pose, here that limb of another shot.
    Noise that is merely added to the true pose can be filtered out, and teaches false confidence.
    """
    count, frames = anchors.shape[:2]
    believed, axes = anchors.copy(), torso_axes(anchors[..., : len(JOINTS), :])
    carried = np.roll(axes, 1, axis=0) @ rot.inverse(axes)
    for root, own in zip(TORSO, _LIMB_POINTS):
        limb = anchors[:, :, own] - anchors[:, :, root, None]
        lasting = smooth(strays[:, :, own], 1.5, axis=1)
        misses = length(lasting[:, :, 1]) * (rng.random((count, 1)) < _CONFUSED)
        across = ramp(misses, *_LAPSE)
        along = (_DEPTH[0] + _DEPTH[1] * drift(rng, (count, frames), 25)).clip(across, 1)
        shares = np.stack([across, across, along], -1)[:, :, None]
        believed[:, :, own] += shares * (np.roll(limb, 1, axis=0) @ carried - limb)
        strays[:, :, own] -= lasting * ramp(misses, 0.03, 0.1)[..., None, None]
    return believed
