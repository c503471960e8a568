"""A shot's evidence on the solver's frames, as rays from which the camera's rotation is removed."""

from dataclasses import dataclass

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, Framewise, interpolate, length
from .camera import Lens, camera_rotations
from .close_up import with_torso
from .keypoints import JOINT_KEYPOINTS, enough_joints
from .tracks import Evidence, Recording, Shot
from .virtual_camera import VirtualCamera, aim_at

# Over less than these seconds, or times the usual interval, interpolated points beat a gap.
_STALL_S, _STALL = 0.4, 2.5
_MOVED = 0.15  # of the body's size


@dataclass(frozen=True)
class Observations(Framewise):
    """A track as rays in the stabilised frame, which is the first frame's camera space."""

    rays: FloatArray  # (frames, KEYPOINTS, 3)
    confidence: FloatArray  # (frames, KEYPOINTS)
    visibility_depth: FloatArray  # (frames, KEYPOINTS, VISIBILITY_DEPTH)
    peak_rays: FloatArray  # (frames, JOINTS, PEAKS, 3), from the nearest frame of the footage
    peak_scores: FloatArray  # (frames, JOINTS, PEAKS)
    camera_rotations: FloatArray  # (frames, 3, 3), from the stabilised frame to camera space

    @property
    def seen(self) -> BoolArray:
        return enough_joints(self.confidence)

    def virtual_camera(self) -> VirtualCamera:
        return aim_at(self.rays, self.confidence, self.camera_rotations)


def observe(evidence: Evidence, shot: Shot, focal: float) -> Observations:
    """Resamples one shot of the track, as seen through a lens of this focal length."""
    timeline, recording, track = evidence.timeline, evidence.recording, evidence.track
    lens, own = Lens(focal, recording.image_size), shot.sources
    at = timeline.seconds(np.arange(shot.frames.start, shot.frames.stop))
    rotations = camera_rotations(recording.homographies[: own.stop], lens)[own]
    times, confidence = recording.times[own], track.confidence[own]

    def sample(values: FloatArray) -> FloatArray:
        return interpolate(at, times, values)

    # A keypoint is known between two frames that both show it, or right beside one that does.
    known = (confidence > 0) * 1.0
    share = sample(known)
    scale = 1 / np.maximum(share, 1e-9)[..., None]
    rays = sample(lens.rays(track.pixels[own]) @ rotations * known[..., None]) * scale
    position = sample(np.arange(len(times)))
    nearest = np.rint(position).astype(int)
    stalled = _stalls(times, track.pixels[own], confidence)[position.astype(int)]
    filmed = ~stalled | (abs(at - times[nearest]) < timeline.seconds(0.5))
    peaks = track.peaks[own][nearest]
    rays = np.where(share[..., None] > 0, rays, rot.Z)
    return Observations(
        *with_torso(rays, sample(confidence) * (share > 0.85) * filmed[:, None]),
        sample(track.visibility_depth[own] * known[..., None]) * scale,
        lens.rays(peaks[..., :2]) @ rotations[nearest, None],
        peaks[..., 2] * known[nearest, JOINT_KEYPOINTS, None] * filmed[:, None, None],
        rot.frame(*np.moveaxis(sample(rotations)[..., :2], -1, 0)),
    )


def edge_rays(recording: Recording, shot: Shot, focal: float) -> FloatArray:
    """The straight edges in a shot's background, as rays (edges, 2, 3) in the stabilised frame."""
    # A jump cut keeps the background, and with it the edges that were last found.
    earlier = recording.edge_frames[recording.edge_frames < shot.sources.stop]
    own = earlier[earlier >= shot.sources.start]
    frame, lens = (
        own.min() if len(own) else earlier.max(initial=0),
        Lens(focal, recording.image_size),
    )
    rotation = camera_rotations(recording.homographies[: frame + 1], lens)[frame]
    return lens.rays(recording.edges[recording.edge_frames == frame]) @ rotation


def _stalls(times: FloatArray, pixels: FloatArray, confidence: FloatArray) -> BoolArray:
    """Marks each frame whose successor comes so late, with the body so changed, that it is a gap.

    A body that is found where it was has kept still: some files store nothing while all is still.
    """
    stalls, intervals = np.zeros(len(times), bool), np.diff(times)
    usual = np.median(intervals) if len(intervals) else 0
    for frame in np.flatnonzero(intervals > max(_STALL_S, _STALL * usual)):
        both = (confidence[frame : frame + 2, JOINT_KEYPOINTS] > 0).all(0)
        before, after = pixels[frame : frame + 2, JOINT_KEYPOINTS][:, both]
        stalls[frame] = not both.any() or (
            length(after - before).max() > _MOVED * length(np.ptp(before, axis=0))
        )
    return stalls
