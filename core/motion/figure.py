"""The posed body that placement moves through the world."""

from dataclasses import dataclass

from ..arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Figure:
    """The posed body and how it was seen. Per frame, in view space."""

    sites: FloatArray  # (frames, SITES, 3), from the centre of the joints
    mass: FloatArray  # (frames, 3), the centre of mass, likewise
    firm: FloatArray  # (frames, CONTACTS), 0..1
    seen: BoolArray  # (frames,)
    rate: float
