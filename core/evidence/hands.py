"""What is extracted from footage about a performer's hands."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import FloatArray

# The landmarks of a hand are its wrist, and then three joints and the tip of each digit.
DIGITS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
DIGIT_LANDMARKS = 1 + np.arange(4 * len(DIGITS)).reshape(len(DIGITS), -1)
LANDMARK_COUNT = 1 + DIGIT_LANDMARKS.size
KNUCKLES = DIGIT_LANDMARKS[1:, 0]  # of the four fingers


@dataclass(frozen=True)
class HandTrack:
    """The left and the right hand on the frames of one camera's recording."""

    wrists: FloatArray  # (frames, sides, 2), pixels
    # (frames, sides, LANDMARK_COUNT, 3), pixels from the wrist: right, down and away
    landmarks: FloatArray
    confidence: FloatArray  # (frames, sides), 0..1; 0 where the hand was not read
