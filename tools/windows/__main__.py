"""Takes the Windows zips from video to FBX under Wine, and compares the result with Linux's.

    python -m tools.windows [--python VERSION ...] [--folder FOLDER]

It needs Wine and micromamba, and what `tools.zips` needs. The folder keeps Wine's prefix, Windows
Python and bpy for the next run.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from solocap import api
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.detectors.weights import LANDMARK_MODEL, PERSON_MODEL

from ..fbx_reader import read_fbx
from ..zips import NUMPY, build
from .wine import Wine, windows_path

_FRAMES = 40
_TOLERANCE_M = 0.01  # of the mean joint distance, since the libraries' builds differ


def _joints(path: Path) -> np.ndarray:
    """(nodes, frames, 3) in metres, of all nodes below the armature's own, sorted by name."""
    fbx = read_fbx(path)
    bones = sorted(name for name in fbx["played"] if fbx["parents"].get(name))
    return fbx["unit"] * np.array([fbx["played"][name][:, 3] for name in bones])


def _run_step(wine: Wine, step: str, python: str, work: Path) -> None:
    blender, bare = wine.blender(python)
    paths = [windows_path(each) for each in (Path(__file__).with_name("inside.py"), work, bare)]
    done = wine.run(
        *(str(blender), "-P", paths[0], step, *paths[1:], str(_FRAMES)),
        BLENDER_USER_RESOURCES=windows_path(work / "mon profil 配置"),
    )
    if done.returncode:
        raise SystemExit(f"{done.stdout}\nPython {python}, {step}: status {done.returncode}")


def check(wine: Wine, python: str, work: Path, expected: np.ndarray) -> None:
    """Installs one zip in an empty work folder, and captures from the panel and the command."""
    build("windows-x64", python, work, (PERSON_MODEL, LANDMARK_MODEL))
    shutil.copy(DEMO_CLIP, work / "ma vidéo 视频.mp4")
    for name in ("mon profil 配置", "temp é 临时", "another Python"):
        (work / name).mkdir()
    (work / "read only").mkdir(mode=0o555)

    for step, output, old_runtime in (("panel", "panneau", True), ("command", "commande", False)):
        wine.set_system_runtime(old_runtime)
        _run_step(wine, step, python, work)
        joints = _joints(next(work.glob(f"{output} *.fbx")))
        if joints.shape != expected.shape:
            raise SystemExit(f"Python {python}, {step}: {joints.shape}, not {expected.shape}")
        distance = np.linalg.norm(joints - expected, axis=-1).mean()
        print(f"Python {python}, {step}: {1000 * distance:.2f} mm from Linux's FBX", flush=True)
        if not distance < _TOLERANCE_M:
            raise SystemExit(f"that is more than {1000 * _TOLERANCE_M:.0f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", nargs="+", choices=NUMPY, default=list(NUMPY))
    parser.add_argument("--folder", type=Path, default=Path("build/windows"))
    arguments = parser.parse_args()
    wine = Wine(arguments.folder.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (native,) = api.capture(DEMO_CLIP, work / "linux.fbx", frames=(1, _FRAMES))
        if native.error:
            raise SystemExit(native.error)
        expected = _joints(native.output)
        try:
            for python in arguments.python:
                check(wine, python, work / python, expected)
        finally:
            wine.stop()


if __name__ == "__main__":
    main()
