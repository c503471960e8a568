"""Writes the import settings under which Godot plays a clip as it was exported.

By default Godot resamples a clip at 30 frames a second and then thins its keys, which moves hands
and feet by centimetres. No FBX or GLB can ask it not to; only a file beside the clip can.
"""

from contextlib import suppress
from pathlib import Path

from ...core.errors import SolocapError
from ..system.files import replacing

# Without the importer and the naming versions, Godot takes these for an old release's settings.
_SETTINGS = """\
[remap]

importer="scene"
importer_version=1

[params]

animation/fps={rate:.7g}
fbx/importer=0
fbx/naming_version=2
gltf/naming_version=2
_subresources={{"nodes": {{"PATH:AnimationPlayer": {{"optimizer/enabled": false}}}}}}
"""


def write_import_settings(clip: Path, rate: float) -> None:
    """Only for a clip inside a Godot project, and never over the settings that it has."""
    settings = clip.with_name(f"{clip.name}.import")
    with suppress(OSError, SolocapError):  # the clip is whole without them, and Godot makes its own
        in_project = any((each / "project.godot").is_file() for each in clip.absolute().parents)
        if in_project and clip.suffix.lower() in (".fbx", ".glb") and not settings.exists():
            with replacing(settings) as partial:
                partial.write_text(_SETTINGS.format(rate=rate))
