"""Does one clip's job, in whichever process has it. It replaces Blender's open scene.

Footage is never read in a process that has Blender in it. On Windows, Blender brings an old Visual
C++ runtime that crashes the detector. A child process reads it instead, while Blender loads here.
"""

import json
import os
import sys
import time
import tomllib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import SolocapError
from ...core.settings import Keying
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


def run_job(job: Job, progress: Progress) -> list[Outcome]:
    """Runs one job, and returns an outcome for each performer.

    Any error goes into a single outcome, so that one clip never stops a batch.
    """
    started = time.perf_counter()
    try:
        with explaining(job.source):
            outcomes = _made_already(job) or _make(job, progress)
    except SolocapError as error:
        outcomes = [Outcome.failure(job, str(error))]
    return [replace(each, seconds=round(time.perf_counter() - started, 3)) for each in outcomes]


def recipe_of(job: Job) -> str:
    """Returns the job's cache key: the version, the options, and the hashes of its inputs."""
    options, inputs = job.options, []
    for path in (job.source, *options.inputs):
        with reading_of(path):
            inputs.append(digest(files_of(path)))
    version = tomllib.loads(_MANIFEST.read_text("utf-8"))["version"]
    # Only a take has settings of its own, so only there does it matter which were given.
    given = options.given if kind_of(job.source) == "take" else ()
    counts = {"rig": len(options.rigs), "other_rigs": 0, "bone_map": 0, "view": len(options.view)}
    return json.dumps(
        [version, job.source.stem, inputs, asdict(options) | counts | {"given": given}]
    )


def _made_already(job: Job) -> list[Outcome]:
    for path in job.files:
        remove_abandoned(real_path(path).parent)
    if job.overwrite or not (there := list(filter(os.path.isfile, job.files))):
        return []
    recipe = recipe_of(job)
    for path in there:
        protect(path, recipe, overwrite=False)
    earlier = [from_plain(Outcome, each) for each in json.loads(look_up(there[0], recipe) or "[]")]
    parts = [job.for_person(each.person or 1) for each in earlier]
    if not all(os.path.isfile(path) for part in parts for path in part.files):  # noqa: PTH113
        return []
    return [
        replace(each, source=job.source, output=part.output, status="skipped")
        for each, part in zip(earlier, parts)
    ]


def _make(job: Job, progress: Progress) -> list[Outcome]:
    """Writes the job's files, which take their names together once all are complete."""
    for path in job.files:
        check_writable(path)
    takes, scene = _takes_and_scene(job, progress)
    if job.options.other_rigs and len(takes) > len(job.options.rigs):
        raise SolocapError(f"{job.source}: {len(takes)} people were found; give a --rig for each")
    progress("writing", 0.97)
    parts = [job.for_person(take.evidence.track.person, at) for at, take in enumerate(takes)]
    files = list(dict.fromkeys(path for part in parts for path in part.files))
    keying = scene.keying(takes[0], job.output) if scene else job.options.keying
    outcomes, recipe = list[Outcome](), recipe_of(job)

    def approve(path: Path, partial: Path) -> None:
        remember(partial, recipe, to_json(outcomes))
        if not scene or path not in [part.output for part in parts]:
            remember(partial, any_recipe(job.source))  # so that no later run takes it for an input
        protect(path, recipe, job.overwrite)  # a long job leaves time for a file to appear

    with replacing_all(files, approve) as partials:
        places = dict(zip(files, partials))
        # The first performer comes last, so that a .blend is their rig's, with the others added.
        for part, take in list(zip(parts, takes))[::-1]:
            own = open_scene(part) if scene and len(parts) > 1 else scene
            person = None if part is job else part.options.reading.person
            outcomes.insert(0, _write(part, take, own, keying, places, person))
    for outcome in outcomes:
        write_import_settings(outcome.output, outcome.fps)
    return outcomes


def _write(
    job: Job,
    take: "Take",
    scene: "OutputScene | None",
    keying: Keying,
    places: Mapping[Path, Path],
    person: int | None,
) -> Outcome:
    """Writes one performer's files, each to its temporary place. One of several has a `person`."""
    from .face_output import face_file
    from .pipeline import summarise, write_take

    with reading_of(job.source):
        outcome = replace(summarise(job, take, keying), person=person)
        if scene:
            keyed = scene.key(take, job.source, keying, person)
            outcome = replace(outcome, loop_speed=keyed.speed if keying.loop else None)
            outcome = outcome.with_warning(keyed.left_out)
    if job.output.suffix.lower() == FACE_CURVES:  # what is poor about the body is not in this file
        outcome = replace(outcome, warning=None)
    outcome = outcome.with_warning(_unused_rate(job, take))
    for path, partial in ((path, places[path]) for path in job.files):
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
    return outcome


def _unused_rate(job: Job, take: "Take") -> str:
    """Returns a warning if --fps differs from the rate of an input that has its own."""
    given, own = job.options.reading.fps, take.timeline.fps
    if not given or kind_of(job.source) not in ("video", "take") or abs(given / own - 1) < 0.02:
        return ""
    return (
        f"it has its own rate of {own:.5g} fps, so --fps was not used; "
        "give --output-fps for the keys, or --slow-motion for the speed"
    )


def _takes_and_scene(job: Job, progress: Progress) -> tuple[list["Take"], "OutputScene | None"]:
    """Returns each performer's take, and the scene with the first rig. All rigs are checked."""
    filmed, child, scene = False, None, None
    for path in (job.source, *job.options.view):
        with reading_of(path):
            filmed |= kind_of(path) in ("video", "images")
    if filmed and (job.needs_blender or has_blender()):
        child = kept_child(needs_blender=False)
        kept = child.folder.path / f"take{TAKE}"
        child.send("takes", Job(job.source, kept, job.options, cores=job.cores))
    try:
        for index in reversed(range(1 + len(job.options.other_rigs))) if job.needs_blender else ():
            scene = open_scene(job.for_person(1, index))
        from .pipeline import read_take, takes_of
    except BaseException:
        if child:
            close_kept_child()
        raise
    if not child:
        return takes_of(job, progress), scene
    return [read_take(Path(path)) for path in child.wait(progress)], scene


def open_scene(job: Job) -> "OutputScene":
    """Loads Blender and the job's rig, in place of the open scene."""
    load_blender()
    from .output_scene import OutputScene

    scene = OutputScene(job.options)
    scene.protect_sources(job.files)
    return scene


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
