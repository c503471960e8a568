"""Stores nested dataclasses as named arrays: one for each field, named by its path."""

import json
from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from ..geometry import rotations as rot
from ..take.edits import KINDS, in_order
from .records import from_plain, to_json

Arrays = dict[str, Any]

_AS_JSON = ("timeline", "settings")
# The ends of the paths of large arrays for which three digits are plenty.
_HALVED = (
    *("confidence", "visibility_depth", "peaks", "image.points", "contacts", "grounded"),
    *("proposal.rotations", "joint_error", "proposal.proportions", "doubt", "observed"),
    *("touches", "fingers", "face"),
)
_ROTATIONS = ("proposal.rotations", "axes")  # they are stored as quaternions
_KIND_NAMES = {kind: name for name, kind in KINDS.items()}


def leaves(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The path and the value of everything in a record that is stored as one array."""
    for name, value in ((field.name, getattr(record, field.name)) for field in fields(record)):
        if value is None:
            continue
        if is_dataclass(value) and name not in _AS_JSON:
            yield from leaves(value, f"{prefix}{name}.")
        elif isinstance(value, tuple) and name != "edits" and is_dataclass(value[0]):
            for index, each in enumerate(value):
                yield from leaves(each, f"{prefix}{name}.{index}.")
        else:
            yield prefix + name, value


def to_array(path: str, value: Any) -> Any:
    """One of the `leaves` as it is stored."""
    if path.endswith("edits"):
        return _text([{"kind": _KIND_NAMES[type(edit)], **asdict(edit)} for edit in value])
    if path in _AS_JSON:
        return _text(value)
    array = rot.to_quaternion(value) if path.endswith(_ROTATIONS) else np.asarray(value)
    if array.dtype.kind == "f" and array.itemsize > 2 and array.ndim > 1:
        return array.astype("f2" if path.endswith(_HALVED) else "f4")
    return array


def _text(value: Any) -> Any:
    return np.frombuffer(to_json(value).encode(), "u1")


def build(hint: Any, arrays: Arrays, path: str = "") -> Any:
    """The value of type `hint` that is stored at a path. A field with a default may be absent."""
    prefix = f"{path}." if path else ""
    if isinstance(hint, UnionType):  # None is not stored
        hint = get_args(hint)[0]
    if path.endswith("edits"):
        plain = json.loads(arrays[path].tobytes())
        return in_order(from_plain(KINDS[each.pop("kind")], each) for each in plain)
    if path in _AS_JSON:
        return from_plain(hint, json.loads(arrays[path].tobytes()))
    if isinstance(hint, type) and is_dataclass(hint):
        stored = {
            name: build(own, arrays, prefix + name)
            for name, own in get_type_hints(hint).items()
            if not hasattr(hint, name)
            or any(f"{p}.".startswith(f"{prefix}{name}.") for p in arrays)
        }
        return hint(**stored)
    if get_origin(hint) is tuple and is_dataclass(kind := get_args(hint)[0]):
        count = len(
            {name[len(prefix) :].split(".")[0] for name in arrays if name.startswith(prefix)}
        )
        return tuple(build(kind, arrays, f"{prefix}{index}") for index in range(count))
    array = arrays[path]
    if get_origin(hint) is tuple or not array.ndim:
        return tuple(array.tolist()) if array.ndim else array.item()
    array = array.astype(float) if array.dtype.kind == "f" else array
    return rot.from_quaternion(array) if path.endswith(_ROTATIONS) else array
