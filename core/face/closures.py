"""Closes the eyelids and the lips, by the gaps between their landmarks.

An estimate that is right on average never quite reaches either end, and a viewer sees at once when
a blink stops short or the lips stay apart on a "p". So these two are measured, not estimated.
"""

import numpy as np
from scipy.ndimage import grey_opening, maximum_filter1d

from ..evidence.faces import landmarks
from ..geometry.arrays import FloatArray, ease, ramp
from .curves import named

# The upper and the lower edge, at three places across: the left eye, the right eye, the mouth.
_EDGES = np.array(
    [
        [landmarks(387, 386, 385), landmarks(373, 374, 380)],
        [landmarks(160, 159, 158), landmarks(144, 145, 153)],
        [landmarks(82, 13, 312), landmarks(87, 14, 317)],
    ]
)
_NARROWEST = 0.09  # gap of an open eye, in distances between the eyes
_SHUT = 0.2  # of an open eye's gap, that the detector leaves a closed one
_WINK = (0.2, 0.5)  # difference between the eyes from which it is believed, and believed in full
_SHARP = (100, 180)  # pixels a side of the crop, likewise
_WINK_FRAMES = 5  # a briefer difference is one lid lagging behind the other
_BLINK_S = 0.35  # a closure that is over within this time is a blink
_BLINK = (0.25, 0.5)  # depths from which a blink is taken to have closed between two frames
_NEARLY = (0.5, 0.9)  # a lid that passes the first weight is on its way to closing at the second
_SEALED = (0.045, 0.015)  # the gap between the lips, in distances between the eyes
_PARTING = named("mouthFunnel", "mouthLowerDown", "mouthUpperUp")


def gaps_of(shapes: FloatArray) -> FloatArray:
    """The gaps (..., 3) of both eyes and the mouth, in shapes (..., LANDMARKS, 2 or 3)."""
    return np.diff(shapes[..., _EDGES, 1], axis=-2).mean((-1, -2))


def lid_closures(
    gaps: FloatArray, neutral: FloatArray, visible: FloatArray, sides: FloatArray
) -> FloatArray:
    """How far each eye (frames, sides) is closed, from its gap and the `neutral` face's.

    The eyes move together, unless they plainly differ, both are `visible`, and the `sides`
    (frames,) of the crops are large enough to tell.
    """
    closures = ramp(gaps / np.maximum(neutral, _NARROWEST), 1, _SHUT)
    shared = np.average(closures, 1, visible + 1e-3)[:, None]
    wink = ramp(np.ptp(closures, axis=1), *_WINK) * visible.min(1) * ramp(sides, *_SHARP)
    return shared + grey_opening(wink, _WINK_FRAMES)[:, None] * (closures - shared)


def completed_blinks(closures: FloatArray, rate: float) -> FloatArray:
    """The closures (frames, sides) with lids that meet: in a blink, and where they nearly do."""
    span = 2 * round(_BLINK_S * rate / 2) + 1
    held = grey_opening(closures, (span, 1), mode="nearest")
    depths = maximum_filter1d(closures - held, span // 2 | 1, axis=0)
    shares = (closures - held) / np.maximum(depths, 1e-6)
    closures = closures + ramp(depths, *_BLINK) * (held + shares * (1 - held) - closures)
    return np.interp(closures, (0, *_NEARLY), (0, _NEARLY[0], 1))


def with_sealed_lips(curves: FloatArray, gaps: FloatArray) -> FloatArray:
    """The curves (frames, CURVES) with nothing that parts the lips where they have no gap."""
    curves = curves.copy()
    sealed, (jaw, close) = ease(ramp(gaps, *_SEALED)), named("jawOpen", "mouthClose")
    curves[:, _PARTING] *= 1 - sealed[:, None]
    curves[:, jaw] *= 1 - sealed / 2
    # More than the jaw's opening would push the lips through each other.
    curves[:, close] = curves[:, close].clip(sealed * curves[:, jaw], curves[:, jaw])
    return curves
