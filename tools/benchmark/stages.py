"""What each part contributes: the figures when it is left out."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from solocap.core.body import JOINTS
from solocap.core.calibration.lens import USUAL_FOCAL
from solocap.core.capture import capture
from solocap.core.evidence.tracks import Evidence
from solocap.core.geometry.arrays import FloatArray
from solocap.core.settings import Settings, Smoothing

from .bench import FIGURES, SETS, Bench, table


def _limb_joints_only(evidence: Evidence) -> Evidence:
    limbs = np.arange(evidence.track.confidence.shape[1]) < len(JOINTS)
    return replace(
        evidence,
        confidence=evidence.track.confidence * limbs,
        hints=0 * evidence.track.visibility_depth,
    )


_WITHOUT_EVIDENCE: dict[str, Callable[[Evidence], Evidence]] = {
    "the detector's visibility and depths": lambda e: replace(e, hints=0 * e.hints),
    "those, and all but 12 joints": _limb_joints_only,
    "plumb lines": lambda e: replace(e, edges=e.edges[:0], edge_frames=e.edge_frames[:0]),
    "camera turns": lambda e: replace(e, background=0 * e.background + np.eye(3)),
}
_WITHOUT_SETTING = {
    "the lens estimate": Settings(focal=USUAL_FOCAL),
    "foot lock": Settings(foot_lock=False),
    "smoothing": Settings(smoothing=Smoothing(0, 0, 0, 0)),
}


def report(bench: Bench) -> Iterator[str]:
    poses: dict[str, list[float]] = defaultdict(list)
    without: dict[str, list[FloatArray]] = defaultdict(list)
    for name in SETS:
        by_stage, by_change = defaultdict(list), defaultdict(list)
        for source, take in bench.takes(name):
            found = {
                "proposal": take.performance.lifting.proposal.joints,
                "sparse lifting": take.performance.lifting.candidates.fitted,
            }
            for stage, joints in (
                found | {"whole-clip solve": take.motion.places()[:, JOINTS]}
            ).items():
                by_stage[stage].append(bench.figures(source, take.motion.rate, joints)[0])
            takes = {"nothing": take}
            takes |= {
                part: capture(strip(take.evidence), Settings())
                for part, strip in _WITHOUT_EVIDENCE.items()
            }
            takes |= {
                part: capture(take.evidence, settings)
                for part, settings in _WITHOUT_SETTING.items()
            }
            for part, other in takes.items():
                by_change[part].append(
                    bench.figures(source, other.motion.rate, other.motion.places()[:, JOINTS])
                )
        for stage, values in by_stage.items():
            poses[stage].append(float(np.mean(values)))
        for part, rows in by_change.items():
            without[part].append(np.nanmean(rows, axis=0))
    yield table(["pose_mm after", *SETS], poses)
    yield table(
        ["left out", *FIGURES], {part: np.mean(rows, axis=0) for part, rows in without.items()}
    )
