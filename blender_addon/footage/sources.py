"""Works out what a path holds: its kind, its files, and the numbers of its frames."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median_low

from ...core.errors import SolocapError
from ...core.settings import MOST_PERFORMERS, Reading

_CAMERA_VIDEOS = (".mp4", ".m4v", ".mov", ".mts", ".m2ts", ".mxf", ".avi", ".3gp")
_OTHER_VIDEOS = (".mkv", ".webm", ".ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".gif")
_PHONE_IMAGES = (".avif", ".heic", ".heif")
VIDEOS = (*_CAMERA_VIDEOS, *_OTHER_VIDEOS)
IMAGES = (".jpg", ".jpeg", ".png", ".apng", ".tif", ".tiff", ".webp", ".bmp", *_PHONE_IMAGES)
KEYPOINTS, TAKE = (".json", ".csv"), ".solocap"
FACE_CURVES = ".csv"  # an output that holds only the face, as Live Link Face writes it
_LARGEST_FRAME = 2_000_000  # bytes of one frame's keypoints
_COUNTERS = (10**3, 10**4, 10**5, 10**6)
_BYSTANDER = 0.1  # of the greatest prominence
_WRAP = 10  # numbers that may be missing where a counter starts over
_TENS = 10  # images this far apart are numbered in tens, or by the millisecond
_LONGEST_GAP = 100  # missing images, unless the sequence has more than that itself


def natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,30})", name))]


def listing(folder: Path) -> list[Path]:
    """Returns a folder's entries in natural order, without hidden files."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(shown, key=lambda path: natural_order(path.name))


def is_one_frame(document: object) -> bool:
    """Whether parsed JSON is the keypoints of a single image, as OpenPose or MMPose write them."""
    if isinstance(document, dict):
        if "people" in document or "bodies" in document:
            return True
        document = document.get("instance_info")
    return isinstance(document, list) and all(
        isinstance(each, dict) and "keypoints" in each and "image_id" not in each
        for each in document
    )


def _is_frame_file(path: Path) -> bool:
    """Whether it is one frame. Numbered JSON files can also be whole clips."""
    if path.suffix.lower() in IMAGES or path.name.endswith("_keypoints.json"):
        return True
    try:
        return path.stat().st_size < _LARGEST_FRAME and is_one_frame(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return False


def _wording(path: Path) -> tuple[str | int, ...]:
    """Returns the parts of its stem that stand between the numbers."""
    return tuple(natural_order(path.stem)[::2])


def _split_by_counter(files: list[Path]) -> list[list[Path]]:
    """Splits files of one wording into the sets that differ only in their frame's number.

    That is the number with the most values, as in `cam2_f0001_720p`. If the first number that
    varies counts all the files, they are one set whatever follows it, as in `f0001_33ms`.
    """
    numbers = [[int(n) for n in natural_order(path.stem)[1::2]] for path in files]
    values = [set(column) for column in zip(*numbers)]
    first = next((each for each in values if len(each) > 1), {0})
    if 2 < len(first) == len(files) > max(first) - min(first):
        return [files]
    counter = max(reversed(range(len(values))), key=lambda place: len(values[place]))
    sets = defaultdict(list)
    for path, own in zip(files, numbers):
        sets[*own[:counter], *own[counter + 1 :]].append(path)
    return list(sets.values())


def _inputs_in(folder: Path) -> list[Path]:
    suffixes = (*VIDEOS, *IMAGES, ".json", TAKE)
    return [path for path in listing(folder) if path.suffix.lower() in suffixes]


def _sequences(files: list[Path]) -> list[list[Path]]:
    """Returns the sets of frames among a folder's inputs, longest first.

    There are none in a folder of mostly other things, or in a camera's, whose videos are numbered
    along with its photographs. A set less than half as long as the longest is strays.
    """
    groups, videos = defaultdict(list), set()
    for path in files:
        if path.suffix.lower() in VIDEOS:
            videos.add(_wording(path))
        elif path.suffix.lower() != TAKE and len(wording := _wording(path)) > 1:
            groups[wording, path.suffix.lower()].append(path)
    found = [
        group
        for (wording, _), alike in groups.items()
        for group in _split_by_counter(alike)
        if len(group) > 1 and wording not in videos and _is_frame_file(group[0])
    ]
    found.sort(key=len, reverse=True)
    found = [group for group in found if 2 * len(group) >= len(found[0])]
    frames = sum(map(len, found))
    others = sum(path.suffix.lower() != TAKE for path in files) - frames
    return found if not others or frames > max(others, 2) else []


def sequence_in(folder: Path) -> list[Path]:
    """Returns a folder's numbered images or keypoint files, if it is a folder of frames."""
    return [path for sequence in _sequences(_inputs_in(folder)) for path in sequence]


def clips_in(folder: Path) -> list[Path]:
    """Returns the inputs that lie directly in a folder. The folder stands for its sequence.

    A single video beside a sequence is taken for its preview. Several are clips of their own.
    """
    files = _inputs_in(folder)
    if not _sequences(files):
        return files
    several = sum(path.suffix.lower() in VIDEOS for path in files) > 1
    own = (TAKE, *VIDEOS) if several else (TAKE,)
    return [folder, *(path for path in files if path.suffix.lower() in own)]


def kind_of(source: Path) -> str:
    """Returns "video", "images", "keypoints" or "take"."""
    suffix = (sequence_in(source) or [source])[0].suffix if source.is_dir() else source.suffix
    kinds = dict.fromkeys(IMAGES, "images") | dict.fromkeys(KEYPOINTS, "keypoints") | {TAKE: "take"}
    return kinds.get(suffix.lower(), "video")


def files_of(source: Path) -> list[Path]:
    """Returns every file that is read for an input."""
    if not source.is_dir():
        return [source]
    sequences = _sequences(_inputs_in(source))
    if not sequences:
        raise SolocapError("it is not a folder of numbered frames; give a sequence its own folder")
    if len(sequences) > 1:
        one, other = (sequence[0].name for sequence in sequences[:2])
        raise SolocapError(
            f"it holds more than one sequence ({one}, {other}); give each its own folder"
        )
    return sequences[0]


def frame_numbers(names: Sequence[str]) -> list[int] | None:
    """Returns each name's frame, counted from the first, or None if they are not numbered.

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
    """Undoes the wrap of a camera's counter, which starts over at 0 or 1 after 9999 or so."""
    order = sorted(numbers)
    low, high = max(pairwise(order), key=lambda pair: pair[1] - pair[0])
    if limit not in _COUNTERS or high - low < limit / 2 or order[0] + limit - order[-1] > _WRAP:
        return numbers
    return [number + (limit - min(order[0], 1)) * (number <= low) for number in numbers]


def image_numbers(names: Sequence[str]) -> list[int]:
    """Returns the frame of each image of a sequence. One that is missing leaves a gap."""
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


def choose_performers(reading: Reading, prominences: Sequence[float]) -> list[int]:
    """Returns the numbers of the people to capture, given how prominent each is within the trim.

    Person 1 is the default, so if they are not in the trim, its most prominent person stands in.
    Everyone means all but those who are far less prominent, such as passers-by.
    """
    numbers = list(reading.people or [reading.person])
    if not prominences and numbers == [1]:
        return numbers
    if max(numbers) > len(prominences):
        raise SolocapError(f"there is no person {max(numbers)}: {len(prominences)} found")
    if reading.people == ():
        least = _BYSTANDER * max(prominences)
        return [number for number, own in enumerate(prominences, 1) if own > least][
            :MOST_PERFORMERS
        ]
    if numbers == [1] and not prominences[0] and not reading.people:
        return [1 + prominences.index(max(prominences))]
    return numbers
