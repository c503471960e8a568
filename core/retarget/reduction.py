"""Chooses few Bezier keys, so that no joint strays from the motion and planted feet stay."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import maximum_filter1d

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, length
from .bone_map import SIDES
from .controls import Channel, Sparse
from .skeleton import OBJECT, Move
from .target import Target

_FIRST_SHARE = 0.4  # of the tolerance, that one curve may use until the joints say otherwise
_MARGIN = 0.85  # of it, that the joints are held to: the check is of first order
_SLIDE = 0.012  # legs a second, that reducing may add to a planted foot
_FLESH = 0.15  # of the leg's length, beyond the last joint that a bone carries
_ROUNDS = 8


def slopes_of(values: FloatArray) -> FloatArray:
    """Per frame, of `values` (frames, components)."""
    return np.gradient(values, axis=0) if len(values) > 1 else np.zeros_like(values)


def _through(values: FloatArray, keys: BoolArray) -> FloatArray:
    frames = np.arange(len(values))
    return CubicHermiteSpline(frames[keys], values[keys], slopes_of(values)[keys])(frames)


def choose_keys(values: FloatArray, sparse: Sparse) -> BoolArray:
    """Its keys, both ends, and more until no frame's values are missed by more than its allowance.

    Each round splits every stretch that fails at its worst frame.
    """
    keys = sparse.keys.copy()
    keys[[0, -1]] = True
    while not keys.all():
        excess = length(_through(values, keys) - values) / sparse.allowance * ~keys
        worst = np.maximum.reduceat(excess, np.flatnonzero(keys))[keys.cumsum() - 1]
        if not (splits := (excess > 1) & (excess == worst)).any():
            break
        keys |= splits
    return keys


def reduced(
    found: list[Channel],
    moves: dict[str, Move],
    planted: BoolArray,
    target: Target,
    tolerance: float,
    rate: float,
) -> list[Channel]:
    """`moves` are the bones' on the same frames, and `planted` (frames, 2) says when each foot is.

    Wherever the curves' errors add up to too much at a joint, those that carry it get less room.
    """
    body, count = replace(target.skeleton, parents=target.controls.body), len(planted)
    points = [
        (bone, moves[bone](body.heads[bone])) for bone in target.bones.values() if bone in moves
    ]
    for side, sole in zip(SIDES, target.soles):
        points += [
            (target.bones[side + "Foot"], moves[target.bones[side + "Foot"]](spot)) for spot in sole
        ]
    places = np.stack([place for _, place in points], 1)
    carries = np.array(
        [[each.follows in (OBJECT, *body.lineage(bone)) for bone, _ in points] for each in found]
    )
    # Of a bone's controls, one is in charge at a time; they are checked through the first.
    leads = [each.bone == target.controls.of(each.follows)[0] for each in found]
    levers = [places - moves[each.follows](body.heads[each.follows])[:, None] for each in found]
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
                wxyz, Sparse(keys[index, 0], room[index] / reaches[index] / 2)
            )
            keys[index, 1] = choose_keys(each.location, Sparse(keys[index, 1], room[index]))
            if leads[index]:
                axes = moves[each.follows].turn @ body.axes[each.bone]
                turn = rot.to_vector(
                    rot.inverse(each.rotation) @ rot.from_quaternion(_through(wxyz, keys[index, 0]))
                )
                shift = rot.rotate(
                    rot.inverse(each.rotation),
                    _through(each.location, keys[index, 1]) - each.location,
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
        replace(each, turns=Sparse(own[0], metres / reach), shifts=Sparse(own[1], metres))
        for each, own, metres, reach in zip(found, keys, room, reaches)
    ]
