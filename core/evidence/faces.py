"""The landmarks of a face, and one performer's face on the frames of a recording."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import FloatArray, Framewise, IntArray, length

IRISES = (473, 468)  # the centres of the left and the right one, which follow the mesh's points

# The landmarks that are kept, by their numbers in MediaPipe's face mesh. Each line is drawn through
# its points in order. Sides are the performer's.
LINES = {
    "outer_lips": "0 267 269 270 409 291 375 321 405 314 17 84 181 91 146 61 185 40 39 37 0",
    "inner_lips": "13 312 311 310 415 308 324 318 402 317 14 87 178 88 95 78 191 80 81 82 13",
    "left_eye": "263 466 388 387 386 385 384 398 362 382 381 380 374 373 390 249 263",
    "right_eye": "33 246 161 160 159 158 157 173 133 155 154 153 145 144 163 7 33",
    "left_brow": "300 293 334 296 336 285 295 282 283 276 300",
    "right_brow": "70 63 105 66 107 55 65 52 53 46 70",
    "bridge": "168 6 195 4",
    "nostrils": "294 327 2 98 64",
    "outline": "10 297 251 356 323 288 365 378 152 149 136 58 93 127 21 67 10",
}
_CHEEKS, _CHIN = (347, 280, 425, 118, 50, 205), 199
_NUMBERS = {name: [int(number) for number in line.split()] for name, line in LINES.items()}
LANDMARKS = np.array(sorted({*IRISES, *_CHEEKS, _CHIN}.union(*_NUMBERS.values())))
STEPS = 2**14  # of a stored coordinate, in half the side of the crop


def landmarks(*numbers: int) -> IntArray:
    """The places among `LANDMARKS` of these points of the face mesh."""
    return np.searchsorted(LANDMARKS, numbers)


def line(name: str) -> IntArray:
    """The places among `LANDMARKS` of one of `LINES`."""
    return landmarks(*_NUMBERS[name])


def _opposite() -> IntArray:
    twins = np.arange(len(LANDMARKS))
    pairs = [(line(f"left_{name}"), line(f"right_{name}")) for name in ("eye", "brow")]
    pairs += [(line(n), line(n)[::-1]) for n in ("outer_lips", "inner_lips", "nostrils", "outline")]
    pairs += [(landmarks(IRISES[0], *_CHEEKS[:3]), landmarks(IRISES[1], *_CHEEKS[3:]))]
    for left, right in pairs:
        twins[left], twins[right] = right, left
    return twins


OPPOSITE = _opposite()  # for each landmark, its twin on the other side, or itself


@dataclass(frozen=True)
class FaceTrack(Framewise):
    """One performer's face, as the detector found it in a square crop of each frame."""

    # (frames, LANDMARKS, 3): right, down and away in the crop, in `STEPS` from its centre.
    points: IntArray
    centre: FloatArray  # (frames, 2), the crop's, in pixels
    up: FloatArray  # (frames, 2), pixels from there to the middle of the crop's top edge
    presence: FloatArray  # (frames,), the detector's logit of a face; 0 where it found none

    @property
    def sides(self) -> FloatArray:
        """The side (frames,) of each crop, in pixels."""
        return 2 * length(self.up)

    def pixels(self, chosen: IntArray) -> FloatArray:
        """Where these landmarks (frames, chosen, 2) are in the picture."""
        axes = np.stack([self.up[:, ::-1] * (-1, 1), -self.up], 1)
        return self.centre[:, None] + self.points[:, chosen, :2] / STEPS @ axes
