"""The `solocap` command. Heavy libraries are imported only once the arguments are known good."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from ..core.errors import SolocapError
from .arguments import parser
from .batch import REPORT_RECIPE, run_batch, write_report
from .jobs import Job, Options, Outcome
from .planning import plan
from .quiet import STDOUT, silenced
from .receipts import protect
from .sources import TAKE

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def _options(given: dict[str, Any]) -> Options:
    chosen = {name: given[name] for name in Options.names() if name in given}
    if "smoothing" in chosen:
        chosen["smoothing"] = {
            part: amount for each in chosen["smoothing"] for part, amount in each.items()
        }
    return Options.of(**chosen | {"foot_lock": given.get("foot_lock") != "off"})


def _need_blender() -> None:
    if "bpy" not in sys.modules and not find_spec("bpy"):
        raise SolocapError("this needs Blender: install with the extra [blender]")


def _capture(given: dict[str, Any]) -> int:
    overwrite, report = "overwrite" in given, given.get("report")
    extras = given.get("format"), overwrite, "keep_takes" in given, given.get("preview"), report
    jobs = plan(given["inputs"], given["output"], _options(given), *extras)
    if report:
        protect(report, REPORT_RECIPE, overwrite)
    if jobs[0].output.suffix != TAKE and "scheduler" not in given:
        _need_blender()
        if len(jobs) > 1 and jobs[0].options.rig:  # a bad rig is said once, not for each clip
            with silenced(STDOUT):
                from .scene.staging import Stage
            Stage(jobs[0].options)

    outcomes: list[Outcome] = []
    shares: dict[Path, float] = {}
    name = jobs[0].source.name if len(jobs) == 1 else f"{len(jobs)} clips"
    with tqdm(desc=name, total=len(jobs), bar_format=_BAR, leave=False, disable=None) as bar:

        def progress(job: Job | Outcome, stage: str, share: float) -> None:
            bar.set_postfix_str(stage, refresh=False)
            bar.update(share - shares.get(job.output, 0))
            shares[job.output] = share

        for outcome in run_batch(jobs, given.get("jobs"), given.get("scheduler"), True, progress):
            outcomes.append(outcome)
            progress(outcome, "", 1)
            bar.write(outcome.line(), sys.stderr if outcome.error else sys.stdout)
            sys.stdout.flush()
    if report:
        write_report(outcomes, report, overwrite)
    return int(any(outcome.error for outcome in outcomes))


def _people(given: dict[str, Any]) -> int:
    from .people import write_portraits

    if any(given["output"].glob("person_*.png")):
        raise SolocapError(f"{given['output']} holds portraits already; give another folder")
    print(*write_portraits(given["source"], _options(given).reading, given["output"]), sep="\n")
    return 0


def _map(given: dict[str, Any]) -> int:
    _need_blender()
    with silenced(STDOUT):
        from ..core.retarget import bone_map
        from .scene.rig_files import open_rig
        from .scene.rigs import find_bone_map, read_target
        from .scene.staging import read_corrections

    corrections = read_corrections(given.get("bone_map"))
    rig = open_rig(given["rig"], given.get("armature"))
    print(bone_map.dump(find_bone_map(rig, corrections)), end="")
    read_target(rig, corrections)
    return 0


def _work(given: dict[str, Any]) -> int:
    from .worker import serve

    serve()


def main(argv: list[str] | None = None) -> int:
    """The exit status: 0 if every input was captured, 1 if not, and 2 if nothing was tried."""
    given = vars(parser().parse_args(argv))
    command = {"people": _people, "map": _map, "work": _work}.get(given["command"], _capture)
    try:
        return command(given)
    except SolocapError as error:
        print(f"solocap: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def run() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would only spin, from the start
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main()
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy crash or hang while the interpreter shuts down
