"""A take as bytes: an .npz archive with one array for each field, named by its path."""

import io
import json
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

from . import rotations as rot
from .errors import SolocapError
from .records import from_plain, to_json
from .take import Take

VERSION = 1
REVISED = ("choices", "motion")  # all that a choice changes
_AS_JSON = ("settings", "choices", "lens")
# Large arrays of which three digits are plenty. Rotations go as quaternions.
_HALVED = {"evidence.confidence", "evidence.hints", "evidence.peaks", "motion.contacts"}
_HALVED |= {"candidates.joints", "candidates.costs", "candidates.doubt"}
_HALVED |= {
    "proposal.rotations",
    "proposal.joint_error",
    "proposal.contacts",
    "proposal.proportions",
}
_HALVED |= {"footing.grounded", "footing.confidence"}
_ROTATIONS = {"proposal.rotations", "footing.axes", "camera.axes"}
_LARGEST = 1 << 30  # bytes, unpacked: three times an hour's take


def dump(take: Take, names: Collection[str] | None = None) -> bytes:
    """All of the take, or only the fields in `names`."""
    arrays = _flatten(take, "", names or [field.name for field in fields(take)])
    buffer = io.BytesIO()
    np.savez(buffer, version=VERSION, **arrays)
    return buffer.getvalue()


def load(*parts: bytes) -> Take:
    """Fields in later parts replace those in earlier ones."""
    try:
        arrays: dict[str, Any] = {}
        for part in parts:
            with zipfile.ZipFile(io.BytesIO(part)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                    raise SolocapError("the take is larger than any that Solocap writes")
            arrays |= dict(np.load(io.BytesIO(part), allow_pickle=False))
            if arrays["version"] > VERSION:
                raise SolocapError("this take is from a newer Solocap; update to open it")
        take = _build(Take, arrays, "")
        take.check()
    except (
        LookupError,
        ValueError,
        TypeError,
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise SolocapError("the take is damaged") from error
    return take


def _flatten(record: Any, prefix: str, names: Collection[str]) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name, value in ((prefix + name, getattr(record, name)) for name in names):
        if name in _AS_JSON:
            arrays[name] = np.frombuffer(to_json(value).encode(), "u1")
        elif is_dataclass(value):
            arrays |= _flatten(value, name + ".", [field.name for field in fields(value)])
        else:
            array = rot.to_quaternion(value) if name in _ROTATIONS else np.asarray(value)
            if array.dtype.kind == "f" and array.ndim > 1:
                array = array.astype("f2" if name in _HALVED else "f4")
            arrays[name] = array
    return arrays


def _build(kind: Any, arrays: dict[str, Any], prefix: str) -> Any:
    values: dict[str, Any] = {}
    for field, hint in get_type_hints(kind).items():
        name = prefix + field
        if name in _AS_JSON:
            values[field] = from_plain(hint, json.loads(arrays[name].tobytes()))
        elif is_dataclass(hint):
            values[field] = _build(hint, arrays, name + ".")
        elif name not in arrays and hasattr(kind, field):
            continue  # a field with a default may be absent
        elif (array := arrays[name]).ndim == 0 or field == "image_size":
            values[field] = tuple(array.tolist()) if array.ndim else array.item()
        else:
            array = array.astype(float) if array.dtype.kind == "f" else array
            values[field] = rot.from_quaternion(array) if name in _ROTATIONS else array
    return kind(**values)
