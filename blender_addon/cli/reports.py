"""Tells the user how a batch went: in lines on the terminal, and in a JSON report."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from ...core.storage.records import to_json
from ..jobs.job import Outcome
from ..jobs.output_cache import REPORT_RECIPE, protect, remember
from ..system import cleanup
from ..system.files import check_writable, readable, replacing_all, writing_of
from ..system.libraries import STDERR

REPORT_VERSION = 1


def say(line: str, stream: TextIO) -> None:
    """Prints it above the progress bar, in whatever letters the stream can take."""
    encoding = stream.encoding or "utf-8"
    tqdm.write(readable(line).encode(encoding, "backslashreplace").decode(encoding), stream)
    stream.flush()


def warn(message: str) -> None:
    say(f"solocap: {message}", sys.stderr)


@contextmanager
def counting(outcomes: list[Outcome], total: int) -> Iterator[None]:
    """Has a batch say how far it got, if a signal stops it."""

    def announce() -> None:
        done = len({outcome.source for outcome in outcomes if not outcome.error})
        line = f"solocap: stopped with {done} of {total} clips done; run it again to go on\n"
        os.write(STDERR, line.encode())  # the signal may have come in the middle of a print

    if total > 1:
        cleanup.register(announce)
    try:
        yield
    finally:
        cleanup.unregister(announce)


def check_report(path: Path, overwrite: bool) -> None:
    """Refuses a report that cannot be written. An earlier report may be replaced."""
    protect(path, REPORT_RECIPE, overwrite)
    check_writable(path)


def write_report(outcomes: Sequence[Outcome], path: Path, overwrite: bool) -> None:
    def approve(path: Path, written: Path) -> None:
        remember(written, REPORT_RECIPE)
        protect(path, REPORT_RECIPE, overwrite)

    clips = sorted(outcomes, key=lambda outcome: (-outcome.severity, outcome.source))
    with replacing_all([path], approve) as (written,), writing_of(path):
        written.write_text(to_json({"version": REPORT_VERSION, "clips": clips}, indent=2) + "\n")
