"""An option that is given applies, the others stay as a take has them, and a wrong one is named."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import puppet
from solocap import api
from solocap.blender_addon.cli import main
from solocap.blender_addon.jobs.job import Options
from solocap.blender_addon.jobs.pipeline import solved_again
from solocap.core.capture import capture
from solocap.core.editing.doubt import shortfall
from solocap.core.editing.picks import pick_at
from solocap.core.editing.revise import with_edits
from solocap.core.settings import Settings, Smoothing

STORED = Settings(1.9, 35.0, False, Smoothing(*[3] * 6), search="off")


def run(line):
    return main(["capture", *line.split()])


@pytest.fixture
def walk(walk_json, monkeypatch):
    monkeypatch.chdir(walk_json.parent)


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({}, {}),
        ({"foot_lock": True, "smoothing": 1}, {"foot_lock": True, "smoothing": Smoothing()}),
        ({"smoothing": {"arms": 0.5}}, {"smoothing": Smoothing(3, 3, 0.5, 3, 3, 3)}),
        ({"smoothing": {"legs": 1}}, {"smoothing": Smoothing(3, 3, 3, 1, 3, 3)}),
        ({"search": "auto", "height": np.float32(1.5)}, {"search": "auto", "height": 1.5}),
        ({"height": None, "focal": None}, {"height": None, "focal": None}),
    ],
)
def test_given_settings_replace_a_takes_own(given, changed):
    assert Options.of(**given).settings_over(STORED) == replace(STORED, **changed)


def test_the_command_and_its_cache_tell_given_from_not_given(walk, capsys):
    assert run("walk.json --fps 30 -o a.solocap --foot-lock off --smoothing 3 --height 1.9") == 0
    assert run("a.solocap -o b.solocap") == 0
    assert api.read_take("b.solocap").settings == Settings(1.9, None, False, STORED.smoothing)
    defaults = "a.solocap -o b.solocap --foot-lock on --smoothing 1 --height auto"
    assert run(defaults) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert run(f"{defaults} --overwrite") == 0
    assert api.read_take("b.solocap").settings == Settings()


def test_options_that_need_the_footage_are_refused_unless_they_are_the_takes(walk, capsys):
    assert run("walk.json --fps 30 -o a.solocap --quality draft --slow-motion 2") == 0
    assert run("a.solocap -o b.solocap --quality draft --slow-motion 2 --person 1") == 0
    for option in ("--quality standard", "--slow-motion 1", "--person 2"):
        assert run(f"a.solocap -o c.solocap {option}") == 1
        assert f"was made with {option.split()[0]}" in capsys.readouterr().err


def test_a_rate_that_cannot_apply_is_not_dropped_silently(walk, capsys):
    assert run("walk.json --fps 30 --trim :0.2 -o a.solocap") == 0
    assert run("a.solocap --fps 30 -o b.solocap") == 0
    assert not capsys.readouterr().err
    assert run("a.solocap --fps 60 -o c.solocap") == 0
    assert "--fps was not used" in capsys.readouterr().err


def test_only_the_default_person_gives_way_to_whoever_is_in_the_trim(walk, capsys):
    document = json.loads(Path("walk.json").read_text())
    for each in document["annotations"][:5]:  # a second person, who leaves as the first comes
        points = np.reshape(each["keypoints"], (-1, 3))
        document["annotations"].append(each | {"keypoints": (points * (0.5, 0.5, 1)).tolist()})
    del document["annotations"][:4]
    Path("walk.json").write_text(json.dumps(document))
    assert run("walk.json --fps 30 --trim :0.1 -o a.solocap") == 0
    assert api.read_take("a.solocap").evidence.track.person == 2
    assert run("walk.json --fps 30 --trim :0.1 -o b.solocap --person 1") == 1
    assert "person 1 is not in the trimmed part" in capsys.readouterr().err


def test_another_search_applies_to_a_take_and_spares_its_picks():
    searched = capture(puppet.film(puppet.walk(0.3)), Settings(search="all"))
    picked, _ = with_edits(searched, [pick_at(searched, 2, 1)])
    again = solved_again(picked, Settings(search="off"))
    assert searched.performance.finds.searched.tolist() == list(range(9))
    assert not len(again.performance.finds.searched)
    assert again.performance.edits == picked.performance.edits
    assert np.array_equal(again.motion.local, picked.motion.local)


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("--trim 0:03:1:10", "write 3:70"),
        ("--trim 3-10", "such as 3:10"),
        ("--trim nan:", "plain number"),
        ("--height 1,8", "as 1.8"),
        ("--height 180cm", "no unit"),
        ("--fps inf", "plain number"),
        ("--smoothing arms=0,5", "as 0.5"),
        ("--smoothing arm=1", "torso, head, arms, legs"),
        ("--image-size 1920,1080", "1920x1080"),
        ("--person 1.5", "whole number"),
        ("--reduce 500", "0 to 100 millimetres"),
    ],
)
def test_a_malformed_number_gets_the_right_form_in_one_line(option, hint, capsys):
    assert run(f"a.mp4 -o a.fbx {option}") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert option.split()[0] in line and hint in line


@pytest.mark.parametrize(
    "wrong",
    [
        {"height": "1.8"},
        {"height": 10**400},
        {"foot_lock": "off"},
        {"smoothing": {"arm": 1}},
        {"smoothing": "1"},
        {"trim": 3},
        {"trim": (1, None)},
        {"image_size": "640x480"},
        {"person": 1.5},
        {"quality": None},
        {"rig": 3},
        {"jobs": "2"},
        {"format": ["fbx"]},
        {"overwrite": "no"},
    ],
)
def test_the_api_names_an_option_of_the_wrong_type(wrong):
    with pytest.raises(api.SolocapError, match=next(iter(wrong))[:6]):
        api.capture("a.mp4", "a.fbx", **wrong)


def test_a_poor_result_says_so_also_when_it_is_skipped(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    evidence = puppet.without(puppet.film(puppet.walk(2)), slice(15, 45))
    Path("gap.json").write_text(json.dumps(puppet.as_coco(evidence)))
    for word in ("frames", "skipped"):
        assert run("gap.json --fps 30 -o gap.solocap") == 0
        out, err = capsys.readouterr()
        (line,) = err.splitlines()
        assert word in out and "nobody was seen in 50% of the clip; trim" in line
    assert run("gap.solocap --trim 1.6: -o end.solocap") == 0
    assert not capsys.readouterr().err


def test_doubt_makes_a_result_poor_until_it_is_picked(walk_take):
    doubtful = puppet.with_lifted(walk_take, doubt=np.full((90, 4), 0.5))
    assert shortfall(walk_take) is None
    assert shortfall(doubtful).finding == "the pose is doubtful in 100% of the clip"
    assert shortfall(doubtful.revised(edits=(pick_at(doubtful, 40, 0, reach=(0, 89)),))) is None
