"""Follows the performer's face, in a crop that the body's keypoints and the last frame lead."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....core.evidence.faces import LANDMARKS, STEPS, FaceTrack
from ....core.evidence.keypoints import KEYPOINTS
from ....core.geometry.arrays import FloatArray, IntArray, length, unit
from ..detectors.detector import Box, Detection
from ..detectors.face_mesh import Face, FaceMesh

SMALLEST = 80  # pixels a side of a crop that can be read; the face is two thirds of it
_NOSE, _TIP = KEYPOINTS.names.index("nose"), 4  # among the body's keypoints, and in the mesh
_EYES, _EARS, _SHOULDERS = (KEYPOINTS.paired(name) for name in ("eye", "ear", "shoulder"))
_EAR_TO_EAR, _NOSE_TO_EAR = 1.8, 2.4  # the side of the crop, in these distances
_PROFILE = 0.06  # of the crop; eyes that are closer together are seen from the side
_SAME_FACE = 0.22  # of the crop, that the body's nose may lie from the face's
_SETTLED = 0.06  # of the crop; if it must move or grow by more, the face is looked at again
_MEMORY_S = 0.5  # for this long, a face is followed without its body


class FaceTracker:
    """Tracks the face of the body that it is given. `mesh` makes the detector when it is needed."""

    def __init__(self, mesh: Callable[[], FaceMesh]) -> None:
        self._mesh = mesh
        self._next: Box | None = None
        self._nose: FloatArray | None = None
        self._body_time = -np.inf
        self._rows: list[FaceTrack | None] = []

    def follow(self, image: IntArray, body: Detection | None, time: float) -> None:
        """Records the face on one more frame."""
        if body:
            self._body_time = time
        # A face that is being followed may shrink a little, so that it does not come and go.
        last = self._next if self._next and self._next.side > 0.85 * SMALLEST else None
        if last and body and self._nose is not None:
            step = body.pixels[_NOSE] - self._nose
            if length(step) > _SETTLED * last.side / 2:  # less may be the body's jitter
                last = replace(last, centre=last.centre + step)
        self._nose = body.pixels[_NOSE] if body else None
        boxes = [last if time - self._body_time < _MEMORY_S else None, body and _framing(body)]
        faces = (self._detect(image, box) for box in boxes if box)
        face = next((each for each in faces if each and (not body or _belongs(each, body))), None)
        self._next = face.next_box if face else None
        self._rows.append(as_track(face) if face else None)

    def track(self) -> FaceTrack | None:
        """The face on all frames so far, or None if it was never found."""
        if not (found := next(filter(None, self._rows), None)):
            return None
        nothing = FaceTrack(*map(np.zeros_like, vars(found).values()))
        return FaceTrack.joined([row or nothing for row in self._rows])

    def _detect(self, image: IntArray, box: Box) -> Face | None:
        face = self._mesh().detect(image, box)
        if face:
            better = face.next_box
            if (
                length(better.centre - box.centre) + length(better.up - box.up)
                > _SETTLED * box.side
            ):
                return self._mesh().detect(image, better)
        return face


def _framing(body: Detection) -> Box | None:
    """The box around a body's face. None if that is too small, or is turned away."""
    nose, eyes, ears = (body.pixels[each] for each in (_NOSE, _EYES, _EARS))
    side = max(_EAR_TO_EAR * length(ears[0] - ears[1]), _NOSE_TO_EAR * length(ears - nose).max())
    left = eyes[0] - eyes[1]
    up = unit(np.array([left[1], -left[0]]))
    from_behind = up @ (eyes.mean(0) - body.pixels[_SHOULDERS].mean(0)) < 0
    if side < SMALLEST or length(left) < _PROFILE * side or from_behind:
        return None
    return Box(0.7 * nose + 0.3 * ears.mean(0), up * side / 2)


def _belongs(face: Face, body: Detection) -> bool:
    return bool(length(face.pixels[_TIP] - body.pixels[_NOSE]) < _SAME_FACE * face.box.side)


def as_track(face: Face) -> FaceTrack:
    """One face as a track of one frame."""
    points = np.rint(face.points[LANDMARKS].clip(-1.99, 1.99) * STEPS).astype("i2")
    return FaceTrack(
        points[None], face.box.centre[None], face.box.up[None], np.array([face.presence])
    )
