"""Runs three.js, Godot and Khronos's validator on files, each in a process of its own."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from solocap.blender_addon.scene.godot_file import write_import_settings
from solocap.core.geometry.arrays import FloatArray

_HERE = Path(__file__).parent
_FROM_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Request:
    """Play the first clip of one file on the character in another, and read these bones."""

    character: Path
    clip: Path
    bones: Sequence[str]
    times: Sequence[float]  # seconds


@dataclass(frozen=True)
class Playback:
    """Points are in metres, in Blender's axes."""

    joints: FloatArray  # (times, bones, 3); NaN for a bone that the engine does not have
    skin: FloatArray  # (points, 3), some of the meshes' vertices at the last time; three.js only
    start: float  # the time of the first key
    length: float
    missed: list[str]  # tracks that name no node of the character


def _playback(answer: dict[str, Any]) -> Playback:
    joints, skin = np.array(answer["joints"], float), np.reshape(answer["skin"], (-1, 3))
    return Playback(**answer | {"joints": joints @ _FROM_Y_UP, "skin": skin @ _FROM_Y_UP})


def has_three() -> bool:
    return bool(shutil.which("node")) and (_HERE / "node_modules").is_dir()


def _node(items: list[Any]) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        request, answer = Path(folder, "request.json"), Path(folder, "answer.json")
        request.write_text(json.dumps(items, default=str))
        subprocess.run(["node", _HERE / "play.mjs", request, answer], check=True)
        return json.loads(answer.read_bytes())


def play_in_three(requests: list[Request]) -> list[Playback]:
    return [_playback(each) for each in _node([vars(each) for each in requests])]


def validator_errors(paths: list[Path]) -> list[list[str]]:
    return _node(paths)


def play_in_godot(
    godot: list[str], requests: list[Request], rate: float
) -> dict[str, list[Playback]]:
    """With the import settings that Solocap writes in a project, and then with Godot's defaults.

    `godot` is the command that starts its editor.
    """
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)

        def import_and_play() -> list[Playback]:
            for step in (["--import"], ["--script", "play.gd"]):
                command = [*godot, "--headless", "--path", folder, *step]
                log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
                if "SCRIPT ERROR" in log:  # which leaves its exit status at zero
                    raise RuntimeError(log[log.index("SCRIPT ERROR") :][:500])
            return [_playback(each) for each in json.loads((project / "answer.json").read_bytes())]

        files = dict.fromkeys(path for each in requests for path in (each.character, each.clip))
        names = {path: f"file{number}{path.suffix}" for number, path in enumerate(files)}
        for path, name in names.items():
            shutil.copyfile(path, project / name)
        items = [
            vars(each) | {"character": names[each.character], "clip": names[each.clip]}
            for each in requests
        ]
        (project / "request.json").write_text(json.dumps(items))
        (project / "project.godot").write_text("config_version=5\n")
        shutil.copyfile(_HERE / "play.gd", project / "play.gd")
        clips = {project / names[each.clip] for each in requests}
        for clip in clips:
            write_import_settings(clip, rate)
        played = {"Godot": import_and_play()}
        for clip in clips:
            Path(f"{clip}.import").unlink()
        return played | {"Godot, its own settings": import_and_play()}
