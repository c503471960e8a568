"""Remembers what each written file was made from, so that a batch can go on where it stopped.

An entry is named by the hash of a file's bytes and its recipe, which is its inputs and options. A
file that was changed since, or that came from other footage or settings, has none.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from ...core.errors import SolocapError
from ..system.files import replacing, writing_of

REPORT_RECIPE = "report"


def digest(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def any_recipe(source: Path) -> str:
    """Returns the key for whatever was made from an input of this name, with any options."""
    return json.dumps(["made from", source.name])


def _place(path: Path, recipe: str) -> Path:
    name = hashlib.sha256((digest([path]) + recipe).encode()).hexdigest()
    return user_cache_path("solocap") / "receipts" / name


def look_up(path: Path, recipe: str) -> str | None:
    """Returns the note that came with the file, if it was made by this recipe."""
    try:
        return _place(path, recipe).read_text("utf-8") if path.is_file() else None
    except OSError:
        return None


def remember(path: Path, recipe: str, note: str = "") -> None:
    """Records how a file was made. If that fails, a second run only asks for --overwrite."""
    with suppress(OSError, SolocapError), replacing(_place(path, recipe)) as partial:
        partial.write_text(note, "utf-8")


def protect(path: Path, recipe: str | None, overwrite: bool) -> None:
    """Refuses to replace a file unasked, unless this recipe made it."""
    with writing_of(path):
        if path.is_file() and not overwrite and not (recipe and look_up(path, recipe) is not None):
            raise SolocapError(f"{path} exists; add --overwrite to replace it")
