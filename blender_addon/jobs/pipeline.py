"""Makes a take from footage or keypoints. The panel, the command and the API all call this."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...core.body import LIMB_NAMES
from ...core.capture import STAGES, capture_all, with_identities_swapped, with_settings, with_views
from ...core.editing.doubt import doubtful_stretches, gaps, shortfall, unseen
from ...core.errors import Mismatch, SolocapError
from ...core.evidence.timeline import Timeline
from ...core.evidence.tracks import Evidence
from ...core.geometry.arrays import BoolArray, runs
from ...core.retarget.arrange import arrange
from ...core.settings import DETAILS, WHOLE, Keying, Reading, Settings
from ...core.stages.fused import Footage
from ...core.storage import take_file
from ...core.take.take import Take
from ...core.views.matching import Timing
from ...core.views.synchronisation import sound_offset
from ..footage.sources import kind_of
from ..system.files import reading_of, replacing
from ..system.libraries import one_blas_thread
from .job import Job, Options, Outcome, Progress, Span

_DETECTION_SHARE = 0.75
_SPARE_S = 1.0  # of a view that are read beyond the take
_Solved = TypeVar("_Solved")


def gather(
    source: Path,
    reading: Reading,
    quality: str,
    progress: Callable[[float], None],
    cores: int,
    details: Collection[str] = DETAILS,
) -> list[Evidence]:
    """Returns each performer's evidence. Readers load on demand, as the detector's takes time."""
    if kind_of(source) == "take":
        raise SolocapError("a view must be footage or keypoints, and not a take")
    if kind_of(source) == "keypoints":
        from ..footage.keypoints import read_keypoints

        return read_keypoints(source, reading)
    from ..footage.extraction import extract_evidence
    from ..footage.readers.images import open_footage

    footage = open_footage(source, reading.fps)
    return extract_evidence(footage, reading, quality, progress, cores, details)


@one_blas_thread
def takes_of(job: Job, progress: Progress) -> list[Take]:
    """Returns each performer's take. A stored one keeps its picks, and the settings not given."""
    options = job.options
    if kind_of(job.source) == "take":
        take = read_take(job.source)
        with reading_of(job.source):
            _check_detection(take, options)
            take = solved_again(take, options.settings_over(take.settings))
        return [_with_views(take, job, progress) if options.view else take]
    filmed = [kind_of(path) != "keypoints" for path in (job.source, *options.view)]
    detected = _DETECTION_SHARE * any(filmed)

    def begin(stage: str) -> None:
        progress(stage, detected + (1 - detected) * STAGES.index(stage) / len(STAGES))

    def detecting(share: float) -> None:
        progress("detection", detected * share / len(filmed))

    with reading_of(job.source):
        detecting(0.0)
        quality, details = options.settings.quality, options.keying.details
        performers = gather(job.source, options.reading, quality, detecting, job.cores, details)
        if (person := options.chosen().get("person")) and person != performers[0].track.person:
            raise SolocapError(f"person {person} is not in the trimmed part")
        return _matching_views(
            job,
            performers,
            lambda share: detecting(1 + share),
            lambda further: capture_all(performers, further, options.settings, begin),
        )


def _with_views(take: Take, job: Job, progress: Progress) -> Take:
    def detecting(share: float) -> None:
        progress("detection", _DETECTION_SHARE * share / len(job.options.view))

    job = replace(job, options=replace(job.options, settings=take.settings))
    with reading_of(job.source):
        return _matching_views(
            job, [take.evidence], detecting, lambda further: with_views(take, further)
        )


def _matching_views(
    job: Job,
    performers: Sequence[Evidence],
    progress: Callable[[float], None],
    solve: Callable[[list[Footage]], _Solved],
) -> _Solved:
    """Reads the job's further views, and solves with them.

    A lone performer is first taken for each view's most prominent person, which is quicker.
    """
    options, timeline = job.options, performers[0].timeline
    offsets = options.view_offset or [None] * len(options.view)

    def read(index: int, everyone: bool) -> Footage:
        path, given = options.view[index], offsets[index]
        with reading_of(path):
            heard = _heard_offset(job.source, path) if given is None else None
            trim = _needed_part(timeline, heard if given is None else given)
            reading = Reading(
                options.reading.fps,
                options.reading.image_size,
                trim,
                slow_motion=timeline.slow_motion,
                people=() if everyone else None,
            )
            people = gather(
                path,
                reading,
                options.settings.quality,
                lambda share: progress(index + share),
                job.cores,
                options.keying.details,
            )
        late = people[0].timeline.start - timeline.start
        times = (None if t is None else (t + late) / timeline.slow_motion for t in (given, heard))
        return Footage(str(path), people, Timing(*times))

    if len(performers) == 1:
        with suppress(Mismatch):
            return solve([read(index, False) for index in range(len(offsets))])
    return solve([read(index, True) for index in range(len(offsets))])


def _heard_offset(first: Path, view: Path) -> float | None:
    """Returns the seconds of the first footage at which the view starts, if their sound tells."""
    if not all(path.is_file() and kind_of(path) == "video" for path in (first, view)):
        return None
    from ..footage.readers.sound import read_onsets

    one, other = read_onsets(first), read_onsets(view)
    return None if one is None or other is None else sound_offset(one, other)


def _needed_part(timeline: Timeline, offset: float | None) -> tuple[float, float]:
    """Returns the seconds of a view that a take can use, as far as its `offset` is known."""
    if offset is None:
        return WHOLE
    start, end = timeline.footage_seconds([0, len(timeline) / timeline.rate]) - offset
    if end <= 0:
        raise SolocapError(f"at an offset of {offset:g} s it starts after the take has ended")
    return max(float(start) - _SPARE_S, 0), float(end) + _SPARE_S


@one_blas_thread
def _swapped(job: Job, _: Progress) -> list[Take]:
    return list(with_identities_swapped(read_take(job.source), _stored(job), job.seconds))


def _stored(job: Job) -> Take:
    return read_take(job.take or job.source)


def _check_detection(take: Take, options: Options) -> None:
    """Refuses an option that was used up when the footage was read, unless it is as the take's."""
    evidence, chosen = take.evidence, options.chosen()
    if options.reading.people is not None:
        raise SolocapError("a take has one performer; to get several, capture the footage again")
    own = {
        "person": evidence.track.person,
        "slow_motion": evidence.timeline.slow_motion,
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
    return take if settings == take.settings else with_settings(take, settings)


def summarise(job: Job, take: Take, keying: Keying) -> Outcome:
    clip = arrange(take, keying)
    shown = np.rint(take.keyed_frames(keying.rate)[clip.first : clip.first + clip.frames]).astype(
        int
    )
    names = np.roll(LIMB_NAMES, 2 * keying.mirror).tolist()

    def spans(mask: BoolArray, limb: str | None = None, doubt: float | None = None) -> list[Span]:
        start = keying.start_frame
        return [
            Span(start + int(r.start), start + int(r.stop) - 1, limb, doubt) for r in runs(mask)
        ]

    doubtful = [
        span
        for each in sorted(doubtful_stretches(take), key=lambda each: -each.doubt)
        for span in spans(
            (shown >= each.first) & (shown <= each.last), names[each.limb], round(each.doubt, 2)
        )
    ]
    hidden = [
        span for name, mask in zip(names, unseen(take)[shown].T) for span in spans(mask, name)
    ]
    starts = np.searchsorted(shown, [shot.frames.start for shot in take.evidence.shots])
    poor = shortfall(take, slice(shown[0], shown[-1] + 1), keying.mirror)
    return Outcome(
        job.source,
        job.output,
        "made",
        frames=clip.frames,
        fps=clip.motion.rate,
        doubtful=tuple(doubtful),
        unseen=(*spans(gaps(take)[shown]), *hidden),
        cuts=tuple(keying.start_frame + int(start) for start in starts if 0 < start < len(shown)),
        warning=str(poor) if poor else None,
    )


# What a worker can be asked to make. Each returns takes.
TASKS: dict[str, Callable[[Job, Progress], list[Take]]] = {
    "takes": takes_of,
    "resolve": lambda job, _: [solved_again(_stored(job), job.options.settings)],
    "add_views": one_blas_thread(lambda job, progress: [_with_views(_stored(job), job, progress)]),
    "swap": _swapped,
}
