"""Solves a face's curves over a clip: finds its neutral face, and reads each frame against it."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ..evidence.faces import FaceTrack, line
from ..evidence.tracks import Evidence
from ..geometry.arrays import FloatArray, IntArray, interpolate, ramp
from ..models import weights_of
from .closures import gaps_of, lid_closures
from .curves import BLINKS, BROWS, CURVES, GAZE, named
from .filtering import SEEN, filtered
from .network import LOWER, UPPER, Sample, read_curves
from .pose import Aligned, clarity, uncovered

_BROW_POINTS = np.union1d(line("left_brow"), line("right_brow"))
# The eyes, the brows and the mouth are at rest at different times. Each has its curves and points.
_PARTS = (
    (np.setdiff1d(UPPER.curves, BROWS), np.setdiff1d(UPPER.points, _BROW_POINTS)),
    (BROWS, _BROW_POINTS),
    (LOWER.curves, LOWER.points),
)
_DOWN, _UP = named("eyeLookDown"), named("eyeLookUp")
_BESIDE_AN_EYE = named("eyeSquint", "eyeWide", "browDown", "browOuterUp").reshape(-1, 2)
_TURNED_AWAY = np.radians([70, 50])  # from the camera, over which expressions cease to be read
_FAR_EYE = (0.65, 0.35)  # the same for the far eye, as sines of the head's turn
_CALM = 0.5  # the sum of curves by which a frame counts e times less towards the neutral face
_NEAR = 0.25  # share of all pairs of frames whose shapes count as alike
_MOST_FRAMES = 1500  # that the neutral face is looked for in
_OWN_LOOK = 0.3  # up to this weight, what a neutral face seems to express is only how it looks


def solve_face(evidence: Evidence, smoothing: float) -> FloatArray | None:
    """The curves (frames, CURVES) on the solver's frames. None if the face was never clear."""
    if not (track := evidence.track.face):
        return None
    curves, confidence, lips = _read(track, uncovered(track, evidence.track.hands))
    if confidence.max() <= SEEN:
        return None
    parts = []
    for shot in evidence.shots:
        own, times = shot.sources, evidence.recording.times[shot.sources]
        at = evidence.timeline.seconds(np.arange(shot.frames.start, shot.frames.stop))
        part = filtered(curves[own], confidence[own], lips[own], times, smoothing)
        parts.append(interpolate(at, times, part))
    return np.concatenate(parts)


def _read(track: FaceTrack, free: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each frame's curves, the confidence of each curve, and the gap between the lips.

    `free` (frames, 3) says how free of hands each eye and the mouth are.
    """
    found, template = track.presence > 0, weights_of("face")["template"]
    aligned, free = Aligned.of(track.points[found].astype("f4"), template), free[found]
    clear = clarity(track)[found] * ramp(aligned.turned, *_TURNED_AWAY)
    read, neutral = _expressions(Sample.of(aligned, template), clear * (0.5 + free.min(1) / 2))

    # An eye that is turned away or covered does as the other does, and so does its brow.
    visible = free[:, :2] * ramp(aligned.view[:, :1] * (1, -1), *_FAR_EYE)
    gaps, usual = gaps_of(aligned.shapes), gaps_of(neutral + template[:, :2])
    read[:, BLINKS] = lid_closures(gaps[:, :2], usual[:2], visible, track.sides[found])
    pairs = read[:, _BESIDE_AN_EYE]
    read[:, _BESIDE_AN_EYE] += (1 - visible[:, None]) * (pairs[..., ::-1] - pairs)

    (curves, confidence), lips = np.zeros((2, len(track), len(CURVES))), np.ones(len(track))
    curves[found], lips[found] = read, gaps[:, 2]
    for half, shown in ((UPPER, visible.max(1)), (LOWER, free[:, 2])):
        confidence[np.ix_(found, half.curves)] = (clear * shown)[:, None]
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
        looks = np.median(read[frames], axis=0).clip(max=_OWN_LOOK) * ~np.isin(own, GAZE)
        curves[:, own] = ((read - looks) / (1 - looks)).clip(0)
    # The height of the irises says little without the person's own: the neutral gaze is level.
    down = (curves[:, _DOWN] - curves[:, _UP]).mean(1, keepdims=True)
    down -= np.median(down[calm[0]]).clip(-_OWN_LOOK, _OWN_LOOK)
    curves[:, _DOWN], curves[:, _UP] = down.clip(0, 1), (-down).clip(0, 1)
    return curves, neutral


def _neutral_frames(alone: FloatArray, shapes: FloatArray) -> IntArray:
    """The frames on which a part of the face is neutral: the mode of its shapes, by their calm.

    `alone` are its curves when each frame is read alone. Such a reading confuses looks with
    expressions, but it does tell one person's calmer frames from the others.
    """
    calm = np.exp((alone.sum(1).min() - alone.sum(1)) / _CALM)
    apart = squareform(pdist(shapes.reshape(len(shapes), -1)))
    near = calm * np.exp(-((apart / (np.quantile(apart, _NEAR) + 1e-3)) ** 2))
    weights = near[(calm * near.sum(1)).argmax()]
    return np.flatnonzero(weights > weights.max() / 3)
