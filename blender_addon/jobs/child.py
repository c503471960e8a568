"""Starts a worker process, sends it jobs, and explains its death."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import SolocapError
from ...core.storage.records import to_json
from ..system import cleanup
from ..system.files import real_path
from ..system.libraries import runtime_environment
from .job import USE_LESS_MEMORY, Job

MARK = "solocap-event "
FOLDER_VARIABLE = "SOLOCAP_WORKER_FOLDER"
POLL_S = 0.01
_GRACE_S = 2.0  # that a worker has to clean up after itself
# The package is loaded from its own folder, whatever that is called and wherever it lies.
_START = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("solocap", sys.argv[1])
sys.modules["solocap"] = importlib.util.module_from_spec(spec)
from solocap.blender_addon.jobs.worker import serve
serve()
"""
_HARMLESS_VARIABLES = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
_RUNTIME = "install the latest Microsoft Visual C++ Redistributable (x64)"
_REINSTALL = "install Solocap again"
# Windows ends a process that crashes with an NTSTATUS code.
_ILLEGAL_INSTRUCTION, _FIRST_NTSTATUS = 0xC000001D, 0xC0000000
_SIGKILL = 9
_kept = threading.local()


class Child:
    """A worker process. Its events go to a file, which any system can read without waiting."""

    def __init__(self, needs_blender: bool) -> None:
        self.folder = cleanup.private_folder()
        self._unfinished, self._last_words, self._stage, self._subject = b"", "", "", ""
        self._written: set[Path] = set()  # the folders of its jobs' files
        command, environment = _command(needs_blender)
        environment |= dict.fromkeys((FOLDER_VARIABLE, *cleanup.TEMP_VARIABLES), self.folder.name)
        log = self.folder.path / "events"
        try:
            with log.open("wb") as output:
                self._log = log.open("rb")
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    env=environment,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            self.folder.close()
            raise SolocapError(f"cannot start {command[0]}: {error.strerror}") from error
        cleanup.register(self.close)

    def send(self, task: str, job: Job) -> None:
        """Starts one of the tasks that `worker.perform` lists."""
        self._stage, self._subject = "", f"{job.source}: "
        self._written |= {real_path(path).parent for path in job.files}
        with suppress(OSError):  # a dead child shows in `events`
            if pipe := self.process.stdin:
                pipe.write(to_json({"task": task, "job": job}).encode() + b"\n")
                pipe.flush()

    def events(self) -> list[dict[str, Any]]:
        """Returns the events since the last call. A child that has died gives an error."""
        status, found = self.process.poll(), []
        *lines, self._unfinished = (self._unfinished + self._log.read()).split(b"\n")
        for line in filter(None, (each.decode(errors="replace").strip() for each in lines)):
            if line.startswith(MARK):
                found.append(json.loads(line.removeprefix(MARK)))
                self._stage = found[-1].get("stage", "")
            self._last_words = "" if line.startswith(MARK) else line
        if status is not None:
            cause = _explain_exit(status, self._stage, self._last_words)
            found.append({"error": self._subject + cause})
        return found

    def poll(self, progress: Callable[[str, float], None]) -> Any:
        """Returns the result of the job that was sent, or None while it is under way."""
        for event in self.events():
            if "result" in event:
                return event["result"]
            if "error" in event:
                raise SolocapError(event["error"])
            progress(event["stage"], event["share"])
        return None

    def wait(self, progress: Callable[[str, float], None] = lambda *_: None) -> Any:
        """Waits for the result of the job that was sent."""
        while (result := self.poll(progress)) is None:
            time.sleep(POLL_S)
        return result

    def close(self) -> None:
        """Ends the process, even in mid-job, and removes whatever it had half written."""
        with suppress(OSError, RuntimeError):  # a signal may come in the middle of `send`
            if self.process.stdin:
                self.process.stdin.close()
        for _ in ("in its own time", "killed"):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_S)
            self.process.kill()
        with suppress(RuntimeError):
            self._log.close()
        for folder in self._written:
            cleanup.remove_abandoned(folder)
        self.folder.close()
        cleanup.unregister(self.close)


def kept_child(needs_blender: bool) -> Child:
    """Returns this thread's worker, which stays for the next job, or a new one if it has ended."""
    if (child := getattr(_kept, "child", None)) and child.process.poll() is None:
        return child
    close_kept_child()
    _kept.child = Child(needs_blender)
    return _kept.child


def close_kept_child() -> None:
    if child := vars(_kept).pop("child", None):
        child.close()


def _command(needs_blender: bool) -> tuple[list[str], dict[str, str]]:
    """Returns a worker's command and environment: Python, or Blender if bpy needs that."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    environment |= runtime_environment()
    bpy = sys.modules.get("bpy")
    if needs_blender and bpy and bpy.app.binary_path:
        return [bpy.app.binary_path, "--background", "--command", "solocap", "work"], environment
    flags = ["-P", "-s", "-X", f"utf8={sys.flags.utf8_mode}"]
    package = Path(__file__).parents[2] / "__init__.py"
    return [sys.executable, *flags, "-c", _START, str(package)], _like_this_python(environment)


def _like_this_python(environment: dict[str, str]) -> dict[str, str]:
    """Returns the environment in which a new Python finds this one's libraries, and no others.

    Blender ignores the PYTHONHOME and PYTHONPATH that another program has set, and so must its
    child. An extension's wheels, on the other hand, are on Blender's path only.
    """
    named = {
        real_path(Path(each))
        for each in environment.get("PYTHONPATH", "").split(os.pathsep)
        if each
    }
    named.add(real_path(Path(sysconfig.get_path("stdlib"))))  # so that it keeps its place in front
    libraries = [
        path
        for path in map(Path, sys.path)
        if path.name in ("site-packages", "dist-packages") or real_path(path) in named
    ]
    own = {
        name: value
        for name, value in environment.items()
        if not name.startswith("PYTHON")
        or name in _HARMLESS_VARIABLES
        or (name == "PYTHONHOME" and Path(value) == Path(sys.base_prefix))
    }
    return own | {"PYTHONPATH": os.pathsep.join(map(str, libraries))}


def _explain_exit(status: int, stage: str, last_words: str) -> str:
    """Explains a worker's death, from its exit status and the last line that it printed."""
    cause, way_out = f"status {status}", f"if it happens again, {_REINSTALL}"
    if status == -_SIGKILL:
        cause, way_out = "killed, as the system does when memory runs out", USE_LESS_MEMORY
    elif status in (-signal.SIGILL, _ILLEGAL_INSTRUCTION):
        cause = "a library needs instructions that this processor lacks"
        way_out = "use another computer, or give this virtual machine its host's processor type"
    elif status >= _FIRST_NTSTATUS:
        cause = f"a library crashed, code 0x{status:X}"
        way_out = f"{_RUNTIME}, or convert the footage to H.264"
    elif status in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGFPE):
        cause = f"a library crashed: {signal.strsignal(-status)}"
        way_out = f"convert the footage to H.264, or {_REINSTALL}"
    elif status < 0:
        cause, way_out = f"signal {-status}, {signal.strsignal(-status)}", "run it again"
    when, said = stage and f" during {stage}", last_words and f": {last_words}"
    return f"the worker process stopped{when} ({cause}){said}; {way_out}"
