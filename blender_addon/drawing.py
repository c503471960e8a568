"""Lines on pictures."""

import cv2

from ..core.arrays import FloatArray, IntArray

LEFT, RIGHT, MIDDLE = (255, 140, 50), (70, 180, 255), (240, 240, 240)
_SUBPIXEL = 4  # bits


def draw_line(
    picture: IntArray, ends: FloatArray, colour: tuple[int, int, int], width: int
) -> None:
    start, end = (ends.clip(-1e5, 1e5) * 2**_SUBPIXEL).astype(int).tolist()
    cv2.line(picture, start, end, colour, width, cv2.LINE_AA, _SUBPIXEL)
