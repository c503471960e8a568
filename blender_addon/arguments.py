"""The command's arguments. An option that is not given is left out, and keeps its default."""

import argparse
import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from ..core.settings import BODY_PARTS, HAND_POSES, QUALITIES, ROOT_MOTIONS, SEARCHES, Smoothing
from .formats import ENGINES
from .jobs import SKELETONS
from .planning import OUTPUTS

DEMO_CLIP = Path(__file__).parent / "demo" / "demo.mp4"
_PARTS = [part.name for part in fields(Smoothing)]


def smoothing(text: str) -> dict[str, float]:
    part, _, amount = text.rpartition("=")
    if part and part not in _PARTS:
        raise argparse.ArgumentTypeError(f"{part!r} is not one of {', '.join(_PARTS)}")
    return dict.fromkeys([part] if part else _PARTS, float(amount))


def trim(text: str) -> tuple[float, float]:
    start, end = text.split(":")
    return float(start or 0), float(end or math.inf)


def image_size(text: str) -> tuple[int, int]:
    width, height = text.lower().split("x")
    return int(width), int(height)


def millimetres(text: str) -> float:
    return float(text) / 1000


def _explained(choices: Mapping[str, str], default: str) -> dict:
    meanings = "; ".join(f"{name}: {meaning.lower()}" for name, meaning in choices.items())
    return {"choices": choices, "help": f"{meanings} (default: {default})"}


def _group() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)


def _footage() -> argparse.ArgumentParser:
    add = (parser := _group()).add_argument_group("footage").add_argument
    add(
        "--trim",
        type=trim,
        metavar="START:END",
        help="seconds of the footage; either may be left out",
    )
    add("--fps", type=float, metavar="N", help="the frame rate of keypoints and image sequences")
    return parser


def _rig() -> argparse.ArgumentParser:
    add = (parser := _group()).add_argument_group("rig").add_argument
    add("--armature", metavar="NAME", help="which one, if the rig's file holds several")
    add("--bone-map", type=Path, metavar="FILE", help="corrections to the automatic map")
    return parser


def _capture() -> argparse.ArgumentParser:
    parser = _group()
    add = parser.add_argument_group("footage").add_argument
    add("--image-size", type=image_size, metavar="WxH", help="of keypoint files that do not say it")
    add(
        "--slow-motion",
        type=float,
        metavar="FACTOR",
        help="how many times slower than life it plays",
    )
    add("--person", type=int, metavar="N", help="as `solocap people` numbers them (default: 1)")
    add("--mirror", action="store_true", help="exchange left and right, as for a selfie")

    add = parser.add_argument_group("solving").add_argument
    add("--quality", **_explained(QUALITIES, "standard"))
    add("--search", **_explained(SEARCHES, "auto"))
    add("--height", type=float, metavar="METRES", help="the performer's (default: about 1.72)")
    add(
        "--focal",
        type=float,
        metavar="MM",
        help="the lens, full-frame equivalent (default: estimated)",
    )
    add("--foot-lock", choices=("on", "off"), help="hold contacts still (default: on)")
    amounts = f"0 is none, 1 the default; for all, or one of {', '.join(_PARTS)}; may be repeated"
    add("--smoothing", type=smoothing, action="append", metavar="[PART=]AMOUNT", help=amounts)

    add = parser.add_argument_group("rig").add_argument
    add("--rig", type=Path, metavar="FILE", help="your character: a .blend, .fbx or .glb file")
    add(
        "--skeleton",
        choices=SKELETONS,
        help="without a rig: the performer's proportions, or fixed ones",
    )

    add = parser.add_argument_group("keys").add_argument
    add("--root-motion", **_explained(ROOT_MOTIONS, "hips; root with an engine"))
    add("--loop", action="store_true", help="keep only the best cycle, closed")
    add("--body", **_explained(BODY_PARTS, "all"))
    add("--hands", **_explained(HAND_POSES, "relaxed"))
    add("--output-fps", dest="rate", type=float, metavar="N", help="default: the footage's")
    add("--start-frame", type=int, metavar="N", help="default: 1")
    add(
        "--reduce",
        dest="tolerance",
        type=millimetres,
        metavar="MM",
        help="few Bezier keys, this close",
    )

    add = parser.add_argument_group("output").add_argument
    add("--engine", choices=ENGINES, help="its axes, units and root bone")
    add("--format", choices=OUTPUTS, help="of the files in an output folder (default: fbx)")
    add("--mesh", action="store_true", help="export the rig's meshes too")
    add("--overwrite", action="store_true", help="replace files that exist")
    add("--preview", type=Path, metavar="FILE.mp4", help="also write a video to judge the take by")
    add("--keep-takes", action="store_true", help="also write each take, which is an INPUT too")
    add("--report", type=Path, metavar="FILE.json", help="list each clip's result, worst first")
    add("--jobs", type=int, metavar="N", help="clips at a time (default: one a core, up to 4)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, with shared storage")
    return parser


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("solocap", description="Single-camera motion capture.")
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
