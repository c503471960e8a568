"""Remembers what each written file was made from, so that a batch can go on where it stopped.

A receipt is named by the hash of a file's bytes and its recipe. A file that was changed since, or
that came from other footage or settings, has none.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from ..core.errors import SolocapError
from .files import replacing


def digest(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _place(path: Path, recipe: str) -> Path:
    name = hashlib.sha256((digest([path]) + recipe).encode()).hexdigest()
    return user_cache_path("solocap") / "receipts" / name


def receipt(path: Path, recipe: str) -> str | None:
    """The note that came with the file, if it was made by this recipe."""
    try:
        return _place(path, recipe).read_text("utf-8")
    except OSError:
        return None


def give_receipt(path: Path, recipe: str, note: str) -> None:
    """Failing is no error: without one, a second run only asks for --overwrite."""
    with suppress(OSError, SolocapError), replacing(_place(path, recipe)) as partial:
        partial.write_text(note, "utf-8")


def protect(path: Path, recipe: str | None, overwrite: bool) -> None:
    """Refuses to replace a file unasked, unless this recipe made it."""
    if path.is_dir():
        raise SolocapError(f"{path} is a folder")
    if path.exists() and not overwrite and not (recipe and receipt(path, recipe) is not None):
        raise SolocapError(f"{path} exists; add --overwrite to replace it")


@contextmanager
def making(path: Path, recipe: str, overwrite: bool, note: str = "") -> Iterator[Path]:
    """`files.replacing`, with the receipt in place before the file is."""
    with replacing(path) as partial:
        try:
            yield partial
        except SolocapError as error:
            raise SolocapError(str(error).replace(str(partial), str(path))) from error
        protect(path, recipe, overwrite)  # a long job leaves time for a file to appear
        give_receipt(partial, recipe, note)
