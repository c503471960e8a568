"""The people in other tools' keypoint files: COCO, OpenPose, AlphaPose and MMPose."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SolocapError
from ...core.evidence import POINTS
from ..sources import frame_numbers, natural_order
from .keypoint_layouts import BY_COUNT, FEET, HANDS, SYNONYMS

_LARGEST_MB = 500
_FORMATS = "COCO, OpenPose, AlphaPose or MMPose JSON"
_INDEX = {name: index for index, name in enumerate(POINTS)}
_INDEX |= {
    f"{side}_{theirs}": _INDEX[f"{side}_{ours}"]
    for side in ("left", "right")
    for theirs, ours in SYNONYMS.items()
}
_FURTHEST = 1e6  # pixels


@dataclass(frozen=True)
class Sheet:
    people: dict[int, list[FloatArray]]  # by frame; each is x, y and confidence (POINTS, 3)
    size: tuple[int, int] | None = None


def read_sheet(files: Sequence[Path]) -> Sheet:
    """Several files are the frames of one OpenPose run."""
    if sum(path.stat().st_size for path in files) > _LARGEST_MB * 1e6:
        raise SolocapError(f"it is larger than {_LARGEST_MB} MB")
    if files[0].suffix.lower() == ".csv":
        raise SolocapError(_why_not_csv(files[0]))
    try:
        documents = [json.loads(path.read_bytes()) for path in files]
    except (ValueError, RecursionError) as error:
        raise SolocapError(f"it is not valid JSON ({error})") from error
    try:
        if "people" in (first := documents[0]):
            return Sheet(
                dict(zip(frame_numbers([f.name for f in files]), map(_openpose, documents)))
            )
        if "annotations" in first:
            return _coco(first)
        if "instance_info" in first:
            return _mmpose(first["instance_info"], first["meta_info"].get("keypoint_id2name", {}))
        return _mmpose(first, {}) if "instances" in first[0] else _alphapose(first)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise SolocapError(f"it is not a keypoint file that Solocap reads: {_FORMATS}") from error


def _why_not_csv(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.reader(file.read(50_000).splitlines()[:4]))
    parts = next((dict.fromkeys(row[1:]) for row in rows if row[:1] == ["bodyparts"]), None)
    if parts and not _human(list(parts)):
        return _not_human(list(parts))
    return f"a CSV file cannot be read; keypoints must be {_FORMATS}"


def _human(names: Sequence[str]) -> bool:
    """Animal layouts share some of a person's names."""
    limbs = {_INDEX.get(name, 99) for name in names} & set(range(12))
    return len(limbs) >= 4 and not any(re.search("tail|paw|hoof", name.lower()) for name in names)


def _not_human(names: Sequence[str]) -> str:
    return f"its points are not a human body's: {', '.join(names[:30]):.150}"


def _person(values: Any, names: Sequence[str] = ()) -> FloatArray:
    """Without `names`, their number tells the layout."""
    rows, person = np.array(values, float).reshape(-1, 3), np.zeros((len(POINTS), 3))
    if len(rows) and not names and len(rows) not in BY_COUNT:
        known = ", ".join(map(str, BY_COUNT))
        raise SolocapError(f"it has {len(rows)} unnamed points; the known layouts have {known}")
    for name, row in zip(names or BY_COUNT.get(len(rows), ()), rows):
        if name in _INDEX and row[2] > 0 and (abs(row) < _FURTHEST).all() and row[:2].any():
            # COCO's flags are 1 for a hidden joint and 2 for a visible one; scores end at 1.
            person[_INDEX[name]] = *row[:2], min(row[2], 1)
    return person


def _named(names: Sequence[str]) -> Sequence[str]:
    if names and not _human(names):
        raise SolocapError(_not_human(names))
    return names


def _openpose(document: Any) -> list[FloatArray]:
    return [
        _person(each["pose_keypoints_2d" if "pose_keypoints_2d" in each else "pose_keypoints"])
        + _person(each.get("hand_left_keypoints_2d", []), HANDS[0])
        + _person(each.get("hand_right_keypoints_2d", []), HANDS[1])
        for each in document["people"]
    ]


def _coco(document: Any) -> Sheet:
    """Each image is a frame, in the order of their ids."""
    images = sorted(document["images"], key=lambda image: natural_order(str(image["id"])))
    sizes = {(int(image.get("width", 0)), int(image.get("height", 0))) for image in images}
    if len(sizes) > 1:
        raise SolocapError("its images differ in size, so they are not the frames of one video")
    names = {kind["id"]: kind.get("keypoints", []) for kind in document.get("categories", [])}
    frames = {image["id"]: frame for frame, image in enumerate(images)}
    people: dict[int, list[FloatArray]] = {frame: [] for frame in frames.values()}
    for kind in names.values():
        _named(kind)
    for each in document["annotations"]:
        if each["image_id"] in frames:
            person = _person(each.get("keypoints", []), names.get(each.get("category_id"), ()))
            for part, layout in zip(("foot", "lefthand", "righthand"), (FEET, *HANDS)):
                person = np.where(
                    person[:, 2:] > 0, person, _person(each.get(f"{part}_kpts", []), layout)
                )
            people[frames[each["image_id"]]].append(person)
    size = sizes.pop()
    return Sheet(people, size if min(size) > 0 else None)


def _alphapose(results: Any) -> Sheet:
    """Also COCO's results format. A frame with nobody in it has no entry."""
    by_image = defaultdict(list)
    for each in results:
        by_image[str(each["image_id"])].append(_person(each["keypoints"]))
    images = sorted(by_image, key=natural_order)
    return Sheet({frame: by_image[image] for frame, image in zip(frame_numbers(images), images)})


def _mmpose(frames: Any, numbered: dict[str, str]) -> Sheet:
    names = _named([numbered[key] for key in sorted(numbered, key=int)])
    if "instances" not in frames[0]:  # of one image
        frames = [{"frame_id": 0, "instances": frames}]
    people: dict[int, list[FloatArray]] = {}
    for frame in frames:
        found = people[int(frame["frame_id"])] = []
        for each in frame["instances"]:
            if np.shape(each["keypoints"])[-1] == 3:
                raise SolocapError("it holds 3D points; Solocap needs the 2D ones, in pixels")
            found.append(
                _person(np.column_stack([each["keypoints"], each["keypoint_scores"]]), names)
            )
    return Sheet(people)
