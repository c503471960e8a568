"""Plays a take's clips on each character's own file in three.js and Godot, and prints the errors.

    npm install --no-package-lock --prefix tools/engines
    python -m tools.engines TAKE.solocap FOLDER_OR_CHARACTER ... [--godot COMMAND]

A figure is the greatest distance of any joint from where Blender has it, on any frame, in
millimetres. Each clip is written with no engine and with `--engine godot`.
"""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from solocap.api import read_take
from solocap.blender_addon.scene.formats import Export
from solocap.blender_addon.system.libraries import STDERR, STDOUT, silenced

from ..benchmark.bench import table
from .cases import KINDS, cases_for
from .players import play_in_godot, play_in_three, validator_errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("take", type=Path)
    parser.add_argument("characters", nargs="+", type=Path)
    parser.add_argument("--godot", type=shlex.split, help="the command that starts its editor")
    parser.add_argument("--rate", type=float, default=30, help="frames a second")
    parser.add_argument("--mesh", action="store_true", help="write the clips with their meshes")
    parser.add_argument("--by-hand", action="store_true", help="import as a user of the panel does")
    arguments = parser.parse_args()
    given = [path for each in arguments.characters for path in sorted(each.glob("*")) or [each]]
    characters = [path.absolute() for path in given if path.suffix[1:] in KINDS]
    take = read_take(arguments.take)

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        with silenced(STDOUT), silenced(STDERR):
            cases = [
                case
                for character in characters
                for engine in (None, "godot")
                for case in cases_for(
                    take,
                    character,
                    work,
                    Export(engine, arguments.mesh),
                    arguments.rate,
                    arguments.by_hand,
                )
            ]
        requests = [case.request for case in cases]
        runs = {"three.js": play_in_three(requests)}
        runs |= play_in_godot(arguments.godot, requests, arguments.rate) if arguments.godot else {}
        files = sorted(work.glob("*.glb"))
        errors = {path.name: found for path, found in zip(files, validator_errors(files)) if found}
    rows = {
        case.title: [f"{case.millimetres(each):.2f}" for each in played]
        for case, *played in zip(cases, *runs.values())
    }
    print(table(["clip", *runs], rows))
    print(f"Validator errors in {len(files)} GLB files: {errors or 'none'}", flush=True)
    os._exit(0)  # some releases of bpy crash or hang while the interpreter shuts down


if __name__ == "__main__":
    main()
