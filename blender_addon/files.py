"""Reading files with errors that name them, and writing so that no final name holds half a file."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import SolocapError


@contextmanager
def reading_of(path: Path) -> Iterator[None]:
    """Whatever goes wrong in the block is said of `path`."""
    try:
        if not path.stat().st_size and not path.is_dir():
            raise SolocapError("the file is empty")
        yield
    except OSError as error:
        raise SolocapError(f"{path}: {error.strerror}") from error
    except SolocapError as error:
        raise SolocapError(f"{path}: {error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block succeeds."""
    prefix = f".solocap-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}-"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in path.parent.glob(prefix + "*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as folder:
            partial = Path(folder) / path.name
            yield partial
            # Unsynced, a power cut could leave the name without the bytes.
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise SolocapError(f"cannot write {path}: {error.strerror}") from error
