"""The root trajectory: the body's path through the world, with the floor's tilt and height.

One sparse least-squares problem over the whole clip, with the poses held fixed. Its unknowns are
the body's centre on every frame, two angles of the floor's tilt, and the floor's height.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import grey_opening

from ..body import CLEARANCE, CONTACTS
from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, smooth, unit
from ..lifting.contacts import flights
from ..lifting.network import Proposal
from ..lifting.posing import PosedBody
from .floor import first_floor, floor_weights, off_steps, on_floor, raised_cost
from .footsteps import camera_path, gait_equations
from .gravity import Gravity
from .least_squares import Equations, solve_path

# Expected errors. Those of neighbouring frames are much alike, so each counts as larger than it is.
_ACROSS = 0.5  # of the proposal's joint error
_ALONG = 3.0  # of its error in distance
_ACCELERATION, _ACCELERATION_IN_FLIGHT = 0.012, 0.001  # metres a frame squared
_ALIKE = 3.0  # and over a whole clip they are more alike still
_ROUNDS = 3
_LONGEST_JUMP_S = 1.5
_SWAYING = 0.2  # metres by which a travelling camera's quick moves can lift a contact


@dataclass(frozen=True)
class Trajectory:
    """The paths of the body and of the camera, which looks along +Y at first."""

    axes: FloatArray  # (3, 3), from the stabilised frame to the world
    centre: FloatArray  # (frames, 3), of the joints
    camera: FloatArray  # (frames, 3)
    grounded: FloatArray  # (frames, CONTACTS), 0..1: in contact with the floor itself
    cost: float  # twice the negative log likelihood, to compare lenses by


def find_trajectory(
    posed: PosedBody,
    proposal: Proposal,
    view: VirtualCamera,
    gravity: Gravity,
    footsteps: bool,
    travels: bool | FloatArray,
) -> Trajectory:
    """Solves for one shot's trajectory.

    With `footsteps`, planted feet steer the path. `travels` says whether the camera may move too,
    or else is its known path on the level.
    """
    to_world = gravity.axes @ rot.inverse(view.axes)
    distance = proposal.radius / view.size
    observed = rot.rotate(to_world, proposal.joints.mean(1) + distance[:, None] * rot.Z)
    gait = gait_equations(posed, proposal, to_world, observed) if footsteps else []
    camera = np.zeros_like(observed) if isinstance(travels, bool) else travels
    if travels is True and gait:
        camera = camera_path(gait, observed, posed)

    axes = rot.inverse(rot.frame(unit(observed), to_world[..., 0]))
    across = _ACROSS * proposal.joint_error[..., 0].mean(1)
    errors = np.column_stack([_ALONG * proposal.radius_error * distance, across, across])
    observed_weights = np.where(posed.seen[:, None], 1 / errors, 0.1)
    equations = [
        Equations((1,), axes, rot.rotate(axes, observed + camera), observed_weights),
        *gait,
        _momentum(posed, rot.rotate(to_world, posed.mass), observed),
        Equations((0,), rot.Z, np.zeros((1, 2)), 1 / gravity.error, np.eye(3)[:2]),
    ]

    # Which contacts are on the floor depends on where the floor is, so the two take turns.
    touch = posed.sites[:, CONTACTS] @ rot.inverse(to_world)
    resting, weights = CLEARANCE[CONTACTS] - touch[..., 2], floor_weights(posed.firm)
    points, grounded = (observed + camera)[:, None] + touch, np.zeros_like(posed.firm)
    for step in range(_ROUNDS):
        shared = np.dstack([points[..., :2], -np.ones_like(grounded)])
        on_the_floor = Equations((1,), rot.Z, resting, np.sqrt(grounded) * weights, shared)
        centre, (*tilt, floor), cost = solve_path([*equations, on_the_floor], len(points), step > 0)
        points = centre[:, None] + touch
        heights = points @ (*tilt, 1) - CLEARANCE[CONTACTS]
        if not grounded.any():
            grounded, floor = first_floor(heights, points, posed.firm, gravity.error.max())
        elif step < _ROUNDS - 1:
            level = posed.firm * off_steps(heights, points, posed.firm)
            grounded = on_floor(heights - floor, level, 0.0)

    cost = (cost + raised_cost(posed.firm, grounded)) / _ALIKE + gravity.cost
    level = rot.between(np.array([*tilt, 1]), rot.Z)
    centre, camera = (points @ level.T - floor * level[2, 2] * rot.Z for points in (centre, camera))
    return Trajectory(level @ gravity.axes, centre, camera, grounded, cost)


def on_level_ground(trajectory: Trajectory, posed: PosedBody, camera: VirtualCamera) -> Trajectory:
    """The trajectory with its slow changes of height put down to the camera.

    A camera that travels also rises and falls, which no picture of the performer tells from their
    own climbing. So the lower envelope of the body is taken for the ground, and jumps remain.
    """
    to_world = trajectory.axes @ rot.inverse(camera.axes)
    heights = trajectory.centre[:, 2:] + (posed.sites @ rot.inverse(to_world))[..., 2] - CLEARANCE
    size = round(_LONGEST_JUMP_S * posed.rate)
    lowest = np.pad(heights.min(1), size, "edge")
    envelope = grey_opening(lowest, size)[size:-size]
    ground = smooth(envelope, 2.0)[:, None]
    return replace(
        trajectory,
        centre=trajectory.centre - ground * rot.Z,
        camera=trajectory.camera - ground * rot.Z,
        grounded=on_floor(heights[:, CONTACTS] - ground, posed.firm, _SWAYING),
    )


def _momentum(posed: PosedBody, mass: FloatArray, observed: FloatArray) -> Equations:
    """Equations by which the centre of mass accelerates little, and in flight only falls."""
    acceleration, weights = (
        -np.diff(mass, 2, axis=0),
        np.full((len(mass) - 2, 1), 1 / _ACCELERATION),
    )
    for frames, fall in flights(posed.firm, (observed + mass)[:, 2], posed.rate):
        inside = slice(frames.start, frames.stop - 2)
        acceleration[inside, 2] -= fall
        weights[inside] = 1 / _ACCELERATION_IN_FLIGHT
    return Equations((1, -2, 1), np.eye(3), acceleration, weights)
