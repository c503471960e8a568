"""Portraits of the people in some footage, to choose the performer by."""

from pathlib import Path

from ..core.errors import SolocapError
from ..core.settings import Reading
from .files import reading_of, replacing
from .sources import kind_of


def write_portraits(source: Path, reading: Reading, folder: Path) -> list[Path]:
    """`person_1.png` is the most prominent."""
    import cv2

    from .footage.cast import NOBODY, find_cast
    from .footage.opening import open_footage
    from .footage.watching import detector

    with reading_of(source):
        if kind_of(source) not in ("video", "images"):
            raise SolocapError("it has no pictures; its people are numbered by their size")
        footage = open_footage(source, reading.fps)
        cast = find_cast(detector(), footage, reading.at(footage.fps).trim)
        if not cast:
            raise SolocapError(NOBODY)
    paths = [folder / f"person_{number}.png" for number in range(1, len(cast) + 1)]
    for person, path in zip(cast, paths):
        with replacing(path) as partial:
            partial.write_bytes(
                cv2.imencode(".png", person.appearances[0].portrait[..., ::-1])[1].tobytes()
            )
    return paths
