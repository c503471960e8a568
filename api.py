"""Solocap for scripts. `docs/command.md` describes it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .blender_addon.batch import run_batch
from .blender_addon.files import reading_of
from .blender_addon.jobs import Options, Outcome
from .blender_addon.planning import plan
from .core.errors import SolocapError

if TYPE_CHECKING:
    from .core.take import Take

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
    """As `solocap capture`, with an outcome for each clip in the order of the inputs.

    The work is done in other processes, so a Blender scene that is open stays as it is.
    """
    paths = [Path(each) for each in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    planned = plan(paths, os.fspath(output), Options.of(**options), format, overwrite, keep_takes)
    done = {
        each.output: each for each in run_batch(planned, jobs, scheduler, False, lambda *_: None)
    }
    return [done[job.output] for job in planned]


def read_take(path: _Name) -> "Take":
    from .core import take_file

    with reading_of(Path(path)):
        return take_file.load(Path(path).read_bytes())
