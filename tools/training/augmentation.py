"""Varies the detector's points, so that a network trained on renders carries over to real footage.

Real people, other detectors and damaged files differ from the renders in where the points sit, in
how sure and how deep they are said to be, and in swaps, gaps and frame rates.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from solocap.core.body import JOINTS, sites
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, fill_gaps, length, smooth
from solocap.core.lifting.swaps import ARMS_SWAPPED, FACING_SWAPPED, LEGS_SWAPPED, swap

from ..motion_data.procedural import drift
from ..motion_data.shots import Shots
from ..synthetic.reels import Detections

# Roughly where the points beyond the joints lie: on which bone, and where on the left one.
_ANCHORS = {
    "nose": ("Head", (0.0, -0.11, 0.03)),
    "eye": ("Head", (0.032, -0.085, 0.065)),
    "ear": ("Head", (0.075, 0.0, 0.05)),
    "pinky": ("Hand", (0.08, 0.03, 0.0)),
    "index": ("Hand", (0.1, -0.02, 0.0)),
    "thumb": ("Hand", (0.06, -0.04, -0.01)),
    "heel": ("Foot", (0.0, 0.04, -0.05)),
    "toe": ("Foot", (0.0, -0.17, -0.06)),
}
_NOSE = KEYPOINTS.names.index("nose")
# The point that each point moves with: a hand's with the wrist, a foot's with the ankle.
_CARRIERS = np.arange(len(KEYPOINTS))
_CARRIERS[KEYPOINTS.paired("eye", "ear")] = _NOSE
_CARRIERS[KEYPOINTS.paired("pinky", "index", "thumb")] = KEYPOINTS.paired("wrist").repeat(3)
_CARRIERS[KEYPOINTS.paired("heel", "toe")] = KEYPOINTS.paired("ankle").repeat(2)
_PLACEMENT = np.full(
    (len(KEYPOINTS), 1), 0.009
)  # metres by which a point sits elsewhere on a person
_PLACEMENT[[_NOSE, *KEYPOINTS.paired("hip", "shoulder")]] = 0.016
_COCO_POINTS = [*range(len(JOINTS)), _NOSE, *KEYPOINTS.paired("eye", "ear")]

# The channels of keypoints: X and Y in metres at the hips' distance, confidence, then the hints.
XY, CONFIDENCE, SCORES, HINTS, DEPTHS = slice(2), 2, slice(2, 4), slice(3, 6), slice(4, 6)
_DEPTH_UNITS = np.array([1.0, 0.7], "f4")  # of each depth hint, in a metre
_LEAN = np.array([0.07, 0.09, 0.0])  # radians about the view's axes, by which depths err together


@dataclass(frozen=True)
class Projection:
    """Shots as seen along the ray to the hips. Leading axes are (shots, frames)."""

    axes: FloatArray  # (..., 3, 3), from camera space
    distance: FloatArray  # (..., 1, 1), of the hips
    chest: FloatArray  # (..., 3, 3), its rotation in those axes
    anchors: (
        FloatArray  # (..., KEYPOINTS, 3), X and Y as they project to that distance; Z from there
    )

    @classmethod
    def of(cls, shots: Shots) -> "Projection":
        anchors = [shots.places[:, :, JOINTS]]
        for name in KEYPOINTS.names[len(JOINTS) :]:
            side, _, part = name.rpartition("_")
            bone_name, offset = _ANCHORS[part]
            bone = sites(bone_name if bone_name == "Head" else side.title() + bone_name)
            sided = np.array(offset) * (-1 if side == "right" else 1, 1, 1)
            anchors.append(shots.places[:, :, bone] + shots.rotations[:, :, bone] @ sided)
        axes, distance = rot.between(shots.root, rot.Z), length(shots.root)[..., None, None]
        seen = np.concatenate(anchors, 2) @ rot.inverse(axes)
        seen[..., :2] *= distance / np.maximum(seen[..., 2:], 0.3)
        seen[..., 2:] -= distance
        chest = axes @ shots.rotations[:, :, sites("Spine2")[0]]
        return cls(*(array.astype("f4") for array in (axes, distance, chest, seen)))

    def keypoints(self, seen: Detections) -> FloatArray:
        """The detections as an array (..., KEYPOINTS, channels)."""
        rays = seen.rays @ rot.inverse(self.axes)
        plane = rays[..., :2] / np.maximum(rays[..., 2:], 0.1) * self.distance
        return np.concatenate([plane, seen.confidence[..., None], seen.hints], -1, dtype="f4")

    def true_keypoints(self) -> FloatArray:
        """What a faultless detector without hints would report."""
        keypoints = np.zeros((*self.anchors.shape[:-1], HINTS.stop), "f4")
        keypoints[..., XY], keypoints[..., CONFIDENCE] = self.anchors[..., :2], 1
        return keypoints

    def detections(self, keypoints: FloatArray) -> Detections:
        """The inverse of `keypoints`."""
        plane = keypoints[..., XY] / self.distance
        rays = np.concatenate([plane, np.ones_like(plane[..., :1])], -1)
        return Detections(rays @ self.axes, keypoints[..., CONFIDENCE], keypoints[..., HINTS])


def perturb(keypoints: FloatArray, projection: Projection, rng: Generator) -> None:
    """Gives each shot's detector its own bias and noise in every channel, in place."""
    count, frames = keypoints.shape[:2]
    shape = (count, frames, len(KEYPOINTS), 2)

    def strength() -> FloatArray:
        return rng.uniform(0.2, 1.6, (count, 1, 1, 1)).astype("f4")

    def lasting(*axes: int) -> FloatArray:
        return rng.standard_normal((count, 1, *axes), dtype="f4")

    # Where the points sit on a person is mostly the same on both sides.
    offsets = lasting(len(KEYPOINTS), 3)
    offsets = _PLACEMENT * (offsets + 0.6 * offsets[:, :, KEYPOINTS.opposite] * (-1, 1, 1))
    offsets = offsets.astype("f4") @ rot.inverse(projection.chest)[..., :2]
    errors = (keypoints[..., XY] - projection.anchors[..., :2]).clip(-0.15, 0.15)
    noise = 0.012 * drift(rng, shape, 10) + 0.006 * drift(rng, shape, 1.5)
    noise *= 1.2 - keypoints[..., CONFIDENCE, None]
    shifts = strength() * offsets + strength() * noise + errors * 0.2 * (lasting(1, 1) + 0.3)
    keypoints[..., XY] += shifts[:, :, _CARRIERS] + 0.002 * lasting(len(KEYPOINTS), 2)

    lean = drift(rng, (count, frames, 3), 40) * _LEAN
    depths = np.cross(lean[:, :, None].astype("f4"), projection.anchors)[..., 2:] * strength()
    depths = depths + 0.03 * strength() * drift(rng, shape, 25)[:, :, _CARRIERS]
    keypoints[..., DEPTHS] *= np.exp(0.1 * lasting(1, 2))
    keypoints[..., DEPTHS] += depths * _DEPTH_UNITS

    found = keypoints[..., CONFIDENCE] > 0
    scores = logit(keypoints[..., SCORES].clip(1e-4, 1 - 1e-5))
    scores += (0.3 * lasting(1, 2) + 0.25 * drift(rng, shape, 25)) * np.array([1, 2], "f4")
    keypoints[..., SCORES] = expit(scores)
    keypoints[..., CONFIDENCE] *= found

    # Footage at other frame rates is interpolated, and the best quality averages two detections.
    blended = found.all((1, 2)) & (rng.random(count) < 0.2)
    keypoints[blended] = smooth(keypoints[blended], rng.uniform(0.4, 0.65), axis=1)


def with_errors_of(
    donors: FloatArray, projection: Projection, keypoints: FloatArray, rng: Generator
) -> None:
    """Gives most of the true `keypoints` a share of the errors in `donors`, in place."""
    count = len(keypoints)
    errors = donors[..., XY] - projection.anchors[..., :2]
    errors -= errors.mean(1, keepdims=True) * rng.random((count, 1, 1, 1))
    share, jitter = rng.uniform(-0.6, 1.0, (2, count, 1, 1, 1)).clip(0)
    confidence = donors[..., CONFIDENCE]
    keypoints[..., XY] += share * errors.clip(-0.25, 0.25) * (confidence > 0)[..., None]
    keypoints[..., XY] += 0.012 * jitter**2 * rng.standard_normal(errors.shape, dtype="f4")
    keypoints[..., CONFIDENCE] = np.maximum(confidence, 0.05) ** share[..., 0]
    faces = np.arange(len(KEYPOINTS)) >= len(JOINTS)
    keypoints[:, :, faces, XY] += rng.normal(0, (0.012, 0.025), (count, 1, 1, 2))


def as_keypoint_files(keypoints: FloatArray, rng: Generator) -> None:
    """Other detectors give 12, 17 or more points, no hints, and their own confidences or none."""
    keypoints[..., HINTS] = 0
    layouts = [range(len(JOINTS)), _COCO_POINTS, range(len(KEYPOINTS))]
    for confidence in keypoints[..., CONFIDENCE]:
        kept = layouts[rng.choice(3, p=[0.4, 0.5, 0.1])]
        confidence[:, np.isin(range(len(KEYPOINTS)), kept, invert=True)] = 0
        confidence[:] = (confidence > 0) * confidence ** rng.choice([0, 0, 0.3, 1])


def corrupt(keypoints: FloatArray, rng: Generator) -> FloatArray:
    """The keypoints with swaps, lost points, gaps, crops and low frame rates in some shots."""
    count, frames = keypoints.shape[:2]

    def some(chance: float) -> BoolArray:
        return rng.random((count, 1)) < chance

    def bursts(rarest: float, commonest: float) -> BoolArray:
        wave = drift(rng, (count, frames), 10) + 0.4 * drift(rng, (count, frames), 1.5)
        return wave > rng.uniform(commonest, rarest, (count, 1))

    def stretch(longest: int) -> BoolArray:
        middle, half = rng.uniform((0, 0.5), (frames, longest / 2), (count, 1, 2)).T.swapaxes(1, 2)
        return abs(np.arange(frames) - middle) < half

    keypoints = swap(keypoints, FACING_SWAPPED * (some(0.05) & bursts(1.5, -1.0)), DEPTHS)
    keypoints = swap(keypoints, ARMS_SWAPPED * (some(0.03) & stretch(10)))
    legs = (some(0.06) & bursts(2.0, 0.6)) | (some(0.12) & stretch(16))
    keypoints = swap(keypoints, LEGS_SWAPPED * legs)
    shot, frame, hips = *np.argwhere(legs & some(0.4)).T[..., None], KEYPOINTS.paired("hip")
    keypoints[shot, frame, hips] = keypoints[shot, frame, hips[::-1]]

    confidence, (x, y) = keypoints[..., CONFIDENCE], np.moveaxis(keypoints[..., XY], -1, 0)
    confidence *= ~(some(0.06)[..., None] & (drift(rng, confidence.shape, 8) > 1.3))
    confidence *= ~(some(0.06) & bursts(1.6, 0.5))[..., None]
    end = rng.integers(8, frames, (count, 1))
    confidence *= ~(some(0.04) & (np.arange(frames) >= end))[..., None]  # a short clip
    confidence *= ~some(0.02)[..., None] | (y < rng.uniform(-0.2, 0.8, (count, 1, 1)))
    confidence *= ~some(0.01)[..., None] | (y > rng.uniform(-0.9, -0.5, (count, 1, 1)))
    edge = rng.normal(0.3, 0.2, (count, 1)) + 0.4 * drift(rng, (count, frames), 30)
    confidence *= ~some(0.02)[..., None] | (
        x * rng.choice([-1, 1], (count, 1, 1)) < edge[..., None]
    )

    slow = np.flatnonzero(some(0.07))
    filmed = np.arange(frames) % rng.choice([2, 2, 2, 3, 3, 5], (len(slow), 1)) == 0
    flat = keypoints[slow].reshape(len(slow), frames, len(KEYPOINTS) * HINTS.stop)
    whole = fill_gaps((confidence[slow] > 0) * 1.0, filmed) > 0.999
    keypoints[slow] = fill_gaps(flat, filmed).reshape(keypoints[slow].shape)
    keypoints[slow, ..., CONFIDENCE] *= whole
    return keypoints
