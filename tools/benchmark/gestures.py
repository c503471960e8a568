"""Hands, head and face, scored from the FBX and CSV files that the command writes."""

from collections.abc import Iterator

from solocap.blender_addon.system.libraries import STDOUT, silenced

from .bench import Bench, table
from .timing import capture_cost

_FIGURES = ("arms_deg", "palm_deg", "curl_deg", "head_deg", "face_r", "face_error")


def report(bench: Bench) -> Iterator[str]:
    folder = bench.work / "results/gestures"
    for source in bench.sources("gestures"):
        output = folder / f"{source.parent.name}.fbx"
        capture_cost(source, "-o", output, "--keep-takes")
        capture_cost(output.with_suffix(".solocap"), "-o", output.with_suffix(".csv"))
    with silenced(STDOUT):
        scores = bench.detail_scorer["score_set"]("gestures", bench.folder("gestures"), folder)
    rows = {
        case: [f"{row[name]:.3g}" if name in row else "-" for name in _FIGURES]
        for case, row in scores.items()
    }
    yield table(["clip", *_FIGURES], rows)
