"""The sidebar's fields, which are saved with the scene."""

from pathlib import Path

import bpy
from bpy.props import (
    CollectionProperty,
    EnumProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...core import settings
from ...core.errors import SolocapError
from ...core.settings import Reading, Settings
from ..footage.sources import IMAGES, KEYPOINTS
from .fields import TakeFields, choice, number, switch

# Blender 4.5 warns of a path that starts with // unless the property says that it expects one.
_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
_FRAMES = (-1_000_000, 1_000_000)
# In the order of the solver's limbs, after the whole body.
LIMBS = {
    "BODY": "Whole Body",
    "LEFT_LEG": "Left Leg",
    "LEFT_ARM": "Left Arm",
    "RIGHT_LEG": "Right Leg",
    "RIGHT_ARM": "Right Arm",
}
SCOPES = {
    "spread": "On the frames around too, for as long as the same ambiguity lasts",
    "frame": "On this frame only",
    "range": "Over the range",
}


def limb_field() -> EnumProperty:
    items = [(key, label, f"Work on the {label.lower()}") for key, label in LIMBS.items()]
    return EnumProperty(
        name="Limb", description="What a pick changes", items=items, options={"SKIP_SAVE"}
    )


def limb_index(key: str) -> int | None:
    """The solver's limb for a key of `LIMBS`, or None for the whole body."""
    return None if key == "BODY" else list(LIMBS).index(key) - 1


def _forget_performer(self: "SolocapProperties", context: bpy.types.Context) -> None:
    self.person = 1
    self.performers.clear()


def _tick_performer(self: "SolocapProperties", context: bpy.types.Context) -> None:
    for place, each in enumerate(self.performers, 1):
        each.use = place == self.person


def _rig_field(description: str) -> PointerProperty:
    return PointerProperty(
        type=bpy.types.Object,
        name="Rig",
        description=description,
        poll=lambda _, each: each.type == "ARMATURE",
    )


class SolocapPerformer(bpy.types.PropertyGroup):
    """One of the people that were found in the clip. Their place in the list is their number."""

    use: switch("Capture", "Capture this person. Several share one world")
    rig: _rig_field("The armature that gets this person's action. Empty makes a new one")


class SolocapView(bpy.types.PropertyGroup):
    """The footage of a further camera."""

    clip: StringProperty(
        name="View",
        description="Another camera's video of the same performance",
        subtype="FILE_PATH",
        options=_PATH_OPTIONS,
    )
    use_offset: switch("Set Offset", "Give the offset instead of finding it from sound and motion")
    offset: number(
        "Offset", "Seconds of the first clip at which this one starts", 0.0, (-3600, 3600)
    )


class SolocapProperties(TakeFields, bpy.types.PropertyGroup):
    clip: StringProperty(
        name="Clip",
        description="A video, photograph, keypoint file or saved take",
        subtype="FILE_PATH",
        options=_PATH_OPTIONS,
        update=_forget_performer,
    )
    movie_clip: PointerProperty(
        type=bpy.types.MovieClip,
        name="Movie Clip",
        description="Capture this instead of a file",
        update=_forget_performer,
    )
    rig: _rig_field("The armature that gets the action. Empty makes a new one")
    performers: CollectionProperty(type=SolocapPerformer)
    views: CollectionProperty(type=SolocapView)
    quality: choice("Quality", "Speed against exactness", settings.QUALITIES, "standard")
    search: choice("Search", "Where other poses are searched for", settings.SEARCHES, "auto")
    person: number(
        "Performer", "1 is the most prominent person", 1, (1, 99), update=_tick_performer
    )
    sequence: switch("Sequence", "This file is one frame; capture all that are in its folder")
    fps: number(
        "Frame Rate",
        "Keypoints and image sequences do not say their own",
        30.0,
        settings.FRAME_RATES,
    )
    image_size: IntVectorProperty(
        name="Image Size",
        description="For keypoint files that do not say it; 0 if they do",
        size=2,
        min=0,
        options=set(),
    )
    use_frames: switch("Trim", "Capture only some of the footage")
    first: number("First", "Of the footage's own frames", 1, (1, _FRAMES[1]))
    last: number("Last", "Of the footage's own frames", 250, (1, _FRAMES[1]))
    slow_motion: number(
        "Slow Motion",
        "How many times slower than life the footage plays",
        1.0,
        settings.SLOW_MOTIONS,
    )
    use_focal: switch("Set Lens", "Give the focal length instead of estimating it")
    focal: number(
        "Lens", "Focal length, full-frame equivalent", 26.0, settings.FOCALS, unit="CAMERA"
    )

    limb: limb_field()
    scope: choice("Scope", "Where a pick holds", SCOPES, "spread")
    range_first: number("From", "The range's first frame", 1, _FRAMES)
    range_last: number("To", "The range's last frame", 1, _FRAMES)
    show_candidates: switch(
        "Other Poses", "List and draw the candidates, though nothing is in doubt"
    )
    show_handles: switch(
        "Joint Handles", "In Object Mode, drag an elbow, hand, knee or foot to pin it", True
    )
    show_ghosts: switch("Ghosts", "Draw the candidates around the rig", True)
    show_strip: switch(
        "Timeline Strip", "Draw doubt, gaps, contacts and picks in the timeline", True
    )

    def path(self) -> str:
        return self.movie_clip.filepath if self.movie_clip else self.clip

    def may_be_sequence(self) -> bool:
        return not self.movie_clip and self.clip.lower().endswith((*IMAGES, "_keypoints.json"))

    def has_keypoints(self) -> bool:
        return self.path().lower().endswith(KEYPOINTS)

    def is_sequence(self) -> bool:
        return (
            self.movie_clip.source == "SEQUENCE"
            if self.movie_clip
            else self.sequence and self.may_be_sequence()
        )

    def source(self) -> Path:
        if not self.path():
            raise SolocapError("choose a clip first")
        path = Path(bpy.path.abspath(self.path())).absolute()
        return path.parent if self.is_sequence() else path

    def reading(self) -> Reading:
        if self.use_frames and self.first > self.last:
            raise SolocapError("the trim's last frame comes before its first")
        ticked = self.ticked()
        return Reading(
            fps=round(self.fps, 4),
            image_size=tuple(self.image_size) if all(self.image_size) else None,
            frames=(self.first, self.last) if self.use_frames else None,
            slow_motion=round(self.slow_motion, 4),
            person=next(iter(ticked), self.person),
            people=tuple(ticked) if len(ticked) > 1 else None,
        )

    def ticked(self) -> dict[int, SolocapPerformer]:
        """The people who are chosen by their portraits, by number."""
        return {number: each for number, each in enumerate(self.performers, 1) if each.use}

    def further_views(self) -> dict[str, tuple]:
        """The options `view` and `view_offset`."""
        views = [each for each in self.views if each.clip]
        return {
            "view": tuple(Path(bpy.path.abspath(each.clip)).absolute() for each in views),
            "view_offset": tuple(round(v.offset, 4) if v.use_offset else None for v in views),
        }

    def given(self) -> tuple[str, ...]:
        """The options that the animator has set. A saved take keeps its own for the others."""
        fields = {part: f"smooth_{part}" for part in settings.PARTS}
        fields |= {name: f"use_{name}" for name in ("height", "focal")}
        fields |= {name: name for name in ("foot_lock", "search", "collisions", "posture")}
        return tuple(option for option, field in fields.items() if self.is_property_set(field))

    def settings(self) -> Settings:
        focal = round(self.focal, 4) if self.use_focal else None
        return self.solving(Settings(focal=focal, quality=self.quality, search=self.search))
