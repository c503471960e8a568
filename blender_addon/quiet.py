"""Keeps the chatter of compiled libraries out of the user's terminal."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

STDOUT, STDERR = 1, 2


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """They write to the file descriptor itself, which `contextlib.redirect_stdout` cannot reach.

    What Blender's add-ons print is dropped too, since the stream may not take a path's letters.
    """
    sys.stdout.flush()
    kept = os.dup(descriptor)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        with redirect_stdout(io.StringIO()) if descriptor == STDOUT else nullcontext():
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, descriptor)
        os.close(kept)
