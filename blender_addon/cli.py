"""The `solocap` command. Heavy libraries are imported only once the arguments are known good."""

import argparse
import os
import sys
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from ..core.errors import SolocapError
from ..core.settings import Settings, Smoothing
from .quiet import STDOUT, silenced

DEMO_CLIP = Path(__file__).parent / "demo" / "demo.mp4"
_FORMATS = (".fbx", ".blend")
_PARTS = [part.name for part in fields(Smoothing)]


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--overwrite", action="store_true", help="replace files that exist")
    add("--preview", type=Path, metavar="FILE.mp4", help="also write a video to judge the take by")
    add("--height", type=float, metavar="METRES", help="the performer's (default: about 1.72)")
    add(
        "--focal",
        type=float,
        metavar="MM",
        help="the lens, full-frame equivalent (default: estimated)",
    )
    add(
        "--foot-lock", choices=("on", "off"), default="on", help="hold contacts still (default: on)"
    )
    add(
        "--smoothing",
        type=_smoothing,
        action="append",
        default=[],
        metavar="[PART=]AMOUNT",
        help=f"0 is none, 1 the default; for all, or one of {', '.join(_PARTS)}; may be repeated",
    )

    parser = argparse.ArgumentParser("solocap", description="Single-camera motion capture.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    capture = commands.add_parser("capture", parents=[shared], help="capture videos or keypoints")
    capture.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="a video or COCO .json"
    )
    capture.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a .fbx or .blend file, or a folder"
    )
    capture.add_argument("--fps", type=float, metavar="N", help="the frame rate of keypoint files")
    demo = commands.add_parser("demo", parents=[shared], help="capture the bundled clip")
    demo.add_argument(
        "-o", "--output", default="demo.fbx", metavar="FILE", help="default: demo.fbx"
    )
    demo.set_defaults(inputs=[DEMO_CLIP], fps=None)
    return parser


def _smoothing(text: str) -> dict[str, float]:
    part, _, amount = text.rpartition("=")
    if part and part not in _PARTS:
        raise argparse.ArgumentTypeError(f"{part!r} is not one of {', '.join(_PARTS)}")
    return dict.fromkeys([part] if part else _PARTS, float(amount))


def _outputs(inputs: list[Path], output: str, preview: Path | None) -> list[Path]:
    """One file for each input."""
    path = Path(output)
    if path.is_dir() or output.endswith(("/", os.sep)) or not path.suffix:
        outputs = [path / f"{source.stem}.fbx" for source in inputs]
    elif path.suffix.lower() in _FORMATS:
        outputs = [path] * len(inputs)
    else:
        raise SolocapError(f"{output}: the output must be a .fbx or .blend file, or a folder")
    owners: dict[str, Path] = {}
    for source, file in zip(inputs, outputs):
        if (name := file.name.casefold()) in owners:
            raise SolocapError(f"{owners[name]} and {source} would both be written to {file}")
        owners[name] = source
    if preview and (len(inputs) > 1 or preview.suffix.lower() != ".mp4"):
        raise SolocapError(f"{preview}: --preview takes one input, and writes an .mp4 file")
    if preview and preview.exists() and inputs[0].exists() and preview.samefile(inputs[0]):
        raise SolocapError(f"{preview}: the preview would replace the footage")
    return outputs


def _capture(source: Path, output: Path, settings: Settings, arguments: argparse.Namespace) -> None:
    def protect(*paths: Path | None) -> None:
        for path in paths:
            if path and path.exists() and not arguments.overwrite:
                raise SolocapError(f"{path} exists; add --overwrite to replace it")

    protect(output, arguments.preview)
    from .pipeline import capture
    from .preview import write_preview

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc=source.name, total=1.0, bar_format=layout, leave=False, disable=None) as bar:

        def progress(stage: str, share: float) -> None:
            bar.set_postfix_str(stage, refresh=False)
            bar.update(share - bar.n)

        take = capture(source, settings, arguments.fps, progress)
        try:
            with silenced(STDOUT):
                from .scene.export import write_take
        except ImportError as error:
            raise SolocapError(f"Blender's Python module cannot be loaded: {error}") from error
        protect(output, arguments.preview)  # a long capture leaves time for a file to appear
        write_take(take, source.stem, output)
        if arguments.preview:
            progress("preview", bar.n)
            write_preview(take, source, arguments.preview)
    print(f"{output}: {take.evidence.frame_count} frames at {take.evidence.fps:.5g} fps")


def main(argv: list[str] | None = None) -> int:
    """The exit status: 0 if every input was captured."""
    arguments = _parser().parse_args(argv)
    try:
        amounts = {part: amount for given in arguments.smoothing for part, amount in given.items()}
        foot_lock = arguments.foot_lock == "on"
        settings = Settings(arguments.height, arguments.focal, foot_lock, Smoothing(**amounts))
        outputs = _outputs(arguments.inputs, arguments.output, arguments.preview)
        if not find_spec("bpy"):
            raise SolocapError("writing files needs Blender: install with the extra [blender]")
    except SolocapError as error:
        print(f"solocap: {error}", file=sys.stderr)
        return 2
    status = 0
    for source, output in zip(arguments.inputs, outputs):
        try:
            _capture(source, output, settings, arguments)
        except SolocapError as error:
            print(f"solocap: {error}", file=sys.stderr)
            status = 1
    return status


def run() -> NoReturn:
    try:
        status = main()
    except KeyboardInterrupt:
        status = 130
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy crash or hang while the interpreter shuts down
