"""The built zip, installed in a clean profile, with nothing but Blender and its numpy beside it."""

import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from solocap.blender_addon.footage.detector_models import (
    FOLDER_VARIABLE,
    LANDMARK_MODEL,
    PERSON_MODEL,
)
from tools.zips import build

# Any use of the network, here or in the worker, is an error.
OFFLINE = """
import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("offline")
sys.addaudithook(refuse)
"""
INSTALL = """
import os, sys, bpy
bpy.ops.wm.read_factory_settings(use_empty=True)
install = bpy.ops.extensions.package_install_files
install(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
assert not {"scipy", "cv2", "av", "ai_edge_litert"} & sys.modules.keys()
extension = sys.modules["bl_ext.user_default.solocap"].__path__[0]
fields = bpy.context.scene.solocap
fields.clip, fields.use_frames, fields.last = extension + "/blender_addon/demo/demo.mp4", True, 40
assert bpy.ops.solocap.capture() == bpy.ops.solocap.pick(candidate=1) == bpy.ops.solocap.search()
assert bpy.ops.solocap.export(filepath=sys.argv[2]) == {"FINISHED"}
os._exit(0)
"""


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it builds the Linux zip"
)
def test_the_zip_installs_and_captures_offline(tmp_path):
    archive = build(
        "linux-x64", f"3.{sys.version_info.minor}", tmp_path, (PERSON_MODEL, LANDMARK_MODEL)
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "python"], check=True)
    libraries = next((tmp_path / "python").glob("lib/*/site-packages"))
    for needed in ("bpy", "numpy", "requests", "urllib3", "idna", "certifi", "charset_normalizer"):
        for each in Path(sysconfig.get_path("platlib")).glob(f"{needed}*"):
            (libraries / each.name).symlink_to(each)
    (libraries / "offline.py").write_text(OFFLINE)
    (libraries / "offline.pth").write_text("import offline")
    (profile := tmp_path / "mon profil 配置").mkdir()

    environment = {k: v for k, v in os.environ.items() if k not in (FOLDER_VARIABLE, "PYTHONPATH")}
    environment |= {
        "BLENDER_USER_RESOURCES": str(profile),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    command = [tmp_path / "python/bin/python", "-c", INSTALL, archive, tmp_path / "out.fbx"]
    done = subprocess.run(
        command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "out.fbx").stat().st_size > 100_000
    assert not list(tmp_path.glob("cache/**/*.tflite"))
