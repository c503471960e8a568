"""Separates a face's landmarks into the head's rotation and the face's shape."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from ..body import sites
from ..evidence.camera import Lens
from ..evidence.faces import IRISES, FaceTrack, landmarks
from ..evidence.hands import KNUCKLES, HandTrack
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, Framewise, centred, length, ramp, unit
from ..lifting.orientations import Orientations
from ..models import weights_of

# From the axes of a head at rest, which faces -Y with Z up, to those of a camera in front of it.
FACING_CAMERA = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
# The landmarks that expressions move least: the corners of the eyes, the nose and the skull.
_RIGID = landmarks(33, 133, 362, 263, 168, 6, 195, 4, 10, 67, 297, 21, 251, 127, 356, 93, 323)
_PRESENT = (4.0, 14.0)  # the detector's logits from which a face counts, and counts in full
_UNCOVERED = (0.35, 0.75)  # the same, as shares of the clip's clear frames; a hand lowers it
_COVERED = landmarks(*IRISES, 13)
_BESIDE = (0.06, 0.11)  # of the crop; a hand's landmark that is nearer covers the place
_IN_PROFILE = np.radians([80, 60])


@dataclass(frozen=True)
class Aligned(Framewise):
    """Faces with the head's rotation, position and size taken out."""

    # (faces, LANDMARKS, 3), as a camera in front sees them. The template's eyes are 1 apart.
    shapes: FloatArray
    turns: FloatArray  # (faces, 3, 3), from there to the crop's axes

    @classmethod
    def of(cls, points: FloatArray, template: FloatArray) -> "Aligned":
        """Fits the template's rigid landmarks to those of the points: a Procrustes analysis."""
        target, points = centred(template[_RIGID]), points - points[:, _RIGID].mean(1)[:, None]
        turns = rot.nearest(points[:, _RIGID].swapaxes(1, 2) @ target)
        shapes = points @ turns
        sizes = (shapes[:, _RIGID] * target).sum((1, 2)) / (target**2).sum()
        return cls(shapes / sizes[:, None, None] + template[_RIGID].mean(0), turns)

    @property
    def view(self) -> FloatArray:
        """The direction (faces, 3) in which the camera looks at each face, in the face's axes."""
        return self.turns[:, 2]

    @property
    def turned(self) -> FloatArray:
        """The angle (faces,) by which each face is turned away from the camera."""
        return np.arccos(self.view[:, 2].clip(-1, 1))


def crop_axes(track: FaceTrack) -> FloatArray:
    """The rotations (frames, 3, 3) from the axes of each crop to those of the picture."""
    up = unit(track.up)
    return rot.about_z(np.arctan2(up[:, 0], -up[:, 1]))


def correction_features(faces: Aligned, template: FloatArray) -> FloatArray:
    """What the fitted rotation's error is estimated from: the view, and the face's shape."""
    shapes = (faces.shapes - template).reshape(len(faces), -1)
    return np.hstack([faces.view[:, :2], shapes])


def clarity(track: FaceTrack) -> FloatArray:
    """How clearly the face is seen (frames,), 0..1. It is low where something covers it."""
    usual = np.percentile(track.presence[track.presence > 0], 75)
    return ramp(track.presence, *_PRESENT) * ramp(track.presence / usual, *_UNCOVERED)


def uncovered(track: FaceTrack, hands: HandTrack | None) -> FloatArray:
    """How free of hands the left eye, the right eye and the mouth are (frames, 3), 0..1."""
    if not hands:
        return np.ones((len(track), len(_COVERED)))
    parts = track.pixels(_COVERED)
    points = hands.wrists[:, :, None] + hands.landmarks[..., :2]
    palms = (points[:, :, :1] + points[:, :, KNUCKLES]) / 2
    apart = length(np.concatenate([points, palms], 2)[:, None] - parts[:, :, None, None]).min(-1)
    apart = np.where(hands.confidence[:, None] > 0, apart, np.inf).min(-1)
    return minimum_filter1d(ramp(apart / track.sides.clip(1)[:, None], *_BESIDE), 3, axis=0)


def head_orientations(track: FaceTrack, lens: Lens) -> Orientations:
    """The head's rotations in camera space, on the frames of the recording."""
    model, found = weights_of("face"), track.presence > 0
    faces = Aligned.of(track.points[found].astype("f4"), model["template"])
    errors = correction_features(faces, model["template"]) @ model["correction"]
    # A crop shows the face as a camera that was aimed at it would.
    aimed = rot.between(rot.Z, lens.rays(track.centre[found])) @ crop_axes(track)[found]
    rotations, confidence = np.tile(FACING_CAMERA, (len(track), 1, 1)), clarity(track)
    rotations[found] = aimed @ faces.turns @ rot.from_vector(errors) @ FACING_CAMERA
    confidence[found] *= ramp(faces.turned, *_IN_PROFILE)
    return Orientations(int(sites("Head")[0]), rotations, confidence)
