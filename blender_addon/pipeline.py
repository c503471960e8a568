"""Footage in, take out. The panel, the command and the API all call this."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from threadpoolctl import ThreadpoolController

from ..core import take_file
from ..core.errors import SolocapError
from ..core.evidence import Evidence
from ..core.revise import with_settings
from ..core.settings import Reading, Settings
from ..core.solve import STAGES, solve
from ..core.take import Take
from .files import reading_of, replacing
from .sources import kind_of

# Is told the stage under way, and the share of the job that is done.
Progress = Callable[[str, float], None]
_WATCHING_SHARE = 0.75
# The solver's matrices are small, and several threads take up to three times as long.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def gather(
    source: Path, reading: Reading, quality: str, progress: Callable[[float], None], cores: int
) -> Evidence:
    """The readers are loaded only when needed: the detector's libraries take half a second."""
    if kind_of(source) == "keypoints":
        from .footage.keypoints import read_keypoints

        return read_keypoints(source, reading)
    from .footage.opening import open_footage
    from .footage.watching import watch

    return watch(open_footage(source, reading.fps), reading, quality, progress, cores)


@one_blas_thread
def capture(
    source: Path,
    reading: Reading,
    settings: Settings,
    progress: Progress = lambda *_: None,
    cores: int = 1,
) -> Take:
    """A stored take keeps its picks, and its own settings where `settings` has the default."""
    watched = 0.0 if kind_of(source) == "keypoints" else _WATCHING_SHARE

    def begin(stage: str) -> None:
        progress(stage, watched + (1 - watched) * STAGES.index(stage) / len(STAGES))

    with reading_of(source):
        if kind_of(source) == "take":
            return _stored(source, reading, settings)
        progress("detection", 0.0)
        evidence = gather(
            source,
            reading,
            settings.quality,
            lambda share: progress("detection", watched * share),
            cores,
        )
        return solve(evidence, settings, begin)


def _stored(source: Path, reading: Reading, settings: Settings) -> Take:
    take = take_file.load(source.read_bytes())
    same_pace = reading.slow_motion in (1, take.evidence.slow_motion)
    if (
        reading.person != 1
        or not same_pace
        or settings.quality not in ("standard", take.settings.quality)
    ):
        raise SolocapError("another person, quality or slow motion needs the footage, not a take")
    given = {
        name: value for name, value in vars(settings).items() if value != getattr(Settings(), name)
    }
    return solved_again(take, replace(take.settings, **given))


def write_take(take: Take, path: Path) -> None:
    """For another process to read."""
    with replacing(path) as partial:
        partial.write_bytes(take_file.dump(take))


@one_blas_thread
def solved_again(take: Take, settings: Settings) -> Take:
    return take if settings == take.settings else with_settings(take, settings)
