"""What a user can choose, shared by the panel and the command."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from .errors import SolocapError

HEIGHTS = (0.5, 2.8)  # metres
FOCALS = (8.0, 1200.0)  # millimetres
SMOOTHINGS = (0.0, 10.0)
LONGEST_SIDE = 16384  # pixels
LONGEST_TAKE_S = 3600
FRAME_RATES = (1.0, 1000.0)
START_FRAMES = (0, 500_000)
TOLERANCES = (0.0, 0.1)  # metres
SLOW_MOTIONS = (0.25, 40.0)
MOST_PERFORMERS, MOST_VIEWS = 6, 7  # of one take; the views are those besides the first
WHOLE = (0.0, math.inf)
DETAILS = ("hands", "face")  # what is read from footage besides the body

# Choices, each with what the panel and the command say of it.
QUALITIES = {
    "draft": "Twice as fast, for a first look",
    "standard": "For most footage",
    "best": "Slower and more exact",
}
SEARCHES = {
    "off": "Never search",
    "auto": "Search the worst frame of each doubtful stretch",
    "all": "Search every frame; slow",
}
ROOT_MOTIONS = {
    "hips": "The hips carry the travel",
    "root": "The root bone travels smoothly on the floor",
    "root-turn": "The root bone travels and turns",
    "in-place": "No travel; sway and bounce stay",
}
BODY_PARTS = {
    "all": "The whole body",
    "upper": "Spine, head and arms",
    "lower": "Hips and legs",
}
HAND_POSES = {
    "relaxed": "Fingers slightly curled",
    "fist": "Closed fists",
    "grip": "As around a handle",
    "keep": "Leave the fingers alone",
    "capture": "Fingers as the footage shows them, and relaxed where it does not",
}
FACES = {
    "auto": "Capture a face that is large enough to read",
    "off": "Leave the face alone",
}
COLLISIONS = {
    "on": "Limbs stay out of the body, and touches are held",
    "off": "Limbs may pass through the body",
}
POSTURES = {
    "auto": "Tell from the footage",
    "standing": "Legs that are not seen stand",
    "seated": "Legs that are not seen sit",
}


def check_range(
    name: str, value: float | None, limits: tuple[float, float], unit: str = ""
) -> None:
    if value is not None and not limits[0] <= value <= limits[1]:
        shown = f"{value:g}" if isinstance(value, float) else value
        raise SolocapError(f"{name} must be from {limits[0]:g} to {limits[1]:g}{unit}, not {shown}")


def check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise SolocapError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_length(seconds: float) -> None:
    if seconds > LONGEST_TAKE_S:
        raise SolocapError(f"it is longer than {LONGEST_TAKE_S // 60} minutes; trim it")


def check_trim(trim: tuple[float, float]) -> None:
    if not 0 <= trim[0] <= trim[1] or math.isinf(trim[0]):
        raise SolocapError("a trim must start at 0 seconds or later, and end after that")


@dataclass(frozen=True)
class Reading:
    """How footage is read."""

    fps: float | None = None  # of keypoints and image sequences, which have no rate of their own
    image_size: tuple[int, int] | None = None  # of keypoint files that do not say it
    trim: tuple[float, float] = WHOLE  # seconds of the footage
    frames: tuple[int, int] | None = None  # in place of `trim`, counted from 1
    slow_motion: float = 1.0  # how many times slower than life it plays
    person: int = 1  # by prominence
    people: tuple[int, ...] | None = None  # in place of `person`: several, or if empty everyone

    def __post_init__(self) -> None:
        check_range("the frame rate", self.fps, FRAME_RATES)
        for side in self.image_size or ():
            check_range("a side of the image", side, (16, LONGEST_SIDE), " pixels")
        check_trim(self.trim)
        if self.frames and not 1 <= self.frames[0] <= self.frames[1]:
            raise SolocapError("a trim must start at frame 1 or later, and end after that")
        check_range("the slow motion factor", self.slow_motion, SLOW_MOTIONS)
        for person in (self.person, *(self.people or ())):
            check_range("the person", person, (1, 99))
        if self.people and not len(self.people) == len(set(self.people)) <= MOST_PERFORMERS:
            raise SolocapError(f"name up to {MOST_PERFORMERS} people, and each of them once")

    def at(self, fps: float) -> "Reading":
        """With `frames` as a trim, for footage of this rate."""
        if not self.frames:
            return self
        return replace(
            self, trim=((self.frames[0] - 1) / fps, (self.frames[1] - 1) / fps), frames=None
        )


@dataclass(frozen=True)
class Smoothing:
    """Per body part: 0 is none, 1 the default, and more is calmer and less exact."""

    torso: float = 1.0
    head: float = 1.0
    arms: float = 1.0
    legs: float = 1.0
    fingers: float = 1.0
    face: float = 1.0

    def __post_init__(self) -> None:
        for part, amount in vars(self).items():
            check_range(f"smoothing of the {part}", amount, SMOOTHINGS)


PARTS = tuple(vars(Smoothing()))


@dataclass(frozen=True)
class Settings:
    """How a take is solved."""

    height: float | None = None  # of the performer, metres; None takes an average adult's
    focal: float | None = None  # millimetres, full-frame equivalent; None estimates it
    foot_lock: bool = True
    smoothing: Smoothing = field(default_factory=Smoothing)
    quality: str = "standard"
    search: str = "auto"
    collisions: str = "on"
    posture: str = "auto"

    def __post_init__(self) -> None:
        check_choice("the quality", self.quality, QUALITIES)
        check_choice("the search", self.search, SEARCHES)
        check_choice("collisions", self.collisions, COLLISIONS)
        check_choice("the posture", self.posture, POSTURES)
        check_range("the height", self.height, HEIGHTS, " metres")
        check_range("the focal length", self.focal, FOCALS, " mm")


@dataclass(frozen=True)
class Keying:
    """How a take becomes an action."""

    rate: float | None = None  # frames a second; None keeps the footage's
    start_frame: int = 1
    trim: tuple[float, float] = WHOLE  # seconds of the footage
    root_motion: str = "hips"
    loop: bool = False
    body: str = "all"
    mirror: bool = False
    hands: str = "capture"
    tolerance: float = 0.0  # metres that reduced keys may move a joint by; 0 keys every frame
    face: str = "auto"

    def __post_init__(self) -> None:
        check_range("the output frame rate", self.rate, FRAME_RATES)
        check_range("the start frame", self.start_frame, START_FRAMES)
        check_trim(self.trim)
        check_choice("the root motion", self.root_motion, ROOT_MOTIONS)
        check_choice("the body", self.body, BODY_PARTS)
        check_choice("the hand pose", self.hands, HAND_POSES)
        check_choice("the face", self.face, FACES)
        check_range("the tolerance", self.tolerance, TOLERANCES, " metres")

    @property
    def details(self) -> tuple[str, ...]:
        """Those of `DETAILS` that get captured keys. The others are not looked for in footage."""
        wanted = (self.hands == "capture", self.face == "auto")
        return tuple(detail for detail, keyed in zip(DETAILS, wanted) if keyed)
