"""Fits one skeleton to the whole clip: near the chosen poses, smooth, planted and above the floor.

Gauss-Newton over every frame's root and joint angles. Terms reach two frames at most, so the
system is banded, and a long clip is solved a window at a time.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import grey_closing, maximum_filter1d, uniform_filter1d
from scipy.special import softmax

from .. import rotations as rot
from ..arrays import FloatArray, dot, length, smooth
from ..body import CONTACTS, JOINTS, SITES, Body, paired, sites, to_local, to_world
from ..framewise import Framewise
from ..settings import Smoothing
from . import joints
from .banded import REACH, Banded
from .contacts import CLEARANCE
from .site_terms import SiteTerms

_ITERATIONS = {"draft": 3, "standard": 6, "best": 6}
_REFIT_ITERATIONS = 3
_WINDOW, _LOOK_AHEAD = 360, 45  # frames

# Expected sizes of each term's residual: metres or radians, and frames at 30 a second.
_BEND = 0.25  # of a joint from the chosen pose
_FACING = 0.15  # of an oriented bone
_FLAT = np.array([0.01, 0.01, 0.08, 0.08])  # of the tilt of planted feet and hands
_JOLT = 0.004  # of a site's acceleration from its course
_SUDDEN = 0.8  # an acceleration beyond this many expected errors is meant, and is smoothed less
_TREMOR = 0.003  # of a site that hardly moves
_SLIP = 0.0002
_ON_FLOOR, _THROUGH_FLOOR = 0.004, 0.001
_LETTING_GO = 0.1
_WHIRL = 0.15  # of a joint's turn from one frame to the next; twist moves no site
_PAST_LIMIT = 0.01
_COURSE_FRAMES, _SUDDEN_FRAMES = 2.0, 0.9
_DAMPING = 3.0

_ENDS = np.concatenate([paired("Foot"), paired("Hand")])
_ORIENTED = np.concatenate([_ENDS, sites("Hips", "Spine2", "Head")])
# (JOINTS, SITES): each site's expected error is that of the joints nearest to it.
_NEAR_JOINTS = softmax(
    -length(Body.standard().rest - Body.standard().rest[JOINTS, None]) / 0.05, axis=0
)
# Only their bone's facing holds these sites, so full smoothing would erase a nod or a flick.
_GIVE = np.where([s.endswith(("Crown", "Nose", "Knuckles", "Thumb")) for s in SITES], 0.15, 1.0)
_PART_OF = {
    "head": sites("Head", "Crown", "Nose"),
    "arms": paired("ForeArm", "Hand", "Knuckles", "Thumb"),
    "legs": paired("Leg", "Foot", "ToeBase", "Heel", "Ball", "ToeTip"),
}


@dataclass(frozen=True)
class Goals(Framewise):
    """What the motion should be near. Per frame, in world space."""

    root: FloatArray  # (frames, 3), a first guess
    rotations: FloatArray  # (frames, BONES, 3, 3)
    joints: FloatArray  # (frames, JOINTS, 3)
    precision: FloatArray  # (frames, JOINTS, 3, 3), inverse covariances of `joints`
    firm: FloatArray  # (frames, CONTACTS), 0..1: held still
    grounded: FloatArray  # (frames, CONTACTS), 0..1: held on the floor

    @property
    def flat(self) -> FloatArray:
        """(frames, 4), 0..1: a foot rests on both heel and ball, or a hand on the floor."""
        feet = np.minimum(self.firm[:, 0:4:2], self.firm[:, 1:4:2])
        return smooth(np.hstack([feet, self.grounded[:, 4:6]]).clip(max=1), 0.7)

    def flattened(self) -> "Goals":
        rotations, ends = self.rotations.copy(), self.rotations[:, _ENDS]
        rotations[:, _ENDS] = rot.partway(rot.between(ends[..., 2], rot.Z), self.flat) @ ends
        return replace(self, rotations=rotations)


def _within_limits(goals: Goals) -> FloatArray:
    local = to_local(goals.rotations)
    local[:, 1:] = joints.turns(joints.angles(local).clip(joints.LOW, joints.HIGH))[:, 1:]
    return local


def _above_floor(body: Body, root: FloatArray, local: FloatArray) -> FloatArray:
    """The last millimetres."""
    sunk = (CLEARANCE - root[:, 2:] - body.place(to_world(local))[..., 2]).max(1).clip(0)
    return root + uniform_filter1d(maximum_filter1d(sunk, 5), 5)[:, None] * rot.Z


def fit(
    goals: Goals, body: Body, rate: float, smoothing: Smoothing, quality: str
) -> tuple[FloatArray, FloatArray]:
    """The root's path (frames, 3) and local rotations (frames, BONES, 3, 3)."""
    goals = goals.flattened()
    root, local = goals.root.copy(), _within_limits(goals)
    for first in range(0, max(len(root) - _LOOK_AHEAD, 1), _WINDOW):
        # The two frames before a window are solved already, and hold it in place.
        held = min(first, REACH - 1)
        frames = slice(first - held, first + _WINDOW + _LOOK_AHEAD)
        window = _Window(goals[frames], body, rate / 30, smoothing, slice(held, None))
        window.solve(root[frames], local[frames], _ITERATIONS[quality])
    return _above_floor(body, root, local), local


def refit(
    goals: Goals,
    body: Body,
    rate: float,
    smoothing: Smoothing,
    solved: tuple[FloatArray, FloatArray],
    free: slice,
) -> tuple[FloatArray, FloatArray]:
    """As `fit`, on the `free` frames only. The frames beside them stay as they were `solved`."""
    frames = slice(max(free.start - REACH + 1, 0), free.stop + REACH - 1)
    goals = goals.flattened()[frames]
    free = slice(free.start - frames.start, free.stop - frames.start)
    root, local = (each[frames].copy() for each in solved)
    root[free], local[free] = goals.root[free], _within_limits(goals)[free]
    _Window(goals, body, rate / 30, smoothing, free).solve(root, local, _REFIT_ITERATIONS)
    return _above_floor(body, root, local)[free], local[free]


class _Window:
    def __init__(
        self, goals: Goals, body: Body, pace: float, smoothing: Smoothing, free: slice
    ) -> None:
        self._goals, self._body, self._pace = goals, body, pace
        self._matrix = Banded(len(goals), 3 + len(joints.BONE))
        self._held = np.delete(np.arange(len(goals)), free)
        amounts = np.full(len(SITES), float(smoothing.torso))
        for part, members in _PART_OF.items():
            amounts[members] = getattr(smoothing, part)
        self._local = to_local(goals.rotations)
        places = goals.root[:, None] + body.place(goals.rotations)
        jolts = np.diff(places, 2, axis=0)
        # Smoothing pulls acceleration towards its own slow course, not towards zero: that removes
        # jitter and leaves arcs their height.
        course = smooth(jolts, _COURSE_FRAMES * pace)
        self._course = course / np.maximum(amounts, 1)[:, None] ** 2
        self._amounts = amounts
        # Jitter changes sign from frame to frame, and a punch does not.
        brisk = length(smooth(jolts, _SUDDEN_FRAMES * pace)) * pace**2
        error = (np.trace(goals.precision[1:-1], axis1=2, axis2=3) / 2) ** -0.5 @ _NEAR_JOINTS
        error = grey_closing(error, (3, 1))  # or the one frame that a pick holds would be a kink
        self._sudden = maximum_filter1d(brisk, 3, axis=0) / (_SUDDEN * error * amounts.clip(1))

        self._grip, self._grounded, self._support = np.zeros((3, *places.shape[:2]))
        self._grip[:, CONTACTS], self._grounded[:, CONTACTS] = goals.firm, goals.grounded
        self._grip = np.minimum(self._grip[1:], self._grip[:-1])

    def solve(self, root: FloatArray, local: FloatArray, iterations: int) -> None:
        """In place."""
        for _ in range(iterations):
            step = self._step(root, local)
            root += step[:, :3]
            local[:] = local @ joints.turns(step[:, 3:])

    def _step(self, root: FloatArray, local: FloatArray) -> FloatArray:
        """The change (frames, 3 + freedoms) of the root and the joint angles."""
        rotations = to_world(local)
        places = root[:, None] + self._body.place(rotations)
        axes = joints.axes_of(rotations)
        blocks = self._matrix.blocks
        pull = self._site_terms(places).add_to(blocks, axes)

        own, bends = blocks[:, 3:, 0, 3:], np.arange(len(joints.BONE))
        hessian, torque = self._facing_terms(rotations[:, _ORIENTED], joints.spins(axes, _ORIENTED))
        stiffness, bend_torque = self._bend_terms(local)
        own += hessian
        own[:, bends, bends] += stiffness + _DAMPING
        pull[:, 3:] += torque + bend_torque
        whirl = joints.angles(rot.inverse(local[:-1]) @ local[1:])
        drag = (self._amounts[joints.BONE].clip(0, 2) * self._pace / _WHIRL) ** 2
        for frames, sign in ((slice(-1), 1), (slice(1, None), -1)):
            own[frames, bends, bends] += drag
            pull[frames, 3:] += sign * drag * whirl
        blocks[:-1, 3 + bends, 1, 3 + bends] -= drag
        blocks[self._held, :, 0] += 1e13 * np.eye(pull.shape[1])
        step = self._matrix.solve(pull)
        step[:, 3:] = step[:, 3:].clip(-0.5, 0.5)
        return step

    def _site_terms(self, places: FloatArray) -> SiteTerms:
        goals, pace, terms = self._goals, self._pace, SiteTerms(places)
        terms.own[:, JOINTS] = goals.precision
        terms.pull[:, JOINTS] = rot.rotate(goals.precision, goals.joints - places[:, JOINTS])

        calm = (_GIVE * self._amounts * pace**2 / _JOLT) ** 2 / (1 + self._sudden**2) ** 2
        terms.differences((1, -2, 1), self._course, calm)

        speed = length(smooth(np.diff(places, axis=0), 2 * pace)) * pace
        still = (_GIVE * self._amounts * pace / _TREMOR) ** 2 / (1 + (speed / _TREMOR) ** 2) ** 2
        terms.differences((-1, 1), 0.0, still + (self._grip**4 * pace / _SLIP) ** 2 + 1e-3)

        # The floor lets go of a site gradually, or the next step would push it straight back in.
        sunk = places[..., 2] < CLEARANCE
        self._support = np.where(sunk, _THROUGH_FLOOR**-2, self._support * _LETTING_GO)
        terms.heights(np.maximum(places[..., 2], CLEARANCE), self._support)
        terms.heights(CLEARANCE, (self._grounded**2 / _ON_FLOOR) ** 2)
        return terms

    def _facing_terms(
        self, rotations: FloatArray, spins: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Oriented bones face as chosen, and firmly so where they lie flat."""
        miss = rot.to_vector(self._goals.rotations[:, _ORIENTED] @ rot.inverse(rotations))
        weights = np.full(miss.shape, _FACING**-2)
        weights[:, : len(_ENDS), :2] += (self._goals.flat**2 / _FLAT)[..., None] ** 2
        spins = spins.reshape(len(spins), -1, spins.shape[-1]).swapaxes(1, 2)
        hessian = (spins * weights.reshape(len(spins), 1, -1)) @ spins.swapaxes(1, 2)
        return hessian, dot(spins, (weights * miss).reshape(len(spins), 1, -1))

    def _bend_terms(self, local: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Joints stay near the chosen pose, and within their limits."""
        miss, now = joints.angles(rot.inverse(local) @ self._local), joints.angles(local)
        excess = now.clip(joints.LOW + 0.002, joints.HIGH - 0.002) - now
        limit = (excess != 0) * (joints.HIGH - joints.LOW < 6) / _PAST_LIMIT**2
        return _BEND**-2 + limit, miss / _BEND**2 + limit * excess
