"""Where the body is in the world: its path, the up direction and the floor.

One sparse least-squares problem over the whole clip, with the poses held fixed. Its unknowns are
the body's centre on every frame, two angles of the floor's tilt, and the floor's height.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, dot, length, ramp, smooth, unit
from ..body import CONTACTS
from ..lifting.proposal import Proposal
from ..lifting.view import View
from .contacts import CLEARANCE, flights, stances
from .gravity import Gravity

# Expected errors. Those of neighbouring frames are much alike, so each counts as larger than it is.
_ACROSS = 0.5  # of the proposal's joint error
_ALONG = 3.0  # of its error in distance
_VELOCITY = 3.5  # of its error in velocity
_SLIP = 0.012  # metres a frame
_FLOOR = 0.04  # metres
_STANCE_FRAMES = 4  # a longer stance says no more about the floor
_JOLT, _JOLT_IN_FLIGHT = 0.012, 0.001  # metres a frame squared
_ON_FLOOR = (0.16, 0.07)  # a contact's height, from surely not on the floor to surely on it
_ALIKE = 3.0  # and over a whole clip they are more alike still
_ROUNDS = 3
_PACE_EVIDENCE = 0.01  # summed squares of steps, in metres, that count as much as the gait
_PACE_GAINS = (0.65, 1.5)  # beyond these it is the camera that moves
_TRAVEL_S = 0.7
_TRAVEL_SPEED = (0.3, 0.5)  # m/s by which footsteps outrun the picture, from doubtful to sure


@dataclass(frozen=True)
class Figure:
    """The posed body and how it was seen. Per frame, in view space."""

    sites: FloatArray  # (frames, SITES, 3), from the centre of the joints
    mass: FloatArray  # (frames, 3), the centre of mass, likewise
    firm: FloatArray  # (frames, CONTACTS), 0..1
    seen: BoolArray  # (frames,)
    rate: float


@dataclass(frozen=True)
class Placement:
    """World space: Z up, the floor at z = 0, and the camera looking along +Y at first."""

    axes: FloatArray  # (3, 3), from steady space to the world
    centre: FloatArray  # (frames, 3), of the joints
    camera: FloatArray  # (frames, 3)
    grounded: FloatArray  # (frames, CONTACTS), 0..1: in contact with the floor itself
    misfit: float  # twice the negative log likelihood, to compare lenses by


class _Equations:
    """Rows `direction . (taps over neighbouring centres) + shared . (tilt, height) = value`."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._rows: list[sparse.csr_array] = []
        self._values: list[FloatArray] = []

    def add(
        self,
        taps: tuple[float, ...],
        directions: FloatArray,
        values: FloatArray,
        weights: FloatArray,
        shared: FloatArray | float = 0.0,
    ) -> None:
        """`values` are (frames that the taps fit, rows a frame); the rest broadcast to them."""
        frame, row = np.nonzero(np.broadcast_to(weights, values.shape))
        weight = np.broadcast_to(weights, values.shape)[frame, row, None]
        direction, common = (
            np.broadcast_to(a, (*values.shape, 3))[frame, row] for a in (directions, shared)
        )
        data = np.hstack([*(tap * direction for tap in taps), common]) * weight
        columns = 3 * frame[:, None] + np.arange(data.shape[1])
        columns[:, -3:] = 3 * self._frames + np.arange(3)
        starts = np.arange(len(data) + 1) * data.shape[1]
        shape = (len(data), 3 * self._frames + 3)
        self._rows.append(sparse.csr_array((data.ravel(), columns.ravel(), starts), shape))
        self._values.append(values[frame, row] * weight[:, 0])

    def solve(self, robust: bool) -> tuple[FloatArray, FloatArray, float]:
        """The centres, the shared unknowns and the misfit."""
        rows, values = sparse.vstack(self._rows, "csr"), np.concatenate(self._values)
        rows.eliminate_zeros()
        ridge, trust = 1e-8 * sparse.eye_array(rows.shape[1]), np.ones(len(values))
        for _ in range(1 + robust):
            weighted = rows.T * trust
            solution = spsolve((weighted @ rows + ridge).tocsc(), weighted @ values, "NATURAL")
            trust = (1 + (rows @ solution - values) ** 2) ** -0.5
        return solution[:-3].reshape(-1, 3), solution[-3:], float(2 * (1 / trust - 1).sum())


def place(
    figure: Figure, proposal: Proposal, view: View, gravity: Gravity, footsteps: bool, travels: bool
) -> Placement:
    """With `footsteps`, planted feet steer the path. With `travels`, the camera may move too."""
    to_world = gravity.axes @ rot.inverse(view.axes)
    distance = proposal.radius / view.size
    sighted = rot.rotate(to_world, proposal.joints.mean(1) + distance[:, None] * rot.Z)
    touch = figure.sites[:, CONTACTS] @ rot.inverse(to_world)
    mass = rot.rotate(to_world, figure.mass)
    velocity = rot.rotate(to_world, proposal.velocity) - np.gradient(
        rot.rotate(to_world, figure.sites[:, 0]), axis=0
    )
    velocity = (velocity[1:] + velocity[:-1]) / 2

    firm = np.minimum(figure.firm[1:], figure.firm[:-1]) ** 2 * footsteps
    grip = firm.sum(1, keepdims=True)
    stride = -(firm[..., None] * np.diff(touch, axis=0)).sum(1) / np.maximum(grip, 1e-9)
    gain = _pace_gain(velocity, sighted, to_world[1:, :, 0], figure)
    velocity *= gain
    stride += (gain - 1) * dot(stride, to_world[1:, :, 2])[:, None] * to_world[1:, :, 2]
    grip_weight = np.sqrt(grip.clip(0, 2)) / _SLIP
    velocity_weight = footsteps / (_VELOCITY * proposal.velocity_error[1:, None] + 0.002)
    camera = np.zeros_like(sighted)
    if travels and footsteps:
        walked = (stride * grip_weight**2 + velocity * velocity_weight**2) / (
            grip_weight**2 + velocity_weight**2
        )
        camera = _camera_path(walked, sighted, figure)

    ahead = unit(sighted)
    across = rot.frame(ahead, to_world[..., 0]).swapaxes(1, 2)
    across_error = _ACROSS * proposal.joint_error[..., 0].mean(1)
    errors = np.column_stack(
        [_ALONG * proposal.radius_error * distance, across_error, across_error]
    )
    sight_weight = np.where(figure.seen[:, None], 1 / errors, 0.1)
    sight = rot.rotate(across, sighted + camera)

    jolt, jolt_weight = -np.diff(mass, 2, axis=0), np.full((len(mass) - 2, 1), 1 / _JOLT)
    for frames, fall in flights(figure.firm, (sighted + mass)[:, 2], figure.rate):
        inside = slice(frames.start, frames.stop - 2)
        jolt[inside, 2] -= fall
        jolt_weight[inside] = 1 / _JOLT_IN_FLIGHT

    floor_weight = np.full(figure.firm.shape, 1 / _FLOOR)
    for frames, site in stances(figure.firm):
        floor_weight[frames, site] *= min(_STANCE_FRAMES / (frames.stop - frames.start), 1) ** 0.5

    centre, tilt, floor = sighted + camera, np.zeros(2), 0.0
    grounded = np.zeros_like(figure.firm)
    for step in range(_ROUNDS):
        equations = _Equations(len(centre))
        equations.add((1,), across, sight, sight_weight)
        equations.add((-1, 1), np.eye(3), stride, grip_weight)
        equations.add((-1, 1), np.eye(3), velocity, velocity_weight)
        equations.add((1, -2, 1), np.eye(3), jolt, jolt_weight)
        equations.add((0,), rot.Z, np.zeros((1, 2)), 1 / gravity.error, np.eye(3)[:2])
        spots = centre[:, None] + touch
        shared = np.dstack([spots[..., :2], -np.ones_like(grounded)])
        equations.add(
            (1,),
            rot.Z,
            CLEARANCE[CONTACTS] - touch[..., 2],
            np.sqrt(grounded) * floor_weight,
            shared,
        )
        centre, found, misfit = equations.solve(robust=step > 0)
        tilt = found[:2]
        heights = (centre[:, None] + touch) @ (*tilt, 1) - CLEARANCE[CONTACTS]
        if not grounded.any():
            grounded, floor = _first_floor(
                heights, centre[:, None] + touch, figure.firm, gravity.error.max()
            )
        else:
            floor = found[2]
            if step < _ROUNDS - 1:
                grounded = _on_floor(heights - floor, figure.firm, 0.0)

    # Contacts above the floor have their price, or the best lens would be one that lifts them all.
    misfit += 2 * ((figure.firm - grounded) * (np.hypot(1, _ON_FLOOR[0] * floor_weight) - 1)).sum()
    level = rot.between(np.array([*tilt, 1]), rot.Z)
    centre, camera = (points @ level.T - floor * level[2, 2] * rot.Z for points in (centre, camera))
    return Placement(
        level @ gravity.axes, centre, camera, grounded, misfit / _ALIKE + gravity.misfit
    )


def _pace_gain(
    velocity: FloatArray, sighted: FloatArray, across: FloatArray, figure: Figure
) -> float:
    """How much faster the performer goes than their gait suggests.

    Across the view the picture shows it, and the same must hold in depth, where it does not.
    """
    both = figure.seen[1:] & figure.seen[:-1]
    steps = (velocity, np.diff(sighted, axis=0))
    guessed, shown = (smooth(dot(step, across) * both, 3) for step in steps)
    gain = (guessed @ shown + _PACE_EVIDENCE) / (guessed @ guessed + _PACE_EVIDENCE)
    return float(gain) if _PACE_GAINS[0] < gain < _PACE_GAINS[1] else 1.0


def _camera_path(walked: FloatArray, sighted: FloatArray, figure: Figure) -> FloatArray:
    """The camera's travel: whatever the footsteps cover and the picture clearly does not."""
    both = (figure.seen[1:] & figure.seen[:-1])[:, None]
    excess = (walked - np.diff(sighted, axis=0)) * both * (1, 1, 0)
    frames = _TRAVEL_S * figure.rate
    pace, shown = (
        length(smooth(v * both, frames)) * figure.rate for v in (walked, walked - excess)
    )
    moving = smooth(ramp(0.75 * pace - shown, *_TRAVEL_SPEED), frames)
    steps = smooth(excess, frames / 3) * ramp(moving, 0.15, 0.5)[:, None]
    return np.concatenate([np.zeros((1, 3)), steps.cumsum(0)])


def _first_floor(
    heights: FloatArray, spots: FloatArray, firm: FloatArray, up_error: float
) -> tuple[FloatArray, float]:
    """The floor is at the lowest contacts. Far from them its tilt makes its height less sure."""
    # Whatever has much of the body below it, like the hands of someone hanging, is no floor.
    firm = firm * (heights < heights.min(1, keepdims=True) + _ON_FLOOR[0])
    touching = firm > 0.3
    if not touching.any():
        return np.zeros_like(firm), float(np.percentile(heights.min(1), 5))
    lows = np.array([np.median(heights[frames, site]) for frames, site in stances(firm)])
    floor = np.median(lows[lows <= np.percentile(lows, 10) + _ON_FLOOR[1]])
    anchor = spots[touching & (heights <= floor + 1e-6)].mean(0)
    return _on_floor(
        heights - floor, firm, (0.03 + up_error) * length((spots - anchor)[..., :2])
    ), floor


def _on_floor(heights: FloatArray, firm: FloatArray, allowance: FloatArray | float) -> FloatArray:
    """Each stance as a whole is on the floor, or on something higher."""
    grounded, excess = np.zeros_like(firm), heights - allowance
    for frames, site in stances(firm):
        grounded[frames, site] = firm[frames, site] * ramp(
            np.median(excess[frames, site]), *_ON_FLOOR
        )
    return grounded
