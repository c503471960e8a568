"""Reads 2D joints that another tool found, from a COCO keypoint file."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SolocapError
from ...core.evidence import HINTS, POINTS, Evidence
from .frame_rates import nearest_standard


def read_coco(path: Path, fps: float | None) -> Evidence:
    """Each image is a frame, in the order of their ids."""
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise SolocapError(f"it is not valid JSON ({error})") from error
    try:
        size, points = _points(document)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise SolocapError(
            "it is not a COCO keypoint file, with images, annotations and named keypoints"
        ) from error
    if fps is None:
        raise SolocapError("a keypoint file has no frame rate; give one with --fps")
    standard = nearest_standard(fps)
    times = np.arange(len(points)) / fps
    return Evidence(
        times,
        points[..., :2],
        points[..., 2],
        np.zeros((len(points), len(POINTS), len(HINTS))),
        np.tile(np.eye(3), (len(points), 1, 1)),
        np.zeros((0, 2, 2)),
        0,
        size,
        standard,
        round(times[-1] * standard) + 1,
    )


def _points(document: Any) -> tuple[tuple[int, int], FloatArray]:
    """The picture's size, and X, Y and confidence (frames, POINTS, 3) of one person."""
    images = sorted(document["images"], key=lambda image: image["id"])
    sizes = {(int(image["width"]), int(image["height"])) for image in images}
    if len(sizes) > 1:
        raise SolocapError("its images differ in size, so they are not the frames of one video")
    names = {kind["id"]: kind.get("keypoints", []) for kind in document["categories"]}
    people = defaultdict(list)
    for annotation in document["annotations"]:
        person = np.zeros((len(POINTS), 3))
        rows = np.array(annotation.get("keypoints", []), float).reshape(-1, 3)
        for name, row in zip(names[annotation["category_id"]], rows):
            if name in POINTS and np.isfinite(row).all() and row[2] > 0:
                # COCO's flags are 1 for a hidden joint and 2 for a visible one; scores end at 1.
                person[POINTS.index(name)] = *row[:2], min(row[2], 1)
        if person.any():
            people[annotation["image_id"]].append(person)

    points, last = np.zeros((len(images), len(POINTS), 3)), None
    for frame, image in enumerate(images):
        if found := people[image["id"]]:
            points[frame] = last = _performer(found, last)
    size = sizes.pop()
    if min(size) <= 0:
        raise SolocapError("its images have no width or height")
    return size, points


def _performer(people: list[FloatArray], last: FloatArray | None) -> FloatArray:
    """The largest person at first, and from then on whoever is nearest to them."""

    def seen(person: FloatArray) -> FloatArray:
        return person[person[:, 2] > 0, :2]

    if last is None:
        return max(people, key=lambda person: np.ptp(seen(person), axis=0).sum())
    return min(people, key=lambda person: np.hypot(*(seen(person).mean(0) - seen(last).mean(0))))
