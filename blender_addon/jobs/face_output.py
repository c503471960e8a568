"""What a job shows and writes of a face without Blender: its part of a preview, and its file."""

from dataclasses import replace

import cv2
import numpy as np

from ...core.body import sites
from ...core.errors import SolocapError
from ...core.evidence.faces import IRISES, LINES, landmarks, line
from ...core.face.curves import named
from ...core.face.live_link import live_link_csv
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, IntArray
from ...core.models import weights_of
from ...core.retarget.arrange import arrange
from ...core.settings import Keying
from ...core.take.take import Take

_INSET = 0.3  # of the picture's height
_SPAN, _EYE_LINE = 3.3, 0.37  # the inset's side in distances between the eyes; where they lie in it
_BACKDROP, _INK, _IRIS = (22, 23, 26), (240, 240, 240), (70, 180, 255)
_LINES = [line(name) for name in LINES]
_LIDS = [np.split(line(f"{side}_eye")[:-1], [9]) for side in ("left", "right")]
_SUBPIXEL = 4  # bits


def face_file(take: Take, keying: Keying) -> bytes:
    """The take's face as a Live Link Face file, with the head's rotation on the chest."""
    clip = arrange(take, replace(keying, body="all"))
    motion = clip.motion[clip.keyed]
    if motion.face is None:
        raise SolocapError("no face was captured; film it from the front, at least 55 pixels high")
    chest, head = motion.rotations()[:, sites("Spine2", "Head")].swapaxes(0, 1)
    return live_link_csv(motion.face, rot.inverse(chest) @ head, motion.rate).encode()


def draw_face(picture: IntArray, curves: FloatArray) -> None:
    """Draws an average face with one frame's curves, in the picture's top right corner."""
    model, side = weights_of("face"), round(_INSET * len(picture))
    points = model["template"][:, :2] + (curves.clip(0, 1) @ model["basis"]).reshape(-1, 2)
    blinks = curves[named("eyeBlink")].clip(0, 1)
    for (upper, lower), blink in zip(_LIDS, blinks):  # the detector's own lids never quite meet
        points[upper[1:-1]] += blink * (points[lower[::-1]] - points[upper[1:-1]])
    pixels = ((points / _SPAN + (0.5, _EYE_LINE)) * side * 2**_SUBPIXEL).astype("i4")
    inset = np.full((side, side, 3), _BACKDROP, "u1")
    for iris in pixels[landmarks(*IRISES)][blinks < 0.7].tolist():
        cv2.circle(inset, iris, round(0.4 * side), _IRIS, -1, cv2.LINE_AA, _SUBPIXEL)
    cv2.polylines(inset, [pixels[each] for each in _LINES], False, _INK, 1, cv2.LINE_AA, _SUBPIXEL)
    picture[:side, -side:] = inset
