"""Makes a take from footage or keypoints. The panel, the command and the API all call this."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from ...core.body import LIMB_NAMES
from ...core.capture import STAGES, with_settings
from ...core.capture import capture as solve_take
from ...core.editing.doubt import doubtful_stretches, gaps, shortfall, unseen
from ...core.errors import SolocapError
from ...core.evidence.tracks import Evidence
from ...core.geometry.arrays import BoolArray, runs
from ...core.retarget.arrange import arrange
from ...core.settings import DETAILS, Keying, Reading, Settings
from ...core.storage import take_file
from ...core.take.take import Take
from ..footage.sources import kind_of
from ..system.files import reading_of, replacing
from ..system.libraries import one_blas_thread
from .job import Job, Options, Outcome, Progress, Span

_DETECTION_SHARE = 0.75


def gather(
    source: Path,
    reading: Reading,
    quality: str,
    progress: Callable[[float], None],
    cores: int,
    details: Collection[str] = DETAILS,
) -> list[Evidence]:
    """Returns each performer's evidence. Readers load on demand, since the detector's takes time."""
    if kind_of(source) == "keypoints":
        from ..footage.keypoints import read_keypoints

        return read_keypoints(source, reading)
    from ..footage.extraction import extract_evidence
    from ..footage.readers.images import open_footage

    footage = open_footage(source, reading.fps)
    return extract_evidence(footage, reading, quality, progress, cores, details)


@one_blas_thread
def capture(
    source: Path,
    reading: Reading,
    settings: Settings,
    progress: Progress = lambda *_: None,
    cores: int = 1,
    details: Collection[str] = DETAILS,
) -> Take:
    """Returns the take of footage or keypoints. Footage is also searched for the `details`."""
    detected = 0.0 if kind_of(source) == "keypoints" else _DETECTION_SHARE

    def begin(stage: str) -> None:
        progress(stage, detected + (1 - detected) * STAGES.index(stage) / len(STAGES))

    with reading_of(source):
        progress("detection", 0.0)
        [evidence] = gather(
            source,
            reading,
            settings.quality,
            lambda share: progress("detection", detected * share),
            cores,
            details,
        )
        return solve_take(evidence, settings, begin)


def take_of(job: Job, progress: Progress) -> Take:
    """Returns the job's take. A stored one keeps its picks, and the settings not given."""
    options = job.options
    if kind_of(job.source) != "take":
        take = capture(
            job.source,
            options.reading,
            options.settings,
            progress,
            job.cores,
            options.keying.details,
        )
        if (person := options.chosen().get("person")) and person != take.evidence.track.person:
            raise SolocapError(f"{job.source}: person {person} is not in the trimmed part")
        return take
    take = read_take(job.source)
    with reading_of(job.source):
        _check_detection(take, options)
        return solved_again(take, options.settings_over(take.settings))


def _check_detection(take: Take, options: Options) -> None:
    """Refuses an option that was used up when the footage was read, unless it is as the take's."""
    evidence, chosen = take.evidence, options.chosen()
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
