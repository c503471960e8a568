"""The animator's word on a take. Frames are the solver's, and ranges include both ends."""

from dataclasses import dataclass

WHOLE_BODY = -1


@dataclass(frozen=True)
class Pick:
    """A candidate of `frame`, and its like on the frames around."""

    frame: int
    candidate: int
    first: int
    last: int
    limb: int = WHOLE_BODY
    fades: bool = False  # as its ambiguity does; else it holds in full over its range

    @property
    def joints(self) -> list[bool]:
        """Whether it covers each of `JOINTS`."""
        return [self.limb in (WHOLE_BODY, joint // 3) for joint in range(12)]


@dataclass(frozen=True)
class Contact:
    """A foot or hand is planted, or is free."""

    first: int
    last: int
    limb: int
    planted: bool


@dataclass(frozen=True)
class Bridge:
    """A limb goes straight from its pose before the range to its pose after."""

    first: int
    last: int
    limb: int


@dataclass(frozen=True)
class Choices:
    """Later ones win."""

    picks: tuple[Pick, ...] = ()
    contacts: tuple[Contact, ...] = ()
    bridges: tuple[Bridge, ...] = ()

    def all(self) -> tuple[Pick | Contact | Bridge, ...]:
        return (*self.picks, *self.contacts, *self.bridges)

    def without(self, choice: Pick | Contact | Bridge) -> "Choices":
        return Choices(
            *(tuple(each for each in kind if each != choice) for kind in vars(self).values())
        )
