"""Prints the tables of `docs/benchmarks.md`.

    python -m tools.benchmark SHARED_FOLDER [--peer PYTHON] [--only SECTION ...]

SHARED_FOLDER holds `bench/`, `footage/`, `mocap/`, `rigs/` and `hard_rigs/`.
Working files go to `runs/`.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

from .bench import Bench

# Speed comes first: it starts a clean process, which it cannot once bpy has been imported.
SECTIONS = (
    "speed",
    "batch",
    "panel",
    "accuracy",
    "gestures",
    "ensembles",
    "rigs",
    "solids",
    "review",
    "ablation",
    "search",
    "paper",
    "orientation",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument(
        "--peer", type=Path, help="a Python that has mediapipe, to time beside ours"
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    bench = Bench(arguments.shared, Path("runs"), arguments.peer)
    bench.work.mkdir(exist_ok=True)
    for name in (name for name in SECTIONS if name in arguments.only):
        print(f"## {name}\n")
        for table in import_module(f"{__package__}.{name}").report(bench):
            print(table, end="\n\n", flush=True)
    os._exit(0)  # some releases of bpy crash or hang while the interpreter shuts down


if __name__ == "__main__":
    main()
