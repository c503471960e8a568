"""What a report says of a finished clip, in the output's frames."""

import numpy as np

from ..core.arrays import BoolArray, runs
from ..core.body import LIMB_NAMES
from ..core.retarget.arrange import arrange
from ..core.review import doubtful_stretches, gaps, shortfall, unseen
from ..core.settings import Keying
from ..core.sightings import shots_of
from ..core.take import Take
from .jobs import Job, Outcome, Span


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
    starts = np.searchsorted(shown, [shot.frames.start for shot in shots_of(take.evidence)])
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
