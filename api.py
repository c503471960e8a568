"""Solocap for scripts. `docs/command.md` describes it."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .blender_addon.jobs.batch import run_batch
from .blender_addon.jobs.job import Options, Outcome
from .blender_addon.jobs.planning import plan
from .blender_addon.system.cleanup import handling_signals
from .blender_addon.system.files import readable
from .core.errors import SolocapError
from .core.storage.records import checked

if TYPE_CHECKING:
    from .core.take.take import Take

__all__ = ["Outcome", "SolocapError", "capture", "read_take"]
_Name = str | os.PathLike[str]


def capture(
    inputs: _Name | Iterable[_Name],
    output: _Name,
    *,
    format: str | None = None,
    overwrite: bool = False,
    keep_takes: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Outcome]:
    """Captures as `solocap capture` does, and returns each clip's outcomes, one a performer.

    The work is done in other processes, so a Blender scene that is open stays as it is.
    """
    if isinstance(inputs, str | bytes | os.PathLike) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    paths = [checked("an input", Path, each) for each in inputs]
    checked("output", Path, output)
    planned = plan(
        paths,
        os.fspath(output),
        Options.of(**options),
        checked("format", str | None, format),
        checked("overwrite", bool, overwrite),
        checked("keep_takes", bool, keep_takes),
        warn=lambda message: logging.getLogger("solocap").warning("%s", readable(message)),
    )
    workers, address = (
        checked("jobs", int | None, jobs),
        checked("scheduler", str | None, scheduler),
    )
    with handling_signals():
        finished = run_batch(planned, workers, address, False, lambda *_: None)
        done = {job.output: outcomes for job, outcomes in finished}
    return [outcome for job in planned for outcome in done[job.output]]


def read_take(path: _Name) -> "Take":
    from .blender_addon.jobs import pipeline

    return pipeline.read_take(checked("path", Path, path))
