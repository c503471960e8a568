"""Dataclasses whose every field is an array over the same frames."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from .arrays import IntArray


class Framewise:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, frames: slice | IntArray) -> Self:
        return type(self)(**{name: array[frames] for name, array in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **{name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        )

    def spliced(self, frames: slice, part: Self) -> Self:
        return self.joined([self[: frames.start], part, self[frames.stop :]])
