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
from .jobs import Job, Options, Progress
from .sources import kind_of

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
    """The take of footage or keypoints."""
    watched = 0.0 if kind_of(source) == "keypoints" else _WATCHING_SHARE

    def begin(stage: str) -> None:
        progress(stage, watched + (1 - watched) * STAGES.index(stage) / len(STAGES))

    with reading_of(source):
        progress("detection", 0.0)
        evidence = gather(
            source,
            reading,
            settings.quality,
            lambda share: progress("detection", watched * share),
            cores,
        )
        return solve(replace(evidence, person=reading.person), settings, begin)


def take_of(job: Job, progress: Progress) -> Take:
    """The job's take. A stored one keeps its picks, and the settings that were not given."""
    options = job.options
    if kind_of(job.source) != "take":
        return capture(job.source, options.reading, options.settings, progress, job.cores)
    take = read_take(job.source)
    with reading_of(job.source):
        _check_detection(take, options)
        return solved_again(take, options.settings_over(take.settings))


def _check_detection(take: Take, options: Options) -> None:
    """Refuses an option that was used up when the footage was read, unless it is as the take's."""
    evidence, chosen = take.evidence, options.chosen()
    own = {
        "person": evidence.person,
        "slow_motion": evidence.slow_motion,
        "quality": take.settings.quality,
    }
    for name, value in own.items():
        if chosen.get(name, value) != value:
            option = f"--{name.replace('_', '-')}"
            made = f"was made with {option} {value}" if value else f"does not record its {option}"
            raise SolocapError(f"this take {made}; to change that, capture the footage again")


def read_take(path: Path) -> Take:
    with reading_of(path):
        return take_file.load(path.read_bytes())


def write_take(take: Take, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(take_file.dump(take))


@one_blas_thread
def solved_again(take: Take, settings: Settings) -> Take:
    if settings == take.settings:
        return take
    if settings.search != take.settings.search and settings.focal == take.settings.focal:
        take = _searched_again(take, settings.search)
    return with_settings(take, settings)


def _searched_again(take: Take, search: str) -> Take:
    """With the candidates that this search gives. Frames that a pick covers keep their own."""
    fresh = solve(take.evidence, replace(take.settings, search=search, focal=take.lens.focal))
    proposal, candidates = fresh.proposal, fresh.candidates
    for picked in (slice(pick.first, pick.last + 1) for pick in take.choices.picks):
        proposal = proposal.spliced(picked, take.proposal[picked])
        candidates = candidates.spliced(picked, take.candidates[picked])
    settings = replace(take.settings, search=search)
    return replace(
        take, settings=settings, body=fresh.body, proposal=proposal, candidates=candidates
    )
