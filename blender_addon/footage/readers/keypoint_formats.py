"""Parses other tools' keypoint files: COCO, OpenPose, AlphaPose and MMPose."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import numpy as np

from ....core.errors import SolocapError
from ....core.evidence.keypoints import KEYPOINTS
from ....core.geometry.arrays import FloatArray
from ..sources import frame_numbers, is_one_frame, natural_order


def _names(text: str) -> tuple[str, ...]:
    sides = {"l.": "left_", "r.": "right_"}
    return tuple(sides.get(word[:2], word[:2]) + word[2:] for word in text.split())


_COCO = _names(
    "nose l.eye r.eye l.ear r.ear l.shoulder r.shoulder l.elbow r.elbow l.wrist r.wrist "
    "l.hip r.hip l.knee r.knee l.ankle r.ankle"
)
_HALPE = _COCO + _names("_ _ _ l.toe r.toe _ _ l.heel r.heel")
FEET = _names("l.toe _ l.heel r.toe _ r.heel")
HANDS = tuple(_names(f"_ _ _ {s}.thumb _ {s}.index {'_ ' * 11} {s}.pinky _ _ _") for s in "lr")
_FACE_AND_HANDS = ("_",) * 68 + HANDS[0] + HANDS[1]
_OPENPOSE_ARMS = "nose _ r.shoulder r.elbow r.wrist l.shoulder l.elbow l.wrist"
_OPENPOSE_REST = "r.hip r.knee r.ankle l.hip l.knee l.ankle r.eye l.eye r.ear l.ear"

BY_COUNT = {
    17: _COCO,
    18: _names(f"{_OPENPOSE_ARMS} {_OPENPOSE_REST}"),
    23: _COCO + FEET,
    25: _names(f"{_OPENPOSE_ARMS} _ {_OPENPOSE_REST}") + FEET,
    26: _HALPE,
    133: _COCO + FEET + _FACE_AND_HANDS,
    136: _HALPE + _FACE_AND_HANDS,
}
# Other tools' names for our points, after the side.
SYNONYMS = {
    "big_toe": "toe",
    "foot": "ankle",
    "thumb3": "thumb",
    "forefinger1": "index",
    "pinky_finger1": "pinky",
}

_LARGEST_MB = 500
_FORMATS = "COCO, OpenPose, AlphaPose or MMPose JSON"
_INDEX = {name: index for index, name in enumerate(KEYPOINTS.names)}
_INDEX |= {
    f"{side}_{theirs}": _INDEX[f"{side}_{ours}"]
    for side in ("left", "right")
    for theirs, ours in SYNONYMS.items()
}
_FURTHEST = 1e6  # pixels
_T = TypeVar("_T")


@dataclass(frozen=True)
class Annotations:
    """The people in each frame of a keypoint file, and the image size if it states one."""

    people: dict[int, list[FloatArray]]  # by frame; each is x, y and confidence (KEYPOINTS, 3)
    size: tuple[int, int] | None = None


def read_annotations(files: Sequence[Path]) -> Annotations:
    """Parses one clip's file, or several files that hold a frame each."""
    if sum(path.stat().st_size for path in files) > _LARGEST_MB * 1e6:
        raise SolocapError(f"it is larger than {_LARGEST_MB} MB")
    if files[0].suffix.lower() == ".csv":
        raise SolocapError(_why_not_csv(files[0]))
    if len(files) == 1:
        return _parsed(files[0], _clip)
    people = {}
    for path in files:
        try:
            people[path.name] = _parsed(path, _frame)
        except SolocapError as error:
            raise SolocapError(f"{path.name}: {error}") from error
    return _by_name(people)


def _parsed(path: Path, read: Callable[[Any], _T]) -> _T:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SolocapError(f"it is not valid JSON ({error})") from error
    try:
        return read(document)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise SolocapError(f"it is not a keypoint file that Solocap reads: {_FORMATS}") from error


def _clip(document: Any) -> Annotations:
    if is_one_frame(document):
        return Annotations({0: _frame(document)})
    if isinstance(document, dict):
        if "annotations" in document:
            return _coco(document)
        if "instance_info" in document:
            return _mmpose(document["instance_info"], _mmpose_names(document))
        # AlphaPose's imitations of OpenPose have each frame under its image's name.
        return _by_name({image: _openpose(frame) for image, frame in document.items()})
    if isinstance(document[0], list):  # MMPose's predictions: a list of people for each image
        return Annotations(dict(enumerate(map(_frame, document))))
    return _mmpose(document, ()) if "instances" in document[0] else _alphapose(document)


def _frame(document: Any) -> list[FloatArray]:
    """Returns the people in one image."""
    if isinstance(document, list):
        return _instances(document, ())
    if "instance_info" in document:
        return _instances(document["instance_info"], _mmpose_names(document))
    return _openpose(document)


def _by_name(people: dict[str, list[FloatArray]]) -> Annotations:
    """Orders and times frames by the numbers in their names, or else one after the other."""
    names = sorted(people, key=natural_order)
    numbers = frame_numbers(names)
    stems = {PureWindowsPath(name).stem.lstrip("0") for name in names}
    if numbers is None and len(stems) < len(names):
        raise SolocapError("two of its images have the same name, so they are not of one video")
    return Annotations(dict(zip(numbers or range(len(names)), map(people.__getitem__, names))))


def _why_not_csv(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.reader(file.read(50_000).splitlines()[:4]))
    parts = next((dict.fromkeys(row[1:]) for row in rows if row[:1] == ["bodyparts"]), None)
    if parts and not _human(list(parts)):
        return _not_human(list(parts))
    return f"a CSV file cannot be read; keypoints must be {_FORMATS}"


def _human(names: Sequence[str]) -> bool:
    """Whether the names are of a person's points. Animal layouts share some of them."""
    limbs = {_INDEX.get(name, 99) for name in names} & set(range(12))
    return len(limbs) >= 4 and not any(re.search("tail|paw|hoof", name.lower()) for name in names)


def _not_human(names: Sequence[str]) -> str:
    return f"its points are not a human body's: {', '.join(names[:30]):.150}"


def _person(values: Any, names: Sequence[str] = ()) -> FloatArray:
    """Converts x, y and score to our layout. Without `names`, their number tells theirs."""
    rows, person = np.array(values, float).reshape(-1, 3), np.zeros((len(KEYPOINTS), 3))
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
    if "bodies" in document:  # its earliest form
        return [_person(each["joints"]) for each in document["bodies"]]
    return [
        _person(each["pose_keypoints_2d" if "pose_keypoints_2d" in each else "pose_keypoints"])
        + _person(each.get("hand_left_keypoints_2d", []), HANDS[0])
        + _person(each.get("hand_right_keypoints_2d", []), HANDS[1])
        for each in document["people"]
    ]


def _coco(document: Any) -> Annotations:
    """Parses COCO annotations. Ids are often arbitrary, so they number the frames only last."""
    images = document["images"]
    sizes = {(int(image.get("width", 0)), int(image.get("height", 0))) for image in images}
    if len(sizes) > 1:
        raise SolocapError("its images differ in size, so they are not the frames of one video")
    names = {kind["id"]: kind.get("keypoints", []) for kind in document.get("categories", [])}
    people: dict[str, list[FloatArray]] = {str(image["id"]): [] for image in images}
    if len(people) < len(images):
        raise SolocapError("two of its images have the same id")
    for kind in names.values():
        _named(kind)
    for each in document["annotations"]:
        if str(each["image_id"]) in people:
            person = _person(each.get("keypoints", []), names.get(each.get("category_id"), ()))
            for part, layout in zip(("foot", "lefthand", "righthand"), (FEET, *HANDS)):
                person = np.where(
                    person[:, 2:] > 0, person, _person(each.get(f"{part}_kpts", []), layout)
                )
            people[str(each["image_id"])].append(person)
    size = sizes.pop()
    annotations = _by_name(dict(zip(_coco_names(images), people.values())))
    return replace(annotations, size=size if min(size) > 0 else None)


def _coco_names(images: Any) -> list[str]:
    """Returns the images' names, from the first field that gives each its own number."""
    for field in ("file_name", "frame_id"):
        names = [str(image.get(field, "")) for image in images]
        if len(set(names)) == len(names) and all(re.search("[0-9]", name) for name in names):
            return names
    return [str(image["id"]) for image in images]


def _alphapose(results: Any) -> Annotations:
    """Parses AlphaPose's or COCO's results, where a frame with nobody in it has no entry."""
    by_image = defaultdict(list)
    for each in results:
        by_image[str(each["image_id"])].append(_person(each["keypoints"]))
    return _by_name(by_image)


def _mmpose_names(document: Any) -> Sequence[str]:
    numbered = document["meta_info"].get("keypoint_id2name", {})
    return _named([numbered[key] for key in sorted(numbered, key=int)])


def _mmpose(frames: Any, names: Sequence[str]) -> Annotations:
    people = {int(frame["frame_id"]): _instances(frame["instances"], names) for frame in frames}
    if len(people) < len(frames):
        raise SolocapError("two of its frames have the same frame_id, so they are not of one video")
    return Annotations(people)


def _instances(instances: Any, names: Sequence[str]) -> list[FloatArray]:
    """Returns MMPose's people in one image."""
    if any(np.shape(each["keypoints"])[-1] == 3 for each in instances):
        raise SolocapError("it holds 3D points; Solocap needs the 2D ones, in pixels")
    return [
        _person(np.column_stack([each["keypoints"], each["keypoint_scores"]]), names)
        for each in instances
    ]
