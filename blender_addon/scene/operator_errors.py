"""Failures of Blender's own operators, as one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import addon_utils

from ...core.errors import SolocapError
from ..system.files import replacing
from ..system.libraries import STDOUT, silenced


def need_format(kind: str) -> None:
    """Blender's importers and exporters are add-ons, which a user may have switched off."""
    module = {"fbx": "io_scene_fbx", "bvh": "io_anim_bvh"}.get(kind, "io_scene_gltf2")
    if not addon_utils.check(module)[1] and not addon_utils.enable(module):
        raise SolocapError(f"this Blender lacks its own add-on {module}")


def cause_of(error: RuntimeError) -> str:
    """An operator's error holds a traceback; its cause is the last line that names an error."""
    if "KeyboardInterrupt" in str(error):
        raise KeyboardInterrupt from error
    causes = [line for line in str(error).splitlines() if "Error" in line] or [str(error)]
    return causes[-1].removeprefix("Error: ").strip()


@contextmanager
def writing(path: Path) -> Iterator[str]:
    """`files.replacing`, for an operator to write to."""
    try:
        with replacing(path) as partial, silenced(STDOUT):
            yield str(partial.absolute())
    except RuntimeError as error:
        raise SolocapError(f"cannot write {path}: {cause_of(error)}") from error
