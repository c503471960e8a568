"""The curves of a face, which are the weights of ARKit's 52 blend shapes, each from 0 to 1.

Left and right are the performer's own.
"""

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, IntArray

_SIDES = ("Left", "Right")
_EYE = ("Blink", "LookDown", "LookIn", "LookOut", "LookUp", "Squint", "Wide")


def _both(*names: str) -> list[str]:
    return [name + side for name in names for side in _SIDES]


# In the order of Live Link Face's columns.
CURVES = (
    *(f"eye{name}{side}" for side in _SIDES for name in _EYE),
    *("jawForward", "jawRight", "jawLeft", "jawOpen"),
    *("mouthClose", "mouthFunnel", "mouthPucker", "mouthRight", "mouthLeft"),
    *_both("mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *_both("mouthPress", "mouthLowerDown", "mouthUpperUp", "browDown"),
    *("browInnerUp", *_both("browOuterUp"), "cheekPuff", *_both("cheekSquint", "noseSneer")),
    "tongueOut",
)
# For each curve, its twin on the other side, or itself.
MIRRORED = np.array(
    [
        CURVES.index(
            name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")
        )
        for name in CURVES
    ]
)
GAZE_RANGE = np.radians(35)  # that an eye turns by at a weight of 1, as Live Link Face has it


def named(*names: str) -> IntArray:
    """The places of these curves. A name without its side stands for the left and the right."""
    whole = (each for name in names for each in ([name] if name in CURVES else _both(name)))
    return np.array([CURVES.index(name) for name in whole])


BLINKS, BROWS = named("eyeBlink"), named("browDown", "browInnerUp", "browOuterUp")
GAZE = named("eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp")


def gaze_angles(curves: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Radians (..., sides) by which each eye looks to the performer's left, and down."""
    outward, down = (
        GAZE_RANGE * (curves[..., named(f"eyeLook{way}")] - curves[..., named(f"eyeLook{back}")])
        for way, back in (("Out", "In"), ("Down", "Up"))
    )
    return outward * (1, -1), down


def eye_rotations(curves: FloatArray) -> FloatArray:
    """Each eye's rotation (..., sides, 3, 3) in a head that faces -Y with Z up."""
    left, down = gaze_angles(curves)
    return rot.about_z(left) @ rot.from_vector(down[..., None] * rot.X)
