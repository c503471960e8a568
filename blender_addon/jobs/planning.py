"""Turns the inputs and the output that a user names into one job a clip."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.errors import SolocapError
from ...core.settings import Keying, check_choice
from ..footage.sources import FACE_CURVES, TAKE, clips_in, listing, sequence_in
from ..scene.formats import FORMATS
from ..system.files import identity, real_path
from .job import Job, Options
from .output_cache import REPORT_RECIPE, any_recipe, look_up

OUTPUTS = (*FORMATS, "blend", FACE_CURVES[1:], TAKE[1:])
_EXPORTS = {f".{kind}" for kind in (*FORMATS, "blend", "import")}  # which are never captured
_LISTED = 5  # names in one message


@dataclass
class Inputs:
    """The clips that were found, and the files that were left out. `output` is a folder."""

    output: Path | None = None
    clips: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)  # the clips that were not found by a search
    frames: list[Path] = field(default_factory=list)  # of the clips that are sequences
    left_out: dict[Path, str] = field(default_factory=dict)  # with the reason

    def add(self, given: Iterable[Path]) -> None:
        """Adds files, folders and globs, each file once. A missing one is added, to fail later."""
        for each in given:
            matches = [] if os.path.lexists(each) else glob.glob(str(each), recursive=True)  # noqa: PTH207
            for path in [Path(match) for match in sorted(matches)] or [each]:
                if os.path.isdir(path):  # noqa: PTH112
                    self._add_folder(path, in_output=False)
                else:
                    self.clips.append(path)
                    self.named |= set() if matches else {real_path(path)}
        unique = {real_path(path): path for path in self.clips}
        self.clips = list(unique.values())
        self.left_out = {p: why for p, why in self.left_out.items() if real_path(p) not in unique}

    def _add_folder(self, folder: Path, in_output: bool) -> None:
        try:
            clips, frames, paths = clips_in(folder), sequence_in(folder), listing(folder)
        except OSError as error:
            raise SolocapError(f"{folder}: {error.strerror}") from error
        self.frames += frames
        if in_output:  # the takes there are earlier results
            kept = (path for path in clips if path.suffix.lower() != TAKE)
            self.left_out |= dict.fromkeys(kept, "in the output folder")
        else:
            self.clips += clips
        used = {*clips, *frames}
        for path in (path for path in paths if path not in used):
            if not path.is_dir():
                kind = "not frames of the sequence" if frames else "not footage, keypoints or takes"
                self.left_out[path] = kind
            elif path.is_symlink():
                self.left_out[path] = "links to folders are followed only if you name them"
            else:
                ours = self.output is not None and identity(path) == identity(self.output)
                self._add_folder(path, in_output or ours)

    def found(self) -> list[Path]:
        """Returns the clips that a search turned up."""
        return [path for path in self.clips if real_path(path) not in self.named]

    def leave_out(self, paths: Iterable[Path], reason: str) -> None:
        self.left_out |= dict.fromkeys(paths, reason)
        self.clips = [path for path in self.clips if path not in self.left_out]

    def messages(self, expected: Iterable[Path]) -> Iterator[str]:
        """Yields one line for each reason that files were left out, other than the `expected`."""
        known, groups = set(map(identity, expected)), dict[str, list[str]]()
        for path, reason in self.left_out.items():
            if identity(path) not in known:
                groups.setdefault(reason, []).append(str(path))
        for reason, names in groups.items():
            more = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
            yield f"left out {', '.join(names[:_LISTED])}{more}: {reason}"


def plan(
    inputs: Sequence[Path],
    output: str,
    options: Options,
    kind: str | None = None,
    overwrite: bool = False,
    keep_takes: bool = False,
    preview: Path | None = None,
    report: Path | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Job]:
    """Returns one job for each clip among the inputs.

    `output` is one file, or a folder that gets a file of this `kind` for each clip.

    `warn` is told of the files and options that are left out.
    """
    check_choice("the format", kind, OUTPUTS)
    path = Path(output)
    to_folder = os.path.isdir(path) or output.endswith(("/", os.sep)) or not path.suffix  # noqa: PTH112
    if not to_folder and path.suffix[1:].lower() not in ([kind] if kind else OUTPUTS):
        raise SolocapError(
            f"{output}: the output must be a folder, or end in .{kind or ', .'.join(OUTPUTS)}"
        )
    others = [each for each in (*options.inputs, preview, report) if each]
    others += [] if to_folder else [path, *[path.with_suffix(TAKE)] * keep_takes]
    found = _find(inputs, path if to_folder else None, others)
    sources = found.clips

    outputs = (
        [path / f"{name}.{kind or 'fbx'}" for name in _names(sources)] if to_folder else [path]
    )
    if len(sources) > len(outputs):
        raise SolocapError(
            f"{sources[0]} and {sources[1]} would both be written to {path}; give a folder"
        )
    if options.view and len(sources) > 1:
        raise SolocapError("--view takes one input, whose performance it shows")
    if preview and (len(sources) > 1 or preview.suffix.lower() != ".mp4"):
        raise SolocapError(f"{preview}: --preview takes one input, and writes an .mp4 file")
    jobs = []
    for source, file in zip(sources, outputs):
        job, take = Job(source, file, options, overwrite, None, preview), file.with_suffix(TAKE)
        kept = keep_takes and file.suffix.lower() != TAKE and identity(take) != identity(source)
        jobs.append(replace(job, take=take) if kept else job)

    written = [(file, any_recipe(job.source)) for job in jobs for file in job.files]
    written += [(report, REPORT_RECIPE)] if report else []
    _check_outputs(written, found, options)
    exports = [each for each in found.left_out if each.suffix.lower() in _EXPORTS]
    for message in found.messages([*others, *exports, *(file for file, _ in written)]):
        warn(message)
    if (suffix := jobs[0].output.suffix.lower()) == FACE_CURVES:
        if options.keying.face == "off":
            raise SolocapError(f"{output}: a {suffix} file holds only the face, and --face is off")
        if options.rig:
            warn(f"a {suffix} file holds only the face's curves, so the rig is not used")
    elif suffix == TAKE and _has_keying(options):
        warn("a take holds no keys; give the options for rig, keys and export when you export it")
    return jobs


def _find(given: Sequence[Path], folder: Path | None, others: Sequence[Path]) -> Inputs:
    """Finds the clips, less the `others` that the command names and the takes it kept earlier."""
    found = Inputs(folder)
    found.add(given)
    taken = set(map(identity, others))
    found.leave_out([p for p in found.found() if identity(p) in taken], "named for another use")
    if not found.clips:
        names = ", ".join(map(str, given)) or "the list of inputs"
        causes = [f"{names}: no footage, keypoints or takes are in it", *found.messages([])]
        raise SolocapError("; ".join(causes))
    if folder:
        reason = "takes of clips that are captured; to export such a take, name it"
        found.leave_out(_kept_takes(found, folder), reason)
    return found


def _kept_takes(found: Inputs, folder: Path) -> list[Path]:
    """Returns the output folder's takes that lie beside their footage or were made from a clip."""
    here = identity(folder)
    takes = {p for p in found.found() if p.suffix.lower() == TAKE and identity(p.parent) == here}
    clips = [path for path in found.clips if path not in takes]
    by_name = dict(zip(_names(clips), clips))
    return [
        take
        for take in sorted(takes)
        if (clip := by_name.get(take.stem))
        and (identity(clip.parent) == here or look_up(take, any_recipe(clip)) is not None)
    ]


def _check_outputs(written: Sequence[tuple[Path, str]], found: Inputs, options: Options) -> None:
    """Refuses an output that is an input or another output, even with --overwrite.

    A file that lies among the inputs counts as one, unless an earlier run made it by this recipe.
    """
    read = {identity(path) for path in (*found.clips, *found.frames)}
    read |= set(map(identity, options.inputs))
    beside = {identity(path) for path in found.left_out if path.suffix.lower() not in _EXPORTS}
    folders = {identity(p) for p in {p for path, _ in written for p in real_path(path).parents}}
    earlier: dict[Hashable, Path] = {}
    for path, recipe in written:
        key = identity(path)
        if key in read or (key in beside and look_up(path, recipe) is None):
            raise SolocapError(f"{path}: it is an input, and would be replaced")
        if key in earlier or (key in folders and not os.path.lexists(path)):
            other = earlier.get(key, "their folder")
            same = "" if other == path else f" (as {other})"
            raise SolocapError(f"{path}: it is named for two outputs{same}; give each its own")
        earlier[key] = path


def _has_keying(options: Options) -> bool:
    """Whether any option is for a file with keys in it. The trim is for the footage too."""
    plain = Options(options.reading, options.settings, Keying(trim=options.keying.trim))
    return replace(options, given=(), view=(), view_offset=()) != plain


def _names(sources: list[Path]) -> list[str]:
    """Returns unique names: each one's stem, with its extension, folders or a number if needed."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for depth in range(max((len(path.parts) for path in paths), default=0)):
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
