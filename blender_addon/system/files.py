"""Reads files with errors that name them, and replaces files atomically."""

import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from ...core.errors import SolocapError
from .cleanup import TemporaryFolder
from .integrity import is_complete


def readable(text: str) -> str:
    """Replaces each undecodable byte of a file name with U+FFFD, for Blender or a terminal."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def real_path(path: Path) -> Path:
    """Resolves symbolic links. `Path.resolve` raises for a loop of them before Python 3.13."""
    return Path(os.path.realpath(path))


def identity(path: Path) -> Hashable:
    """Returns a key that is equal for all names of one file, across links and letter case."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    # A file that is yet to be made may lie on a file system that ignores case.
    return unicodedata.normalize("NFC", str(real_path(path))).casefold()


@contextmanager
def reading_of(path: Path) -> Iterator[None]:
    """Adds `path` to the message of any error in the block."""
    try:
        if not path.stat().st_size and not path.is_dir():
            raise SolocapError("the file is empty")
        yield
    except OSError as error:
        raise SolocapError(f"{path}: {error.strerror}") from error
    except SolocapError as error:
        raise SolocapError(f"{path}: {error}") from error


@contextmanager
def writing_of(path: Path) -> Iterator[None]:
    """Reports the system's errors in the block as failures to write `path`."""
    try:
        yield
    except OSError as error:
        raise SolocapError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: Path) -> None:
    """Raises what `replacing` would for this place, so that no work is done in vain."""
    with writing_of(path):
        TemporaryFolder(next(p for p in _target(path).parents if p.exists() or not p.name)).close()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a temporary path, which becomes `path` if the block leaves a complete file there.

    A symbolic link stays, and the file that it leads to is replaced. That keeps its permissions.
    """
    with replacing_all([path]) as (partial,), writing_of(path):
        yield partial


@contextmanager
def replacing_all(
    paths: Sequence[Path], approve: Callable[[Path, Path], None] = lambda *_: None
) -> Iterator[list[Path]]:
    """Is `replacing` for files that belong together: none is replaced until all are complete.

    `approve` is called at the last moment with each path and its new file, and may raise.
    """
    with ExitStack() as folders:
        targets, partials = [], []
        for path in paths:
            with writing_of(path):
                targets.append(target := _target(path))
                target.parent.mkdir(parents=True, exist_ok=True)
                folder = folders.enter_context(closing(TemporaryFolder(target.parent)))
                # A short and plain name, since not every exporter can take a user's.
                partials.append(folder.path / f"new{path.suffix}")
        try:
            yield partials
        except SolocapError as error:
            message = str(error)
            for path, partial in zip(paths, partials):
                message = message.replace(str(partial), str(path))
            raise SolocapError(message) from error
        for path, partial, target in zip(paths, partials, targets):
            with writing_of(path):
                _finish(partial, target)
        for path, partial in zip(paths, partials):
            approve(path, partial)
        for done, (path, partial, target) in enumerate(zip(paths, partials, targets)):
            try:
                partial.replace(target)
            except OSError as error:  # as when a program on Windows has the old file open
                written = "".join(f"; {each} was written" for each in paths[:done])
                raise SolocapError(f"cannot write {path}: {error.strerror}{written}") from error


def _target(path: Path) -> Path:
    """Returns the file that writing to `path` replaces."""
    target = real_path(path)
    if os.path.lexists(target):
        if not target.is_file():
            raise OSError("it is a folder" if target.is_dir() else "it is not a regular file")
        if not os.access(target, os.W_OK):
            raise OSError("it is read-only")
    return target


def _finish(partial: Path, target: Path) -> None:
    # Unsynced, a power cut could leave the name without the bytes.
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    if not is_complete(partial):
        raise OSError("it came out incomplete; the disk may be full")
    with suppress(OSError):  # there may be no old file, and not every file system has permissions
        shutil.copymode(target, partial)
        if sys.platform != "win32":
            old = target.stat()
            os.chown(partial, -1, old.st_gid)
            os.chown(partial, old.st_uid, -1)
