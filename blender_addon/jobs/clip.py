"""Does one clip's job, in whichever process has it. It replaces Blender's open scene.

Footage is never read in a process that has Blender in it. On Windows, Blender brings an old Visual
C++ runtime that crashes the detector. A child process reads it instead, while Blender loads here.
"""

import json
import os
import sys
import time
import tomllib
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import SolocapError
from ...core.records import from_plain, to_json
from ..footage.sources import TAKE, files_of, kind_of
from ..system.cleanup import private_folder, remove_abandoned
from ..system.files import check_writable, reading_of, real_path, replacing_all
from ..system.libraries import STDOUT, silenced
from .child import close_kept_child, kept_child
from .failures import explaining
from .job import Job, Outcome, Progress
from .output_cache import any_recipe, digest, look_up, protect, remember
from .worker import perform

if TYPE_CHECKING:
    from ...core.take import Take
    from .staging import Stage

NO_BLENDER = "this needs Blender: install with the extra [blender]"
_MANIFEST = Path(__file__).parents[2] / "blender_manifest.toml"


def run_job(job: Job, progress: Progress) -> Outcome:
    """Whatever goes wrong is in the outcome, so that one clip never stops a batch."""
    started = time.perf_counter()
    try:
        with explaining(job.source):
            outcome = _made_already(job) or _make(job, progress)
    except SolocapError as error:
        outcome = Outcome.failure(job, str(error))
    return replace(outcome, seconds=round(time.perf_counter() - started, 3))


def recipe_of(job: Job) -> str:
    """Everything that the job's files depend on. Inputs count by their bytes, not their place."""
    options = job.options
    with reading_of(job.source):
        inputs = [digest(files_of(job.source))]
    for path in filter(None, (options.rig, options.bone_map)):
        with reading_of(path):
            inputs.append(digest([path]))
    version = tomllib.loads(_MANIFEST.read_text("utf-8"))["version"]
    # Only a take has settings of its own, so only there does it matter which were given.
    given = options.given if kind_of(job.source) == "take" else ()
    chosen = asdict(options) | {"rig": 0, "bone_map": 0, "given": given}
    return json.dumps([version, job.source.stem, inputs, chosen])


def _made_already(job: Job) -> Outcome | None:
    for path in job.files:
        remove_abandoned(real_path(path).parent)
    if job.overwrite or not any(map(os.path.isfile, job.files)):
        return None
    recipe = recipe_of(job)
    for path in job.files:
        protect(path, recipe, overwrite=False)
    if all(map(os.path.isfile, job.files)) and (note := look_up(job.output, recipe)):
        earlier = from_plain(Outcome, json.loads(note))
        return replace(earlier, source=job.source, output=job.output, status="skipped")
    return None


def _make(job: Job, progress: Progress) -> Outcome:
    for path in job.files:
        check_writable(path)
    take, stage = _take_and_stage(job, progress)
    from .pipeline import summarise

    progress("writing", 0.97)
    with reading_of(job.source):
        keying = stage.keying(take, job.output) if stage else job.options.keying
        outcome = summarise(job, take, keying)
        if stage:
            speed = stage.key(take, job.source, keying)
            outcome = replace(outcome, loop_speed=speed if keying.loop else None)
    _write(job, take, stage, outcome)
    return outcome


def _take_and_stage(job: Job, progress: Progress) -> tuple["Take", "Stage | None"]:
    with reading_of(job.source):
        filmed = kind_of(job.source) in ("video", "images")
    child = None
    if filmed and (job.needs_blender or has_blender()):
        child = kept_child(needs_blender=False)
        kept = child.folder.path / f"take{TAKE}"
        child.send("take", Job(job.source, kept, job.options, cores=job.cores))
    try:
        stage = open_stage(job) if job.needs_blender else None
        from .pipeline import read_take, take_of
    except BaseException:
        if child:
            close_kept_child()
        raise
    return read_take(Path(child.wait(progress))) if child else take_of(job, progress), stage


def open_stage(job: Job) -> "Stage":
    """Loads Blender and the job's rig, in place of the open scene."""
    load_blender()
    from .staging import Stage

    stage = Stage(job.options)
    stage.protect_sources(job.files)
    return stage


def _write(job: Job, take: "Take", stage: "Stage | None", outcome: Outcome) -> None:
    """The job's files take their names together, once all of them are complete."""
    from .pipeline import write_take

    def approve(path: Path, partial: Path) -> None:
        remember(partial, recipe, to_json(outcome))
        if path != job.output or not stage:  # so that no later run takes it for an input
            remember(partial, any_recipe(job.source))
        protect(path, recipe, job.overwrite)  # a long job leaves time for a file to appear

    recipe = recipe_of(job)
    with replacing_all(job.files, approve) as partials:
        for path, partial in zip(job.files, partials):
            if path == job.preview:
                with closing(private_folder()) as folder:
                    write_take(take, shown := folder.path / f"take{TAKE}")
                    without_blender("preview", Job(job.source, partial, job.options, take=shown))
            elif stage and path == job.output:
                stage.write(partial)
            else:
                write_take(take, partial)


def without_blender(task: str, job: Job) -> Any:
    """The result of a worker's task that reads footage: from here, unless Blender is loaded."""
    if not has_blender():
        return perform(task, job, lambda *_: None)
    child = kept_child(needs_blender=False)
    child.send(task, job)
    return child.wait()


def has_blender() -> bool:
    return "bpy" in sys.modules


def load_blender() -> None:
    try:
        with silenced(STDOUT):
            import bpy  # noqa: F401
    except ModuleNotFoundError as error:
        raise SolocapError(NO_BLENDER) from error
    except ImportError as error:
        raise SolocapError(
            f"Blender's Python module cannot be loaded ({error}); "
            "install the system libraries that it needs, or install bpy again"
        ) from error
