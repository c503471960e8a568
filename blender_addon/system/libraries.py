"""Manages the compiled libraries: their C++ runtime, failed imports, own output and threads.

LiteRT needs Visual C++ runtime 14.38 or later, and crashes on an earlier one. A process has one
runtime, the first that it loads. Blender 4.2 to 5.0 bring 14.29, and the Python beside them takes
whichever Windows has, so a process that detects loads the `msvc-runtime` wheel's copy first.
"""

import ctypes
import io
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from functools import cache, wraps
from pathlib import Path
from traceback import walk_tb
from typing import Any, ParamSpec, TypeVar

from ...core.errors import SolocapError

_RUNTIME = "msvcp140.dll"
_RUNTIME_PARTS = ("vcruntime140_1.dll", "vcruntime140_threads.dll", _RUNTIME)
_OLDEST_RUNTIME = (14, 38)
_NAMES = {"ai_edge_litert": "LiteRT", "av": "PyAV", "cv2": "OpenCV", "scipy": "SciPy"}
_NEEDS = {
    "win32": "64-bit Windows 10 or later, and on an N edition the Media Feature Pack",
    "darwin": "macOS 15.2 or later on Apple silicon",
    "linux": "glibc 2.28 or later",
}
_REINSTALL = "install Solocap again, from the zip for your system and Blender, and restart Blender"
STDOUT, STDERR = 1, 2
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _runtime_folder() -> Path | None:
    """The wheel's folder that has every part of the runtime, wherever pip or Blender put it."""
    from importlib.metadata import distributions

    for wheel in distributions(name="msvc-runtime"):
        for file in wheel.files or ():
            if file.name == _RUNTIME_PARTS[0]:
                return Path(file.locate()).resolve().parent
    return None


def _loaded_runtime() -> tuple[int, int] | None:
    """The version of this process's runtime, which is that of the linker in its PE header."""
    if sys.platform != "win32":
        return None
    find = ctypes.WinDLL("kernel32").GetModuleHandleW
    find.restype = ctypes.c_void_p
    if not (address := find(_RUNTIME)):
        return None
    (header,) = struct.unpack("<I", ctypes.string_at(address + 0x3C, 4))
    return struct.unpack("BB", ctypes.string_at(address + header + 26, 2))


def load_runtime() -> None:
    """Loads the wheel's runtime, unless the process has one. Call it before importing numpy."""
    if sys.platform == "win32" and not _loaded_runtime() and (folder := _runtime_folder()):
        for name in _RUNTIME_PARTS:
            ctypes.WinDLL(str(folder / name))


def require_runtime() -> None:
    """Raises an error where importing LiteRT would crash the process."""
    load_runtime()
    if (version := _loaded_runtime()) and version < _OLDEST_RUNTIME:
        raise SolocapError(
            "the detector needs Visual C++ runtime {}.{} or later, and this process has {}.{}; "
            "install the latest Microsoft Visual C++ Redistributable (x64)".format(
                *_OLDEST_RUNTIME, *version
            )
        )


def runtime_environment() -> dict[str, str]:
    """What lets a child start on a Windows that has no runtime: Blender's Python brings none."""
    if sys.platform == "win32" and (folder := _runtime_folder()):
        return {"PATH": os.pathsep.join([str(folder), *os.get_exec_path()])}
    return {}


@contextmanager
def explaining_imports() -> Iterator[None]:
    """Turns a failed import into an error that names the library, the cause and the way out."""
    try:
        yield
    except (ImportError, OSError) as error:
        importing = [
            frame.f_globals["__name__"].partition(".")[0]
            for frame, _ in walk_tb(error.__traceback__)
            if frame.f_code.co_name == "<module>"
        ]
        library = next((name for name in importing if name in _NAMES), None)
        if isinstance(error, ImportError):
            library = library or (error.name or "a library").partition(".")[0]
        if not library:  # an OSError counts only where a library loads its own parts with ctypes
            raise
        cause = " ".join(str(error).split()).rstrip(".")
        remedy = f"; {_REINSTALL}"
        if not isinstance(error, ModuleNotFoundError) and (needs := _NEEDS.get(sys.platform)):
            remedy = f". It needs {needs}. If you have that, {_REINSTALL}"
        message = f"{_NAMES.get(library, library)} cannot be loaded ({cause}){remedy}"
        raise SolocapError(message) from error


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Discards what is written to a file descriptor, as compiled libraries do directly.

    What Blender's add-ons print is dropped too, since the stream may not take a path's letters.
    """
    sys.stdout.flush()
    kept = os.dup(descriptor)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        with redirect_stdout(io.StringIO()) if descriptor == STDOUT else nullcontext():
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, descriptor)
        os.close(kept)


def one_blas_thread(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Runs `function` on one BLAS thread. On the solver's small matrices, more are slower."""

    @wraps(function)
    def limited(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        with _thread_pools().limit(limits=1, user_api="blas"):
            return function(*arguments, **keywords)

    return limited


@cache
def _thread_pools() -> Any:
    """Finds the loaded BLAS libraries, which must wait until the solver has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
