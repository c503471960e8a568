"""The `solocap` command. Heavy libraries are imported only once the arguments are known good."""

import os
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from ...core.errors import SolocapError
from ..jobs.batch import run_batch
from ..jobs.child import close_kept_child
from ..jobs.clip import NO_BLENDER, has_blender, load_blender, open_scene, without_blender
from ..jobs.job import Job, Options, Outcome, explaining
from ..jobs.planning import plan
from ..jobs.worker import serve
from ..system import cleanup
from ..system.files import readable
from ..system.libraries import STDOUT, explaining_imports, load_runtime, silenced
from .arguments import parser
from .reports import check_report, counting, say, warn, write_report

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def _options(given: dict[str, Any]) -> Options:
    chosen = {name: given[name] for name in Options.types() if name in given}
    if "smoothing" in chosen:
        chosen["smoothing"] = {
            part: amount for each in chosen["smoothing"] for part, amount in each.items()
        }
    if "foot_lock" in chosen:
        chosen["foot_lock"] = chosen["foot_lock"] == "on"
    return Options.of(**chosen)


def _capture(given: dict[str, Any]) -> int:
    overwrite, report = "overwrite" in given, given.get("report")
    extras = given.get("format"), overwrite, "keep_takes" in given, given.get("preview"), report
    jobs = plan(given["inputs"], given["output"], _options(given), *extras, warn=warn)
    if report:
        check_report(report, overwrite)
    if jobs[0].needs_blender and "scheduler" not in given:
        if not has_blender() and not find_spec("bpy"):
            raise SolocapError(NO_BLENDER)
        if len(jobs) > 1 and jobs[0].options.rig:  # a bad rig is said once, not for each clip
            open_scene(jobs[0])

    outcomes: list[Outcome] = []
    shares: dict[Path, float] = {}
    name = readable(jobs[0].source.name) if len(jobs) == 1 else f"{len(jobs)} clips"
    bar = tqdm(desc=name, total=len(jobs), bar_format=_BAR, leave=False, disable=None)

    def progress(job: Job, stage: str, share: float) -> None:
        bar.set_postfix_str(stage, refresh=False)
        bar.update(share - shares.get(job.output, 0))
        shares[job.output] = share

    with bar, counting(outcomes, len(jobs)):
        for job, own in run_batch(jobs, given.get("jobs"), given.get("scheduler"), True, progress):
            outcomes += own
            progress(job, "", 1)
            for outcome in own:
                say(outcome.line(), sys.stderr if outcome.error else sys.stdout)
                if outcome.warning:
                    who = f"person {outcome.person}: " if outcome.person else ""
                    warn(f"{outcome.source}: {who}{outcome.warning}")
    if report:
        write_report(outcomes, report, overwrite)
    return int(any(outcome.error for outcome in outcomes))


def _people(given: dict[str, Any]) -> int:
    job = Job(given["source"], given["output"], _options(given))
    if any(job.output.glob("person_*.png")):
        raise SolocapError(f"{job.output} holds portraits already; give another folder")
    with explaining(job.source):
        for path in without_blender("portraits", job):
            say(str(path), sys.stdout)
    return 0


def _map(given: dict[str, Any]) -> int:
    load_blender()
    with silenced(STDOUT):
        from ...core.retarget import bone_map
        from ..jobs.output_scene import read_corrections
        from ..scene.rig_files import open_rig
        from ..scene.rigs import find_bone_map, read_target

    corrections = read_corrections(given.get("bone_map"))
    rig = open_rig(given["rig"], given.get("armature"))
    # It is read back as UTF-8, which is not what Windows gives a redirected stream.
    sys.stdout.buffer.write(bone_map.dump(find_bone_map(rig, corrections)).encode())
    sys.stdout.flush()
    read_target(rig, corrections)
    return 0


def main(argv: list[str] | None = None) -> int:
    """Runs a command. Returns 0 if all was captured, 1 if not, and 2 if nothing was tried."""
    try:
        given = vars(parser().parse_args(argv))
        if given["command"] == "work":
            serve()
        command = {"people": _people, "map": _map}.get(given["command"], _capture)
        with cleanup.handling_signals(interrupt=True), explaining_imports():
            return command(given)
    except SolocapError as error:
        warn(str(error))
        return 2
    finally:
        close_kept_child()


def run() -> NoReturn:
    load_runtime()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would only spin, from the start
    try:
        # Blender removes its own temporary folder only in an orderly exit, so it goes into ours.
        with cleanup.handling_signals(interrupt=True), closing(cleanup.private_folder()) as folder:
            os.environ.update(dict.fromkeys(cleanup.TEMP_VARIABLES, folder.name))
            status = main()
    except SolocapError as error:
        warn(str(error))
        status = 2
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy crash or hang while the interpreter shuts down
