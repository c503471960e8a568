"""Procedural motion that the corpus lacks: strikes, gestures, stairs, lifted heels and feet.

Arrays have the leading axes (shots, frames). Directions are those of the rest pose: X is the body's
left, -Y its front and Z up.
"""

import numpy as np
from numpy.random import Generator

from solocap.core.body import HINGE_AXES, LIMBS, REST_DIRECTIONS, Body, paired, sites
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import (
    FloatArray,
    dot,
    ease,
    interpolate,
    length,
    ramp,
    smooth,
    unit,
)

_LEGS, _ARMS = slice(0, 4, 2), slice(1, 4, 2)  # of the four limbs
_SIDES = np.array([(1, 1, 1), (-1, 1, 1)])  # from the left side to each side
_SHOULDER = np.array([0.32, 0, 0])  # from the middle of the chest, in arm lengths
_LEG_LENGTH = float(length(Body.standard().offsets[LIMBS[0, 1:]]).sum())

# An arm's key pose is the wrist's offset from the shoulder in arm lengths, and then a change to the
# direction in which the elbow points. Both are written for the left arm.
_Keys = list[tuple[float, FloatArray]]


def drift(rng: Generator, shape: tuple[int, ...], frames: float) -> FloatArray:
    """Noise (shots, frames, ...) of unit size that changes over about `frames` frames."""
    knots = rng.standard_normal((shape[0], int(shape[1] / frames) + 3, *shape[2:]), dtype="f4")
    spots = (np.arange(knots.shape[1]) - 0.5 - rng.random()) * frames
    kernel = np.exp(-(((np.arange(shape[1])[:, None] - spots) / frames) ** 2)).astype("f4")
    flat = knots.reshape(*knots.shape[:2], int(np.prod(shape[2:])))
    return (unit(kernel) @ flat).reshape(shape)


def animate_arms(local: FloatArray, rng: Generator) -> None:
    """Replaces the arms in one shot's local rotations (frames, BONES, 3, 3) by keyed ones."""
    style = [_boxing, _gestures, _two_handed][rng.choice(3, p=[0.55, 0.33, 0.12])]
    keys = style(len(local), rng)
    poses = np.stack([_interpolated(each, len(local)) for each in keys], 1)
    wrists, poles = poses[..., :3] * _SIDES, poses[..., 3:] + (0.6, 0.3, -0.7)
    poles[..., 1] -= 0.8 * unit(wrists)[..., 2]
    upper, lower = _two_bones(wrists, np.cross(poles * _SIDES, wrists), _ARMS)

    # The chest turns behind the arm that reaches forward, and the head and arms keep their aim.
    twist = smooth(wrists[:, 0, 1] - wrists[:, 1, 1], 1.0).clip(-0.6, 0.6)
    twist *= max(rng.uniform(-0.3 if style is _boxing else -1.3, 1.3), 0)
    half = rot.about_z(twist.clip(-0.7, 0.7) / 2)[:, None]
    back = rot.inverse(half)
    local[:, sites("Spine1", "Spine2")] = local[:, sites("Spine1", "Spine2")] @ half
    local[:, sites("Neck", "Head")] = back @ local[:, sites("Neck", "Head")]
    local[:, paired("Arm")] = back @ back @ upper
    local[:, paired("ForeArm")] = rot.inverse(upper) @ lower


def _key(direction: FloatArray, bend: float, rng: Generator, elbow: float = 0.0) -> FloatArray:
    """`bend` is the elbow's, in radians. `elbow` raises it outwards, or lowers it if negative."""
    pole = rng.normal(0, 0.15, 3) + elbow * np.array([0.5, 0, 0.6])
    return np.concatenate([unit(direction) * np.cos(bend / 2), pole])


def _straight(rng: Generator) -> float:
    return abs(rng.normal(0.12, 0.14))


def _boxing(frames: int, rng: Generator) -> list[_Keys]:
    """From a guard: straight punches, and the hooks and uppercuts that must stay bent."""
    height = rng.choice([0.45, 0.0, -1.2], p=[0.6, 0.28, 0.12])
    aim = rng.normal((0, -1, 0.1), (0.35, 0, 0.15))
    guards = [
        _key(rng.normal((-0.25, -0.9, height), 0.2), rng.uniform(1.75, 2.6), rng, -0.7)
        for _ in _SIDES
    ]
    keys: list[_Keys] = [[(-40.0, guard)] for guard in guards]
    time, tempo = rng.uniform(-12, 15), np.exp(rng.normal(0, 0.3))
    while time < frames:
        arm = rng.integers(2)
        time = max(time, keys[arm][-1][0] + 0.1)
        direction = aim * _SIDES[arm] + rng.normal((-0.2, 0, 0), 0.13)
        if rng.random() < 0.75:
            strike = _key(direction, _straight(rng), rng, rng.uniform(-0.3, 1.0))
        else:
            strike = _key(direction, rng.uniform(0.9, 1.8), rng, rng.choice([-0.8, 1.2]))
        hold = rng.uniform(0.1, 2) if rng.random() < 0.8 else rng.uniform(2, 16)
        spans = tempo * np.array([0, rng.uniform(3.2, 6.5), hold, rng.uniform(4, 9)])
        guard = guards[arm] + rng.normal(0, 0.03, 6)
        keys[arm] += zip(time + spans.cumsum(), (keys[arm][-1][1], strike, strike, guard))
        time += spans[:3].sum() + rng.exponential(9)
    return keys


def _key_times(frames: int, rng: Generator) -> FloatArray:
    times = np.cumsum(np.exp(rng.normal(rng.uniform(1.9, 3.0), 0.35, frames)).clip(4)) - 30
    return times[: np.searchsorted(times, frames) + 1]


def _gestures(frames: int, rng: Generator) -> list[_Keys]:
    """Reaching, pointing, waving and swinging, with one arm or both, in step or not."""

    def arm(hanging: float, straight: float) -> _Keys:
        keys: _Keys = []
        for time in _key_times(frames, rng):
            if keys and rng.random() < 0.25:
                pose = keys[-1][1]
            elif rng.random() < hanging:
                pose = _key(rng.normal((0.15, -0.05, -1), 0.07), 0.1 + _straight(rng), rng)
            else:
                bend = _straight(rng) if rng.random() < straight else rng.uniform(0.4, 2.5)
                pose = _key(rng.normal((0.2, -0.8, 0.1), (0.5, 0.35, 0.7)), bend, rng)
            keys.append((time, pose))
        return keys

    first = arm(0.3, rng.choice([0.15, 0.45, 1.0]))
    return [first, first if rng.random() < 0.35 else arm(rng.choice([0.3, 1.0]), 0.4)]


def _two_handed(frames: int, rng: Generator) -> list[_Keys]:
    """Both hands on one grip, as on a bat, a club, a sword or a ball."""
    keys: list[_Keys] = [[], []]
    apart = np.array([rng.uniform(0.05, 0.3), 0, 0])
    for time in _key_times(frames, rng):
        grip = unit(np.array([rng.normal(0, 0.5), -1, rng.uniform(-1.8, 1.8)]))
        grip *= rng.uniform(0.5, 1.1)
        for arm, side in zip(keys, _SIDES):
            wrist = grip * side + apart - _SHOULDER
            bend = max(2 * np.arccos(min(float(length(wrist)), 1.0)), _straight(rng))
            arm.append((time, _key(wrist, bend, rng)))
    return keys


def _interpolated(keys: _Keys, frames: int) -> FloatArray:
    """(frames, 6), eased from key to key. The wrist goes on an arc, so a swing stays straight."""
    times, poses = (np.array(each) for each in zip(*keys))
    order = np.arange(len(keys))
    position = np.interp(np.arange(frames), times, order)
    position = position // 1 + ease(position % 1)
    blended = interpolate(position, order, poses)
    blended[:, :3] = (
        unit(blended[:, :3]) * np.interp(position, order, length(poses[:, :3]))[:, None]
    )
    return blended


def _two_bones(ends: FloatArray, hinges: FloatArray, limbs: slice) -> FloatArray:
    """Rotations (2, ..., 2, 3, 3) of the upper and lower bones that reach `ends` (..., 2, 3).

    `ends` are in limb lengths from the limb's root. The limb bends about the axis nearest `hinges`.
    """
    half = np.arccos(length(ends).clip(0.1, 1))[..., None] * HINGE_AXES[limbs]
    line = rot.frame(ends, hinges) @ rot.inverse(rot.frame(REST_DIRECTIONS, HINGE_AXES)[limbs])
    return np.stack([line @ rot.from_vector(-half), line @ rot.from_vector(half)])


def vary_footwork(
    root: FloatArray, rotations: FloatArray, contacts: FloatArray, rng: Generator
) -> None:
    """Puts some walks on stairs, and lifts some heels and some sitters' feet, in place.

    `rotations` are in world space.
    """
    count, frames = root.shape[:2]
    feet = paired("Foot")
    places = Body.standard().place(rotations)
    upright = (rotations[:, :, 0, 2, 2].min(1) > 0.8) & (contacts[..., 6:].max((1, 2)) < 0.5)
    travel = (root[:, -1] - root[:, 0]) * (1, 1, 0)
    climbs = upright & (length(travel) > 0.7) & (length(travel) < 2.6) & (rng.random(count) < 0.14)
    tiptoes = upright & (length(travel) < 0.4) & (rng.random(count) < 0.12)
    seated = ramp(smooth(contacts[..., 8] * (rotations[:, :, 0, 2, 2] > 0.5), 3, axis=1), 0.3, 0.8)
    swings = (seated.mean(1) > 0.25) & (rng.random(count) < 0.6)

    slope = unit(travel) * (climbs * rng.uniform(0.2, 0.6, count))[:, None]
    slope *= rng.choice([-1, 1], (count, 1))
    root[..., 2] += dot(root - root[:, :1], slope[:, None])
    shifts = dot(places[:, :, feet], slope[:, None, None])[..., None] * rot.Z

    pulses = ease(drift(rng, (count, frames, 2), 14) + 0.2)
    both = rng.random(count) < np.where(swings, 0.5, 0.3)
    pulses[..., 1] = pulses[..., 0] * both[:, None]
    pitch = pulses * (tiptoes * rng.uniform(0.3, np.where(both, 0.6, 1.0)))[:, None, None]
    pitch *= ramp(smooth(rotations[:, :, feet, 2, 1], 2, axis=1), 0.4, 0.1)
    ball = Body.standard().offsets[paired("Ball")]
    pitched = rotations[:, :, feet] @ rot.from_vector(pitch[..., None] * rot.X)
    shifts += rot.rotate(rotations[:, :, feet] - pitched, ball)
    rotations[:, :, feet] = pitched
    contacts[..., [0, 2]] *= ramp(pitch, 0.3, 0.12)
    rise = shifts[..., 2].min(-1, keepdims=True) * tiptoes[:, None, None] * rot.Z

    lift = pulses * seated[..., None] * (swings * rng.uniform(0.05, 0.3, count))[:, None, None]
    ahead = -rotations[:, :, :1, :, 1] * (1, 1, 0) * rng.uniform(0, 1.2, (count, 1, 1, 1))
    shifts += lift[..., None] * (rot.Z + ahead)
    contacts[..., :4] *= ramp(lift, 0.03, 0.01).repeat(2, -1)

    # The hips come down as far as a foot on a lower step needs.
    ends = places[:, :, feet] - places[:, :, paired("UpLeg")] + shifts - rise[:, :, None]
    short = (length(ends) - 0.99 * _LEG_LENGTH).clip(0).max(-1) * climbs[:, None]
    drop = 1.2 * smooth(short, 2, axis=1)[..., None] * rot.Z
    root += rise - drop
    rows = np.flatnonzero(climbs | tiptoes | swings)
    ends = (ends + drop[:, :, None])[rows] / _LEG_LENGTH
    bones = _two_bones(ends, rotations[rows, ..., 0][:, :, paired("UpLeg")], _LEGS)
    for bone, turned in zip(("UpLeg", "Leg"), bones):
        rotations[np.ix_(rows, np.arange(frames), paired(bone))] = turned
