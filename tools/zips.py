"""Builds the extension's zips, one for each platform and Python, with wheels and models inside.

    python -m tools.zips [--platform NAME ...] [--python VERSION ...] [--output FOLDER]

It needs bpy for Blender's own builder and validator, and npm once for the heavy detector model.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

from solocap.blender_addon.footage.detector_models import MODELS, read_model

ROOT = Path(__file__).parents[1]
PLATFORMS = {
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_14_0_arm64",),
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
}
PYTHONS = ("3.11", "3.13")
LARGEST_MB = 180
# One set that works with every Blender's own numpy, from 1.24 on. numpy itself must not be bundled.
_WHEELS = (
    "ai-edge-litert==2.4.1",
    "av==18.1.1",
    "cma==4.6.0",
    "colorama==0.4.6",
    "flatbuffers==26.12.11",
    "opencv-python-headless==4.10.0.84",
    "platformdirs==4.16.0",
    "scipy==1.15.3",
    "threadpoolctl==3.8.0",
    "tqdm==4.70.2",
)
_UNUSED = re.compile(r"^scipy/.*/tests/|^ai_edge_litert/(tools/|vendors/|.*GpuAccelerator)")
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


def _slim(wheel: Path) -> None:
    """Without what `_UNUSED` matches, which would take the Linux zips over their limit."""
    whole = wheel.rename(wheel.with_suffix(".whole"))
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(wheel, "w") as slim:
        for member in source.infolist():
            if not _UNUSED.search(member.filename):
                slim.writestr(member, source.read(member))
    whole.unlink()


def build(platform: str, python: str, output: Path, models: tuple[str, ...] = MODELS) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text()
    path = output / f"solocap-{tomllib.loads(manifest)['version']}-{platform}-python{python}.zip"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in _SHIPPED:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        shutil.copy(ROOT / "docs/licences.md", folder / "LICENCES.md")

        tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
        download = [
            "download",
            "-q",
            "--no-deps",
            "--only-binary=:all:",
            f"--python-version={python}",
        ]
        subprocess.run(
            [sys.executable, "-m", "pip", *download, *tags, "-d", folder / "wheels", *_WHEELS],
            check=True,
        )
        for name in ("scipy", "ai_edge_litert"):
            _slim(next((folder / "wheels").glob(f"{name}*")))
        wheels = sorted(f"./wheels/{wheel.name}" for wheel in (folder / "wheels").iterdir())
        listed = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
        (folder / "blender_manifest.toml").write_text(listed + manifest)

        (bundled := folder / "blender_addon/footage/models").mkdir()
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
    parser.add_argument("--python", nargs="+", choices=PYTHONS, default=PYTHONS)
    parser.add_argument("--output", type=Path, default=Path("dist"))
    arguments = parser.parse_args()
    for platform in arguments.platform:
        for python in arguments.python:
            path = build(platform, python, arguments.output)
            print(f"{path}: {path.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
