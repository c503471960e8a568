"""The trained arrays."""

from functools import cache
from pathlib import Path

import numpy as np

from ..geometry.arrays import FloatArray

FOLDER = Path(__file__).parent


@cache
def weights_of(model: str) -> dict[str, FloatArray]:
    return {name: array.astype("f4") for name, array in np.load(FOLDER / f"{model}.npz").items()}
