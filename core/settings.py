"""What a user can choose, shared by the panel and the command."""

from dataclasses import dataclass, field

from .errors import SolocapError

HEIGHTS = (0.5, 2.8)  # metres
FOCALS = (8.0, 1200.0)  # millimetres
SMOOTHINGS = (0.0, 10.0)


def check_range(
    name: str, value: float | None, limits: tuple[float, float], unit: str = ""
) -> None:
    if value is not None and not limits[0] <= value <= limits[1]:
        raise SolocapError(
            f"{name} must be from {limits[0]:g} to {limits[1]:g}{unit}, not {value:g}"
        )


@dataclass(frozen=True)
class Smoothing:
    """Per body part: 0 is none, 1 the default, and more is calmer and less exact."""

    torso: float = 1.0
    head: float = 1.0
    arms: float = 1.0
    legs: float = 1.0

    def __post_init__(self) -> None:
        for part, amount in vars(self).items():
            check_range(f"smoothing of the {part}", amount, SMOOTHINGS)


@dataclass(frozen=True)
class Settings:
    height: float | None = None  # of the performer, metres; None takes an average adult's
    focal: float | None = None  # millimetres, full-frame equivalent; None estimates it
    foot_lock: bool = True
    smoothing: Smoothing = field(default_factory=Smoothing)

    def __post_init__(self) -> None:
        check_range("the height", self.height, HEIGHTS, " metres")
        check_range("the focal length", self.focal, FOCALS, " mm")
