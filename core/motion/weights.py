"""The weights of the objective's terms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    """Each term's standard deviation: the size of a residual that costs 1.

    Units are metres, radians, and frames at 30 a second. Infinity switches a term off.
    """

    reprojection: float = 0.01  # across the view, of a joint detected with full confidence
    position_prior: float = 1.0  # times the error that the proposal expects of each joint
    orientation_prior: float = 0.18
    angle_prior: float = 0.25
    extension: float = 0.04
    joint_limits: float = 0.01
    acceleration: float = 0.003
    stillness: float = 0.0025
    angular_velocity: float = 0.15
    foot_lock: float = 0.0002
    flat_contact: float = 0.01
    floor_contact: float = 0.004
    floor_penetration: float = 0.001
    self_collision: float = 0.01
    touch: float = 0.01
    hand_distance: float = 0.01
    pin: float = 0.0015
