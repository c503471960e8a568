"""Every set, scored from the FBX files that the command writes, beside the peers."""

from collections.abc import Iterator

from solocap.blender_addon.quiet import STDOUT, silenced

from .bench import FIGURES, SETS, Bench, run_command, table


def report(bench: Bench) -> Iterator[str]:
    rows = {}
    for name in SETS:
        ours = bench.work / "results" / name
        for source in bench.sources(name):
            run_command(source, ours / f"{source.parent.name}.fbx")
        peers = {path.parent.name: path for path in sorted(bench.folder("peers").glob(f"*/{name}"))}
        for system, results in ({"**Solocap**": ours} | peers).items():
            with silenced(STDOUT):
                mean = bench.scorer["score_set"](bench.folder(name), results)["mean"]
            rows[f"{name} | {system}"] = [mean[figure] for figure in FIGURES]
    yield table(["set", "system", *FIGURES], rows)
