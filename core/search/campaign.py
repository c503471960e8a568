"""Which frames are searched, and what becomes of the finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import rotations as rot
from ..arrays import FloatArray, IntArray, length, runs
from ..evidence import OPPOSITE_POINTS
from ..lifting.bases import centred, shipped_bases
from ..lifting.candidates import DOUBTFUL, Candidates, distinct, find_candidates
from ..lifting.network import WINDOW
from ..lifting.proposal import Proposal
from ..lifting.proposing import propose
from ..lifting.view import View
from ..models import weights_of
from ..sightings import Sightings
from .evolution import Searcher
from .finishing import finish
from .heat import HeatMaps
from .latent import shipped_model

# Frames that take five times as long as one search, with and without the detector's time.
_FRAMES_A_SEARCH = {True: 60, False: 200}
_LOADING = 3  # searches that loading the optimiser counts as
_NEIGHBOURS = 6  # frames each way that a find is tried on
_FAINT = 0.05  # heat that counts as a peak
_RIVAL = 0.4  # heat that a better peak needs; among fainter ones, the choice is chance
_ELSEWHERE = 0.12  # metres between a detected point and the peak that the search prefers
_FOLLOWS = 0.08  # metres a frame that such a peak may move
_FIND_COST = 2.5  # of a find that scores as well as the first candidate
_SURER = 0.98  # share of its expected error that the proposal must have on corrected points


@dataclass(frozen=True)
class Lifting:
    """One shot, as far as it has been understood."""

    sightings: Sightings
    view: View
    up: FloatArray  # (3,), steady space
    lengths: FloatArray  # (EDGES,)
    proposal: Proposal
    candidates: Candidates

    def heat_maps(self, frame: int) -> HeatMaps:
        view, radius = self.view[frame : frame + 1], self.proposal.radius[frame]
        rays = self.sightings.peak_rays[frame] @ view.axes[0].T
        peaks = rays[..., :2] / rays[..., 2:].clip(0.1) * radius / view.size[0]
        return HeatMaps(peaks, self.sightings.peak_heat[frame], float(view.size[0] / radius))


def frames_to_search(lifting: Lifting, search: str) -> list[int]:
    """By a count of work and not by the clock, so that results repeat."""
    seen, doubt = lifting.sightings.seen, lifting.candidates.doubt.max(1)
    if search != "auto":
        return np.flatnonzero(seen & (search == "all")).tolist()
    worst = [int(run.start + doubt[run].argmax()) for run in runs(seen & (doubt > DOUBTFUL))]
    budget = len(seen) // _FRAMES_A_SEARCH[bool(lifting.sightings.hints.any())] - _LOADING
    return sorted(worst, key=lambda frame: -doubt[frame])[: max(budget, 0)]


def search_frames(lifting: Lifting, frames: Sequence[int]) -> Lifting:
    """Finds join the candidates, on their frames and the neighbours that were not searched."""
    if not frames:
        return lifting
    searcher = Searcher(shipped_model(), weights_of("parts")["weights"], lifting.lengths)
    finds: dict[int, FloatArray] = {}
    for frame in frames:
        maps, offered = lifting.heat_maps(frame), lifting.candidates[frame : frame + 1]
        starts = offered.joints[np.isfinite(offered.costs)] + lifting.proposal.joints[frame].mean(0)
        finds[frame], peaks = finish(
            maps, searcher.search(maps, starts, frame), lifting.lengths, shipped_bases()
        )
        lifting = _corrected(lifting, frame, peaks)

    searched = np.array(sorted(finds))
    for frame in np.flatnonzero(lifting.sightings.seen).tolist():
        nearest = int(searched[abs(searched - frame).argmin()])
        if 0 < abs(frame - nearest) <= _NEIGHBOURS:
            moved = (
                finds[nearest] + lifting.proposal.joints[frame] - lifting.proposal.joints[nearest]
            )
            finds[frame], _ = finish(
                lifting.heat_maps(frame), moved, lifting.lengths, shipped_bases()
            )
    return replace(lifting, candidates=_joined(lifting, searcher, finds, searched))


def _joined(
    lifting: Lifting, searcher: Searcher, finds: dict[int, FloatArray], searched: IntArray
) -> Candidates:
    frames, old = np.array(list(finds)), lifting.candidates
    firsts = old.joints[frames, 0] + lifting.proposal.joints[frames].mean(1, keepdims=True)
    shortfalls = [
        -np.diff(searcher.score(lifting.heat_maps(frame), np.array([first, finds[frame]])))[0]
        for frame, first in zip(finds, firsts)
    ]
    pool = np.concatenate([old.joints[frames], centred(np.array(list(finds.values())))[:, None]], 1)
    costs = np.column_stack([old.costs[frames], _FIND_COST + np.clip(shortfalls, -1, 3) / 2])
    new = old[np.arange(len(old))]
    new.joints[frames], new.costs[frames] = distinct(pool, costs, lifting.lengths)
    new.searched[searched] = True
    return new


def _corrected(lifting: Lifting, frame: int, peaks: IntArray) -> Lifting:
    """Joints move to the peaks that the search prefers, if the proposal is then surer of itself."""
    sightings, maps = lifting.sightings, lifting.heat_maps(frame)
    detected = lifting.view.points[frame, :12] * lifting.proposal.radius[frame]
    spots, heat = maps.peaks[range(12), peaks], maps.heat[range(12), peaks]
    # A peak that the twin joint has too is left taken for right, which the proposal settles better.
    twins = OPPOSITE_POINTS[:12]
    torn = (
        (length(maps.peaks[twins] - spots[:, None]) < _ELSEWHERE) & (maps.heat[twins] > _FAINT)
    ).any(1)
    strong = (peaks > 0) & (heat > _RIVAL)
    moving = np.flatnonzero(strong & ~torn & (length(spots - detected) > _ELSEWHERE))
    if not len(moving):
        return lifting
    rays, confidence = sightings.rays.copy(), sightings.confidence.copy()
    for joint in moving:
        for step in (1, -1):
            last = sightings.peak_rays[frame, joint, peaks[joint]]
            for at in range(frame, np.clip(frame + step * (_NEIGHBOURS + 1), -1, len(rays)), step):
                away = length(sightings.peak_rays[at, joint] - last) / maps.nearness
                if away.min() > _FOLLOWS or not sightings.peak_heat[at, joint, away.argmin()]:
                    break
                last = rays[at, joint] = sightings.peak_rays[at, joint, away.argmin()]
                confidence[at, joint] = sightings.peak_heat[at, joint, away.argmin()]

    sightings = replace(sightings, rays=rays, confidence=confidence)
    seen = slice(max(frame - WINDOW, 0), frame + WINDOW)
    near = slice(max(frame - 2 * _NEIGHBOURS, 0), min(frame + 2 * _NEIGHBOURS + 1, len(rays)))
    inside = slice(near.start - seen.start, near.stop - seen.start)
    before, after = (
        propose(each[seen], lifting.up, False)[inside] for each in (lifting.sightings, sightings)
    )
    if after.joint_error.mean() > _SURER * before.joint_error.mean():
        return lifting
    # Only the difference is taken, fading out, so that the rest of the shot joins on.
    away = (np.arange(near.start, near.stop) - frame) / (2 * _NEIGHBOURS + 1)
    fade, old = np.minimum(1 + np.cos(np.pi * away), 1)[:, None], lifting.proposal[near]
    turns = rot.partway(after.rotations @ rot.inverse(before.rotations), fade)
    joints = old.joints + fade[..., None] * (after.joints - before.joints)
    proposal = replace(old, joints=joints, rotations=turns @ old.rotations)
    view = lifting.view.seeing(rays)
    candidates = find_candidates(proposal, view[near], sightings[near], lifting.up, lifting.lengths)
    proposal = lifting.proposal.spliced(near, proposal)
    candidates = lifting.candidates.spliced(near, candidates)
    return replace(
        lifting, sightings=sightings, view=view, proposal=proposal, candidates=candidates
    )
