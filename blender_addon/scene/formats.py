"""What can be written, and what each game engine expects of it."""

from dataclasses import dataclass

from ...core.errors import SolocapError
from ...core.settings import check_choice

FORMATS = ("fbx", "glb", "bvh")


@dataclass(frozen=True)
class Space:
    """A file's axes, as Blender's exporters name them, and its unit in metres."""

    up: str
    forward: str
    unit: float


BLENDER, Y_UP = Space("Z", "Y", 1.0), Space("Y", "-Z", 1.0)
ENGINES = {"unity": Y_UP, "unreal": Space("Z", "Y", 0.01), "godot": Y_UP}


@dataclass(frozen=True)
class Export:
    engine: str | None = None
    mesh: bool = False
    frames: tuple[float, float] | None = None  # the scene's first and last; None is all that plays

    def __post_init__(self) -> None:
        check_choice("the engine", self.engine, ENGINES)
        if self.frames and self.frames[0] > self.frames[1]:
            raise SolocapError("the range's last frame comes before its first")
