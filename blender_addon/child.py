"""The parent's side of a worker process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.records import from_plain, to_json
from .jobs import Job, Outcome

MARK = "solocap-event "
_ROOT = Path(__file__).parents[1]
_POLL_S = 0.02


class Child:
    """Its events go to a file, which can be read without waiting on any system."""

    def __init__(self, needs_blender: bool) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="solocap-", ignore_cleanup_errors=True)
        log = Path(self.folder.name) / "events"
        with log.open("wb") as output:
            command, environment = _command(needs_blender)
            flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
                creationflags=flags,
            )
        self._log, self._unfinished, self._last_words = log.open("rb"), b"", ""

    def send(self, task: str, job: Job) -> None:
        """The task is "capture", "resolve", "portraits" or "backdrop"."""
        with suppress(OSError):  # a dead child shows in `events`
            if pipe := self.process.stdin:
                pipe.write(to_json({"task": task, "job": job}).encode() + b"\n")
                pipe.flush()

    def events(self) -> list[dict[str, Any]]:
        """Those since the last call. A child that has died gives an error."""
        status, found = self.process.poll(), []
        *lines, self._unfinished = (self._unfinished + self._log.read()).split(b"\n")
        for line in filter(None, (each.decode(errors="replace").strip() for each in lines)):
            if line.startswith(MARK):
                found.append(json.loads(line.removeprefix(MARK)))
            self._last_words = "" if line.startswith(MARK) else f": {line}"
        if status is not None:
            found.append(
                {"error": f"the worker process stopped (status {status}){self._last_words}"}
            )
        return found

    def run(self, job: Job, progress: Callable[[str, float], None]) -> Outcome:
        self.send("capture", job)
        while True:
            for event in self.events():
                if "result" in event:
                    return from_plain(Outcome, event["result"])
                if "error" in event:
                    return Outcome(
                        job.source, job.output, "failed", f"{job.source}: {event['error']}"
                    )
                progress(event["stage"], event["share"])
            time.sleep(_POLL_S)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for file in filter(None, (self.process.stdin, self._log)):
            with suppress(OSError):
                file.close()
        self.folder.cleanup()


def _command(needs_blender: bool) -> tuple[list[str], dict[str, str]]:
    """A plain Python, unless the job needs bpy and that is only to be had inside Blender."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    bpy = sys.modules.get("bpy")
    if needs_blender and bpy and bpy.app.binary_path:
        return [bpy.app.binary_path, "--background", "--command", "solocap", "work"], environment
    if not __package__.startswith("bl_ext."):
        return [sys.executable, "-P", "-m", f"{__package__}.worker"], environment
    # An extension's wheels are on Blender's path only.
    libraries = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    environment["PYTHONPATH"] = os.pathsep.join([str(_ROOT.parent), *libraries])
    return [sys.executable, "-P", "-s", "-m", f"{_ROOT.name}.blender_addon.worker"], environment
