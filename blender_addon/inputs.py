"""Finds the clips in the files, folders and globs that a user names, and what is left out."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import SolocapError
from .files import identity, real_path
from .sources import TAKE, clips_in, listing, sequence_in

_LISTED = 5  # names in one message


@dataclass
class Inputs:
    """`output` is the folder that the clips are written to, if there is one."""

    output: Path | None = None
    clips: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)  # the clips that were not found by a search
    frames: list[Path] = field(default_factory=list)  # of the clips that are sequences
    left_out: dict[Path, str] = field(default_factory=dict)  # with the reason

    def add(self, given: Iterable[Path]) -> None:
        """What does not exist is passed on, to fail by itself. A file counts once."""
        for each in given:
            matches = [] if os.path.lexists(each) else glob.glob(str(each), recursive=True)  # noqa: PTH207
            for path in map(Path, sorted(matches) or [each]):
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
        """The clips that a search turned up."""
        return [path for path in self.clips if real_path(path) not in self.named]

    def leave_out(self, paths: Iterable[Path], reason: str) -> None:
        self.left_out |= dict.fromkeys(paths, reason)
        self.clips = [path for path in self.clips if path not in self.left_out]

    def messages(self, expected: Iterable[Path]) -> Iterator[str]:
        """One line for each reason, about the files that are left out and were not `expected`."""
        known, groups = set(map(identity, expected)), dict[str, list[str]]()
        for path, reason in self.left_out.items():
            if identity(path) not in known:
                groups.setdefault(reason, []).append(str(path))
        for reason, names in groups.items():
            more = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
            yield f"left out {', '.join(names[:_LISTED])}{more}: {reason}"
