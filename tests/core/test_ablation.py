"""Each stage and each term is needed: a measure of accuracy passes with it and fails without."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

import puppet
from solocap.core.body import (
    JOINTS,
    LIMB_JOINTS,
    LIMBS,
    SKELETON,
    SOLES,
    TORSO,
    limb_bones,
    paired,
    reach_for,
    sites,
)
from solocap.core.capture import capture, with_settings
from solocap.core.editing.pins import misses, pins_at
from solocap.core.editing.revise import with_edits
from solocap.core.evidence.camera import Lens
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, length, unit
from solocap.core.lifting.anatomy import bends
from solocap.core.lifting.fitting import Lifting
from solocap.core.settings import Settings
from solocap.core.solids import COLLIDING
from tools.benchmark.switches import WITHOUT

KNOWN_LENS = Settings(focal=30)
MOTIONS = {
    "walk": puppet.walk(1.6, heading=60),
    "hold": puppet.punch()[:45],
    "jab": puppet.punch()[40:90],
    "squat": puppet.squat()[10:60],
    "bar": puppet.turned(puppet.grip(apart=0.4), 80),
    "grip": puppet.turned(puppet.grip(), 80),
}


@cache
def lifted(name, noise):
    with WITHOUT["the whole solve"]():
        return capture(puppet.film(MOTIONS[name], noise=noise), replace(KNOWN_LENS, height=1.7))


def solved(name, noise=3, **changes):
    """Only the solve is repeated, on a lifting that may be altered."""
    return with_settings(puppet.with_lifted(lifted(name, noise), **changes), KNOWN_LENS)


def degrees(a, b):
    return np.degrees(np.arccos(dot(unit(a), unit(b)).clip(-1, 1)))


def shaken(bones, axis, size):
    """The walk's proposed rotations, with noise about one axis of some bones."""
    rotations = lifted("walk", 3).performance.lifting.proposal.rotations.copy()
    angles = size * np.random.default_rng(0).normal(size=(len(rotations), len(bones), 1))
    rotations[:, bones] = rotations[:, bones] @ rot.from_vector(angles * axis)
    return rotations


def worst_limb_after_a_swap():
    truth, legs = puppet.walk(1.6, speed=1.5, heading=85), KEYPOINTS.paired("knee", "ankle")
    evidence = puppet.film(truth)
    clean = limb_bones(capture(evidence, KNOWN_LENS).motion.places()[:, JOINTS])
    evidence.track.pixels[18:32, legs] = evidence.track.pixels[18:32, KEYPOINTS.opposite[legs]]
    found = limb_bones(capture(evidence, KNOWN_LENS).motion.places()[:, JOINTS])
    return degrees(found, clean).mean((1, 2)).max()


def best_guess_mm():
    lifting = capture(puppet.film(MOTIONS["squat"]), KNOWN_LENS).performance.lifting
    return 1000 * puppet.pose_error(lifting.joints, MOTIONS["squat"])


def completion_mm():
    """Hands and feet are pinned where they truly are, and elbows and knees are completed."""
    take, errors = solved("squat", 0), []
    shown = take.motion.places()
    for frame, limb in product(range(5, 50, 10), range(len(LIMBS))):
        true = (
            unit(limb_bones(MOTIONS["squat"][frame]))
            * length(limb_bones(shown[frame, JOINTS]))[..., None]
        )
        middle, end = shown[frame, LIMBS[limb, 0]] + true[limb].cumsum(0)
        [pin] = pins_at(take, frame, {LIMBS[limb, 2]: end}, {})
        change = (
            pin.pose - take.performance.lifting.joints[frame]
        ) @ take.performance.alignment.axes[frame].T
        errors.append(length(shown[frame, LIMBS[limb, 1]] + change[LIMB_JOINTS[limb, 1]] - middle))
    return 1000 * np.mean(errors)


def lens_error():
    evidence = puppet.film(puppet.walk(3, heading=30), (0, -8, 1.2), focal=60)
    return abs(np.log(capture(evidence, Settings()).camera.focal / 60))


def tilt_degrees():
    eye, pitch = np.array([0, -3.5, 2.4]), np.radians(-22)
    axes = rot.camera_axes(np.array([0, np.cos(pitch), np.sin(pitch)]), rot.Z)
    posts = np.array([[(x, 2, 0), (x, 2, 2)] for x in np.linspace(-3, 3, 12)])
    edges = Lens(30, puppet.SIZE).project((posts - eye) @ axes.T)
    seen = puppet.film(MOTIONS["hold"], eye, pitch=-22)
    seen = puppet.altered(seen, edges=edges, edge_frames=np.zeros(len(edges), int))
    return degrees(capture(seen, KNOWN_LENS).camera.path.axes[0, :, 2], axes[:, 2])


def drift_in_a_pan_mm():
    take = capture(
        puppet.film(MOTIONS["hold"], pan=np.linspace(-8, 8, 45)),
        replace(KNOWN_LENS, foot_lock=False),
    )
    return 1000 * np.ptp(take.motion.root, axis=0).max()


def reprojection_mm():
    take = solved("squat", 0)
    image, lifting = take.performance.lifting.image, take.performance.lifting
    joints = (
        take.performance.alignment.to_view(take.motion.places()[:, JOINTS])
        + lifting.centres[:, None]
    )
    projected = joints[..., :2] / (1 + joints[..., 2:] / image.distance[:, None, None])
    return 1000 * length(projected - image.points).mean()


def depth_error_mm():
    performance = solved("squat").performance
    found = performance.alignment.to_view(performance.motion.places()[:, JOINTS])
    return 1000 * abs(found - performance.lifting.joints)[..., 2].mean()


def acceleration_error():
    found = solved("walk").motion.places()[:, JOINTS]
    return 900 * length(np.diff(found - MOTIONS["walk"], 2, axis=0)).mean()


def speed_in_a_hold_mm():
    return 1000 * length(np.diff(solved("hold").motion.places()[:, paired("Hand")], axis=0)).mean()


def twist_jitter_degrees():
    local = solved("walk", rotations=shaken(paired("Hand"), rot.X, 0.2)).motion.state().local
    return np.degrees(rot.angle(rot.inverse(local[1:]) @ local[:-1]))[:, paired("Hand")].mean()


def head_error_degrees():
    take = solved("squat")
    head, performance = sites("Head")[0], take.performance
    wanted = performance.alignment.axes @ performance.lifting.proposal.rotations[:, head]
    return np.degrees(rot.angle(take.motion.rotations()[:, head] @ rot.inverse(wanted))).mean()


def spine_twist_error_degrees():
    """A twist in the middle of the spine or the neck moves no joint, and must be kept."""
    rotations, bones = (
        lifted("hold", 3).performance.lifting.proposal.rotations.copy(),
        sites("Spine1", "Neck"),
    )
    rotations[:, bones] = rotations[:, bones] @ rot.from_vector(0.3 * rot.Z)
    found = solved("hold", rotations=rotations).motion.state().local[:, bones]
    return np.degrees(rot.angle(found @ rot.inverse(SKELETON.to_local(rotations)[:, bones]))).mean()


def bend_lost_in_a_jab_degrees():
    joints = lifted("hold", 3).performance.lifting.joints.copy()
    shoulder, elbow, wrist = joints[:, LIMB_JOINTS[1]].swapaxes(0, 1)
    out = 0.3 * np.exp(-(((np.arange(len(joints)) - 20) / 2.0) ** 2))[:, None]
    sizes = length(limb_bones(joints))[:, 1]
    joints[:, LIMB_JOINTS[1, 1:]] = reach_for(
        shoulder, elbow, wrist + out * unit(wrist - shoulder), sizes
    )
    found = solved("hold", joints=joints).motion.places()[:, JOINTS]
    return np.degrees(bends(found)[:, 1].min() - bends(joints)[:, 1].min())


def bend_added_by_fitting_degrees():
    """The detector finds the jabbing hand short of where the proposal has it."""
    lifting = lifted("jab", 0).performance.lifting
    points, (shoulder, wrist) = lifting.image.points.copy(), (puppet.SHOULDER[0], puppet.WRIST[0])
    points[:, wrist] += 0.15 * (points[:, shoulder] - points[:, wrist])
    joints = Lifting.of(
        lifting.body, lifting.proposal, replace(lifting.image, points=points), lifting.doubt
    ).joints
    return np.degrees(bends(joints)[:, 1].min() - bends(lifting.proposal.joints)[:, 1].min())


def beyond_limits_degrees():
    rotations = lifted("hold", 3).performance.lifting.proposal.rotations.copy()
    rotations[:, sites("Head")] = rotations[:, sites("Head")] @ rot.from_vector(2.6 * rot.Z)
    angles = solved("hold", rotations=rotations).motion.state().angles
    return np.degrees(abs(angles - angles.clip(*SKELETON.limits)).max())


def planted(motion):
    return np.minimum(motion.contacts[1:], motion.contacts[:-1])[:, : len(SOLES)] > 0.95


def slide_mm():
    motion = solved("walk").motion
    return 1000 * length(np.diff(motion.places()[:, SOLES], axis=0))[planted(motion)].mean()


def sole_tilt_degrees():
    rotations = lifted("hold", 3).performance.lifting.proposal.rotations.copy()
    rotations[:, paired("Foot")] = rotations[:, paired("Foot")] @ rot.from_vector(0.3 * rot.Y)
    return degrees(
        solved("hold", rotations=rotations).motion.rotations()[:, paired("Foot")] @ rot.Z, rot.Z
    ).mean()


def planted_height_mm():
    motion = solved("walk").motion
    return 1000 * motion.places()[1:, SOLES, 2][planted(motion)].max()


def depth_in_the_floor_mm():
    return -1000 * solved("walk").motion.places()[..., 2].min()


def pin_miss_mm():
    take, head = solved("hold"), sites("Head")[0]
    pins = pins_at(take, 20, {head: take.motion.places()[20, head] + (0.1, 0, -0.05)}, {})
    return 1000 * misses(with_edits(take, pins)[0], pins[0])


def depth_in_the_trunk_mm():
    """The best guess has a hand in the chest, which the picture cannot refute."""
    joints = lifted("hold", 3).performance.lifting.joints.copy()
    shoulder, elbow, _ = joints[:, LIMB_JOINTS[1]].swapaxes(0, 1)
    chest = joints[:, TORSO].mean(1) + 0.04 * unit(elbow - shoulder)
    sizes = length(limb_bones(joints))[:, 1]
    joints[:, LIMB_JOINTS[1, 1:]] = reach_for(shoulder, elbow, chest, sizes)
    motion = solved("hold", joints=joints, confidence=np.full((45, 12), 0.3)).motion
    return -1000 * np.median(COLLIDING.gaps(motion.places()).min(1))


def grip_mm():
    """The best guess has the hands of a grip apart along the view."""
    lifting = lifted("grip", 3).performance.lifting
    joints, sizes = lifting.joints.copy(), length(limb_bones(lifting.joints))
    middle = joints[:, puppet.WRIST].mean(1)
    for limb, depth in ((1, -0.075), (3, 0.075)):
        shoulder, elbow, _ = joints[:, LIMB_JOINTS[limb]].swapaxes(0, 1)
        wrist = middle + depth * rot.Z
        joints[:, LIMB_JOINTS[limb, 1:]] = reach_for(shoulder, elbow, wrist, sizes[:, limb])
    wrists = solved("grip", joints=joints).motion.places()[:, paired("Hand")]
    return 1000 * np.median(length(np.diff(wrists, axis=1)))


def wavering_of_a_wide_grip_mm():
    """Both hands carry a bar, and the best guess has one of them waver along the view."""
    joints = lifted("bar", 0).performance.lifting.joints.copy()
    shoulder, elbow, wrist = joints[:, LIMB_JOINTS[1]].swapaxes(0, 1)
    wave = np.sin(np.arange(len(joints)) / 1.3)
    wrist = wrist + 0.015 * wave[:, None] * rot.Z
    sizes = length(limb_bones(joints))[:, 1]
    joints[:, LIMB_JOINTS[1, 1:]] = reach_for(shoulder, elbow, wrist, sizes)
    wrists = solved("bar", 0, joints=joints).motion.places()[:, paired("Hand")]
    return 1000 * abs(np.polyfit(wave, length(wrists[:, 0] - wrists[:, 1]), 1)[0])


# What is left out, the measure that notices, and its limit.
MEASURES = {
    "selection over time": (worst_limb_after_a_swap, 2),
    "sparse lifting": (best_guess_mm, 29),
    "the learned bases": (completion_mm, 32),
    "the lens estimate": (lens_error, 0.35),
    "vertical edges": (tilt_degrees, 0.5),
    "camera rotations": (drift_in_a_pan_mm, 30),
    "the whole solve": (acceleration_error, 6),
    "reprojection": (reprojection_mm, 6.8),
    "position_prior": (depth_error_mm, 22),
    "orientation_prior": (head_error_degrees, 2.3),
    "angle_prior": (spine_twist_error_degrees, 1.1),
    "extension": (bend_lost_in_a_jab_degrees, 12),
    "restored extension": (bend_added_by_fitting_degrees, 2),
    "joint_limits": (beyond_limits_degrees, 1),
    "acceleration": (acceleration_error, 6),
    "stillness": (speed_in_a_hold_mm, 2.5),
    "angular_velocity": (twist_jitter_degrees, 7),
    "foot_lock": (slide_mm, 0.2),
    "flat_contact": (sole_tilt_degrees, 2),
    "floor_contact": (planted_height_mm, 3.5),
    "floor_penetration": (depth_in_the_floor_mm, 2),
    "self_collision": (depth_in_the_trunk_mm, 30),
    "touch": (grip_mm, 85),
    "hand_distance": (wavering_of_a_wide_grip_mm, 3.85),
    "pin": (pin_miss_mm, 5),
}


@pytest.mark.parametrize("part", WITHOUT)
def test_accuracy_needs(part):
    measure, limit = MEASURES[part]
    assert measure() < limit
    with WITHOUT[part]():
        assert measure() > limit
