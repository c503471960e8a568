"""Solves a face's curves over a clip: finds its neutral face, reads each frame, and filters."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial.distance import pdist, squareform

from ..evidence.faces import FaceTrack, line
from ..evidence.tracks import Evidence
from ..geometry.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    ease,
    fill_gaps,
    interpolate,
    ramp,
    runs,
)
from ..models import weights_of
from .closures import completed_blinks, gaps_of, lid_closures, with_sealed_lips
from .curves import CURVES, named
from .network import LOWER, UPPER, Sample, read_curves
from .pose import Aligned, clarity

_BLINKS = named("eyeBlink")
_DOWN, _UP = named("eyeLookDown"), named("eyeLookUp")
_GAZE = np.concatenate([_DOWN, _UP, named("eyeLookIn", "eyeLookOut")])
_BROWS = named("browDown", "browInnerUp", "browOuterUp")
_LIDS = named("eyeSquint", "eyeWide")
_BROW_POINTS = np.union1d(line("left_brow"), line("right_brow"))
# The eyes, the brows and the mouth are at rest at different times. Each has its curves and points.
_PARTS = (
    (np.setdiff1d(UPPER.curves, _BROWS), np.setdiff1d(UPPER.points, _BROW_POINTS)),
    (_BROWS, _BROW_POINTS),
    (LOWER.curves, LOWER.points),
)

_TURNED_AWAY = np.radians([70, 50])  # from the camera, over which expressions cease to be read
_SEEN = 0.3  # confidence
_CALMER, _NEUTRAL = 0.55, 0.2  # shares of the frames: those that may be neutral, and those that are
_MOST_FRAMES = 1500  # that the neutral face is looked for in
_OWN_LOOK = 0.3  # up to this weight, what a neutral face seems to express is only how it looks
_GAZE_HIDDEN = 0.7  # a lid that is closed further hides the iris
# Each group of curves, the seconds that it is smoothed over, and the change that is kept sharp.
_FILTERS = (
    (_BLINKS, 0.04, 0.12),
    (_GAZE, 0.07, 0.12),
    (_LIDS, 0.08, 0.3),
    (_BROWS, 0.07, 0.3),
    (LOWER.curves, 0.03, 0.25),
)
_HELD_S, _RELAXING_S = 0.2, 0.4  # that an unseen face keeps its expression, and then loses it in
_OPENING_S = 0.1  # in which unseen eyes open


def solve_face(evidence: Evidence, smoothing: float) -> FloatArray | None:
    """The curves (frames, CURVES) on the solver's frames. None if the face was never clear."""
    if not (track := evidence.track.face):
        return None
    curves, confidence, lips = _read(track)
    if not (seen := confidence > _SEEN).any():
        return None
    timeline, parts = evidence.timeline, []
    for shot in evidence.shots:
        own, times = shot.sources, evidence.recording.times[shot.sources]
        part = _filtered(curves[own], confidence[own], times, smoothing)
        part = _with_blinks(with_sealed_lips(part, lips[own]), seen[own], times)
        part = _relaxing(part, seen[own], times)
        at = timeline.seconds(np.arange(shot.frames.start, shot.frames.stop))
        parts.append(interpolate(at, times, part))
    return np.concatenate(parts)


def _read(track: FaceTrack) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each frame's curves, their confidence, and the gap between the lips."""
    found, template = track.presence > 0, weights_of("face")["template"]
    aligned = Aligned.of(track.points[found].astype(float), template)
    curves, confidence, lips = np.zeros((len(track), len(CURVES))), clarity(track), 1.0 * found
    confidence[found] *= ramp(aligned.turned, *_TURNED_AWAY)
    read, neutral = _expressions(Sample.of(aligned, template), confidence[found])
    gaps, usual = gaps_of(aligned.shapes), gaps_of(neutral + template[:, :2])
    read[:, _BLINKS] = lid_closures(gaps[:, :2], usual[:2], aligned.view[:, 0])
    curves[found], lips[found] = read, gaps[:, 2]
    return curves, confidence, lips


def _expressions(faces: Sample, confidence: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The curves of one person's faces, and the neutral shape that they count from."""
    clear = np.flatnonzero(confidence >= 0.8 * confidence.max())
    clear = clear[:: 1 + len(clear) // _MOST_FRAMES]
    sample = Sample(faces.shapes[clear], faces.views[clear])
    alone, neutral = read_curves(sample, sample), sample.shapes.mean(0)
    calm = [clear[_neutral_frames(alone[:, own], sample.shapes[:, at])] for own, at in _PARTS]
    for (_, points), frames in zip(_PARTS, calm):
        neutral[points] = faces.shapes[frames][:, points].mean(0)
    curves = np.zeros((len(confidence), len(CURVES)))
    for (own, _), frames in zip(_PARTS, calm):
        view = faces.views[frames].mean(0)
        read = read_curves(faces, Sample(neutral[None], view[None]))[:, own]
        looks = np.median(read[frames], axis=0).clip(max=_OWN_LOOK) * ~np.isin(own, _GAZE)
        curves[:, own] = ((read - looks) / (1 - looks)).clip(0)
    # The height of the irises says little without the person's own: the neutral gaze is level.
    down = (curves[:, _DOWN] - curves[:, _UP]).mean(1, keepdims=True)
    down -= np.median(down[calm[0]]).clip(-_OWN_LOOK, _OWN_LOOK)
    curves[:, _DOWN], curves[:, _UP] = down.clip(0, 1), (-down).clip(0, 1)
    return curves, neutral


def _neutral_frames(alone: FloatArray, shapes: FloatArray) -> IntArray:
    """The frames on which a part of the face is neutral: the usual shape of its calmer frames.

    `alone` are its curves when each frame is read alone. Such a reading confuses looks with
    expressions, but it does rank the frames of one person.
    """
    calm = alone.sum(1).argsort(kind="stable")[: max(round(_CALMER * len(alone)), 1)]
    apart = squareform(pdist(shapes[calm].reshape(len(calm), -1)))
    nearest = apart.argsort(1, kind="stable")[:, : max(round(_NEUTRAL * len(alone)), 1)]
    return calm[nearest[np.take_along_axis(apart, nearest, 1).sum(1).argmin()]]


def _filtered(
    curves: FloatArray, confidence: FloatArray, times: FloatArray, smoothing: float
) -> FloatArray:
    """A bilateral filter over time: it averages jitter away, and keeps a sudden change sudden."""
    if not smoothing:
        return curves
    filtered, frames = curves.copy(), np.arange(len(times))
    for group, seconds, edge in _FILTERS:
        values, seconds, edge = curves[:, group], seconds * smoothing, edge * smoothing**0.5
        total, weights = 1e-6 * values, np.full(len(times), 1e-6)
        reach = int(2.5 * seconds / _interval(times)) + 1
        for step in range(-reach, reach + 1):
            other = (frames + step).clip(0, len(times) - 1)
            apart = ((times[other] - times) / seconds) ** 2
            apart += (abs(values[other] - values).max(1) / edge) ** 2
            weight = confidence[other] * np.exp(-apart / 2) * (other == frames + step)
            total, weights = total + weight[:, None] * values[other], weights + weight
        filtered[:, group] = total / weights[:, None]
    return filtered


def _with_blinks(curves: FloatArray, seen: BoolArray, times: FloatArray) -> FloatArray:
    """The curves with lids that meet, and with the gaze held while they hide it."""
    curves, rate = fill_gaps(curves, seen), 1 / _interval(times)
    blinks = curves[:, _BLINKS] = completed_blinks(curves[:, _BLINKS], rate)
    curves[:, _LIDS] *= 1 - np.tile(blinks, 2)
    if (shown := blinks.min(1) < _GAZE_HIDDEN).any():
        curves[:, _GAZE] = fill_gaps(curves[:, _GAZE], shown)
    return curves


def _interval(times: FloatArray) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 1.0


def _relaxing(curves: FloatArray, seen: BoolArray, times: FloatArray) -> FloatArray:
    """Bridges short gaps, and eases to the neutral face in long ones."""
    if not seen.any():
        return 0 * curves
    nearest = distance_transform_edt(~seen, return_distances=False, return_indices=True)[0]
    unseen = abs(times - times[nearest])[:, None]
    curves = fill_gaps(curves, seen)
    for gap in runs(~seen):  # lids open at once, unless they are closed at both ends
        blinks = curves[gap][:, _BLINKS]
        kept = blinks.min(0) * (gap.start > 0 and gap.stop < len(seen))
        curves[gap, _BLINKS] = blinks + ease(unseen[gap] / _OPENING_S) * (kept - blinks)
    return curves * (1 - ease((unseen - _HELD_S) / _RELAXING_S))
