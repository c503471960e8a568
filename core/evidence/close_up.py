"""Completes a close-up of a head with the keypoints of a calm, upright torso."""

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, fill_gaps, length, runs, smooth
from .keypoints import KEYPOINTS, shows_a_face

_EARS, _EYES = KEYPOINTS.paired("ear"), KEYPOINTS.paired("eye")
_SHOULDERS, _HIPS = KEYPOINTS.paired("shoulder"), KEYPOINTS.paired("hip")
_BELOW = KEYPOINTS.paired("elbow", "hip", "knee", "ankle")
_ARMS = KEYPOINTS.paired("elbow", "wrist", "pinky", "index", "thumb")
_NOSE = KEYPOINTS.names.index("nose")
# Metres: between the ears and between the eyes, and to the right of and below the head's centre.
_EAR_SPAN, _EYE_SPAN = 0.15, 0.063
_SHOULDER_PLACES = np.array([[0.17, 0.2, 0], [-0.17, 0.2, 0]])
_HIP_PLACES = np.array([[0.1, 0.68, 0], [-0.1, 0.68, 0]])
_SEEN, _ASSUMED = 0.12, 0.7  # confidence
_LONG_FRAMES = 30
_SHOULDER_FRAMES, _HIP_FRAMES = 6.0, 60.0  # over which each follows the head


def with_torso(rays: FloatArray, confidence: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Adds shoulders and hips wherever a shot shows nothing below the shoulders for a second.

    `rays` (frames, KEYPOINTS, 3) are in the space of a camera that is taken to be level.
    """
    face, rays, confidence = shows_a_face(confidence), rays.copy(), confidence.copy()
    close = smooth((confidence[:, _BELOW] > _SEEN).sum(1) * 1.0, _SHOULDER_FRAMES) < 1
    for run in runs(close):
        if face[run].sum() >= min(_LONG_FRAMES, len(face) / 2):
            _complete(rays[run], confidence[run])
    return rays, confidence


def _complete(rays: FloatArray, confidence: FloatArray) -> None:
    """Writes the torso's keypoints into one stretch, in place."""
    face, found = shows_a_face(confidence), confidence > 0
    points = rays / rays[..., 2:].clip(0.1)
    scales = [
        length(np.diff(points[found[:, pair].all(1)][:, pair], axis=1)) / span
        for pair, span in ((_EARS, _EAR_SPAN), (_EYES, _EYE_SPAN))
    ]
    if not len(known := scales[0] if len(scales[0]) > face.sum() / 2 else scales[1]):
        return
    scale = np.percentile(known, 80)  # a head that turns looks narrower
    # The ears lie near the axis about which the head turns.
    head = [*_EARS, *_EYES, _NOSE]
    weights = found[:, head, None] * np.array([[10], [10], [1], [1], [1]])
    centre = fill_gaps((weights * points[:, head]).sum(1) / weights.sum(1).clip(1), face)
    shoulders = smooth(centre, _SHOULDER_FRAMES)[:, None] + scale * _SHOULDER_PLACES
    shown = confidence[:, _SHOULDERS, None]
    offsets = smooth(shown * (points[:, _SHOULDERS] - shoulders), _SHOULDER_FRAMES / 3)
    shoulders += offsets * (1 - rot.Z) / (smooth(shown, _SHOULDER_FRAMES / 3) + 0.02)
    middle = smooth(shoulders.mean(1) - shoulders.mean((0, 1)), _HIP_FRAMES) + shoulders.mean(
        (0, 1)
    )
    hips = middle[:, None] + scale * (_HIP_PLACES - _SHOULDER_PLACES.mean(0))
    confidence[:, _ARMS] = 0  # a detector sees hands in a face that fills the picture
    for own, places in ((_SHOULDERS, shoulders), (_HIPS, hips)):
        rays[:, own], confidence[:, own] = (
            places / length(places)[..., None],
            _ASSUMED * face[:, None],
        )
