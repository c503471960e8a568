"""Loads the compiled libraries' C++ runtime on Windows, and explains a library that fails to load.

LiteRT needs Visual C++ runtime 14.38 or later, and crashes on an earlier one. A process has one
runtime, the first that it loads. Blender 4.2 to 5.0 bring 14.29, and the Python beside them takes
whichever Windows has, so a process that detects loads the `msvc-runtime` wheel's copy first.
"""

import ctypes
import os
import platform
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import SolocapError

_RUNTIME = "msvcp140.dll"
_RUNTIME_PARTS = ("vcruntime140_1.dll", "vcruntime140_threads.dll", _RUNTIME)
_OLDEST_RUNTIME = (14, 38)
_NAMES = {"ai_edge_litert": "LiteRT", "av": "PyAV", "cv2": "OpenCV", "scipy": "SciPy"}
_NEEDS = {
    "Windows": "It needs 64-bit Windows 10 or later, and on an N edition the Media Feature Pack.",
    "Darwin": "It needs macOS 15.2 or later on Apple silicon.",
    "Linux": "It needs glibc 2.28 or later.",
}
_REINSTALL = (
    "install Solocap again and restart Blender. Blender 4.2 to 5.0 take the python3.11 zip, and "
    "later ones the python3.13 zip."
)


def _runtime_folder() -> Path | None:
    """The wheel's folder that has every part of the runtime. pip and Blender place it apart."""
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
            ctypes.WinDLL(folder / name)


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
    except ImportError as error:
        raise SolocapError(_explanation(error)) from error


def _explanation(error: ImportError) -> str:
    from traceback import walk_tb

    importers = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    packages = [name.partition(".")[0] for name in (*importers, error.name or "a library")]
    library = next((_NAMES[name] for name in packages if name in _NAMES), packages[-1])
    cause = " ".join(str(error).split()).rstrip(".")
    if isinstance(error, ModuleNotFoundError):
        return f"{library} cannot be loaded ({cause}); {_REINSTALL}"
    needs = _NEEDS.get(platform.system(), "")
    return f"{library} cannot be loaded ({cause}). {needs} If you have that, {_REINSTALL}"
