"""The frame rates that a result may have."""

import numpy as np

from ...core.settings import FRAME_RATES, check_range

_STANDARD = np.array([24000 / 1001, 24, 25, 30000 / 1001, 30, 48, 50, 60000 / 1001, 60])
_STANDARD = np.append(_STANDARD, [100, 120000 / 1001, 120, 240000 / 1001, 240])


def nearest_standard(fps: float) -> float:
    """The standard rate within 2% of `fps` or, for rates like 12 and 20, the whole number."""
    check_range("the frame rate", fps, FRAME_RATES)
    nearest = float(_STANDARD[abs(_STANDARD - fps).argmin()])
    return nearest if abs(nearest / fps - 1) < 0.02 else float(round(fps))
