"""The `solocap` command, as a user runs it."""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import av
import bpy
import numpy as np
import pytest

import puppet
from blender_reading import armature, heads, import_fbx, keys_of, scene_rate
from rig_builder import build_rig
from solocap.blender_addon.cli import main
from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.readers.video import Video, write_video
from solocap.blender_addon.scene.nla import playing_take
from solocap.core.body import paired
from tools.fbx_reader import read_fbx

COMMAND = shutil.which("solocap", path=sysconfig.get_path("scripts"))


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_the_demo_goes_from_video_to_fbx(tmp_path):
    done = subprocess.run(
        [COMMAND, "demo", "--preview", "view.mp4"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "demo.fbx: 120 frames at 30 fps\n",
        "",
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo.fbx", "view.mp4"]
    assert DEMO_CLIP.stat().st_size < 1e6

    found = heads(import_fbx(tmp_path / "demo.fbx"))
    assert (len(found), scene_rate()) == (120, 30)
    assert found[0, 0, :2] == pytest.approx([0, 0], abs=1e-3)
    assert 0.015 < found[:, paired("ToeBase"), 2].min() < 0.04
    above_shoulders = found[:, paired("Hand"), 2] - found[:, paired("Arm"), 2]
    assert (above_shoulders.max(0) > 0.2).all() and (above_shoulders.min(0) < -0.3).all()
    shapes = [frame.image().shape for frame in Video(tmp_path / "view.mp4").frames()]
    assert shapes == [(540, 720 + 540, 3)] * 120


def test_a_blend_file_has_the_footages_rate_and_its_take(walk_json, tmp_path):
    assert run("capture", walk_json, "--fps", 23.98, "-o", tmp_path / "walk.blend") == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "walk.blend"))
    assert scene_rate() == pytest.approx(24000 / 1001)
    assert (bpy.context.scene.frame_start, bpy.context.scene.frame_end) == (1, 45)
    assert len(heads(armature())) == 45
    assert playing_take(bpy.context.object, 1)


def test_a_folder_gets_a_file_for_each_good_input(walk_json, tmp_path, capsys):
    other = shutil.copy(walk_json, tmp_path / "prise n°2 100%.v1.json")
    assert (
        run("capture", walk_json, tmp_path / "gone.mp4", other, "--fps", 30, "-o", tmp_path / "out")
        == 1
    )
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == [
        "prise n°2 100%.v1.fbx",
        "walk.fbx",
    ]
    assert "gone.mp4" in capsys.readouterr().err


def test_a_file_is_replaced_only_when_asked(walk_json, tmp_path, capsys):
    output = tmp_path / "mine.fbx"
    output.write_text("mine")
    arguments = ("capture", walk_json, "--fps", 30, "-o", output)
    assert run(*arguments) == 1
    assert "--overwrite" in capsys.readouterr().err

    assert output.read_text() == "mine"
    assert sorted(tmp_path.iterdir()) == [output, walk_json]
    assert run(*arguments, "--overwrite") == 0
    assert len(heads(import_fbx(output))) == 45


def test_a_rig_file_gets_a_new_action_and_is_itself_left_alone(walk_json, tmp_path, capfd):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    build_rig("vroid").name, build_rig("daz").name = "Hero", "Extra"
    bpy.ops.wm.save_as_mainfile(filepath=str(rig := tmp_path / "rig.blend"))
    saved, bones = rig.read_bytes(), tmp_path / "bones.json"
    capfd.readouterr()
    arguments = ("capture", walk_json, "--fps", 30, "--rig", rig, "-o", tmp_path / "out.blend")
    assert run(*arguments) == 1
    assert "--armature: " in (message := capfd.readouterr().err) and "Hero" in message
    assert run("map", rig, "--armature", "Hero") == 0
    bones.write_text(capfd.readouterr().out.replace('"J_Bip_C_Head"', "null"))
    assert run(*arguments, "--armature", "Hero", "--bone-map", bones, "--start-frame", 10) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    hero = bpy.data.objects["Hero"]
    assert (scene_rate(), hero.animation_data.action.frame_range[:], rig.read_bytes()) == (
        24,
        (10, 45),
        saved,
    )
    assert not [path for path, _ in keys_of(hero.animation_data.action) if "Head" in path]
    assert np.ptp(heads(hero, ["J_Bip_C_Hips"])[:, 0, 0]) > 1


def test_an_engine_loop_reports_its_speed_on_the_standard_skeleton(tmp_path, capsys):
    (source := tmp_path / "walk.json").write_text(
        json.dumps(puppet.as_coco(puppet.film(puppet.walk())))
    )
    options = ("--fps", 15, "--slow-motion", 2, "--output-fps", 30, "--engine", "unreal", "--loop")
    assert run("capture", source, *options, "-o", tmp_path / "walk.fbx") == 0
    speed = float(capsys.readouterr().out.split()[-2])
    root = read_fbx(tmp_path / "walk.fbx")["played"]["root"][:, 3]
    assert (len(root), speed) == (34, pytest.approx(1.1, abs=0.15))
    assert (root[-1] - root[0]) * 30 / 33 == pytest.approx([0, -100 * speed, 0], abs=1)


def test_a_clip_in_a_godot_project_gets_import_settings(walk_json, tmp_path):
    (tmp_path / "project.godot").touch()
    assert run("capture", walk_json, "--fps", 60, "--trim", ":0.1", "-o", tmp_path / "a.glb") == 0
    assert "animation/fps=60\n" in (tmp_path / "a.glb.import").read_text()


def write_half(path):
    with av.open(DEMO_CLIP) as source, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            copy.mux(packet)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])


def write_sound(path):
    with av.open(path, "w") as file:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4000), "i2"), layout="mono")
        frame.rate = 8000
        file.mux(file.add_stream("pcm_s16le", 8000, layout="mono").encode(frame))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("missing.mp4", lambda path: None, "No such file"),
        ("empty.mp4", Path.touch, "empty"),
        ("photo.jpg", lambda path: path.write_text("no photo"), "not an image"),
        ("old.solocap", lambda path: path.write_text("no take"), "damaged"),
        ("half.mkv", write_half, "breaks off"),
        ("text.mp4", lambda path: path.write_text("not a film"), "not a video"),
        ("cut.mp4", lambda path: path.write_bytes(DEMO_CLIP.read_bytes()[:20_000]), "damaged"),
        ("sound.wav", write_sound, "no picture"),
        (
            "room.mp4",
            lambda path: write_video([np.full((96, 128, 3), 90, "u1")] * 5, 30, path),
            "no person",
        ),
        ("broken.json", lambda path: path.write_text("{"), "not valid JSON"),
        ("other.json", lambda path: path.write_text(json.dumps([1, 2])), "not a keypoint file"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(name, write, cause, tmp_path, capfd):
    write(tmp_path / name)
    assert run("capture", tmp_path / name, "--fps", 30, "-o", tmp_path / "out.fbx") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert name in line
    assert cause in line.split(name, 1)[1]
    assert not (tmp_path / "out.fbx").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("walk.json -o a.fbx", "--fps"),
        ("walk.json -o a.fbx --fps 0", "frame rate must be"),
        ("walk.json -o a.obj", "end in .fbx, .glb"),
        ("walk.json -o a.fbx --format bvh", "end in .bvh"),
        ("walk.json -o a.fbx --fps 30 --trim 9:", "starts after its end"),
        ("walk.json -o a.fbx --fps 30 --person 2", "no person 2"),
        ("walk.json -o a.fbx --armature Hero", "need a --rig"),
        ("walk.json -o a.fbx --rig clip.mp4", "a rig must be"),
        ("walk.json -o a.fbx --rig gone.glb", "no such rig"),
        ("walk.json -o a.fbx --report walk.json --overwrite", "is an input"),
        ("walk.json other.mp4 -o a.fbx", "would both be written"),
        ("walk.json -o a.fbx --height 175", "metres"),
        ("walk.json -o a.fbx --focal 2", "focal length"),
        ("walk.json -o a.fbx --smoothing arms=-1", "smoothing of the arms"),
        ("walk.json -o a.fbx --preview a.gif", ".mp4"),
        ("clip.mp4 -o a.fbx --preview ./clip.mp4 --overwrite", "is an input"),
        ("walk.json -o clip.mp4/a.fbx --fps 30", "cannot write"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause, walk_json, monkeypatch, capsys):
    monkeypatch.chdir(walk_json.parent)
    Path("clip.mp4").touch()
    assert run("capture", *arguments.split()) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "walk.json"]


def test_a_real_dance_stays_on_the_floor(shared, tmp_path):
    assert run("capture", shared / "footage/dance_front.mp4", "-o", tmp_path / "dance.fbx") == 0
    found = heads(import_fbx(tmp_path / "dance.fbx"))
    assert (len(found), scene_rate()) == (73, pytest.approx(23.976, abs=1e-3))
    assert np.median(found[:, paired("ToeBase"), 2].min(1)) < 0.05
    assert np.ptp(found[:, 0, 0]) > 0.3
