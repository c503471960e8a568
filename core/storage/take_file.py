"""A take as bytes: a versioned .npz archive, which holds no pickles."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..body import LIMB_NAMES
from ..errors import SolocapError
from ..take.edits import Touch
from ..take.take import Take
from . import format_1
from .archive import Arrays, build, leaves, to_array

VERSION = 2
_REVISED = ("edits", "motion", "finds")  # the fields of a performance that reviewing changes
_LARGEST = 1 << 30  # bytes, unpacked: three times an hour's take


def dump(take: Take) -> bytes:
    return pack(dict(leaves(take)))


def split(take: Take) -> tuple[dict[str, Any], dict[str, Any]]:
    """The take's contents for `pack`, in two parts: what lasts, and what reviewing changes."""
    parts: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
    for path, value in leaves(take):
        parts[path.startswith("performances.") and path.split(".")[2] in _REVISED][path] = value
    return parts


def pack(contents: Mapping[str, Any]) -> bytes:
    buffer, arrays = io.BytesIO(), {path: to_array(path, each) for path, each in contents.items()}
    np.savez(buffer, version=VERSION, **arrays)
    return buffer.getvalue()


def load(*parts: bytes) -> Take:
    """The take that these archives hold between them, in this format or an earlier one."""
    try:
        arrays: Arrays = {}
        for part in parts:
            with zipfile.ZipFile(io.BytesIO(part)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                    raise SolocapError("the take is larger than any that Solocap writes")
            arrays |= dict(np.load(io.BytesIO(part), allow_pickle=False))
            if arrays["version"] > VERSION:
                raise SolocapError("this take is from a newer Solocap; update to open it")
        if arrays["version"] == 1:
            return format_1.completed(_checked(build(Take, format_1.renamed(arrays))), arrays)
        return _checked(build(Take, arrays))
    except (
        LookupError,
        ValueError,
        TypeError,
        ArithmeticError,
        AttributeError,
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise SolocapError("the take is damaged") from error


def _checked(take: Take) -> Take:
    """Raises ValueError unless the take's parts fit together."""
    arrays = list(vars(take.camera.path).values())
    for each in take.performances:
        arrays += [*vars(each.lifting.proposal).values(), *vars(each.alignment).values()]
        arrays += [*vars(each.lifting.image).values(), each.lifting.joints, each.lifting.doubt]
        for motion in (each.unedited, each.motion):
            arrays += [motion.root, motion.local, motion.contacts]
            arrays += [] if motion.touches is None else [motion.touches]
        if any(e.limb not in (None, *LIMB_NAMES) or not e.start <= e.end for e in each.edits):
            raise ValueError("an edit must have a span, and a limb's name or none")
        if any(isinstance(e, Touch) and not (e.limb or "").endswith("arm") for e in each.edits):
            raise ValueError("only a hand can touch")
    if not all(len(a) == len(take.timeline) and np.isfinite(a).all() for a in arrays):
        raise ValueError("a take's arrays must be finite and cover its frames")
    return take
