"""Prints the tables of `docs/benchmarks.md`.

    python -m tools.benchmark SHARED_FOLDER [--only SECTION ...]

SHARED_FOLDER holds `bench/` and `mocap/`. Working files go to `runs/`.
"""

import argparse
from pathlib import Path

from . import accuracy, orientation, paper, speed, stages
from .bench import Bench

# Speed comes first: it starts a clean process, which it cannot once the scorer has imported bpy.
SECTIONS = {
    module.__name__.rpartition(".")[2]: module.report
    for module in (speed, accuracy, stages, paper, orientation)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    bench = Bench(arguments.shared, Path("runs"))
    for name in (name for name in SECTIONS if name in arguments.only):
        print(f"## {name}\n")
        for table in SECTIONS[name](bench):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
