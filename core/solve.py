"""From evidence to a take, and from a take and a pick to a better one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from . import rotations as rot
from .arrays import FloatArray
from .body import BONES, JOINTS, LINEAGE, PARENTS, Body, to_local, to_world
from .camera import Camera, Lens, pan_misfit
from .errors import SolocapError
from .evidence import Evidence, enough_joints
from .lifting.bases import centred
from .lifting.candidates import Candidates, find_candidates
from .lifting.proportions import fit_body
from .lifting.proposal import Proposal, propose
from .lifting.view import View, aim_at
from .limbs import share_twist
from .motion.contacts import firmness
from .motion.figure import Figure
from .motion.gravity import find_gravity
from .motion.placement import Placement, place
from .motion.posing import pose_bones, steady
from .motion.selection import Pick, select
from .motion.whole_clip import Goals, fit
from .settings import Settings
from .sightings import Sightings
from .take import Motion, Take

STAGES = ("proposal", "lens", "candidates", "motion")

USUAL_FOCAL, _FOCAL_SPREAD = 32.0, 0.35  # millimetres, and log
_TRAVELS = 1.0  # metres
_FOCAL_RANGE = (12.0, 200.0)
_SELECTION_SMOOTHNESS = 20.0
_SEEN = 0.015  # metres across the view, of a joint that was detected with full confidence
_ERRATIC = 3.0  # by which a joint on an erratic bone loses precision
_PICK_PRECISION = 0.002**-2
_MASSES = np.array([17, 6, 2, 19, 3, 1.5] * 2) / 97  # of the body, carried by each of `JOINTS`


@dataclass(frozen=True)
class _Sight:
    """The evidence as seen through one lens."""

    lens: Lens
    sightings: Sightings
    view: View

    @classmethod
    def of(cls, evidence: Evidence, focal: float) -> "_Sight":
        lens = Lens(focal, evidence.image_size)
        sightings = Sightings.of(evidence, lens)
        return cls(lens, sightings, aim_at(sightings.rays, sightings.confidence, sightings.turns))

    @property
    def seen(self) -> FloatArray:
        return enough_joints(self.sightings.confidence)

    def place(
        self, figure: Figure, proposal: Proposal, settings: Settings, travels: bool
    ) -> Placement:
        gravity = find_gravity(proposal, self.view, self.seen, self.sightings.edges)
        return place(figure, proposal, self.view, gravity, settings.foot_lock, travels)


def solve(
    evidence: Evidence, settings: Settings, begin: Callable[[str], None] = lambda _: None
) -> Take:
    """`begin` is told the name of each of `STAGES` as it starts."""
    begin("proposal")
    sight = _Sight.of(evidence, settings.focal or USUAL_FOCAL)
    if not sight.seen.any():
        raise SolocapError("no person was found")
    proposal = propose(sight.sightings)
    begin("lens")
    joints = centred(proposal.joints)
    figure = _figure(fit_body(proposal), joints, pose_bones(joints, proposal), proposal, sight)
    focal = settings.focal or _estimate_focal(evidence, sight, figure, proposal, settings)
    sight = _Sight.of(evidence, focal)
    up = sight.place(figure, proposal, settings, travels=True).axes[2]
    proposal = propose(sight.sightings, up)
    begin("candidates")
    confidence = sight.sightings.confidence
    candidates = find_candidates(proposal, sight.view, confidence, fit_body(proposal))
    begin("motion")
    return _take(evidence, settings, sight, proposal, candidates, ())


def with_pick(take: Take, pick: Pick) -> Take:
    """The take solved again through `pick`, which replaces any earlier pick on its frame."""
    picks = (*(earlier for earlier in take.picks if earlier.frame != pick.frame), pick)
    sight = _Sight.of(take.evidence, take.camera.lens.focal)
    return _take(take.evidence, take.settings, sight, take.proposal, take.candidates, picks)


def _figure(
    body: Body, joints: FloatArray, rotations: FloatArray, proposal: Proposal, sight: _Sight
) -> Figure:
    places = body.place(rotations)
    places -= places[:, JOINTS].mean(1, keepdims=True)
    firm = firmness(proposal.contacts)
    return Figure(places, _MASSES @ joints, firm, sight.seen, sight.sightings.rate)


def _estimate_focal(
    evidence: Evidence, first: _Sight, figure: Figure, proposal: Proposal, settings: Settings
) -> float:
    """The lens with which footsteps, the floor, up and any pan agree best."""
    # Footsteps say nothing of the lens if the camera goes along with them.
    camera = first.place(figure, proposal, settings, travels=True).camera
    if np.ptp(camera, axis=0).max() > _TRAVELS:
        settings = replace(settings, foot_lock=False)

    def misfit(log_focal: float) -> float:
        sight = _Sight.of(evidence, np.exp(log_focal))
        unusual = ((log_focal - np.log(USUAL_FOCAL)) / _FOCAL_SPREAD) ** 2
        placement = sight.place(figure, proposal, settings, travels=False)
        return placement.misfit + pan_misfit(evidence.background, sight.lens) + unusual

    best = minimize_scalar(misfit, bounds=np.log(_FOCAL_RANGE), options={"xatol": 0.04})
    return float(np.exp(best.x))


def _take(
    evidence: Evidence,
    settings: Settings,
    sight: _Sight,
    proposal: Proposal,
    candidates: Candidates,
    picks: tuple[Pick, ...],
) -> Take:
    selection = select(candidates, picks, _SELECTION_SMOOTHNESS)
    joints = candidates.joints[np.arange(len(selection)), selection].astype(float)
    picked = [pick.frame for pick in picks]
    rotations, erratic = steady(pose_bones(joints, proposal), picked)
    body = fit_body(proposal)
    figure = _figure(body, joints, rotations, proposal, sight)
    placement = sight.place(figure, proposal, settings, travels=True)

    axes = placement.axes @ rot.inverse(sight.view.axes)
    precision: FloatArray = proposal.joint_error**-2
    precision[..., :2] += (sight.sightings.confidence[:, : len(JOINTS), None] ** 2 / _SEEN) ** 2
    precision /= 1 + _ERRATIC * (erratic @ LINEAGE[PARENTS[JOINTS], : len(BONES)].T)[..., None]
    precision[picked] = _PICK_PRECISION
    goals = Goals(
        placement.centre + rot.rotate(axes, figure.sites[:, 0]),
        axes[:, None] @ rotations,
        placement.centre[:, None] + joints @ rot.inverse(axes),
        (axes[:, None] * precision[:, :, None]) @ rot.inverse(axes)[:, None],
        figure.firm * settings.foot_lock,
        placement.grounded * settings.foot_lock,
    )
    root, local = fit(goals, body, figure.rate, settings.smoothing)

    scale = settings.height / float(body.height) if settings.height else 1.0
    origin = root[0] * (1, 1, 0)
    quaternions = rot.continuous(rot.to_quaternion(to_local(share_twist(to_world(local)))))
    motion = Motion(
        figure.rate, body.scaled(scale), (root - origin) * scale, quaternions, goals.firm
    )
    camera_axes = sight.sightings.turns @ placement.axes.T
    camera = Camera(sight.lens, camera_axes, (placement.camera - origin) * scale)
    return Take(evidence, settings, proposal, candidates, picks, selection, camera, motion)
