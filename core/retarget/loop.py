"""Finds the best cycle in a motion, and closes it into a seamless loop."""

from dataclasses import replace

import numpy as np

from ..body import JOINTS
from ..errors import SolocapError
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, dot, length, unit
from ..take.motion import Motion

_CYCLE_S = (0.4, 10.0)
_VELOCITY_S = 0.1  # a difference in velocity counts as what it comes to in this time
_CONTACT, _TURN = 0.1, 0.3  # metres that a changed contact, and a radian of heading, count as
_FLOOR = 0.03  # metres of mismatch that nobody sees, and of movement that is only jitter
_LONGER = 0.1  # exponent on the length: of two good cycles, the shorter
_EASE_S = 0.12  # over which velocities are brought together at the seam
_STANDING = 0.08  # m/s


def find_cycle(motion: Motion) -> tuple[int, int]:
    """The first and last frame of the best cycle.

    They are the two frames most alike in pose and velocity, relative to how much moves between
    them.
    """
    frames = len(motion.root)
    shortest, longest = (max(round(seconds * motion.rate), 2) for seconds in _CYCLE_S)
    if frames <= shortest:
        raise SolocapError(f"a loop needs more than {_CYCLE_S[0]:g} seconds of motion")
    heading, joints = motion.heading(), motion.places()[:, JOINTS]
    facing = rot.about_z(heading)
    pose = ((joints - motion.root[:, None] * (1, 1, 0)) @ facing).reshape(frames, -1)
    velocity = (np.gradient(joints, axis=0) @ facing).reshape(frames, -1) * motion.rate
    state = np.column_stack(
        [pose, _VELOCITY_S * velocity, _CONTACT * motion.contacts, _TURN * heading]
    )
    sums, squares = (np.cumsum(values, axis=0) for values in (pose, dot(pose, pose)))

    best = (np.inf, 0, 0)
    for span in range(shortest, min(longest + 1, frames)):
        mean = (sums[span:] - sums[:-span]) / span
        spread = np.sqrt(((squares[span:] - squares[:-span]) / span - dot(mean, mean)).clip(0))
        cost = (length(state[span:] - state[:-span]) + _FLOOR) / (spread + _FLOOR) * span**_LONGER
        best = min(best, (cost.min(), int(cost.argmin()), span))
    return best[1], best[1] + best[2]


def close(cycle: Motion) -> Motion:
    """Makes the last frame match the first, and turns the cycle to travel along -Y or stay put."""
    travel = (cycle.root[-1] - cycle.root[0]) * (1, 1, 0)
    heading = cycle.heading().mean()
    if length(travel) * cycle.rate < _STANDING * (len(cycle.root) - 1):
        travel = np.zeros(3)
    else:
        # It may be a side step or a backward walk: only the part of a quarter turn goes.
        course = np.arctan2(travel[0], -travel[1])
        heading = course - np.round((course - heading) / (np.pi / 2)) * np.pi / 2
    last = cycle.local[0] * np.sign(dot(cycle.local[0], cycle.local[-1]))[:, None]
    contacts = cycle.contacts.copy()
    contacts[[0, -1]] = contacts[[0, -1]].mean(0)
    closed = replace(
        cycle,
        root=_closed(cycle.root, cycle.root[0] + travel, 1.0, cycle.rate),
        local=unit(_closed(cycle.local, last, dot(last, cycle.local[0])[:, None], cycle.rate)),
        contacts=contacts,
        **cycle.details(lambda values: _closed(values, values[0], 1.0, cycle.rate)),
    )
    return closed.turned(-heading)


def _closed(
    values: FloatArray, last: FloatArray, sign: FloatArray | float, rate: float
) -> FloatArray:
    """Blends `values` to end at `last`, with the velocity that they start with.

    `sign` is -1 where a quaternion has gone through a full turn.
    """
    count = len(values) - 1
    frames = np.arange(count + 1.0).reshape((-1,) + (1,) * (values.ndim - 1))
    values = values + (last - values[-1]) * frames / count
    # The seam's acceleration becomes the mean of its neighbours'.
    before, after = np.diff(values[-3:], axis=0), sign * np.diff(values[:3], axis=0)
    jump = after[0] - before[1] - (np.diff(before, axis=0) + np.diff(after, axis=0))[0] / 2
    bump = frames * np.exp(-frames / (_EASE_S * rate)) * (1 - frames / count) ** 2
    bump = bump / (2 * (bump[1] + bump[-2]))
    return values - jump * (sign * bump + bump[::-1])


def repeated(cycle: Motion, times: int) -> Motion:
    """Repeats a closed cycle, carrying its travel forward."""
    count = len(cycle.root) - 1
    laps, frames = np.divmod(np.arange(times * count + 1), count)
    root = cycle.root[frames] + laps[:, None] * (cycle.root[-1] - cycle.root[0])
    return replace(cycle[frames], root=root, local=rot.continuous(cycle.local[frames]))
