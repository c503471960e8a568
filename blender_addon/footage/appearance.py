"""What a person looks like: the colours of their head, trunk, thighs and shins."""

import cv2
import numpy as np

from ...core.arrays import FloatArray, IntArray
from ...core.evidence import points


def _strip(
    start: str, end: str, along: tuple[float, float], across: tuple[float, ...]
) -> FloatArray:
    """Weights (spots, 4) on the left and right `start` and `end`, for spots between them."""
    down, side = (
        grid.ravel() for grid in np.meshgrid(np.linspace(*along, 36 // len(across)), across)
    )
    return np.column_stack(
        [(1 - down) * (1 - side), down * (1 - side), (1 - down) * side, down * side]
    )


_INSIDE, _LIMBS = (0.15, 0.38, 0.62, 0.85), (0.0, 0.04, 0.96, 1.0)
_PARTS = (
    ("shoulder", "ear", (0.7, 1.35), _INSIDE),
    ("shoulder", "hip", (0.1, 0.85), _INSIDE),
    ("hip", "knee", (0.1, 0.7), _LIMBS),
    ("knee", "ankle", (0.15, 0.8), _LIMBS),
)
_WEIGHTS = np.array([_strip(*part) for part in _PARTS])
_CORNERS = np.array([points(start, end) for start, end, _, _ in _PARTS])
_WORTH = np.array([0.6, 2.0, 1.2, 0.7])
# A coarse palette in OpenCV's Lab. Lightness counts less: light and shade change it.
_STEP = np.array([55.0, 13.0, 13.0])
_PALETTE = np.stack(np.meshgrid(range(5), range(-2, 3), range(-2, 3)), -1).reshape(-1, 3)
_PALETTE = _PALETTE + np.array([18, 128, 128]) / _STEP


def look_of(image: IntArray, pixels: FloatArray) -> FloatArray:
    """(parts, colours): each row has length 1, or 0 for a part outside the picture."""
    spots = (_WEIGHTS @ pixels[_CORNERS]).astype(int)
    size = np.array(image.shape[1::-1])
    inside = ((spots >= 0) & (spots < size)).all(-1)
    columns, rows = np.moveaxis(spots.clip(0, size - 1), -1, 0)
    colours = cv2.cvtColor(image[rows, columns], cv2.COLOR_RGB2Lab) / _STEP
    nearness = 3 * (2 * colours @ _PALETTE.T - (_PALETTE**2).sum(1))
    shares = np.exp(nearness - nearness.max(-1, keepdims=True))
    counts = (shares / shares.sum(-1, keepdims=True) * inside[..., None]).sum(1)
    return np.sqrt(counts / inside.sum(1, keepdims=True).clip(1)) * (inside.mean(1) > 0.5)[:, None]


def likeness(look: FloatArray, known: FloatArray) -> float:
    """0..1, to the most alike of the `known` looks (n, parts, colours), in the parts both show."""
    worth = _WORTH * (look.any(-1) & known.any(-1))
    return float(
        ((worth * (look * known).sum(-1)).sum(-1) / worth.sum(-1).clip(1e-6)).max(initial=0)
    )
