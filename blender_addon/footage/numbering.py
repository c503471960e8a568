"""Reads frame numbers out of the names of images and keypoint files."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median_low

from ...core.errors import SolocapError

_COUNTERS = (10**3, 10**4, 10**5, 10**6)
_WRAP = 10  # numbers that may be missing where a counter starts over
_TENS = 10  # images this far apart are numbered in tens, or by the millisecond
_LONGEST_GAP = 100  # missing images, unless the sequence has more than that itself


def frame_numbers(names: Sequence[str]) -> list[int] | None:
    """Each name's frame, counted from the first. None if the names do not number them.

    The number is the first thing in which the names differ, so others may stand before and after.
    """
    if len(names) < 2:
        return [0] * len(names)
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names)))
    start = len("".join(letter for letter, _ in shared).rstrip("0123456789"))
    found = [match[0] for name in names if (match := re.match(r"[0-9]{1,30}", name[start:]))]
    if len(set(numbers := [int(digits) for digits in found])) < len(names):
        return None
    numbers = _unwrapped(numbers, 10 ** max(map(len, found)))
    first = min(numbers)
    return [number - first for number in numbers]


def _unwrapped(numbers: list[int], limit: int) -> list[int]:
    """A camera's counter starts over at 0 or 1 after 9999, or whatever fills its digits."""
    order = sorted(numbers)
    low, high = max(pairwise(order), key=lambda pair: pair[1] - pair[0])
    if limit not in _COUNTERS or high - low < limit / 2 or order[0] + limit - order[-1] > _WRAP:
        return numbers
    return [number + (limit - min(order[0], 1)) * (number <= low) for number in numbers]


def image_numbers(names: Sequence[str]) -> list[int]:
    """The frame of each image of a sequence. One that is missing leaves a gap."""
    if (numbers := frame_numbers(names)) is None:
        raise SolocapError("two of its images have the same number; remove one of them")
    order = sorted(zip(numbers, names))
    steps = [(after[0] - before[0], before[1], after[1]) for before, after in pairwise(order)]
    usual = median_low([step for step, _, _ in steps] or [1])
    unit, frames = usual if usual >= _TENS else 1, {0: 0}
    for (number, _), (step, before, after) in zip(order, steps):
        if step / unit > max(_LONGEST_GAP, len(names)):
            raise SolocapError(
                f"its numbers jump from {before} to {after}; give each sequence its own folder"
            )
        frames[number + step] = frames[number] + max(round(step / unit), 1)
    return [frames[number] for number in numbers]
