"""Which clips a command finds, what it says of the other files, and which outputs it refuses."""

from pathlib import Path

import pytest

from solocap.blender_addon.jobs.job import Options
from solocap.blender_addon.jobs.output_cache import REPORT_RECIPE, any_recipe, remember
from solocap.blender_addon.jobs.planning import plan
from solocap.core.errors import SolocapError


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(names):
    for path in map(Path, names.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path.absolute()))


def planned(inputs, output, options=None, **more):
    jobs = plan([Path(each) for each in inputs.split()], output, options or Options(), **more)
    return {job.source.as_posix(): job.output.name for job in jobs}


def test_files_folders_and_globs_never_share_an_output():
    make("a/take.mp4 a/take.mov b/Take.mp4 b/notes.txt b/._Take.mp4 b/deep/jump.solocap")
    make("c/x[1].mp4 b/frames/1.png b/frames/2.png b/out/old.solocap")
    assert planned("a/*.m?? b c/x[1].mp4 ./a/take.mp4", "b/out", kind="glb") == {
        "a/take.mov": "take_mov.glb",
        "a/take.mp4": "a_take_mp4.glb",
        "b/Take.mp4": "b_Take_mp4.glb",
        "b/deep/jump.solocap": "jump.glb",
        "b/frames": "frames.glb",
        "c/x[1].mp4": "x[1].glb",
    }


def test_a_take_is_captured_unless_its_footage_is_and_the_rest_is_named():
    make("shoot/a.mp4 shoot/a.solocap shoot/a.fbx shoot/other.solocap shoot/b.braw shoot/map.json")
    make("card/c.mp4")
    Path("shoot/card").symlink_to("../card")
    said, options = [], Options(rig=Path("hero.fbx"), bone_map=Path("shoot/map.json"))
    assert planned("shoot", "shoot/", options, warn=said.append) == {
        "shoot/a.mp4": "a.fbx",
        "shoot/other.solocap": "other.fbx",
    }
    assert [line.partition(":")[0] for line in said] == [
        f"left out shoot/{name}" for name in ("b.braw", "card", "a.solocap")
    ]


@pytest.mark.parametrize(
    ("inputs", "output", "more", "cause"),
    [
        ("dir", "x.bvh", {"preview": "dir/b.mp4"}, "is an input"),
        ("dir/*.mp4", "x.bvh", {"preview": "dir/b.mp4"}, "is an input"),
        ("dir", "out/", {"report": "dir/b.mp4"}, "is an input"),
        ("dir/a.mp4", "x.bvh", {"preview": "hard.mp4"}, "is an input"),
        ("dir/a.mp4", "soft.fbx", {}, "is an input"),
        ("frames", "x.bvh", {"report": "frames/2.png"}, "is an input"),
        ("dir/a.mp4", "hero.fbx", {}, "is an input"),
        ("dir/a.mp4", "x.bvh", {"report": "map.json"}, "is an input"),
        ("shoot", "shoot/", {"keep_takes": True}, "is an input"),
        ("dir/a.mp4", "x.bvh", {"report": "x.bvh"}, "two outputs"),
        ("dir/a.mp4", "x.bvh", {"report": "dir/../X.BVH"}, "two outputs"),
        ("dir/a.mp4", "x.bvh", {"report": "x.solocap", "keep_takes": True}, "two outputs"),
        ("dir/a.mp4", "x.bvh", {"report": "x.mp4", "preview": "x.mp4"}, "two outputs"),
        ("dir", "out/", {"report": "out/b.fbx"}, "two outputs"),
        ("dir", "out/", {"report": "out"}, "two outputs"),
    ],
)
def test_no_output_may_be_an_input_or_another_output(inputs, output, more, cause):
    make("dir/a.mp4 dir/b.mp4 frames/1.png frames/2.png hero.fbx map.json")
    make("shoot/a.mp4 shoot/a.solocap")
    Path("hard.mp4").hardlink_to("dir/a.mp4")
    Path("soft.fbx").symlink_to("dir/a.mp4")
    more = {key: Path(value) if isinstance(value, str) else value for key, value in more.items()}
    options = Options(rig=Path("hero.fbx"), bone_map=Path("map.json"))
    with pytest.raises(SolocapError, match=cause):
        planned(inputs, output, options, overwrite=True, **more)


@pytest.mark.parametrize("output", ["shoot/", "shoot/a.fbx"])
def test_what_an_earlier_run_wrote_among_its_inputs_may_be_written_again(output):
    make("shoot/a.mp4 shoot/a.solocap shoot/view.mp4 shoot/report.json")
    remember(report := Path("shoot/report.json"), REPORT_RECIPE)
    for made in (Path("shoot/a.solocap"), preview := Path("shoot/view.mp4")):
        remember(made, any_recipe(Path("a.mp4")))
    said = []
    more = {"keep_takes": True, "preview": preview, "report": report, "warn": said.append}
    assert (planned("shoot", output, **more), said) == ({"shoot/a.mp4": "a.fbx"}, [])


def test_options_that_a_take_cannot_hold_are_not_dropped_silently():
    make("a.mp4")
    said = []
    planned("a.mp4", "a.solocap", Options.of(trim=(1, 2), height=1.8), warn=said.append)
    assert not said
    planned("a.mp4", "a.solocap", Options.of(mirror=True), warn=said.append)
    assert "a take holds no keys" in said[0]
