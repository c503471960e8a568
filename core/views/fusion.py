"""Fuses several views into one lifting, as the first camera would have it if it saw everything."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body import BONES, CONTACTS, EXTREMITIES, JOINTS, LEGS, SKELETON, TORSO
from ..evidence.camera import Lens
from ..evidence.keypoints import JOINT_KEYPOINTS
from ..evidence.observations import observe
from ..evidence.tracks import Evidence, Track
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, centred, interpolate, length, unit
from ..lifting.anatomy import fit_body
from ..lifting.fitting import ImagePoints, Lifting, project
from ..lifting.network import Proposal
from ..lifting.posing import pose_bones
from .triangulation import Triangulation, triangulate
from .view import DISTANCE, Placement, View

_OBSERVED = 10.0  # times the weight, of a head or hand that a view has read from a close crop
_BELOW = SKELETON.lineage[:, JOINTS] * np.arange(1, len(JOINTS) + 1)
# (SITES, JOINTS): the joints that say how well a view sees each site. The trunk goes by all.
_SHOWN_BY = np.where(_BELOW.any(1)[:, None], _BELOW.max(1)[:, None] == _BELOW, 1.0)


def fuse(views: Sequence[View], placements: Sequence[Placement]) -> tuple[Evidence, Lifting]:
    """The first camera's evidence with the joints where all views have them, and its lifting."""
    first, seconds = views[0], views[0].seconds
    estimates = [view.estimate(seconds, own) for view, own in zip(views, placements)]
    found = triangulate(estimates)
    seen = np.array([each.seen for each in estimates])

    def gathered(values: Sequence[FloatArray]) -> FloatArray:
        return np.array([v.sample(x, seconds, p) for v, x, p in zip(views, values, placements)])

    camera = first.camera(seconds, placements[0])
    in_camera = (found.joints - camera.position[:, None]) @ rot.inverse(camera.axes)
    confidence = gathered([view.lifting.image.confidence for view in views])
    confidence = (confidence * (seen > 0.1)[..., None]).max(0)
    lens = Lens(first.focal * placements[0].zoom, first.evidence.recording.image_size)
    evidence = _showing(first, lens.project(in_camera), confidence)

    observations = observe(evidence, evidence.shots[0], lens.focal)
    virtual = observations.virtual_camera()
    camera_to_view = virtual.axes @ rot.inverse(observations.camera_rotations)
    joints, to_view = in_camera @ rot.inverse(camera_to_view), camera_to_view @ camera.axes
    distance = joints[:, TORSO[LEGS], 2].mean(1).clip(0.1)
    joints -= distance[:, None, None] * rot.Z

    posed = [
        replace(own.proposal, rotations=pose_bones(own.joints, own.proposal))
        for own in (view.lifting for view in views)
    ]
    proposals = [
        Proposal(*(view.sample(values, seconds, own) for values in vars(proposal).values()))
        for view, own, proposal in zip(views, placements, posed)
    ]
    errors = length(np.array([each.errors for each in estimates]))
    turns = to_view @ [each.axes for each in estimates]
    mean = _mean_proposal(proposals, turns, (found.trust + 1e-3) / errors**2)
    joint_error, depth_error = _errors(found, to_view)
    proposal = replace(
        mean,
        joints=joints,
        radius=distance * virtual.size,
        joint_error=joint_error,
        radius_error=depth_error / DISTANCE / distance,
    )
    image = ImagePoints(project(joints, distance[:, None]), confidence, distance)
    doubts = gathered([view.lifting.doubt for view in views])
    doubt = np.minimum(doubts ** seen[..., None], 1).prod(0)
    doubt = np.where(seen.max(0)[:, None] > 0.5, doubt, doubts[0])
    return evidence, Lifting(fit_body(proposal), proposal, image, centred(joints), doubt)


def _showing(view: View, pixels: FloatArray, confidence: FloatArray) -> Evidence:
    """The view's evidence with other joints, which are given on the solver's frames."""
    evidence, track = view.evidence, view.evidence.track
    points = np.dstack([track.pixels, track.confidence])
    joints = np.dstack([pixels, confidence])
    points[:, JOINT_KEYPOINTS] = interpolate(evidence.recording.times, view.seconds, joints)
    new = Track.of_points(points)
    track = replace(track, pixels=new.pixels, confidence=new.confidence, peaks=new.peaks)
    return replace(evidence, track=track)


def _errors(found: Triangulation, to_view: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The joints' errors along the axes of view space, and the centre's in depth."""
    joints = np.einsum("fai,fjik,fak->fja", to_view, found.covariances, to_view)
    depth = np.einsum("fi,fik,fk->f", to_view[:, 2], found.centre_covariance, to_view[:, 2])
    return np.sqrt(joints).clip(max=0.3), np.sqrt(depth)


def _mean_proposal(
    proposals: Sequence[Proposal], turns: FloatArray, weights: FloatArray
) -> Proposal:
    """The mean of all but the joints. `turns` (views, frames, 3, 3) lead to the common view space.

    `weights` (views, frames, JOINTS) say how well each view sees each joint.
    """
    each = Proposal(*map(np.array, zip(*(vars(proposal).values() for proposal in proposals))))
    of_sites = weights @ _SHOWN_BY.T / _SHOWN_BY.sum(1)
    of_bones, whole = of_sites[..., : len(BONES)].copy(), of_sites[..., 0]
    of_bones[..., EXTREMITIES] *= 1 + _OBSERVED * each.observed

    def mean(values: FloatArray, by: FloatArray = whole) -> FloatArray:
        return ((values.T * by.T).sum(-1) / by.T.sum(-1)).T

    fewer = np.sqrt(whole.max(0) / whole.sum(0))  # errors average out
    return replace(
        proposals[0],
        rotations=rot.nearest(mean(turns[:, :, None] @ each.rotations, of_bones)),
        velocity=mean(rot.rotate(turns, each.velocity)),
        up=unit(mean(rot.rotate(turns, each.up))),
        contacts=mean(each.contacts, of_sites[..., CONTACTS]),
        proportions=mean(each.proportions),
        velocity_error=fewer * mean(each.velocity_error),
        up_error=fewer * mean(each.up_error),
        observed=mean(each.observed, of_bones[..., EXTREMITIES]),
    )
