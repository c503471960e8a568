"""No write costs the user a file, and no run leaves anything behind, however it ends."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import bpy
import pytest

from blender_reading import armature
from rig_builder import build_rig
from solocap.blender_addon.cli import main
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.jobs.output_scene import OutputScene
from solocap.blender_addon.scene.export import export
from solocap.blender_addon.scene.operator_errors import writing
from solocap.blender_addon.system.integrity import is_complete
from solocap.core.errors import SolocapError

COMMAND = "from solocap.blender_addon.cli import run; run()"
API = "import sys; from solocap import api; api.capture(sys.argv[2], sys.argv[4])"


def run(*arguments):
    return main([str(argument) for argument in arguments])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextmanager
def files_limited_to(size):
    """A write past this size fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def cuts_that_pass(path):
    whole, cut = path.read_bytes(), path.with_stem("cut")
    for size in (0, 20, len(whole) // 2, len(whole) - 40, len(whole) - 2):
        cut.write_bytes(whole[:size])
        if is_complete(cut):
            yield size


@pytest.mark.parametrize("kind", ["blend", "fbx", "glb", "bvh", "solocap"])
def test_a_full_disk_leaves_the_old_file(kind, walk_json, tmp_path, capsys):
    output = tmp_path / "out" / f"walk.{kind}"
    arguments = ("capture", walk_json, "--fps", 30, "--trim", ":0.3", "-o", output, "--overwrite")
    assert run(*arguments) == 0
    old = contents(output.parent)
    with files_limited_to(output.stat().st_size * 9 // 10):
        assert run(*arguments) == 1
    assert f"cannot write {output}: " in capsys.readouterr().err
    assert contents(output.parent) == old
    assert not list(cuts_that_pass(output))


@pytest.mark.parametrize("compress", [False, True])
def test_a_blend_that_lacks_its_last_bytes_never_takes_its_name(compress, tmp_path):
    def save():
        with writing(path) as partial:
            bpy.ops.wm.save_as_mainfile(filepath=partial, copy=True, compress=compress)

    bpy.ops.wm.read_factory_settings()
    path = tmp_path / "scene.blend"
    save()
    old = contents(tmp_path)
    with files_limited_to(path.stat().st_size - 100), pytest.raises(SolocapError, match="write"):
        save()
    assert contents(tmp_path) == old
    assert not list(cuts_that_pass(path))


def test_a_clips_files_are_replaced_together_or_not_at_all(walk_json, tmp_path, monkeypatch):
    out = tmp_path / "out"
    arguments = ("capture", walk_json, "--fps", 30, "--trim", ":0.2", "-o", out / "a.bvh")
    arguments += ("--keep-takes", "--preview", out / "a.mp4", "--overwrite")
    assert run(*arguments) == 0
    old = contents(out)
    monkeypatch.setattr(OutputScene, "write", lambda _, path: path.write_text("half") and "")
    assert run(*arguments, "--height", 1.5) == 1
    assert contents(out) == old
    assert not list(cuts_that_pass(out / "a.mp4"))


def test_an_exports_warning_is_the_clips(walk_json, tmp_path, monkeypatch, capsys):
    def doubting(*arguments):
        export(*arguments)
        return "it may not fit"

    monkeypatch.setattr("solocap.blender_addon.jobs.output_scene.export", doubting)
    for _ in ("made", "skipped"):
        assert run("capture", walk_json, "--fps", 30, "-o", tmp_path / "a.bvh") == 0
        assert capsys.readouterr().err == f"solocap: {walk_json}: it may not fit\n"


def test_two_runs_into_one_folder_both_end_cleanly(walk_json, tmp_path):
    command = [sys.executable, "-c", COMMAND, "capture", walk_json, "--fps", "30", "--keep-takes"]
    command += ["--trim", ":0.3", "--format", "bvh", "-o", out := tmp_path / "out"]
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(each.communicate()[1], each.returncode) for each in runs] == [(b"", 0)] * 2
    assert sorted(contents(out)) == ["walk.bvh", "walk.solocap"]


def test_a_file_that_the_rig_links_to_is_never_an_output(walk_json, tmp_path, capsys):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.data.materials.new("Skin").use_fake_user = True
    bpy.ops.wm.save_as_mainfile(filepath=str(library := tmp_path / "library.blend"))
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.materials = ["Skin"]
    build_rig("vroid")["skin"] = linked.materials[0]
    bpy.ops.wm.save_as_mainfile(filepath=str(rig := tmp_path / "rig.blend"))
    assert run("capture", walk_json, "--fps", 30, "--rig", rig, "-o", library, "--overwrite") == 1
    assert "links to it" in capsys.readouterr().err


@pytest.mark.parametrize(("script", "name"), [(COMMAND, "SIGTERM"), (API, "SIGHUP")])
def test_a_signal_during_detection_leaves_nothing_anywhere(script, name, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    number = getattr(signal, name)
    with subprocess.Popen(
        [sys.executable, "-c", script, "capture", DEMO_CLIP, "-o", tmp_path / "a.fbx"],
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not any(
            b"detection" in Path(folder, "events").read_bytes()
            for folder, _, files in os.walk(temporary)
            if "events" in files
        ):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
    assert (process.returncode, list(tmp_path.rglob("*"))) == (-number, [temporary])


@pytest.mark.parametrize("kind", ["blend", "fbx", "glb", "bvh"])
def test_a_name_that_is_not_utf8_works_throughout(kind, walk_json, tmp_path, capsys):
    (folder := tmp_path / os.fsdecode(b"\xe9t\xe9")).mkdir()
    source = shutil.copy(walk_json, folder / os.fsdecode(b"caf\xe9.json"))
    arguments = ("capture", folder, "--fps", 30, "--trim", ":0.2", "-o", folder, "--format", kind)
    arguments += ("--keep-takes", "--report", report := folder / "report.json")
    assert (run(*arguments), run(*arguments)) == (0, 0)
    assert f"caf\ufffd.{kind}: skipped" in capsys.readouterr().out
    (clip,) = json.loads(report.read_text())["clips"]
    assert Path(clip["source"]) == source and Path(clip["output"]).is_file()
    if kind == "blend":
        bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(clip["output"], tmp_path / "a.blend")))
        assert armature().animation_data.action.name == "caf\ufffd"
