"""Checks that a file which was just written is complete, from the sizes that its format states.

A writer's word is not enough: Blender reports success when the disk fills up under a .blend.
"""

import json
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_FBX_END = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_ZSTD_START, _ZSTD_SEEKABLE = bytes.fromhex("28b52ffd"), 0x8F92EAB1


def is_complete(path: Path) -> bool:
    """Whether a file is whole, in the format of its extension. Unknown formats pass."""
    if not (check := _CHECKS.get(path.suffix.lower())):
        return True
    with path.open("rb") as file:
        try:
            return check(file, path.stat().st_size)
        except (struct.error, ValueError):
            return False


def _read(file: BinaryIO, offset: int, layout: str) -> tuple:
    if offset < 0:
        raise ValueError("the file is too short")
    file.seek(offset)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _blend(file: BinaryIO, size: int) -> bool:
    """Whether its blocks lead to ENDB or, if compressed, its seek table covers every byte."""
    (start,) = _read(file, 0, "12s")
    if start.startswith(_ZSTD_START):
        frames, _, mark = _read(file, size - 9, "<IBI")
        table = size - 9 - 8 * frames
        return mark == _ZSTD_SEEKABLE and sum(_read(file, table, "<" + "I4x" * frames)) == table - 8
    # Blender 5.0 made the header longer, and a block's length 64 bits wide.
    offset, block = (17, "<4s12xQ8x") if start.startswith(b"BLENDER17") else (12, "<4sI16x")
    code = b""
    while code != b"ENDB":
        code, length = _read(file, offset, block)
        offset += struct.calcsize(block) + length
        if offset > size:
            return False
    return offset == size


def _fbx(file: BinaryIO, size: int) -> bool:
    """Whether its top-level records lead to the fixed footer."""
    (version,) = _read(file, 23, "<I")
    offset = 27
    while end := _read(file, offset, "<Q" if version >= 7500 else "<I")[0]:
        if not offset < end < size:
            return False
        offset = end
    return _read(file, size - 16, "16s") == (_FBX_END,)


def _glb(file: BinaryIO, size: int) -> bool:
    return _read(file, 0, "<4s4xI") == (b"glTF", size)


def _bvh(file: BinaryIO, size: int) -> bool:
    """Whether a whole line follows for each frame that it announces."""
    frames = next((int(line[7:]) for line in file if line.startswith(b"Frames:")), None)
    return sum(line.endswith(b"\n") for line in file) - 1 == frames  # less the line "Frame Time"


def _mp4(file: BinaryIO, size: int) -> bool:
    """Whether its boxes fill it exactly, and hold both the pictures and their index."""
    offset, kinds = 0, set()
    while offset < size:
        length, kind = _read(file, offset, ">I4s")
        length = _read(file, offset + 8, ">Q")[0] if length == 1 else length
        if length < 8:
            return False
        offset += length
        kinds.add(kind)
    return offset == size and {b"mdat", b"moov"} <= kinds


def _png(file: BinaryIO, size: int) -> bool:
    return _read(file, size - 12, ">I4s4x") == (0, b"IEND")


def _json(file: BinaryIO, size: int) -> bool:
    return json.load(file) is not None


def _take(file: BinaryIO, size: int) -> bool:
    """Whether the zip archive has its index, which comes last."""
    return zipfile.is_zipfile(file)


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    ".blend": _blend,
    ".fbx": _fbx,
    ".glb": _glb,
    ".bvh": _bvh,
    ".mp4": _mp4,
    ".png": _png,
    ".json": _json,
    ".solocap": _take,
}
