"""What kind of input a path is. A folder of numbered frames is one input."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

VIDEOS = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mts",
    ".m2ts",
    ".ts",
    ".mpg",
    ".mpeg",
    ".mxf",
    ".wmv",
    ".flv",
    ".3gp",
    ".ogv",
    ".gif",
)
IMAGES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
KEYPOINTS, TAKE = (".json", ".csv"), ".solocap"
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


def frame_numbers(names: Sequence[str]) -> list[int]:
    """From 0, of names in order. One that is missing leaves a gap; steps of ten are no gaps."""
    numbers = [int(found[2]) if (found := _NUMBERED.fullmatch(Path(n).stem)) else 0 for n in names]
    step = min((b - a for a, b in pairwise(numbers)), default=1)
    if step <= 0:
        return list(range(len(names)))
    return [(number - numbers[0]) // step for number in numbers]


def natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def listing(folder: Path) -> list[Path]:
    """Without what file managers leave behind."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(shown, key=lambda path: natural_order(path.name))


def sequence_in(folder: Path) -> list[Path]:
    """Its images or OpenPose files, if they differ only in a number and no other input is there."""
    files = [p for p in listing(folder) if p.suffix.lower() in (*VIDEOS, *IMAGES, ".json", TAKE)]
    frames = [p for p in files if p.suffix.lower() in IMAGES or p.name.endswith("_keypoints.json")]
    found = [_NUMBERED.fullmatch(path.stem) for path in frames]
    patterns = {each and (each[1], each[3], path.suffix) for each, path in zip(found, frames)}
    return frames if len(files) == len(frames) > 1 and len(patterns) == 1 and all(found) else []


def kind_of(source: Path) -> str:
    """One of video, images, keypoints and take."""
    suffix = (sequence_in(source) or [source])[0].suffix if source.is_dir() else source.suffix
    kinds = dict.fromkeys(IMAGES, "images") | dict.fromkeys(KEYPOINTS, "keypoints") | {TAKE: "take"}
    return kinds.get(suffix.lower(), "video")


def files_of(source: Path) -> list[Path]:
    return (sequence_in(source) or [source]) if source.is_dir() else [source]
