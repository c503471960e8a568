"""Several performers and further views, through the command and the panel."""

import json

import bpy
import numpy as np
import pytest

import puppet
from blender_reading import heads
from rig_builder import build_rig
from solocap import api
from solocap.blender_addon.cli import main
from solocap.blender_addon.scene.stored import load_take
from solocap.core.geometry.arrays import length
from tools.fbx_reader import read_fbx

QUICK = ["--fps", "30", "--quality", "draft", "--focal", "30"]
ADULT, CHILD = (each[:45] for each in puppet.pair())
APART = (CHILD - ADULT)[0, puppet.HIP].mean(0)
DONE = {"FINISHED"}


def write(path, *films):
    first, *others = map(puppet.as_coco, films)
    first["annotations"] += [each for other in others for each in other["annotations"]]
    path.write_text(json.dumps(first))
    return str(path)


@pytest.fixture
def duet(tmp_path):
    return write(tmp_path / "duet.json", puppet.film(ADULT), puppet.film(CHILD))


@pytest.fixture
def side(tmp_path):
    films = (puppet.film(each[6:], (5, 0, 1.4), pan=90) for each in (ADULT, CHILD))
    return write(tmp_path / "side.json", *films)


def rigs():
    return sorted(
        (o for o in bpy.context.scene.objects if o.type == "ARMATURE"), key=lambda o: o.name
    )


def test_each_performer_gets_a_file_in_one_world_and_a_second_run_skips_them(
    duet, tmp_path, capsys
):
    command = ["capture", duet, "--person", "all", "-o", str(tmp_path / "fight.fbx"), *QUICK]
    assert main(command) == 0
    files = [read_fbx(tmp_path / f"fight_{number}.fbx") for number in (1, 2)]
    one, other = (each["played"]["Hips"][0, 3] * each["unit"] for each in files)
    assert length((other - one)[[0, 2, 1]] * (1, -1, 1) - APART) < 0.3
    assert main(command) == 0
    assert capsys.readouterr().out.count("skipped") == 2


def test_an_engine_preset_leaves_the_performers_apart(duet, tmp_path):
    output = str(tmp_path / "fight.fbx")
    assert (
        main(["capture", duet, "--person", "all", "--engine", "unity", "-o", output, *QUICK]) == 0
    )
    files = [read_fbx(tmp_path / f"fight_{number}.fbx") for number in (1, 2)]
    one, other = (each["played"]["Hips"][0, 3] * each["unit"] for each in files)
    assert length(other - one) == pytest.approx(length(APART), rel=0.25)


def test_a_blend_file_holds_everyone_on_their_own_rig(duet, tmp_path, scene):
    build_rig("unreal").name = "Hero"
    bpy.ops.wm.save_as_mainfile(filepath=(hero := str(tmp_path / "hero.blend")))
    bpy.data.objects["Hero"].name = "Villain"
    bpy.ops.wm.save_as_mainfile(filepath=(villain := str(tmp_path / "villain.blend")))
    output = str(tmp_path / "fight.blend")
    assert (
        main(
            [
                "capture",
                duet,
                "--person",
                "2,1",
                "--rig",
                hero,
                "--rig",
                villain,
                "-o",
                output,
                *QUICK,
            ]
        )
        == 0
    )
    bpy.ops.wm.open_mainfile(filepath=output)
    actions = [rig.animation_data.action for rig in rigs()]
    assert [rig.name for rig in rigs()] == ["Hero", "Villain"]
    assert [load_take(each).evidence.track.person for each in actions] == [2, 1]
    assert not bpy.data.libraries


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--person", "1,1"], "each of them once"),
        (["--person", "1,2,3,4,5,6,7"], "up to 6 people"),
        (["--person", "1,x"], "'x' is not a whole number"),
        (["--rig", "a.fbx", "--rig", "b.fbx"], "one for each person"),
        (["--view-offset", "1"], "for each --view"),
        (["--person", "1,3"], "there is no person 3"),
        (["--view", "missing.mp4"], "missing.mp4"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(duet, tmp_path, capsys, options, cause):
    assert main(["capture", duet, "-o", str(tmp_path / "a.solocap"), *options, *QUICK])
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("a*"))


def test_the_api_takes_lists_of_people_and_views(duet, side, tmp_path):
    options = {"fps": 30, "quality": "draft", "person": [1, 2], "view": side, "view_offset": 0.2}
    outcomes = api.capture(duet, tmp_path / "fight.solocap", **options)
    assert [(each.person, each.output.name) for each in outcomes] == [
        (1, "fight_1.solocap"),
        (2, "fight_2.solocap"),
    ]
    assert api.read_take(outcomes[1].output).cameras[1].offset == 0.2


def test_the_panel_captures_ticked_people_swaps_them_and_adds_a_view(duet, side, scene):
    fields = scene.solocap
    fields.clip, fields.quality = duet, "draft"
    for _ in range(2):
        fields.performers.add().use = True
    assert bpy.ops.solocap.capture() == DONE
    assert [rig.name for rig in rigs()] == ["duet_1", "duet_2"]

    def sides(frame):
        return [np.sign(heads(rig, ["Hips"], frames=(frame, frame))[0, 0, 0]) for rig in rigs()]

    for after in ([1, -1], [-1, 1]):
        scene.frame_set(25)
        assert bpy.ops.solocap.swap_identities() == DONE
        assert (sides(5), sides(42)) == ([-1, 1], after)
    assert bpy.ops.solocap.add_view(filepath=side) == DONE
    assert load_take(rigs()[0].animation_data.action).cameras[1].offset == pytest.approx(
        0.2, abs=0.02
    )
    assert sides(20) == [-1, 1]
