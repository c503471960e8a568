"""A stand-in for Blender on Windows: Windows Python and bpy under Wine, laid out as Blender is.

Blender's executable has a Visual C++ runtime of its own, and its Python, which runs the worker
process, has none. So there are two copies of Python: one with bpy and that runtime, and a bare one.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from ..zips import NUMPY

BPY = {"3.11": "4.2.23", "3.13": "5.3.1"}
_OLD_RUNTIME = "14.29"  # that of Blender 4.2 to 5.0
_RUNTIME_FILES = ("msvcp140*.dll", "vcruntime140*.dll", "concrt140.dll")
_OVERRIDES = (
    "msvcp140,vcruntime140,vcruntime140_1=n",  # never Wine's imitation of the runtime
    "ucrtbase=n,b",  # Wine 8's lacks functions that numpy 2 calls
    "winedbg.exe,wbemprox,mscoree,mshtml=d",
)
_LIMIT_S = 900


def windows_path(path: Path) -> str:
    return str(PureWindowsPath("Z:", path))


def _conda(folder: Path, *packages: str) -> None:
    command = ["micromamba", "create", "-q", "-y", "--platform=win-64", "-c", "conda-forge"]
    subprocess.run([*command, "-p", folder, *packages], check=True, stdout=subprocess.DEVNULL)


def _runtime_files(folder: Path) -> list[Path]:
    return [path for pattern in _RUNTIME_FILES for path in folder.glob(pattern)]


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    """A folder to fill, which takes its name only when complete, so that a rerun can trust it."""
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    partial.rename(folder)


class Wine:
    """A Wine prefix and the programs for it, all in one folder, and made on first use."""

    def __init__(self, folder: Path) -> None:
        for program, source in (("wine", "Debian: wine and wine64"), ("micromamba", "conda-forge")):
            if not shutil.which(program):
                raise SystemExit(f"this needs {program} ({source})")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "SOLOCAP", "DISPLAY"))
        } | {
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
            "LC_ALL": "C.UTF-8",
        }
        self._system = folder / "prefix/drive_c/windows/system32"
        self._old_runtime = folder / "runtime"
        if not self._old_runtime.exists():
            self.run("winecfg", "-v", "win10").check_returncode()
            self.stop()
            with _staged(self._old_runtime) as partial:
                _conda(partial, f"vc14_runtime={_OLD_RUNTIME}")
                shutil.copy(partial / "ucrtbase.dll", self._system)

    def run(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        # Root may write anywhere, unless it gives that up.
        as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        return subprocess.run(
            [*as_user, "wine", *arguments],
            env=self._environment | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_LIMIT_S,
        )

    def stop(self) -> None:
        """Ends the programs of this prefix, and no others."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=self._environment, check=False)

    def set_system_runtime(self, installed: bool) -> None:
        """Gives Windows itself the old runtime, or none at all."""
        for path in _runtime_files(self._system):
            path.unlink()
        for path in _runtime_files(self._old_runtime) if installed else ():
            shutil.copy(path, self._system)

    def blender(self, python: str) -> tuple[Path, Path]:
        """The Python that stands in for Blender's executable, and the bare one."""
        folder = self.folder / f"bpy {BPY[python]}"
        if not folder.exists():
            with _staged(folder) as partial:
                self._install(python, partial / "blender", partial / "python")
        return folder / "blender/python.exe", folder / "python/python.exe"

    def _install(self, python: str, blender: Path, bare: Path) -> None:
        _conda(blender, f"python={python}")
        shutil.copytree(blender, bare, copy_function=os.link)
        _remove_runtime(bare)
        if python == "3.11":
            _remove_runtime(blender)
            for path in _runtime_files(self._old_runtime):
                shutil.copy(path, blender)
        command = [
            *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--only-binary=:all:"),
            *("--python-platform=x86_64-pc-windows-msvc", f"--python-version={python}"),
            f"--target={blender / 'Lib/site-packages'}",
        ]
        subprocess.run([*command, f"bpy=={BPY[python]}", f"numpy=={NUMPY[python]}"], check=True)


def _remove_runtime(python: Path) -> None:
    for path in _runtime_files(python) + _runtime_files(python / "Library/bin"):
        path.unlink()
