"""A take: everything that is known about a recording, so that no edit needs the footage again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..calibration.alignment import Alignment, CameraPath
from ..evidence.camera import Lens
from ..evidence.timeline import Timeline
from ..evidence.tracks import Evidence, Recording, Track
from ..geometry.arrays import FloatArray
from ..lifting.fitting import Lifting
from ..search.schedule import Finds
from ..settings import Settings
from .edits import Edit
from .motion import Motion


@dataclass(frozen=True)
class Camera:
    """One camera: what it recorded, its focal length, and its pose on the solver's frames."""

    recording: Recording
    focal: float  # millimetres, full-frame equivalent
    path: CameraPath
    offset: float = 0.0  # the take's seconds at the recording's first frame

    @property
    def lens(self) -> Lens:
        return Lens(self.focal, self.recording.image_size)

    def scaled(self, factor: float) -> "Camera":
        return replace(self, path=replace(self.path, position=factor * self.path.position))


@dataclass(frozen=True)
class Performance:
    """One performer's part in a take, on the solver's frames."""

    track: int  # its place among the take's tracks
    lifting: Lifting
    finds: Finds
    alignment: Alignment
    unedited: Motion  # the solve without any edit
    edits: tuple[Edit, ...]
    motion: Motion
    fingers: FloatArray | None = None  # as a `Motion` holds them; None if they were not captured
    face: FloatArray | None = None
    # (frames, performers, 3), where the others are if it is one of several; they share its camera.
    others: FloatArray | None = None

    @property
    def scale(self) -> float:
        """The performer's size over the standard stature at which they are solved."""
        return float(self.motion.body.height / self.lifting.body.height)

    def in_view(self, frame: int, points: FloatArray | None = None) -> FloatArray:
        """Moves world points (n, 3), or else the motion's sites, into a frame's view space."""
        at = slice(frame, frame + 1)
        points = self.motion[at].places() if points is None else points[None]
        return self.alignment[at].to_view(points / self.scale)[0]


@dataclass(frozen=True)
class Take:
    """The cameras, the tracks that they saw, and the performances that were solved from those."""

    timeline: Timeline
    settings: Settings
    cameras: tuple[Camera, ...]
    tracks: tuple[Track, ...]
    performances: tuple[Performance, ...]

    @property
    def performance(self) -> Performance:
        """The first performance, which is the one that is keyed and edited."""
        return self.performances[0]

    @property
    def motion(self) -> Motion:
        return self.performance.motion

    @property
    def camera(self) -> Camera:
        """The camera that saw the first performance."""
        return self.cameras[self.tracks[self.performance.track].camera]

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence of the first performance."""
        return Evidence(self.timeline, self.camera.recording, self.tracks[self.performance.track])

    @cached_property
    def views(self) -> list[tuple[Evidence, float]]:
        """The evidence as each camera gave it, with that camera's offset.

        With several cameras, the performance's own track is their fusion, and is not among these.
        """
        found = [track for at, track in enumerate(self.tracks) if at != self.performance.track]
        views = []
        for track in found or self.tracks:
            camera = self.cameras[track.camera]
            own = Timeline.spanning(camera.recording.times, self.timeline.rate)
            timeline = own if track.camera else self.timeline
            views.append((Evidence(timeline, camera.recording, track), camera.offset))
        return views

    def revised(self, **changes: Any) -> "Take":
        """The take with these fields of its first performance replaced."""
        first = replace(self.performance, **changes)
        return replace(self, performances=(first, *self.performances[1:]))

    def keyed_frames(self, rate: float | None = None) -> FloatArray:
        """The solver's frames at which keys come, `rate` a second. None falls across a cut."""
        timeline = self.timeline
        seconds = timeline.scene_seconds(rate)
        frames = timeline.from_scene(np.arange(len(seconds)), rate).clip(max=len(timeline) - 1)
        for shot in self.evidence.shots[1:]:
            start, cut = shot.frames.start, self.camera.recording.times[shot.sources.start]
            across = (frames > start - 1) & (frames < start)
            frames[across] = start - (seconds[across] < cut - 1e-3)
        return frames

    def keyed_motion(self, rate: float | None = None) -> Motion:
        """The motion for as long as the footage lasts, at `rate` or else at the footage's own."""
        motion = replace(self.motion, fingers=self.performance.fingers, face=self.performance.face)
        return motion.at(self.keyed_frames(rate), rate or self.timeline.fps)
