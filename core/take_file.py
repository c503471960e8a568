"""A take as bytes: an .npz archive with one array for each field, named by its path."""

import io
import zipfile
from dataclasses import astuple, fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

from .errors import SolocapError
from .motion.selection import Pick
from .take import Take

VERSION = 1


def dump(take: Take) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, version=VERSION, **_flatten(take, ""))
    return buffer.getvalue()


def load(data: bytes) -> Take:
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        if arrays["version"] > VERSION:
            raise SolocapError("this take is from a newer Solocap; update to open it")
        return _build(Take, arrays, "")
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise SolocapError("the stored take is damaged") from error


def _flatten(record: Any, prefix: str) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for field in fields(record):
        name, value = prefix + field.name, getattr(record, field.name)
        if is_dataclass(value):
            arrays |= _flatten(value, name + ".")
        elif name == "picks":
            arrays[name] = np.array([astuple(pick) for pick in value], int)
        elif isinstance(value, np.ndarray) and value.dtype == float and value.ndim > 1:
            arrays[name] = value.astype("f4")
        else:
            arrays[name] = np.array([] if value is None else value)
    return arrays


def _build(kind: Any, arrays: dict[str, Any], prefix: str) -> Any:
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if is_dataclass(hint):
            values[name] = _build(hint, arrays, f"{prefix}{name}.")
            continue
        array = arrays[prefix + name]
        if name == "picks":
            values[name] = tuple(Pick(*row) for row in array.tolist())
        elif name == "image_size":
            values[name] = tuple(array.tolist())
        elif array.shape == (0,):
            values[name] = None
        elif array.ndim == 0:
            values[name] = array.item()
        else:
            values[name] = array.astype(float) if array.dtype == "f4" else array
    return kind(**values)
