"""Dataclasses of settings as plain JSON values, and back."""

import json
from dataclasses import asdict, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

_Record = TypeVar("_Record")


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
