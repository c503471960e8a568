"""One clip's job and its outcome. Both are plain data, so that any process can take them on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, get_type_hints

from ...core.errors import SolocapError
from ...core.settings import (
    MOST_PERFORMERS,
    MOST_VIEWS,
    PARTS,
    Keying,
    Reading,
    Settings,
    Smoothing,
    check_choice,
    check_range,
)
from ...core.storage.records import checked
from ..footage.sources import FACE_CURVES, TAKE
from ..scene.formats import Export
from ..system.files import readable
from ..system.libraries import explaining_imports

# Is told the stage under way, and the share of the job that is done.
Progress = Callable[[str, float], None]
BLEND = ".blend"
SKELETONS = ("performer", "standard")
USE_LESS_MEMORY = "trim it, or run fewer clips at a time"
_DERIVED = ("given", "people", "other_rigs")  # fields that no option has the name of
_DAY = 86_400  # seconds
_GROUPS = {"reading": Reading, "settings": Settings, "keying": Keying, "export": Export}


@dataclass(frozen=True)
class Options:
    """All that a user can choose for a clip.

    A take has settings of its own, and keeps those that the user did not give. `given` names the
    ones that the user did give, with each part of the smoothing under the part's name. An option
    that differs from its default counts as given without being named.
    """

    reading: Reading = field(default_factory=Reading)
    settings: Settings = field(default_factory=Settings)
    keying: Keying = field(default_factory=Keying)
    export: Export = field(default_factory=Export)
    rig: Path | None = None
    armature: str | None = None
    bone_map: Path | None = None
    other_rigs: tuple[
        Path, ...
    ] = ()  # of the performers after the first; if none, they share `rig`
    skeleton: str = "performer"
    view: tuple[Path, ...] = ()  # the footage of further cameras
    view_offset: tuple[float | None, ...] = ()  # footage seconds at which each of them starts
    given: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("the skeleton", self.skeleton, SKELETONS)
        if not self.rig and (self.armature or self.bone_map):
            raise SolocapError("--armature and --bone-map need a --rig")
        check_range("the number of views", len(self.view), (0, MOST_VIEWS))
        if len(self.view_offset) not in (0, len(self.view)):
            raise SolocapError("give one --view-offset for each --view; `auto` has it found")
        for offset in self.view_offset:
            check_range("a view's offset", offset, (-_DAY, _DAY), " seconds")
        people = self.reading.people
        if self.other_rigs and people != () and len(people or [1]) != len(self.rigs):
            raise SolocapError("give one --rig, or one for each person that --person names")

    @property
    def rigs(self) -> list[Path]:
        return [self.rig, *self.other_rigs] if self.rig else []

    @property
    def inputs(self) -> list[Path]:
        """The files that are read besides the clip."""
        return [*self.rigs, *filter(None, [self.bone_map]), *self.view]

    def for_performer(self, index: int) -> "Options":
        """Returns the options with this performer's rig. The armature and map are the first's."""
        rig = self.rigs[index] if self.other_rigs else self.rig
        own = self if rig == self.rig else replace(self, armature=None, bone_map=None)
        return replace(own, rig=rig, other_rigs=())

    @classmethod
    def types(cls) -> dict[str, Any]:
        """Returns the type of each option that `of` takes."""
        found = {k: v for kind in (*_GROUPS.values(), cls) for k, v in get_type_hints(kind).items()}
        return {name: hint for name, hint in found.items() if name not in (*_GROUPS, *_DERIVED)}

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """Builds options from the fields of all their groups. An engine brings its own defaults.

        `smoothing` is one amount for all parts, or a dict of some. `person` and `rig` may be lists,
        and `person` may be "all".
        """
        types = cls.types()
        if unknown := given.keys() - types:
            raise SolocapError(f"{min(unknown)!r} is no option; there are {', '.join(types)}")
        parts = _smoothing(given.pop("smoothing", {}))
        several = _people(given) | _rigs(given)
        given = several | {name: checked(name, types[name], value) for name, value in given.items()}
        if given.get("rig") and given.get("skeleton"):
            raise SolocapError("give either a --rig or a --skeleton")
        named = tuple(sorted({*(vars(Reading()) | vars(Settings())).keys() & given, *parts}))
        if given.get("engine"):
            given = {"skeleton": "standard", "root_motion": "root"} | given
        given["smoothing"] = Smoothing(**parts)

        def own(kind: Any) -> dict[str, Any]:
            return {each.name: given[each.name] for each in fields(kind) if each.name in given}

        return cls(**{n: kind(**own(kind)) for n, kind in _GROUPS.items()}, **own(cls), given=named)

    def chosen(self) -> dict[str, Any]:
        """Returns the given options of reading and solving, by name."""
        defaults = _flat(Reading(), Settings())
        return {
            name: value
            for name, value in _flat(self.reading, self.settings).items()
            if name in self.given or value != defaults[name]
        }

    def settings_over(self, stored: Settings) -> Settings:
        """Returns a take's own settings, with the given ones in their place."""
        chosen = self.chosen()

        def over(record: Any) -> Any:
            return replace(
                record, **{name: chosen[name] for name in vars(record) if name in chosen}
            )

        return replace(over(stored), smoothing=over(stored.smoothing))


def _flat(reading: Reading, settings: Settings) -> dict[str, Any]:
    values = vars(reading) | vars(settings)
    return vars(values.pop("smoothing")) | values


def _people(given: dict[str, Any]) -> dict[str, Any]:
    """Takes `person` out of the options if it stands for several, and returns `people` for it."""
    if not isinstance(person := given.get("person"), list | tuple) and person != "all":
        return {}
    del given["person"]
    if person == "all":
        return {"people": ()}
    if not (people := checked("person", tuple[int, ...], person)):
        raise SolocapError("person must name somebody")
    return {"people": people} if len(people) > 1 else {"person": people[0]}


def _rigs(given: dict[str, Any]) -> dict[str, Any]:
    """Takes `rig` out of the options if it is a list, and returns it and `other_rigs`."""
    if not isinstance(given.get("rig"), list | tuple):
        return {}
    rigs = checked("rig", tuple[Path, ...], given.pop("rig"))
    return {"rig": rigs[0], "other_rigs": rigs[1:]} if rigs else {}


def _smoothing(given: Any) -> dict[str, float]:
    if isinstance(given, Real):
        given = dict.fromkeys(PARTS, given)
    amounts = vars(given) if isinstance(given, Smoothing) else given
    if not isinstance(amounts, dict):
        raise SolocapError(f"smoothing must be a number, or a dict of parts, not {given!r}")
    for part in amounts:
        check_choice("a part to smooth", str(part), PARTS)
    return {part: checked(f"smoothing of the {part}", float, x) for part, x in amounts.items()}


@dataclass(frozen=True)
class Job:
    """One clip's input, outputs and options."""

    source: Path
    output: Path
    options: Options
    overwrite: bool = False
    take: Path | None = None  # where the take is kept as well
    preview: Path | None = None
    cores: int = 1
    seconds: float = 0.0  # of the take, from which two identities are swapped

    @property
    def files(self) -> list[Path]:
        """The files that it may write. Who is among "everyone" is known only from the footage."""
        if (people := self.options.reading.people) is None:
            return [path for path in (self.take, self.preview, self.output) if path]
        parts = (self.for_person(number) for number in people or range(1, MOST_PERFORMERS + 1))
        return list(dict.fromkeys(path for part in parts for path in part.files))

    def for_person(self, number: int, index: int = 0) -> "Job":
        """Returns the part of the job for the performer at this `index`, with their own files.

        The files of several performers are numbered, except a .blend, which holds them all.
        """
        if self.options.reading.people is None:
            return self

        def numbered(path: Path) -> Path:
            return path if path.suffix.lower() == BLEND else path.with_stem(f"{path.stem}_{number}")

        options = self.options.for_performer(index)
        return replace(
            self,
            options=replace(options, reading=replace(options.reading, person=number, people=None)),
            output=numbered(self.output),
            take=self.take and numbered(self.take),
            preview=self.preview and numbered(self.preview),
        )

    @property
    def needs_blender(self) -> bool:
        return self.output.suffix.lower() not in (TAKE, FACE_CURVES)


@dataclass(frozen=True)
class Span:
    """A range of the output's frames, both ends included."""

    first: int
    last: int
    limb: str | None = None
    doubt: float | None = None


@dataclass(frozen=True)
class Outcome:
    """How one job went for one performer. It is also the clip's entry in a report."""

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
    warning: str | None = None  # what is poor about it, and what to do
    person: int | None = None  # the performer's number, if several were captured

    @classmethod
    def failure(cls, job: Job, error: str) -> "Outcome":
        return cls(job.source, job.output, "failed", readable(error))

    def with_warning(self, text: str) -> "Outcome":
        """Returns it with `text`, if there is any, added to its warning."""
        return replace(self, warning="; also, ".join(filter(None, (self.warning, text))) or None)

    @property
    def severity(self) -> float:
        """The share of its frames that need review. A failure ranks above any share."""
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
        who = f"person {self.person}, " if self.person else ""
        return f"{self.output}: {who}{frames} at {self.fps:.5g} fps{loop}"


@contextmanager
def explaining(source: Path) -> Iterator[None]:
    """Turns whatever goes wrong in the work on `source` into a SolocapError."""
    try:
        with explaining_imports():
            yield
    except SolocapError:
        raise
    except MemoryError as error:
        raise SolocapError(f"{source}: out of memory; {USE_LESS_MEMORY}") from error
    except Exception as error:
        raise SolocapError(f"{source}: a fault in Solocap ({error!r})") from error
