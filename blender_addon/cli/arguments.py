"""The command's arguments. An option that is not given is left out, and keeps its default."""

import argparse
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from ...core.errors import SolocapError
from ...core.settings import (
    BODY_PARTS,
    COLLISIONS,
    FACES,
    HAND_POSES,
    PARTS,
    POSTURES,
    QUALITIES,
    ROOT_MOTIONS,
    SEARCHES,
    TOLERANCES,
)
from ..jobs.job import SKELETONS
from ..jobs.planning import OUTPUTS
from ..scene.formats import ENGINES

DEMO_CLIP = Path(__file__).parents[1] / "demo" / "demo.mp4"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raises a one-line error, without the usage text that would bury it."""
        raise SolocapError(f"{message} (see {self.prog} --help)")


def _refusal(text: str, form: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"{text!r} is not {form}")


def number(text: str) -> float:
    if re.fullmatch(r"\d*,\d+", text):
        raise _refusal(text, f"a number; write it with a point, as {text.replace(',', '.')}")
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise _refusal(text, "a plain number with no unit, such as 2 or 1.75")


def number_or_auto(text: str) -> float | None:
    return None if text == "auto" else number(text)


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,9}", text.strip()):
        raise _refusal(text, "a whole number, such as 2")
    return int(text)


def people(text: str) -> list[int] | str:
    return text if text == "all" else [whole_number(each) for each in text.split(",")]


def smoothing(text: str) -> dict[str, float]:
    part, _, amount = text.rpartition("=")
    if part and part not in PARTS:
        raise _refusal(part, f"one of {', '.join(PARTS)}; repeat the option for each part")
    return dict.fromkeys([part] if part else PARTS, number(amount))


def trim(text: str) -> tuple[float, float]:
    if clock := re.fullmatch(r"(\d+):(\d\d(?:\.\d+)?)[-:,](\d+):(\d\d(?:\.\d+)?)", text):
        start, end = (60 * int(clock[i]) + float(clock[i + 1]) for i in (1, 3))
        raise _refusal(text, f"START:END in seconds; write {start:g}:{end:g}")
    if text.count(":") != 1:
        raise _refusal(text, "START:END in seconds, such as 3:10, 90.5: or :10")
    first, last = text.split(":")
    return number(first or "0"), math.inf if last in ("", "inf") else number(last)


def image_size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)):
        raise _refusal(text, "WIDTHxHEIGHT in pixels, such as 1920x1080")
    return int(sides[1]), int(sides[2])


def tolerance(text: str) -> float:
    """Parses millimetres, and returns metres."""
    if not TOLERANCES[0] <= (metres := number(text) / 1000) <= TOLERANCES[1]:
        raise _refusal(text, f"from 0 to {1000 * TOLERANCES[1]:g} millimetres")
    return metres


def _explained(choices: Mapping[str, str], default: str) -> dict:
    meanings = "; ".join(f"{name}: {meaning.lower()}" for name, meaning in choices.items())
    return {"choices": choices, "help": f"{meanings} (default: {default})"}


def _group() -> _Parser:
    return _Parser(add_help=False, argument_default=argparse.SUPPRESS)


def _footage() -> _Parser:
    add = (parser := _group()).add_argument_group("footage").add_argument
    add(
        "--trim",
        type=trim,
        metavar="START:END",
        help="seconds of the footage; either may be left out",
    )
    add("--fps", type=number, metavar="N", help="the frame rate of keypoints and image sequences")
    return parser


def _rig() -> _Parser:
    add = (parser := _group()).add_argument_group("rig").add_argument
    add("--armature", metavar="NAME", help="which one, if the rig's file holds several")
    add("--bone-map", type=Path, metavar="FILE", help="corrections to the automatic map")
    return parser


def _capture() -> _Parser:
    parser = _group()
    add = parser.add_argument_group("footage").add_argument
    add("--image-size", type=image_size, metavar="WxH", help="of keypoint files that do not say it")
    add(
        "--slow-motion",
        type=number,
        metavar="FACTOR",
        help="how many times slower than life it plays",
    )
    add(
        "--person",
        type=people,
        metavar="N",
        help="as `solocap people` numbers them; several, as in 1,3; or all (default: 1)",
    )
    add(
        "--view",
        type=Path,
        action="append",
        metavar="FILE",
        help="the same performance from another camera; may be repeated",
    )
    add(
        "--view-offset",
        type=number_or_auto,
        action="append",
        metavar="SECONDS",
        help="of the input, at which each view starts (default: auto, from sound and motion)",
    )
    add("--mirror", action="store_true", help="exchange left and right, as for a selfie")

    add = parser.add_argument_group("solving").add_argument
    add("--quality", **_explained(QUALITIES, "standard"))
    add("--search", **_explained(SEARCHES, "auto"))
    add(
        "--height",
        type=number_or_auto,
        metavar="METRES",
        help="the performer's (default: auto, about 1.72)",
    )
    add(
        "--focal",
        type=number_or_auto,
        metavar="MM",
        help="the lens, full-frame equivalent (default: auto, estimated)",
    )
    add("--foot-lock", choices=("on", "off"), help="hold contacts still (default: on)")
    add("--collisions", **_explained(COLLISIONS, "on"))
    add("--posture", **_explained(POSTURES, "auto"))
    amounts = f"0 is none, 1 the default; for all, or one of {', '.join(PARTS)}; may be repeated"
    add("--smoothing", type=smoothing, action="append", metavar="[PART=]AMOUNT", help=amounts)

    add = parser.add_argument_group("rig").add_argument
    add(
        "--rig",
        type=Path,
        action="append",
        metavar="FILE",
        help="your character: a .blend, .fbx, .glb, .vrm or .bvh file; once, or once a person",
    )
    add(
        "--skeleton",
        choices=SKELETONS,
        help="without a rig: the performer's proportions, or fixed ones",
    )

    add = parser.add_argument_group("keys").add_argument
    add("--root-motion", **_explained(ROOT_MOTIONS, "hips; root with an engine"))
    add("--loop", action="store_true", help="keep only the best cycle, closed")
    add("--body", **_explained(BODY_PARTS, "all"))
    add("--hands", **_explained(HAND_POSES, "capture"))
    add("--face", **_explained(FACES, "auto"))
    add("--output-fps", dest="rate", type=number, metavar="N", help="default: the footage's")
    add("--start-frame", type=whole_number, metavar="N", help="default: 1")
    add(
        "--reduce",
        dest="tolerance",
        type=tolerance,
        metavar="MM",
        help="few Bezier keys, this close",
    )

    add = parser.add_argument_group("output").add_argument
    add("--engine", choices=ENGINES, help="its axes, units and root bone")
    add("--format", choices=OUTPUTS, help="of the files in an output folder (default: fbx)")
    add(
        "--mesh",
        action="store_true",
        help="export the rig's meshes too, or without a rig the mannequin",
    )
    add("--overwrite", action="store_true", help="replace files that exist")
    add("--preview", type=Path, metavar="FILE.mp4", help="also write a video to judge the take by")
    add("--keep-takes", action="store_true", help="also write each take, which is an INPUT too")
    add("--report", type=Path, metavar="FILE.json", help="list each clip's result, worst first")
    add(
        "--jobs",
        type=whole_number,
        metavar="N",
        help="clips at a time (default: one a core, up to 4)",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, with shared storage")
    return parser


def parser() -> _Parser:
    top = _Parser("solocap", description="Single-camera motion capture.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    options = [_footage(), _rig(), _capture()]

    command = commands.add_parser(
        "capture", parents=options, help="capture footage, keypoints or takes"
    )
    command.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="a file, folder or glob"
    )
    command.add_argument("-o", "--output", required=True, metavar="OUT", help="a file or a folder")

    command = commands.add_parser("demo", parents=options, help="capture the bundled clip")
    command.add_argument(
        "-o", "--output", default="demo.fbx", metavar="FILE", help="default: demo.fbx"
    )
    command.set_defaults(inputs=[DEMO_CLIP])

    command = commands.add_parser(
        "people", parents=[_footage()], help="write a portrait of each person"
    )
    command.add_argument("source", type=Path, metavar="INPUT")
    command.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new one"
    )

    command = commands.add_parser(
        "map", parents=[_rig()], help="print a rig's bone map, to correct"
    )
    command.add_argument("rig", type=Path, metavar="RIG")

    commands.add_parser("work")  # a worker of a batch, inside Blender
    return top
