"""Keyframe reduction: few Bezier keys that keep every joint within a tolerance."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import maximum_filter1d

from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, length
from .bone_map import SIDES
from .controls import Channel, KeyReduction
from .skeleton import OBJECT, RigidTransform
from .target import Target

_FIRST_SHARE = 0.4  # of the tolerance, which one curve may use in the first round
_MARGIN = 0.85  # of the tolerance, which the joints are held to, since the check is of first order
_SLIDE = 0.012  # foot slide that reduction may add, in leg lengths a second
_FLESH = 0.15  # how far the skin reaches beyond a bone's last joint, in leg lengths
_FINGER_LEVERS = 0.2  # from each of a finger's three joints to its tip, together, in leg lengths
_ROUNDS = 8


def slopes_of(values: FloatArray) -> FloatArray:
    """The derivative per frame of `values` (frames, components)."""
    return np.gradient(values, axis=0) if len(values) > 1 else np.zeros_like(values)


def _spline_through(values: FloatArray, keys: BoolArray) -> FloatArray:
    """Evaluates on every frame the Hermite spline through the keyed frames."""
    frames = np.arange(len(values))
    return CubicHermiteSpline(frames[keys], values[keys], slopes_of(values)[keys])(frames)


def choose_keys(values: FloatArray, reduction: KeyReduction) -> BoolArray:
    """Adds keys to those of `reduction` until the curve is within its tolerance on every frame.

    Both ends get a key. Each round splits every failing segment at its worst frame.
    """
    keys = reduction.keys.copy()
    keys[[0, -1]] = True
    while not keys.all():
        excess = length(_spline_through(values, keys) - values) / reduction.tolerance * ~keys
        worst = np.maximum.reduceat(excess, np.flatnonzero(keys))[keys.cumsum() - 1]
        if not (splits := (excess > 1) & (excess == worst)).any():
            break
        keys |= splits
    return keys


def reduced(
    found: list[Channel],
    transforms: dict[str, RigidTransform],
    planted: BoolArray,
    target: Target,
    tolerance: float,
    rate: float,
) -> list[Channel]:
    """Chooses the keys of each channel, so that no joint moves by more than `tolerance` metres.

    `transforms` are the bones' on the same frames, and `planted` (frames, 2) says when each foot is
    planted. Where the curves' errors add up to too much at a joint, or slide a planted foot, the
    curves that carry it get a tighter tolerance.
    """
    body, count = replace(target.skeleton, parents=target.controls.body), len(planted)
    points = [
        (bone, transforms[bone](body.heads[bone]))
        for bone in target.bones.values()
        if bone in transforms
    ]
    for side, sole in zip(SIDES, target.soles):
        points += [
            (target.bones[side + "Foot"], transforms[target.bones[side + "Foot"]](spot))
            for spot in sole
        ]
    places = np.stack([place for _, place in points], 1)
    carries = np.array(
        [[each.follows in (OBJECT, *body.lineage(bone)) for bone, _ in points] for each in found]
    )
    # Of a bone's controls, one is in charge at a time; they are checked through the first.
    leads = [each.bone == target.controls.of(each.follows)[0] for each in found]
    levers = [
        places - transforms[each.follows](body.heads[each.follows])[:, None] for each in found
    ]
    reaches = [
        length(lever[:, mask]).max(initial=0) + _FLESH * target.leg
        for lever, mask in zip(levers, carries)
    ]
    quaternions = [rot.continuous(rot.to_quaternion(each.rotation)) for each in found]

    room = np.full((len(found), count), _FIRST_SHARE * tolerance)
    keys = np.zeros((len(found), 2, count), bool)
    for _ in range(_ROUNDS):
        errors = np.zeros_like(places)
        for index, (each, wxyz) in enumerate(zip(found, quaternions)):
            keys[index, 0] = choose_keys(
                wxyz, KeyReduction(keys[index, 0], room[index] / reaches[index] / 2)
            )
            keys[index, 1] = choose_keys(each.location, KeyReduction(keys[index, 1], room[index]))
            if leads[index]:
                axes = transforms[each.follows].rotation @ body.axes[each.bone]
                turn = rot.to_vector(
                    rot.inverse(each.rotation)
                    @ rot.from_quaternion(_spline_through(wxyz, keys[index, 0]))
                )
                shift = rot.rotate(
                    rot.inverse(each.rotation),
                    _spline_through(each.location, keys[index, 1]) - each.location,
                )
                moved = (
                    np.cross(rot.rotate(axes, turn)[:, None], levers[index])
                    + rot.rotate(axes, shift)[:, None]
                )
                errors += moved * carries[index, :, None]
        failing = length(errors) > _MARGIN * tolerance
        sliding = length(np.diff(errors[:, -4:], axis=0)) * rate > _SLIDE * target.leg
        failing[1:, -4:] |= sliding & planted[1:].repeat(2, axis=1)
        if not failing.any():
            break
        room[maximum_filter1d(carries @ failing.T, 3, axis=1)] /= 2.5
    return [
        replace(
            each,
            rotation_keys=KeyReduction(own[0], metres / reach),
            location_keys=KeyReduction(own[1], metres),
        )
        for each, own, metres, reach in zip(found, keys, room, reaches)
    ]


def reduced_fingers(found: list[Channel], target: Target, tolerance: float) -> list[Channel]:
    """Lets the channels of digits have few keys, which move a fingertip by `tolerance` at most."""
    if not found or (count := len(found[0].rotation)) <= 2:
        return found
    none, metres = np.zeros(count, bool), np.full(count, tolerance)
    radians = KeyReduction(none, metres / (_FINGER_LEVERS * target.leg))
    return [
        replace(each, rotation_keys=radians, location_keys=KeyReduction(none, metres))
        for each in found
    ]
