"""Two performers, and two or more cameras, scored from the FBX files that the command writes."""

from collections.abc import Iterator

import numpy as np

from solocap.blender_addon.jobs.pipeline import read_take
from solocap.blender_addon.system.libraries import STDOUT, silenced

from .bench import FIGURES, Bench, table
from .timing import capture_cost

_DUET_FIGURES = ("pose_mm", "limb_deg", "world_mm", "apart_mm")


def _duets(bench: Bench) -> str:
    folder, ratios = bench.work / "results/duets", {}
    for source in bench.sources("duets"):
        output = folder / f"{source.parent.name}.fbx"
        one, two = (capture_cost(source, "-o", output, "--person", who) for who in (1, "all"))
        ratios[output.stem] = two.seconds / one.seconds
    ratios["mean"] = float(np.mean(list(ratios.values())))
    with silenced(STDOUT):
        scores = bench.detail_scorer["score_set"]("duets", bench.folder("duets"), folder)
    rows = {case: [*(row[n] for n in _DUET_FIGURES), ratios[case]] for case, row in scores.items()}
    return table(["clip", *_DUET_FIGURES, "time over one person's"], rows)


def _views(bench: Bench) -> str:
    output, rows = bench.work / "results/view.fbx", {}
    for case in sorted(bench.folder("views").glob("*/truth.npz")):
        first, *others = sorted(case.parent.glob("cam*.mp4"))
        truth, seconds = bench.truth(case), []
        for count in range(len(others) + 1):
            views = [word for path in others[:count] for word in ("--view", path)]
            seconds.append(capture_cost(first, *views, "-o", output, "--keep-takes").seconds)
            with silenced(STDOUT):
                played = bench.scorer["read_fbx"](output)
            found = bench.scorer["figures"](*played, truth["times"], truth["joints"])
            offsets = [each.offset for each in read_take(output.with_suffix(".solocap")).cameras]
            late = 1000 * abs(offsets - truth["starts"][: count + 1]).max()
            rows[case.parent.name, count + 1] = [
                *map(found.get, FIGURES),
                late,
                seconds[-1] / seconds[0],
            ]
    for cameras in (1, 2):
        rows["mean", cameras] = np.mean([row for key, row in rows.items() if key[1] == cameras], 0)
    header = ["clip", "cameras", *FIGURES, "offset, ms off", "time over one's"]
    return table(header, {f"{case} | {count}": row for (case, count), row in rows.items()})


def report(bench: Bench) -> Iterator[str]:
    yield _duets(bench)
    yield _views(bench)
