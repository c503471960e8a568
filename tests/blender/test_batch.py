"""Batches that finish: names, resuming, workers, reports, a cluster, and the API."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

import puppet
from solocap import api
from solocap.blender_addon.cli import main
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.core.editing.picks import pick_at
from solocap.core.editing.revise import with_edits
from solocap.core.storage import take_file

COMMAND = [sys.executable, "-c", "from solocap.blender_addon.cli import run; run()"]


@pytest.fixture
def clips(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    for index in range(8):
        evidence = puppet.film(puppet.walk(2, heading=20 * index))
        evidence = puppet.without(evidence, slice(20, 40)) if index == 3 else evidence
        (folder / f"walk{index}.json").write_text(json.dumps(puppet.as_coco(evidence)))
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_second_run_skips_only_what_was_made_from_the_same_input_and_settings(
    walk_json, tmp_path, capsys
):
    output = tmp_path / "walk.bvh"

    def run(*more):
        status = main(["capture", str(walk_json), "--fps", "30", "-o", str(output), *more])
        return status, "".join(capsys.readouterr())

    assert run()[0] == 0
    made = output.read_bytes()
    assert run() == (0, f"{output}: skipped, made already from the same input and settings\n")
    assert "--overwrite" in run("--mirror")[1]
    output.write_bytes(made + b"\n")
    assert "--overwrite" in run()[1]
    output.write_bytes(made)
    walk_json.write_text(walk_json.read_text() + " ")
    assert "--overwrite" in run()[1]
    assert output.read_bytes() == made


def test_a_batch_that_is_killed_and_interrupted_ends_as_an_unbroken_one(clips, tmp_path):
    (clips / "broken.mp4").write_text("no film")
    arguments = ["capture", clips, "--fps", "30", "--format", "bvh", "--keep-takes", "--jobs", "2"]
    whole, resumed, report = tmp_path / "whole", tmp_path / "resumed", tmp_path / "report.json"
    assert main([*map(str, arguments), "-o", str(whole), "--report", str(report)]) == 1
    command = [*COMMAND, *arguments, "-o", resumed, "--report", report]
    for count, stop in ((1, signal.SIGKILL), (3, signal.SIGINT)):
        process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # A shell's background jobs ignore Ctrl+C, and hand that down.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_for(lambda count=count: len(list(resumed.glob("*.bvh"))) >= count)
        os.killpg(process.pid, stop)
        assert b"Traceback" not in process.communicate(timeout=60)[0]
        assert all(
            path.read_bytes() == (whole / path.name).read_bytes() for path in resumed.glob("*.bvh")
        )
    assert process.returncode == 130
    assert subprocess.run(command, capture_output=True).returncode == 1
    assert contents(resumed) == contents(whole)

    listed = json.loads(report.read_text())["clips"]
    assert [Path(each["source"]).name for each in listed[:2]] == ["broken.mp4", "walk3.json"]
    assert {each["status"] for each in listed} == {"failed", "skipped", "made"}
    assert listed[1]["unseen"] == [{"first": 21, "last": 40, "limb": None, "doubt": None}]


def test_the_api_exports_a_kept_take_again_with_its_picks_and_leaves_the_scene(walk_take, tmp_path):
    bpy.ops.wm.read_factory_settings()
    picked, _ = with_edits(walk_take, [pick_at(walk_take, 45, 2, reach=(40, 50))])
    (source := tmp_path / "walk.solocap").write_bytes(take_file.dump(picked))
    made, failed = api.capture(
        [source, tmp_path / "gone.mp4"], tmp_path / "out", format="solocap", height=1.5, jobs=1
    )
    assert (made.status, made.frames, failed.status, "Cube" in bpy.data.objects) == (
        "made",
        90,
        "failed",
        True,
    )
    again = api.read_take(made.output)
    assert (again.performance.edits, again.motion.body.height) == (
        picked.performance.edits,
        pytest.approx(1.5),
    )
    with pytest.raises(api.SolocapError, match="'hieght' is no option"):
        api.capture(source, tmp_path, hieght=1)


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(
    walk_json, tmp_path, monkeypatch, capsys
):
    def read_only(*_, **__):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", read_only)
    walk_json.write_text("never read")
    assert main(["capture", str(walk_json), "-o", str(tmp_path / "a.fbx")]) == 1
    assert (
        capsys.readouterr().err
        == f"solocap: cannot write {tmp_path / 'a.fbx'}: Read-only file system\n"
    )


def test_a_cluster_without_workers_says_so(walk_json, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("solocap.blender_addon.jobs.batch._NO_WORKERS_S", 0.5)
    local = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**local) as cluster,
        pytest.raises(api.SolocapError, match="no workers"),
    ):
        api.capture(walk_json, tmp_path / "a.fbx", scheduler=cluster.scheduler_address)


def test_a_foreign_python_in_the_environment_does_not_reach_a_worker(
    walk_json, tmp_path, monkeypatch
):
    (foreign := tmp_path / "foreign").mkdir()
    (foreign / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    monkeypatch.setenv("PYTHONHOME", str(foreign))
    monkeypatch.setenv("PYTHONPATH", str(foreign))
    (clip,) = api.capture(walk_json, tmp_path / "a.solocap", fps=30, trim=(0, 0.2))
    assert (clip.error, clip.frames) == (None, 7)


@pytest.mark.parametrize("command", ["capture", "people"])
@pytest.mark.parametrize(
    ("loading", "cause"),
    [
        ("raise ImportError('DLL load failed')", r"LiteRT cannot be loaded \(DLL load failed\)"),
        ("import os; os.kill(os.getpid(), 9)", "when memory runs out.*; trim it"),
    ],
)
def test_the_detector_loads_apart_from_blender_and_its_failure_is_explained(
    command, loading, cause, tmp_path, monkeypatch, capsys
):
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "ai_edge_litert.py").write_text(loading)
    monkeypatch.syspath_prepend(libraries)
    assert main([command, str(DEMO_CLIP), "-o", str(tmp_path / "out")]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line)


def test_a_cluster_finishes_although_a_worker_is_killed(clips, tmp_path):
    distributed = pytest.importorskip("distributed")
    shutil.copy(clips / "walk0.json", tmp_path / "alone.json")
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**local) as cluster:
        arguments = [
            "capture",
            clips,
            "--fps",
            "30",
            "--format",
            "solocap",
            "-o",
            out := tmp_path / "out",
        ]
        process = subprocess.Popen(
            [*COMMAND, *arguments, "--scheduler", cluster.scheduler_address], stdout=subprocess.PIPE
        )
        wait_for(lambda: list(out.glob("*.solocap")))
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert (len(process.communicate(timeout=200)[0].splitlines()), process.returncode) == (8, 0)
    api.capture(tmp_path / "alone.json", tmp_path / "alone.solocap", fps=30)
    here, there = (
        api.read_take(path).motion.places()
        for path in (tmp_path / "alone.solocap", out / "walk0.solocap")
    )
    assert len(contents(out)) == 8 and np.array_equal(here, there)
