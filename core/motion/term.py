"""The interface between the objective's terms and the optimiser."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from ..geometry.arrays import FloatArray, Framewise, IntArray
from ..geometry.skeleton import State

VALUE, VELOCITY, ACCELERATION = (1,), (-1, 1), (1, -2, 1)  # finite-difference stencils


class Variable(Enum):
    """What a residual is a function of. The optimiser carries the chain rule on from there."""

    POSITION = auto()  # of a site in the world: three numbers
    ROTATION = auto()  # of a bone: a small turn about the world's three axes
    ANGLE = auto()  # of one degree of freedom: one number


@dataclass(frozen=True)
class Residuals:
    """A term's weighted residuals and their Jacobian. Its cost is the sum of their squares.

    With a longer `stencil`, a row is a function of that finite difference of the variable over
    the row's own frame and the next ones, so there are fewer rows than frames.
    """

    variable: Variable
    items: IntArray | slice  # the sites, bones or degrees of freedom, none of them twice
    values: FloatArray  # (rows, items, n)
    # (rows, items, n, size of the variable), or (rows, items) for multiples of the identity
    jacobian: FloatArray
    stencil: tuple[int, ...] = VALUE

    @property
    def cost(self) -> float:
        return float(np.vdot(self.values, self.values))


@dataclass(frozen=True)
class Couplings(Framewise):
    """Weighted residuals that each depend on several sites of one frame, as a distance does.

    They are listed one by one, because few are active at a time.
    """

    frames: IntArray  # (rows,), places in the state
    values: FloatArray  # (rows,)
    jacobian: FloatArray  # (rows, sites, 3), in the sites' positions

    @classmethod
    def none(cls, state: State) -> "Couplings":
        return cls(np.zeros(0, int), np.zeros(0), np.zeros((0, *state.offsets.shape)))

    @property
    def cost(self) -> float:
        return float(self.values @ self.values)


Linearised = Residuals | Couplings


class Posed(Protocol):
    """The least that the targets of any skeleton's solve hold."""

    @property
    def state(self) -> State:
        """The wanted pose on each frame."""


class Term(Protocol):
    """One named part of the objective."""

    def linearise(self, state: State, frames: IntArray) -> Linearised:
        """The residuals of `state`, which holds only these of the term's frames."""
        ...
