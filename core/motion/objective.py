"""The objective: the list of terms whose sum is minimised."""

from collections.abc import Callable

from .targets import Targets
from .term import Term
from .terms.acceleration import Acceleration
from .terms.angle_prior import AnglePrior
from .terms.angular_velocity import AngularVelocity
from .terms.extension import Extension
from .terms.flat_contact import FlatContact
from .terms.floor_contact import FloorContact
from .terms.floor_penetration import FloorPenetration
from .terms.foot_lock import FootLock
from .terms.hand_distance import HandDistance
from .terms.joint_limits import JointLimits
from .terms.orientation_prior import OrientationPrior
from .terms.pin import Pin
from .terms.position_prior import PositionPrior
from .terms.reprojection import Reprojection
from .terms.self_collision import SelfCollision
from .terms.stillness import Stillness
from .terms.touch import Touch
from .weights import Weights

# Each term under the name of its weight. It is made from the targets and that weight.
TERMS: dict[str, Callable[[Targets, float], Term]] = {
    "reprojection": Reprojection,
    "position_prior": PositionPrior,
    "orientation_prior": OrientationPrior,
    "angle_prior": AnglePrior,
    "extension": Extension,
    "joint_limits": JointLimits,
    "acceleration": Acceleration,
    "stillness": Stillness,
    "angular_velocity": AngularVelocity,
    "foot_lock": FootLock,
    "flat_contact": FlatContact,
    "floor_contact": FloorContact,
    "floor_penetration": FloorPenetration,
    "self_collision": SelfCollision,
    "touch": Touch,
    "hand_distance": HandDistance,
    "pin": Pin,
}
WEIGHTS = Weights()


def objective(targets: Targets) -> list[Term]:
    """The terms for one shot, or for part of one."""
    return [make(targets, getattr(WEIGHTS, name)) for name, make in TERMS.items()]
