"""Dataclasses of settings as plain JSON values, and back."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from ..errors import SolocapError

_Record = TypeVar("_Record")
# For each type of option, the values that stand for one, and what a message calls it.
_KINDS: dict[type, tuple[Any, str]] = {
    float: (Real, "a number"),
    int: (Integral, "a whole number"),
    bool: (bool, "True or False"),
    str: (str, "a string"),
    Path: (str | os.PathLike, "a path"),
}


def to_json(value: Any, indent: int | None = None) -> str:
    def plain(each: Any) -> Any:
        return str(each) if isinstance(each, Path) else asdict(each)

    return json.dumps(value, default=plain, indent=indent)


def from_plain(kind: type[_Record], plain: dict[str, Any]) -> _Record:
    """The inverse of `to_json`, once parsed. A missing field takes its default."""
    hints = get_type_hints(kind)
    return kind(**{name: _value(hints[name], value) for name, value in plain.items()})


def _value(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(hint, UnionType):
        hint = get_args(hint)[0]
    if get_origin(hint) is tuple:
        return tuple(_value(get_args(hint)[0], each) for each in value)
    if isinstance(hint, type) and is_dataclass(hint) and isinstance(value, dict):
        return from_plain(hint, value)
    return Path(value) if hint is Path else value


def checked(name: str, hint: Any, value: Any) -> Any:
    """A script's `value` for the option `name`, as the type `hint`. Any other type is refused."""
    if isinstance(hint, UnionType):
        if value is None and NoneType in get_args(hint):
            return None
        hint = get_args(hint)[0]
    if get_origin(hint) is tuple:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        if get_args(hint)[-1] is ...:  # one value stands for a list of one
            values = value if several else [value]
            return tuple(checked(name, get_args(hint)[0], each) for each in values)
        pair = list(value) if several else []
        if len(pair) != len(get_args(hint)):
            raise SolocapError(f"{name} must be a pair of numbers, not {value!r}")
        return tuple(checked(f"each of {name}", *each) for each in zip(get_args(hint), pair))
    accepted, called = _KINDS[hint]
    if hint is bool and isinstance(value, Integral) and value in (0, 1):
        return bool(value)
    if not isinstance(value, accepted) or (isinstance(value, bool) and hint is not bool):
        raise SolocapError(f"{name} must be {called}, not {value!r}")
    try:
        return hint(value)
    except OverflowError as error:
        raise SolocapError(f"{name} is too large") from error
