"""Where the body is in the world: its path, the up direction and the floor.

One sparse least-squares problem over the whole clip, with the poses held fixed. Its unknowns are
the body's centre on every frame, two angles of the floor's tilt, and the floor's height.
"""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, unit
from ..body import CONTACTS
from ..lifting.proposal import Proposal
from ..lifting.view import View
from .contacts import CLEARANCE, flights
from .figure import Figure
from .floor import first_floor, floor_weights, on_floor, raised_misfit
from .footsteps import camera_path, gait_terms
from .gravity import Gravity
from .path_equations import Term, solve_path

# Expected errors. Those of neighbouring frames are much alike, so each counts as larger than it is.
_ACROSS = 0.5  # of the proposal's joint error
_ALONG = 3.0  # of its error in distance
_JOLT, _JOLT_IN_FLIGHT = 0.012, 0.001  # metres a frame squared
_ALIKE = 3.0  # and over a whole clip they are more alike still
_ROUNDS = 3


@dataclass(frozen=True)
class Placement:
    """World space: Z up, the floor at z = 0, and the camera looking along +Y at first."""

    axes: FloatArray  # (3, 3), from steady space to the world
    centre: FloatArray  # (frames, 3), of the joints
    camera: FloatArray  # (frames, 3)
    grounded: FloatArray  # (frames, CONTACTS), 0..1: in contact with the floor itself
    misfit: float  # twice the negative log likelihood, to compare lenses by


def place(
    figure: Figure, proposal: Proposal, view: View, gravity: Gravity, footsteps: bool, travels: bool
) -> Placement:
    """With `footsteps`, planted feet steer the path. With `travels`, the camera may move too."""
    to_world = gravity.axes @ rot.inverse(view.axes)
    distance = proposal.radius / view.size
    sighted = rot.rotate(to_world, proposal.joints.mean(1) + distance[:, None] * rot.Z)
    gait = gait_terms(figure, proposal, to_world, sighted) if footsteps else []
    camera = camera_path(gait, sighted, figure) if travels and gait else np.zeros_like(sighted)

    axes = rot.inverse(rot.frame(unit(sighted), to_world[..., 0]))
    across = _ACROSS * proposal.joint_error[..., 0].mean(1)
    errors = np.column_stack([_ALONG * proposal.radius_error * distance, across, across])
    sight_weights = np.where(figure.seen[:, None], 1 / errors, 0.1)
    terms = [
        Term((1,), axes, rot.rotate(axes, sighted + camera), sight_weights),
        *gait,
        _momentum_term(figure, rot.rotate(to_world, figure.mass), sighted),
        Term((0,), rot.Z, np.zeros((1, 2)), 1 / gravity.error, np.eye(3)[:2]),
    ]

    # Which contacts are on the floor depends on where the floor is, so the two take turns.
    touch = figure.sites[:, CONTACTS] @ rot.inverse(to_world)
    resting, weights = CLEARANCE[CONTACTS] - touch[..., 2], floor_weights(figure.firm)
    spots, grounded = (sighted + camera)[:, None] + touch, np.zeros_like(figure.firm)
    for step in range(_ROUNDS):
        shared = np.dstack([spots[..., :2], -np.ones_like(grounded)])
        floor_term = Term((1,), rot.Z, resting, np.sqrt(grounded) * weights, shared)
        centre, (*tilt, floor), misfit = solve_path([*terms, floor_term], len(spots), step > 0)
        spots = centre[:, None] + touch
        heights = spots @ (*tilt, 1) - CLEARANCE[CONTACTS]
        if not grounded.any():
            grounded, floor = first_floor(heights, spots, figure.firm, gravity.error.max())
        elif step < _ROUNDS - 1:
            grounded = on_floor(heights - floor, figure.firm, 0.0)

    misfit = (misfit + raised_misfit(figure.firm, grounded)) / _ALIKE + gravity.misfit
    level = rot.between(np.array([*tilt, 1]), rot.Z)
    centre, camera = (points @ level.T - floor * level[2, 2] * rot.Z for points in (centre, camera))
    return Placement(level @ gravity.axes, centre, camera, grounded, misfit)


def _momentum_term(figure: Figure, mass: FloatArray, sighted: FloatArray) -> Term:
    """The centre of mass accelerates little, and in flight only falls."""
    jolt, weights = -np.diff(mass, 2, axis=0), np.full((len(mass) - 2, 1), 1 / _JOLT)
    for frames, fall in flights(figure.firm, (sighted + mass)[:, 2], figure.rate):
        inside = slice(frames.start, frames.stop - 2)
        jolt[inside, 2] -= fall
        weights[inside] = 1 / _JOLT_IN_FLIGHT
    return Term((1, -2, 1), np.eye(3), jolt, weights)
