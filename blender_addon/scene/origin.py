"""What a rig's own file says about it, so that a clip can be written to match that file."""

from dataclasses import asdict
from pathlib import Path

import bpy

from .fbx_file import describe
from .marks import FBX_SOURCE


def remember_origin(rig: bpy.types.Object, path: Path) -> None:
    """Records on the rig, just imported from `path`, what the importer does not keep."""
    if path.suffix.lower() == ".fbx":
        space, nodes = describe(path)
        rig[FBX_SOURCE] = asdict(space) | {"node": rig.name in nodes}
