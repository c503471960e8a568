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
from ...core.storage.records import from_plain, to_json
from ..footage.sources import FACE_CURVES, TAKE, files_of, kind_of
from ..scene.godot_file import write_import_settings
from ..system.cleanup import private_folder, remove_abandoned
from ..system.files import check_writable, reading_of, real_path, replacing_all
from ..system.libraries import STDOUT, silenced
from .child import close_kept_child, kept_child
from .job import Job, Outcome, Progress, explaining
from .output_cache import any_recipe, digest, look_up, protect, remember
from .worker import perform

if TYPE_CHECKING:
    from ...core.take.take import Take
    from .output_scene import OutputScene

NO_BLENDER = "this needs Blender: install with the extra [blender]"
_MANIFEST = Path(__file__).parents[2] / "blender_manifest.toml"


def run_job(job: Job, progress: Progress) -> Outcome:
    """Runs one job. Any error goes into the outcome, so that one clip never stops a batch."""
    started = time.perf_counter()
    try:
        with explaining(job.source):
            outcome = _made_already(job) or _make(job, progress)
    except SolocapError as error:
        outcome = Outcome.failure(job, str(error))
    return replace(outcome, seconds=round(time.perf_counter() - started, 3))


def recipe_of(job: Job) -> str:
    """Returns the job's cache key: the version, the options, and the hashes of its inputs."""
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
    take, scene = _take_and_scene(job, progress)
    from .pipeline import summarise

    progress("writing", 0.97)
    with reading_of(job.source):
        keying = scene.keying(take, job.output) if scene else job.options.keying
        outcome = summarise(job, take, keying)
        if scene:
            keyed = scene.key(take, job.source, keying)
            outcome = replace(outcome, loop_speed=keyed.speed if keying.loop else None)
            outcome = outcome.with_warning(keyed.left_out)
    return _write(job, take, scene, outcome.with_warning(_unused_rate(job, take)))


def _unused_rate(job: Job, take: "Take") -> str:
    """Returns a warning if --fps differs from the rate of an input that has its own."""
    given, own = job.options.reading.fps, take.timeline.fps
    if not given or kind_of(job.source) not in ("video", "take") or abs(given / own - 1) < 0.02:
        return ""
    return (
        f"it has its own rate of {own:.5g} fps, so --fps was not used; "
        "give --output-fps for the keys, or --slow-motion for the speed"
    )


def _take_and_scene(job: Job, progress: Progress) -> tuple["Take", "OutputScene | None"]:
    with reading_of(job.source):
        filmed = kind_of(job.source) in ("video", "images")
    child = None
    if filmed and (job.needs_blender or has_blender()):
        child = kept_child(needs_blender=False)
        kept = child.folder.path / f"take{TAKE}"
        child.send("take", Job(job.source, kept, job.options, cores=job.cores))
    try:
        scene = open_scene(job) if job.needs_blender else None
        from .pipeline import read_take, take_of
    except BaseException:
        if child:
            close_kept_child()
        raise
    return read_take(Path(child.wait(progress))) if child else take_of(job, progress), scene


def open_scene(job: Job) -> "OutputScene":
    """Loads Blender and the job's rig, in place of the open scene."""
    load_blender()
    from .output_scene import OutputScene

    scene = OutputScene(job.options)
    scene.protect_sources(job.files)
    return scene


def _write(job: Job, take: "Take", scene: "OutputScene | None", outcome: Outcome) -> Outcome:
    """Writes the job's files, which take their names together once all are complete."""
    from .face_output import face_file
    from .pipeline import write_take

    def approve(path: Path, partial: Path) -> None:
        remember(partial, recipe, to_json(outcome))
        if path != job.output or not scene:  # so that no later run takes it for an input
            remember(partial, any_recipe(job.source))
        protect(path, recipe, job.overwrite)  # a long job leaves time for a file to appear

    recipe = recipe_of(job)
    with replacing_all(job.files, approve) as partials:
        for path, partial in zip(job.files, partials):
            if path == job.preview:
                with closing(private_folder()) as folder:
                    write_take(take, shown := folder.path / f"take{TAKE}")
                    without_blender("preview", Job(job.source, partial, job.options, take=shown))
            elif scene and path == job.output:
                outcome = outcome.with_warning(scene.write(partial))
            elif path.suffix.lower() == FACE_CURVES:
                with reading_of(job.source):
                    partial.write_bytes(face_file(take, job.options.keying))
            else:
                write_take(take, partial)
    write_import_settings(job.output, outcome.fps)
    return outcome


def without_blender(task: str, job: Job) -> Any:
    """Does a task that reads footage: here, or in a child process if Blender is loaded."""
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
