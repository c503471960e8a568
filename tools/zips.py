"""Builds the extension's zips, one for each platform and Python, with wheels and models inside.

    python -m tools.zips [--platform NAME ...] [--python VERSION ...] [--output FOLDER]

It needs bpy for Blender's own builder and validator, uv to choose the wheels, and npm once for
the heavy detector model. The wheels go in unmodified, with all that they require except numpy.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from solocap.blender_addon.footage.detectors.weights import MODELS, read_model

ROOT = Path(__file__).parents[1]
# The numpy of the oldest Blender that has each Python. It is Blender's own, and is never bundled.
NUMPY = {"3.11": "1.24.3", "3.13": "2.3.4"}
LARGEST_MB = 191  # 200, less 9 that are kept for hand and face models
_MACOS, _GLIBC = 15, 28  # the oldest systems that a wheel must suit


@dataclass(frozen=True)
class Target:
    """One of Blender's platforms, as the packaging tools name it."""

    triple: str  # for uv
    tags: tuple[str, ...]  # for pip, which prefers the first


PLATFORMS = {
    "windows-x64": Target("x86_64-pc-windows-msvc", ("win_amd64",)),
    "macos-arm64": Target("aarch64-apple-darwin", (f"macosx_{_MACOS}_0_arm64",)),
    # The oldest tag is first because OpenCV's wheel for it is 6 MB smaller than its other one.
    "linux-x64": Target(
        f"x86_64-manylinux_2_{_GLIBC}",
        ("manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(17, _GLIBC + 1))),
    ),
}
_SHIPPED = (
    "__init__.py",
    "api.py",
    "blender_addon",
    "core",
    "LICENSE",
    "README.md",
    "CHANGELOG.md",
)


def _blender_tool(*arguments: str | Path) -> None:
    tools = Path(sysconfig.get_path("platlib")).glob(
        "bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"
    )
    if not (tool := next(tools, None)):
        raise SystemExit("building needs bpy: install with the extra [blender]")
    subprocess.run([sys.executable, tool, *arguments], check=True, stdout=subprocess.DEVNULL)


def resolve(platform: str, python: str) -> list[str]:
    """The newest releases of the project's dependencies, and of theirs, that suit Blender's numpy.

    uv resolves them because pip judges environment markers by the machine that it runs on.
    """
    # uv ignores an upper bound on Python, and backports.strenum has had one since 1.3.
    constraints = f"numpy=={NUMPY[python]}\nbackports.strenum<1.3\n"
    command: list[str | Path] = [
        *(sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "--constraints=-"),
        *(f"--python-platform={PLATFORMS[platform].triple}", f"--python-version={python}"),
        *("--only-binary=:all:", "--no-header", "--no-annotate", "--color=never"),
        *("--no-emit-package=numpy", "--no-emit-package=pip"),  # pip only fetches the models
    ]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{_MACOS}.0"}
    done = subprocess.run(
        command, input=constraints, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.split()


def download(releases: list[str], platform: str, python: str, folder: Path) -> list[Path]:
    """Fetches the wheels of exactly these releases into an empty folder, and returns them."""
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
        *(f"--platform={tag}" for tag in PLATFORMS[platform].tags),
        *(f"--python-version={python}", f"--dest={folder}"),
    ]
    subprocess.run([*command, *releases], check=True)
    return sorted(folder.iterdir())


def build(platform: str, python: str, output: Path, models: tuple[str, ...] = MODELS) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text()
    path = output / f"solocap-{tomllib.loads(manifest)['version']}-{platform}-python{python}.zip"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in _SHIPPED:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        shutil.copy(ROOT / "docs/licences.md", folder / "LICENCES.md")

        fetched = download(resolve(platform, python), platform, python, folder / "wheels")
        wheels = [f"./wheels/{wheel.name}" for wheel in fetched]
        listed = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
        (folder / "blender_manifest.toml").write_text(listed + manifest)

        (bundled := folder / "blender_addon/footage/detectors/models").mkdir()
        for name in models:
            (bundled / name).write_bytes(read_model(name))
        with zipfile.ZipFile(next((folder / "wheels").glob("flatbuffers*"))) as wheel:
            licence = next(name for name in wheel.namelist() if "LICENSE" in name)
            (bundled / "LICENSE").write_bytes(wheel.read(licence))
        _blender_tool("build", "--source-dir", folder, "--output-filepath", path)
    _blender_tool("validate", path)
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise SystemExit(f"{path} is larger than {LARGEST_MB} MB")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=PLATFORMS, default=list(PLATFORMS))
    parser.add_argument("--python", nargs="+", choices=NUMPY, default=list(NUMPY))
    parser.add_argument("--output", type=Path, default=Path("dist"))
    arguments = parser.parse_args()
    for platform in arguments.platform:
        for python in arguments.python:
            path = build(platform, python, arguments.output)
            print(f"{path}: {path.stat().st_size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
