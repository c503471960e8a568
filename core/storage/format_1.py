"""Migrates a take of format 1, which has one camera and one performer.

Its motion is kept as it is. Its picks name a candidate by its place in the list, and become poses.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..body import EXTREMITIES, JOINTS, LIMB_NAMES
from ..editing.revise import reach, solved_on
from ..evidence.observations import observe
from ..evidence.timeline import Timeline
from ..geometry.arrays import FloatArray
from ..lifting.fitting import ImagePoints
from ..search.schedule import Finds
from ..take.edits import Contact, Edit, Interpolation, Pick, adding, as_points
from ..take.take import Take
from .archive import Arrays, leaves, to_array

_PERFORMANCE = "performances.0."
# The start of each path in format 1, and in format 2. The first match counts.
_PATHS = {
    "evidence.background": "cameras.0.recording.homographies",
    "evidence.hints": "tracks.0.visibility_depth",
    **{f"evidence.{n}": f"tracks.0.{n}" for n in ("pixels", "confidence", "peaks", "person")},
    "evidence.": "cameras.0.recording.",
    "camera.": "cameras.0.path.",
    "footing.confidence": _PERFORMANCE + "lifting.image.confidence",
    "footing.": _PERFORMANCE + "alignment.",
    "motion.": _PERFORMANCE + "motion.",
    **{f"{n}.": f"{_PERFORMANCE}lifting.{n}." for n in ("body", "proposal")},
    "candidates.fitted": _PERFORMANCE + "lifting.joints",
    "candidates.doubt": _PERFORMANCE + "lifting.doubt",
}


def renamed(old: Arrays) -> Arrays:
    """The arrays of a take without edits, for `completed` to fill in what format 1 lacks."""
    new: Arrays = {}
    for path, array in old.items():
        if start := next((start for start in _PATHS if path.startswith(start)), None):
            new[_PATHS[start] + path.removeprefix(start)] = array
        if path.startswith("motion."):
            new[_PERFORMANCE + path.replace("motion", "unedited")] = array
    timeline = Timeline(
        *(old[f"evidence.{n}"].item() for n in ("fps", "frame_count", "start", "slow_motion"))
    )
    count = len(old["motion.root"])
    added = {
        "timeline": timeline,
        "settings": json.loads(old["settings"].tobytes()) | {"collisions": "off"},
        "cameras.0.focal": json.loads(old["lens"].tobytes())["focal"],
        _PERFORMANCE + "track": 0,
        _PERFORMANCE + "edits": (),
        _PERFORMANCE + "lifting.image.points": np.zeros((count, len(JOINTS), 2)),
        _PERFORMANCE + "lifting.proposal.observed": np.zeros((count, len(EXTREMITIES))),
        _PERFORMANCE + "lifting.image.distance": np.ones(count),
        **dict(leaves(Finds.none(), _PERFORMANCE + "finds.")),
    }
    return new | {path: to_array(path, value) for path, value in added.items()}


def completed(take: Take, old: Arrays) -> Take:
    """The take with its detections in view space, its edits, and the motion without them."""
    lifting, images = take.performance.lifting, []
    for shot in take.evidence.shots:
        seen = observe(take.evidence, shot, take.camera.focal)
        proposal = lifting.proposal[shot.frames]
        images.append(ImagePoints.of(proposal, seen.virtual_camera(), seen.confidence))
    take = take.revised(lifting=replace(lifting, image=ImagePoints.joined(images)))
    edits: tuple[Edit, ...] = ()
    for kind, choices in json.loads(old["choices"].tobytes()).items():
        for choice in choices:
            edits = adding(edits, _edit(take.timeline, old["candidates.joints"], kind, choice))
    edited = reach(edits, take.timeline)
    return take.revised(edits=edits, unedited=solved_on(take, edited, edited))


def _edit(timeline: Timeline, candidates: FloatArray, kind: str, choice: dict[str, Any]) -> Edit:
    start, end = timeline.seconds([choice["first"], choice["last"]]).tolist()
    limb = LIMB_NAMES[choice["limb"]] if choice["limb"] >= 0 else None
    if kind == "contacts":
        return Contact(start, end, limb, choice["planted"])
    if kind == "bridges":
        return Interpolation(start, end, limb)
    frame, candidate = choice["frame"], choice["candidate"]
    pose = as_points(candidates[frame, candidate]) if candidate else None
    return Pick(start, end, limb, float(timeline.seconds(frame)), pose, choice.get("fades", False))
