"""Every set, scored from the FBX files that the command writes, beside the peers."""

from collections.abc import Iterator
from pathlib import Path

from solocap.blender_addon.system.libraries import STDOUT, silenced
from solocap.core.settings import QUALITIES

from .bench import FIGURES, KEYPOINT_FPS, SETS, Bench, table
from .timing import capture_cost


def _results(bench: Bench, name: str, quality: str) -> Path:
    """The scorer wants each file under its case's name."""
    folder, sources = bench.work / "results" / quality / name, bench.sources(name)
    capture_cost(*sources, "-o", f"{folder}/", "--fps", KEYPOINT_FPS, "--quality", quality)
    for source in sources:
        (folder / f"{source.parent.name}_{source.stem}.fbx").replace(
            folder / f"{source.parent.name}.fbx"
        )
    return folder


def report(bench: Bench) -> Iterator[str]:
    rows = {}
    for name in SETS:
        ours = {"**Solocap**": _results(bench, name, "standard")}
        if name != "humaneva":
            ours |= {f"Solocap {q}": _results(bench, name, q) for q in QUALITIES if q != "standard"}
        peers = {path.parent.name: path for path in sorted(bench.folder("peers").glob(f"*/{name}"))}
        for system, results in (ours | peers).items():
            with silenced(STDOUT):
                mean = bench.scorer["score_set"](bench.folder(name), results)["mean"]
            rows[f"{name} | {system}"] = [mean[figure] for figure in FIGURES]
    yield table(["set", "system", *FIGURES], rows)
