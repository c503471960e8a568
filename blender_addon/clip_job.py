"""Does one clip's job, in whichever process has it. It replaces Blender's open scene."""

import json
import tempfile
import time
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

from ..core import take_file
from ..core.errors import SolocapError
from ..core.records import from_plain, to_json
from ..core.retarget.arrange import arrange
from ..core.take import Take
from .files import reading_of
from .jobs import Job, Outcome
from .pipeline import Progress, capture
from .quiet import STDOUT, silenced
from .receipts import digest, making, protect, receipt
from .sources import TAKE, files_of
from .summary import summarise

_MANIFEST = Path(__file__).parents[1] / "blender_manifest.toml"


def run_job(job: Job, progress: Progress) -> Outcome:
    """Whatever goes wrong is in the outcome, so that one clip never stops a batch."""
    started = time.perf_counter()
    try:
        outcome = _made_already(job) or _make(job, progress)
    except SolocapError as error:
        outcome = Outcome(job.source, job.output, "failed", str(error))
    except MemoryError:
        outcome = Outcome(job.source, job.output, "failed", f"{job.source}: out of memory; trim it")
    except Exception as error:
        outcome = Outcome(
            job.source, job.output, "failed", f"{job.source}: a fault in Solocap ({error!r})"
        )
    return replace(outcome, seconds=round(time.perf_counter() - started, 3))


def recipe_of(job: Job) -> str:
    """Everything that the job's files depend on. Inputs count by their bytes, not their place."""
    options = job.options
    with reading_of(job.source):
        inputs = digest([*files_of(job.source), *filter(None, (options.rig, options.bone_map))])
    version = tomllib.loads(_MANIFEST.read_text("utf-8"))["version"]
    return json.dumps(
        [version, job.source.stem, inputs, asdict(options) | {"rig": 0, "bone_map": 0}]
    )


def _made_already(job: Job) -> Outcome | None:
    recipe = recipe_of(job) if not job.overwrite and any(map(Path.exists, job.files)) else None
    for path in job.files:
        protect(path, recipe, job.overwrite)
    if recipe and all(map(Path.exists, job.files)) and (note := receipt(job.output, recipe)):
        earlier = from_plain(Outcome, json.loads(note))
        return replace(earlier, source=job.source, output=job.output, status="skipped")
    return None


def _check_writable(path: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=next(p for p in path.absolute().parents if p.exists())).close()
    except OSError as error:
        raise SolocapError(f"cannot write {path}: {error.strerror}") from error


def _make(job: Job, progress: Progress) -> Outcome:
    options, stage = job.options, None
    for path in job.files:
        _check_writable(path)
    if job.output.suffix.lower() != TAKE:
        try:
            with silenced(STDOUT):
                from .scene.staging import Stage
        except ImportError as error:
            raise SolocapError(f"Blender's Python module cannot be loaded: {error}") from error
        stage = Stage(options)

    take = capture(job.source, options.reading, options.settings, progress, job.cores)
    progress("writing", 0.97)
    recipe = recipe_of(job)
    if job.take:
        _keep(take, job.take, recipe, job.overwrite)
    if job.preview:
        from .preview import write_preview

        with making(job.preview, recipe, job.overwrite) as partial:
            write_preview(take, job.source, options.reading.fps, partial)
    with reading_of(job.source):
        keying = stage.keying(take, job.output) if stage else options.keying
        outcome = summarise(job, take, arrange(take, keying), keying)
        if stage:
            speed = stage.key(take, job.source, keying)
            outcome = replace(outcome, loop_speed=speed if keying.loop else None)
    if stage:
        with making(job.output, recipe, job.overwrite, to_json(outcome)) as partial:
            stage.write(partial, job.source.stem)
    else:
        _keep(take, job.output, recipe, job.overwrite, to_json(outcome))
    return outcome


def _keep(take: Take, path: Path, recipe: str, overwrite: bool, note: str = "") -> None:
    with making(path, recipe, overwrite, note) as partial:
        partial.write_bytes(take_file.dump(take))
