"""The built zip: its wheels, and a capture with nothing but Blender and its numpy beside it."""

import csv
import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.metadata import Metadata
from packaging.utils import canonicalize_name

from solocap.blender_addon.footage.detectors.weights import (
    FOLDER_VARIABLE,
    HEAVY_MODEL,
    MODELS,
)
from tools.zips import NUMPY, build, resolve

PYTHON = f"3.{sys.version_info.minor}"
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
assert bpy.ops.solocap.capture() == bpy.ops.solocap.pick(candidate=1) == {"FINISHED"}
bpy.ops.solocap.search()  # which is cancelled if it finds no other pose
assert any(name.startswith("cma.") for name in sys.modules)
assert bpy.ops.solocap.export(filepath=sys.argv[2]) == {"FINISHED"}
assert "ai_edge_litert" not in sys.modules
os._exit(0)
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("it builds the Linux zip")
    folder = tmp_path_factory.mktemp("zip")
    return build("linux-x64", PYTHON, folder, tuple(set(MODELS) - {HEAVY_MODEL}))


@pytest.fixture(scope="module")
def wheels(archive):
    with ZipFile(archive) as whole:
        names = [name for name in whole.namelist() if name.endswith(".whl")]
        return [ZipFile(whole.extract(name, archive.parent)) for name in names]


def dist_info(wheel, name):
    (member,) = (each for each in wheel.namelist() if each.endswith(f".dist-info/{name}"))
    return wheel.read(member).decode()


def test_each_wheel_holds_exactly_the_files_that_its_makers_recorded(wheels):
    assert wheels
    for wheel in wheels:
        rows = list(csv.reader(dist_info(wheel, "RECORD").splitlines()))
        held = {each.filename: each.file_size for each in wheel.infolist() if not each.is_dir()}
        assert held.keys() == {name for name, _, _ in rows}, wheel.filename
        assert all(held[name] == int(size) for name, _, size in rows if size), wheel.filename


def test_the_wheels_and_blenders_numpy_meet_every_requirement(wheels):
    found = [Metadata.from_email(dist_info(each, "METADATA"), validate=False) for each in wheels]
    versions = {canonicalize_name(each.name): each.version for each in found}
    assert "numpy" not in versions
    versions["numpy"] = NUMPY[PYTHON]
    needs = [need for each in found for need in each.requires_dist or ()]
    needs = [need for need in needs if not need.marker or need.marker.evaluate()]
    assert needs
    for need in needs:
        assert versions[canonicalize_name(need.name)] in need.specifier, need


def test_requirements_are_those_of_the_zips_system_and_not_of_this_one():
    on_windows, on_macos = (
        {release.partition("==")[0] for release in resolve(system, PYTHON)}
        for system in ("windows-x64", "macos-arm64")
    )
    assert on_windows - on_macos == {"colorama", "msvc-runtime"}


def test_the_zip_installs_and_captures_offline(archive, tmp_path):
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
