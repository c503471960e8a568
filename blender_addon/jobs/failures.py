"""Says in one line why a job failed, and what to do about it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import SolocapError
from ..system.libraries import explaining_imports

_LESS = "trim it, or run fewer clips at a time"
_RUNTIME = "install the latest Microsoft Visual C++ Redistributable (x64)"
_REINSTALL = "install Solocap again"
# Windows ends a process that crashes with an NTSTATUS code.
_ILLEGAL_INSTRUCTION, _FIRST_NTSTATUS = 0xC000001D, 0xC0000000
_SIGKILL = 9


@contextmanager
def explaining(source: Path) -> Iterator[None]:
    """Turns whatever goes wrong in the work on `source` into a SolocapError."""
    try:
        with explaining_imports():
            yield
    except SolocapError:
        raise
    except MemoryError as error:
        raise SolocapError(f"{source}: out of memory; {_LESS}") from error
    except Exception as error:
        raise SolocapError(f"{source}: a fault in Solocap ({error!r})") from error


def explain_exit(status: int, stage: str, last_words: str) -> str:
    """The cause of a worker's death, from its exit status and the last line that it printed."""
    cause, way_out = f"status {status}", f"if it happens again, {_REINSTALL}"
    if status == -_SIGKILL:
        cause, way_out = "killed, as the system does when memory runs out", _LESS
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
