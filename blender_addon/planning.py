"""Turns the inputs and the output that a user names into one job a clip."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.errors import SolocapError
from ..core.settings import check_choice
from .formats import FORMATS
from .jobs import Job, Options
from .sources import IMAGES, TAKE, VIDEOS, kind_of, listing, sequence_in

OUTPUTS = (*FORMATS, "blend", TAKE[1:])


def plan(
    inputs: Sequence[Path],
    output: str,
    options: Options,
    kind: str | None = None,
    overwrite: bool = False,
    keep_takes: bool = False,
    preview: Path | None = None,
    report: Path | None = None,
) -> list[Job]:
    """`output` is one file, or a folder that gets a file of this `kind` for each clip."""
    check_choice("the format", kind, OUTPUTS)
    path, ours = Path(output), {each.resolve() for each in (Path(output), preview, report) if each}
    sources = list({s.resolve(): s for given in inputs for s in _sources(given, ours)}.values())
    if not sources:
        raise SolocapError(
            f"{', '.join(map(str, inputs))}: no footage, keypoints or takes are in it"
        )
    if path.is_dir() or output.endswith(("/", os.sep)) or not path.suffix:
        outputs = [path / f"{name}.{kind or 'fbx'}" for name in _names(sources)]
    elif path.suffix[1:].lower() not in ([kind] if kind else OUTPUTS):
        raise SolocapError(
            f"{output}: the output must be a folder, or end in .{kind or ', .'.join(OUTPUTS)}"
        )
    elif len(sources) > 1:
        raise SolocapError(
            f"{sources[0]} and {sources[1]} would both be written to {path}; give a folder"
        )
    else:
        outputs = [path]
    if preview and (len(sources) > 1 or preview.suffix.lower() != ".mp4"):
        raise SolocapError(f"{preview}: --preview takes one input, and writes an .mp4 file")

    jobs = []
    for source, file in zip(sources, outputs):
        kept = keep_takes and TAKE not in (source.suffix, file.suffix)
        jobs.append(
            Job(source, file, options, overwrite, file.with_suffix(TAKE) if kept else None, preview)
        )
    read = {each.resolve() for each in (*sources, options.rig, options.bone_map) if each}
    for file in [*(file for job in jobs for file in job.files), *filter(None, [report])]:
        if file.resolve() in read:
            raise SolocapError(f"{file}: it is an input, and would be replaced")
    return jobs


def _sources(given: Path, ours: set[Path]) -> Iterator[Path]:
    """What does not exist is passed on, to fail by itself."""
    matches = [] if os.path.lexists(given) else sorted(glob.glob(str(given), recursive=True))  # noqa: PTH207
    for path in map(Path, matches) if matches else [given]:
        if path.is_dir():
            yield from _in_folder(path, ours)
        elif not matches or path.resolve() not in ours:
            yield path


def _in_folder(folder: Path, ours: set[Path]) -> Iterator[Path]:
    try:
        if sequence_in(folder):
            yield folder
            return
        paths = [path for path in listing(folder) if path.resolve() not in ours]
    except OSError as error:
        raise SolocapError(f"{folder}: {error.strerror}") from error
    found = [path for path in paths if path.suffix.lower() in (*VIDEOS, *IMAGES, ".json", TAKE)]
    # A take beside its own footage was kept by an earlier run.
    filmed = any(kind_of(path) != "take" for path in found) and folder.resolve() in ours
    yield from (path for path in found if not (filmed and kind_of(path) == "take"))
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            yield from _in_folder(path, ours)


def _names(sources: list[Path]) -> list[str]:
    """Each one's stem. Those that share it get their extension, their folders, or a number."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for depth in range(max(len(path.parts) for path in paths)):
        groups: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            groups.setdefault(name.casefold(), []).append(index)
        for group in (group for group in groups.values() if len(group) > 1):
            extras = [
                paths[i].suffix[1:]
                if not depth
                else "".join(paths[i].parts[1:][-depth - 1 : -depth])
                for i in group
            ]
            if len({extra.casefold() for extra in extras}) > 1:
                for index, extra in zip(group, extras):
                    parts = (extra, names[index]) if depth else (names[index], extra)
                    names[index] = "_".join(filter(None, parts))
    used: Counter[str] = Counter()
    for index, name in enumerate(names):
        while used[names[index].casefold()]:
            used[name.casefold()] += 1
            names[index] = f"{name}_{used[name.casefold()]}"
        used[names[index].casefold()] += 1
    return names
