"""Temporary folders that are removed however the process ends.

A signal runs the registered cleanups before it takes effect. After a kill or a power cut, a later
run removes the folder, which it knows from a live one by a lock that only a running process holds.
"""

import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...core.errors import SolocapError

# With the environment's names for the system's temporary folder, which Blender and pip read too.
TEMP_VARIABLES = ("TMPDIR", "TEMP", "TMP")
_NAME, _LOCK = re.compile(r"\.solocap-[0-9a-f]{10}"), ".lock"
_ENDING = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, n)]
_cleanups: dict[Callable[[], None], None] = {}  # in the order of their registration
_registering = threading.RLock()


def register(cleanup: Callable[[], None]) -> None:
    """Has `cleanup` called if the process is stopped before it is unregistered."""
    with _registering:
        _cleanups[cleanup] = None


def unregister(cleanup: Callable[[], None]) -> None:
    _cleanups.pop(cleanup, None)


def clean_up() -> None:
    """Runs the cleanups, latest first. The process must end next: other threads can start none."""
    _registering.acquire()
    for cleanup in reversed(list(_cleanups)):
        with suppress(Exception):
            cleanup()


@contextmanager
def handling_signals(interrupt: bool = False) -> Iterator[None]:
    """Cleans up before a signal ends the process. A program's own handlers are left in place.

    With `interrupt`, Ctrl+C ends it likewise, with status 130. As an exception it could be
    swallowed by one of Blender's operators or by a library that is loading.
    """

    def end(number: int, _: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        clean_up()
        if number != signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        os._exit(128 + number)

    numbers = [number for number in _ENDING if signal.getsignal(number) == signal.SIG_DFL]
    if interrupt and signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        numbers.append(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    earlier = {number: signal.signal(number, end) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)


class TemporaryFolder:
    """A hidden folder in `parent`, or else a private one in the system's temporary folder.

    `tempfile` cannot make one beside an output. On Windows it retries for ever where it may not
    write, and files that are moved out of its folders stay closed to everyone but their owner.
    """

    def __init__(self, parent: Path | None = None) -> None:
        self._lock: BinaryIO | None = None
        mode, parent = (0o777, parent) if parent else (0o700, Path(tempfile.gettempdir()))
        remove_abandoned(parent)
        with _registering:
            while not self._lock:
                self.path = parent / f".solocap-{secrets.token_hex(5)}"
                register(self.close)
                try:
                    self.path.mkdir(mode)
                    self._lock = _claim(self.path / _LOCK)
                except OSError:
                    self.close()
                    raise

    @property
    def name(self) -> str:
        """Its path, as `tempfile.TemporaryDirectory` gives it."""
        return str(self.path)

    def close(self) -> None:
        if self._lock:
            self._lock.close()
        shutil.rmtree(self.path, ignore_errors=True)
        unregister(self.close)


def private_folder() -> TemporaryFolder:
    """Returns a folder in the system's temporary folder, which only this user can read."""
    try:
        return TemporaryFolder()
    except OSError as error:
        raise SolocapError(
            f"cannot make a temporary folder ({error.strerror}); "
            "free some space, or name another place in the environment variable TMPDIR"
        ) from error


def remove_abandoned(parent: Path) -> None:
    """Removes the temporary folders in `parent` whose process has ended."""
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(parent)):  # noqa: PTH208
            with suppress(OSError):
                _remove_if_abandoned(parent / name)


def _remove_if_abandoned(folder: Path) -> None:
    names = [path.name for path in folder.iterdir()]
    if not names:  # if its owner is about to lock it, the owner makes another
        folder.rmdir()
        return
    if _LOCK in names:
        with (folder / _LOCK).open("r+b") as lock:
            _lock(lock)
            shutil.rmtree(folder, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)  # Windows removes no file while it is open


def _claim(path: Path) -> BinaryIO | None:
    """Creates and locks a lock file. Returns None if another run removed its folder first."""
    try:
        lock = path.open("xb")
    except FileNotFoundError:
        return None
    taken = False
    try:
        _lock(lock)
    except OSError as error:  # where the file system has no locks, no other run gets one either
        taken = isinstance(error, BlockingIOError | PermissionError)
    if taken or not path.exists():
        lock.close()
        return None
    return lock


def _lock(file: BinaryIO) -> None:
    """Locks it until it is closed, or raises OSError at once."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
