"""The `solocap` command. Heavy libraries are imported only once the arguments are known good."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn, TextIO

from tqdm import tqdm

from ..core.errors import SolocapError
from . import cleanup
from .arguments import parser
from .batch import check_report, run_batch, write_report
from .child import close_kept_child
from .clip_job import NO_BLENDER, has_blender, load_blender, open_stage, without_blender
from .failures import explaining
from .files import readable
from .jobs import Job, Options, Outcome
from .libraries import explaining_imports, load_runtime
from .planning import plan
from .quiet import STDERR, STDOUT, silenced
from .worker import serve

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def _say(line: str, stream: TextIO) -> None:
    """Prints it above the progress bar, in whatever letters the stream can take."""
    encoding = stream.encoding or "utf-8"
    tqdm.write(readable(line).encode(encoding, "backslashreplace").decode(encoding), stream)
    stream.flush()


def _warn(message: str) -> None:
    _say(f"solocap: {message}", sys.stderr)


def _options(given: dict[str, Any]) -> Options:
    chosen = {name: given[name] for name in Options.types() if name in given}
    if "smoothing" in chosen:
        chosen["smoothing"] = {
            part: amount for each in chosen["smoothing"] for part, amount in each.items()
        }
    if "foot_lock" in chosen:
        chosen["foot_lock"] = chosen["foot_lock"] == "on"
    return Options.of(**chosen)


@contextmanager
def _counting(outcomes: list[Outcome], total: int) -> Iterator[None]:
    """A batch that is stopped says how far it got."""

    def say() -> None:
        done = sum(not outcome.error for outcome in outcomes)
        line = f"solocap: stopped with {done} of {total} clips done; run it again to go on\n"
        os.write(STDERR, line.encode())  # the signal may have come in the middle of a print

    if total > 1:
        cleanup.register(say)
    try:
        yield
    finally:
        cleanup.unregister(say)


def _capture(given: dict[str, Any]) -> int:
    overwrite, report = "overwrite" in given, given.get("report")
    extras = given.get("format"), overwrite, "keep_takes" in given, given.get("preview"), report
    jobs = plan(given["inputs"], given["output"], _options(given), *extras, warn=_warn)
    if report:
        check_report(report, overwrite)
    if jobs[0].needs_blender and "scheduler" not in given:
        if not has_blender() and not find_spec("bpy"):
            raise SolocapError(NO_BLENDER)
        if len(jobs) > 1 and jobs[0].options.rig:  # a bad rig is said once, not for each clip
            open_stage(jobs[0])

    outcomes: list[Outcome] = []
    shares: dict[Path, float] = {}
    name = readable(jobs[0].source.name) if len(jobs) == 1 else f"{len(jobs)} clips"
    bar = tqdm(desc=name, total=len(jobs), bar_format=_BAR, leave=False, disable=None)

    def progress(job: Job | Outcome, stage: str, share: float) -> None:
        bar.set_postfix_str(stage, refresh=False)
        bar.update(share - shares.get(job.output, 0))
        shares[job.output] = share

    with bar, _counting(outcomes, len(jobs)):
        for outcome in run_batch(jobs, given.get("jobs"), given.get("scheduler"), True, progress):
            outcomes.append(outcome)
            progress(outcome, "", 1)
            _say(outcome.line(), sys.stderr if outcome.error else sys.stdout)
            if outcome.warning:
                _warn(f"{outcome.source}: {outcome.warning}")
    if report:
        write_report(outcomes, report, overwrite)
    return int(any(outcome.error for outcome in outcomes))


def _people(given: dict[str, Any]) -> int:
    job = Job(given["source"], given["output"], _options(given))
    if any(job.output.glob("person_*.png")):
        raise SolocapError(f"{job.output} holds portraits already; give another folder")
    with explaining(job.source):
        for path in without_blender("portraits", job):
            _say(str(path), sys.stdout)
    return 0


def _map(given: dict[str, Any]) -> int:
    load_blender()
    with silenced(STDOUT):
        from ..core.retarget import bone_map
        from .scene.rig_files import open_rig
        from .scene.rigs import find_bone_map, read_target
        from .scene.staging import read_corrections

    corrections = read_corrections(given.get("bone_map"))
    rig = open_rig(given["rig"], given.get("armature"))
    # It is read back as UTF-8, which is not what Windows gives a redirected stream.
    sys.stdout.buffer.write(bone_map.dump(find_bone_map(rig, corrections)).encode())
    sys.stdout.flush()
    read_target(rig, corrections)
    return 0


def main(argv: list[str] | None = None) -> int:
    """The exit status: 0 if every input was captured, 1 if not, and 2 if nothing was tried."""
    try:
        given = vars(parser().parse_args(argv))
        if given["command"] == "work":
            serve()
        command = {"people": _people, "map": _map}.get(given["command"], _capture)
        with cleanup.handling_signals(interrupt=True), explaining_imports():
            return command(given)
    except SolocapError as error:
        _warn(str(error))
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
        _warn(str(error))
        status = 2
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy crash or hang while the interpreter shuts down
