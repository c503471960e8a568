"""One clip's job and its outcome. Both are plain data, so that any process can take them on."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..core.errors import SolocapError
from ..core.records import from_plain
from ..core.settings import Keying, Reading, Settings, check_choice
from .formats import Export

SKELETONS = ("performer", "standard")
_GROUPS = {"reading": Reading, "settings": Settings, "keying": Keying, "export": Export}


@dataclass(frozen=True)
class Options:
    reading: Reading = field(default_factory=Reading)
    settings: Settings = field(default_factory=Settings)
    keying: Keying = field(default_factory=Keying)
    export: Export = field(default_factory=Export)
    rig: Path | None = None
    armature: str | None = None
    bone_map: Path | None = None
    skeleton: str = "performer"

    def __post_init__(self) -> None:
        check_choice("the skeleton", self.skeleton, SKELETONS)
        if not self.rig and (self.armature or self.bone_map or self.export.mesh):
            raise SolocapError("--armature, --bone-map and --mesh need a --rig")

    @classmethod
    def names(cls) -> list[str]:
        own = [each.name for each in fields(cls) if each.name not in _GROUPS]
        return list(
            dict.fromkeys([*(f.name for kind in _GROUPS.values() for f in fields(kind)), *own])
        )

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """From the fields of all its groups, side by side. An engine brings defaults of its own."""
        if unknown := given.keys() - cls.names():
            raise SolocapError(f"{min(unknown)!r} is no option; there are {', '.join(cls.names())}")
        if given.get("rig") and given.get("skeleton"):
            raise SolocapError("give either a --rig or a --skeleton")
        if given.get("engine"):
            given = {"skeleton": "standard", "root_motion": "root"} | given
        groups = {
            name: {f.name: given[f.name] for f in fields(kind) if f.name in given}
            for name, kind in _GROUPS.items()
        }
        return from_plain(
            cls, groups | {f.name: given[f.name] for f in fields(cls) if f.name in given}
        )


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    options: Options
    overwrite: bool = False
    take: Path | None = None  # where the take is kept as well
    preview: Path | None = None
    cores: int = 1

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.take, self.preview, self.output) if path]


@dataclass(frozen=True)
class Span:
    """Of the output's frames, both ends included."""

    first: int
    last: int
    limb: str | None = None
    doubt: float | None = None


@dataclass(frozen=True)
class Outcome:
    source: Path
    output: Path
    status: str  # "made", "skipped" or "failed"
    error: str | None = None
    seconds: float = 0.0
    frames: int = 0
    fps: float = 0.0
    loop_speed: float | None = None  # metres a second
    doubtful: tuple[Span, ...] = ()  # the worst first
    unseen: tuple[Span, ...] = ()  # a limb, or without one the whole performer
    cuts: tuple[int, ...] = ()

    @property
    def trouble(self) -> float:
        """The share of its frames that want a look; more than any for a failure."""
        spans = [*self.doubtful, *(span for span in self.unseen if not span.limb)]
        return (
            sum(span.last + 1 - span.first for span in spans) / self.frames if self.frames else 9.0
        )

    def line(self) -> str:
        if self.error:
            return f"solocap: {self.error}"
        if self.status == "skipped":
            return f"{self.output}: skipped, made already from the same input and settings"
        loop = "" if self.loop_speed is None else f", a loop at {self.loop_speed:.2f} m/s"
        frames = f"{self.frames} frame{'s' * (self.frames != 1)}"
        return f"{self.output}: {frames} at {self.fps:.5g} fps{loop}"
