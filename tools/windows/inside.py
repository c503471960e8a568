"""The checks that run under Wine, in the process that stands in for Blender.

    python.exe inside.py STEP WORK_FOLDER BARE_PYTHON FRAMES

`panel` installs the zip into a profile in the work folder, and `command` then uses that profile.
"""

import os
import shutil
import subprocess
import sys
import traceback
from contextlib import redirect_stderr
from importlib import import_module
from io import StringIO
from pathlib import Path

import bpy

_PACKAGE = "bl_ext.user_default.solocap"
_FPS = 30  # of the clip


def _extension() -> Path:
    return Path(sys.modules[_PACKAGE].__path__[0])


def _solocap(*arguments: str | Path) -> tuple[int, str]:
    """The status and the complaints of `blender --command solocap`."""
    main = import_module(f"{_PACKAGE}.blender_addon.cli").main
    with redirect_stderr(StringIO()) as complaints:
        status = main([str(each) for each in arguments])
    return status, complaints.getvalue()


def _assert_old_runtime_stops_litert() -> None:
    """Without this, a capture that works would say nothing about the old runtime."""
    libraries = os.pathsep.join(each for each in sys.path if each.endswith("site-packages"))
    done = subprocess.run(
        [sys.executable, "-c", "import ai_edge_litert.interpreter"],
        env=os.environ | {"PYTHONPATH": libraries},
        capture_output=True,
    )
    assert b"DLL load failed" in done.stderr, done.stderr


def panel(work: Path, frames: int) -> None:
    install = bpy.ops.extensions.package_install_files
    install(filepath=str(next(work.glob("*.zip"))), repo="user_default", enable_on_install=True)
    _assert_old_runtime_stops_litert()
    os.environ["PYTHONHOME"] = str(work / "another Python")  # which Blender itself ignores

    bpy.context.scene.render.fps = _FPS
    operators, fields = bpy.ops.solocap, bpy.context.scene.solocap
    fields.clip, fields.use_frames, fields.last = str(next(work.glob("*.mp4"))), True, frames
    assert operators.find_people() == {"FINISHED"}
    assert operators.capture() == {"FINISHED"}
    assert operators.export(filepath=str(work / "panneau 面板.fbx")) == {"FINISHED"}
    assert operators.pick(candidate=1) == {"FINISHED"}
    for _ in range(2):  # Blender holds the first one's movie open
        assert operators.show_footage() == {"FINISHED"}


def command(work: Path, frames: int) -> None:
    bpy.ops.preferences.addon_enable(module=_PACKAGE)
    os.environ["PYTHONHOME"] = str(work / "another Python")
    models = shutil.move(
        _extension() / "blender_addon/footage/detectors/models", work / "modèles 模型"
    )
    os.environ["SOLOCAP_MODELS"] = str(models)

    clip, output = next(work.glob("*.mp4")), work / "commande 命令.fbx"
    extras = "--keep-takes", "--preview", work / "sortie 输出/aperçu.mp4"
    status, said = _solocap(
        "capture", clip, "--trim", f":{(frames - 1) / _FPS}", "-o", output, *extras
    )
    assert status == 0, said

    take = output.with_suffix(".solocap")
    status, said = _solocap("capture", take, "-o", work / "read only/refused.fbx")
    assert status != 0 and "read only" in said and "Traceback" not in said, said

    whole = output.read_bytes()
    with output.open("rb"):  # as by an engine that is importing it; Windows cannot replace it then
        status, said = _solocap("capture", take, "-o", output, "--overwrite")
    assert status != 0 and output.name in said and "Traceback" not in said, said
    assert output.read_bytes() == whole


def main() -> None:
    step, work, sys.executable, frames = sys.argv[1:]
    os.environ["TMPDIR"] = str(Path(work, "temp é 临时"))
    status = 0
    try:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        {"panel": panel, "command": command}[step](Path(work), int(frames))
        assert "ai_edge_litert" not in sys.modules, "detection ran in Blender's own process"
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy crash while the interpreter shuts down


if __name__ == "__main__":
    main()
