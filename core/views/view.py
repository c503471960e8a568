"""One camera's estimate of a performer, in a form that can be compared with another camera's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..body import LIMB_JOINTS, OPPOSITE_JOINTS
from ..calibration.alignment import CameraPath
from ..calibration.lens import PosedShot
from ..evidence.observations import observe
from ..evidence.tracks import Evidence
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, Framewise, interpolate, length, ramp, smooth, unit
from ..lifting.fitting import Lifting
from ..lifting.occlusion import resting_shares

# The proposal's errors in depth are alike over joints and frames, so each counts as larger.
_DEPTH, DISTANCE = 3.0, 2.0
_CENTRE = 0.015  # metres across the view
_RESTING = 0.25  # metres, the error of a limb that was put at rest for being out of sight
_EASE_FRAMES = 4.0  # over which a camera gains and loses its say


@dataclass(frozen=True)
class Estimate(Framewise):
    """Where one camera has the performer, and how exactly."""

    axes: FloatArray  # (frames, 3, 3), from view space to the world
    joints: FloatArray  # (frames, JOINTS, 3), in the world, from their centre
    sights: FloatArray  # (frames, JOINTS, 3), the direction from the camera to each
    errors: FloatArray  # (frames, JOINTS, 3), metres along X and Y of view space, and along that
    centre: FloatArray  # (frames, 3)
    centre_error: FloatArray  # (frames, 3)
    seen: FloatArray  # (frames,), 0..1

    def covariances(self) -> tuple[FloatArray, FloatArray]:
        """Those of the joints (frames, JOINTS, 3, 3) and of the centre (frames, 3, 3)."""
        joints = self.axes[:, None].repeat(self.sights.shape[1], 1)
        joints[..., 2] = self.sights
        joints *= self.errors[:, :, None]
        centre = self.axes * self.centre_error[:, None]
        return joints @ rot.inverse(joints), centre @ rot.inverse(centre)

    def with_sides_exchanged(self, joints: FloatArray) -> "Estimate":
        """The estimate with left and right exchanged on these (frames, JOINTS)."""
        exchanged = {
            name: np.where(joints[..., None], values[:, OPPOSITE_JOINTS], values)
            for name, values in vars(self).items()
            if name in ("joints", "sights", "errors")
        }
        return replace(self, **exchanged)


@dataclass(frozen=True)
class Placement:
    """What takes a view into the first camera's world and time."""

    offset: float  # the take's seconds at the view's first frame
    rotation: FloatArray  # (3, 3)
    shift: FloatArray  # (3,)
    scale: float = 1.0
    zoom: float = 1.0  # the focal length over that which the view found alone

    @classmethod
    def unmoved(cls, offset: float = 0.0) -> "Placement":
        return cls(offset, np.eye(3), np.zeros(3))


@dataclass(frozen=True)
class View:
    """One camera's lifting of a single shot, in a world of its own."""

    evidence: Evidence
    focal: float
    lifting: Lifting
    path: CameraPath
    aims: FloatArray  # (frames, 3), the axis of view space, in camera space
    seen: FloatArray  # (frames,), 0..1
    errors: FloatArray  # (frames, JOINTS, 3)

    @classmethod
    def of(cls, evidence: Evidence, focal: float, lifting: Lifting) -> "View":
        [shot], proposal = evidence.shots, lifting.proposal
        observations, posed = (
            observe(evidence, shot, focal),
            PosedShot.of(evidence, shot, focal, lifting),
        )
        cameras = observations.camera_rotations
        found = posed.trajectory(focal, True, posed.has_parallax(focal))
        errors = proposal.joint_error * (1, 1, _DEPTH)
        resting = resting_shares(observations.confidence)
        errors[:, LIMB_JOINTS[:, 1:]] += _RESTING * resting[..., None, None]
        return cls(
            evidence,
            focal,
            lifting,
            CameraPath(cameras @ found.axes.T, found.camera),
            rot.rotate(cameras, observations.virtual_camera().axes[:, 2]),
            observations.seen * 1.0,
            errors,
        )

    @cached_property
    def seconds(self) -> FloatArray:
        return self.evidence.timeline.seconds(np.arange(len(self.lifting)))

    @cached_property
    def _say(self) -> FloatArray:
        return ramp(smooth(self.seen, _EASE_FRAMES), 0.4, 1.0)

    def _running(self, seconds: FloatArray, placement: Placement) -> FloatArray:
        """Whether the camera runs, 0..1. It fades where it starts or stops during the `seconds`."""
        own = (seconds - placement.offset) * self.evidence.timeline.rate
        running = np.ones(len(seconds))
        for inside in (own, len(self.seconds) - 1 - own):
            if inside.min() < -1:
                running *= ramp(inside, 0, 2 * _EASE_FRAMES)
        return running

    def sample(self, values: FloatArray, seconds: FloatArray, placement: Placement) -> FloatArray:
        """The view's `values` (frames, ...) at these seconds of the take."""
        return interpolate(seconds - placement.offset, self.seconds, values)

    def camera(self, seconds: FloatArray, placement: Placement) -> CameraPath:
        """The camera's path in the take's world."""
        axes, position = (self.sample(a, seconds, placement) for a in vars(self.path).values())
        path = CameraPath(axes, position * placement.scale)
        return path.moved(placement.rotation, placement.shift)

    def estimate(self, seconds: FloatArray, placement: Placement) -> Estimate:
        """The view's estimate in the take's world, at these seconds of the take."""

        def sample(values: FloatArray) -> FloatArray:
            return self.sample(values, seconds, placement)

        # Through a longer lens the same picture lies nearer to the axis, and further away.
        camera, aim = self.camera(seconds, placement), sample(self.aims)
        aim = aim * (1, 1, placement.zoom)
        axes = rot.inverse(camera.axes) @ rot.between(rot.Z, aim)
        distance = sample(self.lifting.image.distance) * length(aim)
        centre = sample(self.lifting.centres) + distance[:, None] * rot.Z
        seen = sample(self._say) * self._running(seconds, placement)
        doubt = 1 / seen.clip(0.01)
        centre_error = np.full(centre.shape, _CENTRE)
        centre_error[:, 2] = DISTANCE * sample(self.lifting.proposal.radius_error) * distance
        joints = sample(self.lifting.joints)
        return Estimate(
            axes,
            placement.scale * joints @ rot.inverse(axes),
            unit(joints + centre[:, None]) @ rot.inverse(axes),
            sample(self.errors) * doubt[:, None, None],
            camera.position + placement.scale * rot.rotate(axes, centre),
            centre_error * doubt[:, None],
            seen,
        )
