"""Two small networks that read expression curves from a face's shape and its neutral shape.

One reads the eyes and brows, and the other the mouth, so that neither guesses from the other half.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..evidence.faces import IRISES, LANDMARKS, OPPOSITE, landmarks, line
from ..geometry.arrays import FloatArray, IntArray
from ..lifting.network import Tensor
from ..models import weights_of
from .curves import CURVES, MIRRORED
from .pose import Aligned

LAYERS = 3
_GAIN = 20.0  # brings a landmark's usual movement, in distances between the eyes, to about 1


@dataclass(frozen=True)
class Half:
    """The upper or the lower half of a face."""

    name: str
    points: IntArray  # the landmarks that its network reads
    curves: IntArray  # those that it gives


def _lines(*names: str) -> IntArray:
    return np.unique(np.concatenate([line(name) for name in names]))


_ABOVE = np.union1d(_lines("left_eye", "right_eye", "left_brow", "right_brow"), landmarks(*IRISES))
_IS_UPPER = np.array([name.startswith(("eye", "brow")) for name in CURVES])
UPPER = Half("upper", np.union1d(_ABOVE, line("bridge")), np.flatnonzero(_IS_UPPER))
LOWER = Half("lower", np.setdiff1d(range(len(LANDMARKS)), _ABOVE), np.flatnonzero(~_IS_UPPER))


@dataclass(frozen=True)
class Sample:
    """Faces as the networks read them."""

    shapes: FloatArray  # (faces, LANDMARKS, 2), less the template
    views: FloatArray  # (faces, 2), the sideways and downward parts of the camera's direction

    @classmethod
    def of(cls, faces: Aligned, template: FloatArray) -> "Sample":
        return cls((faces.shapes - template)[..., :2], faces.view[:, :2])

    def mirrored(self) -> "Sample":
        return Sample(self.shapes[:, OPPOSITE] * (-1, 1), self.views * (-1, 1))


def features(half: Half, faces: Sample, neutral: Sample) -> FloatArray:
    """A network's input (faces, n). There is one neutral face for all, or one for each."""
    change = (faces.shapes - neutral.shapes)[:, half.points]
    parts = [_GAIN * change, _GAIN / 2 * neutral.shapes[:, half.points]]
    parts += [4 * (faces.views - neutral.views), 4 * neutral.views]
    rows = [each.reshape(len(each), -1) for each in parts]
    return np.hstack([np.broadcast_to(r, (len(change), r.shape[1])) for r in rows], dtype="f4")


def forward(weights: Mapping[str, Tensor], half: Half, hidden: Tensor) -> Tensor:
    """The forward pass, to the half's curves. They are not yet held between 0 and 1."""
    for layer in range(LAYERS):
        hidden = hidden.clip(0) if layer else hidden
        hidden = hidden @ weights[f"{half.name}_layer{layer}"] + weights[f"{half.name}_bias{layer}"]
    return hidden


def read_curves(faces: Sample, neutral: Sample) -> FloatArray:
    """The curves (faces, CURVES), as the mean for the faces and for their mirror images."""
    both = np.zeros((2, len(faces.shapes), len(CURVES)))
    for curves, given in zip(both, [(faces, neutral), (faces.mirrored(), neutral.mirrored())]):
        for half in (UPPER, LOWER):
            curves[:, half.curves] = forward(weights_of("face"), half, features(half, *given))
    return ((both[0] + both[1][:, MIRRORED]) / 2).clip(0, 1)
