"""The poses and contacts that the animator's choices come to."""

from dataclasses import dataclass

import numpy as np

from .. import rotations as rot
from ..arrays import BoolArray, FloatArray, ease, interpolate, length, ramp, unit
from ..body import CONTACTS_OF_LIMBS
from ..framewise import Framewise
from ..lifting.bases import TORSO, centred, torso_axes
from ..lifting.candidates import Candidates
from .choices import WHOLE_BODY, Bridge, Choices, Pick
from .spreading import course

FADE = 3  # frames beyond a choice's range over which it eases out
_SAME_MOMENT = 4  # frames within which a later pick takes the place of an earlier one
_FORCED = 1.4  # firmness of a contact that the animator asked for, against the evidence
_SAME_SPOT = (0.16, 0.08)  # metres that a hand or foot moves, from losing its contact to keeping it


@dataclass(frozen=True)
class Chosen(Framewise):
    joints: FloatArray  # (frames, JOINTS, 3), view space, from the first candidate's centre
    firm: FloatArray  # (frames, CONTACTS), 0..1 unless forced
    sources: FloatArray  # (frames, CONTACTS): whose contact each has taken over
    held: BoolArray  # (frames, JOINTS): picked on this very frame


def _weights(first: int, last: int, frames: slice) -> FloatArray:
    at = np.arange(frames.start, frames.stop)
    return ease(1 - np.maximum(first - at, at - last) / (FADE + 1))


def choose(candidates: Candidates, firm: FloatArray, choices: Choices, frames: slice) -> Chosen:
    """On `frames`, which lie in one shot. `firm` is the proposal's, on those frames."""
    first = centred(candidates.fitted[frames].astype(float))
    joints, held = first.copy(), np.zeros(first.shape[:2], bool)
    picks = [
        pick for pick in choices.picks if pick.first < frames.stop and pick.last >= frames.start
    ]
    for index, pick in enumerate(picks):
        _apply_pick(joints, candidates, pick, picks[:index], frames)
        if pick.candidate and frames.start <= pick.frame < frames.stop:
            held[pick.frame - frames.start] |= pick.joints
    for bridge in choices.bridges:
        _apply_bridge(joints, bridge, frames)
    joints -= (joints - first)[:, TORSO].mean(1, keepdims=True)  # the torso stays where it was seen

    # A contact stays with whichever hand or foot is now where it was.
    sources, kept = np.tile(np.arange(firm.shape[1]), (len(firm), 1)), np.ones_like(firm)
    for limb, own in enumerate(CONTACTS_OF_LIMBS):
        away = length(joints[:, 3 * limb + 2, None] - first[:, [3 * limb + 2, (3 * limb + 8) % 12]])
        swapped = away[:, 1] < away[:, 0] / 2
        sources[np.ix_(swapped, own)] = CONTACTS_OF_LIMBS[(limb + 2) % 4]
        kept[:, own] = ramp(np.where(swapped, away[:, 1], away[:, 0]), *_SAME_SPOT)[:, None]
    firm = np.take_along_axis(firm, sources, 1) * kept
    for contact in choices.contacts:
        own, share = CONTACTS_OF_LIMBS[contact.limb], _weights(contact.first, contact.last, frames)
        firm[:, own] += share[:, None] * (_FORCED * contact.planted - firm[:, own])
    return Chosen(joints, firm, sources, held)


def _apply_pick(
    joints: FloatArray, candidates: Candidates, pick: Pick, earlier: list[Pick], frames: slice
) -> None:
    """A pick that spreads gives way to the `earlier` ones, the nearer it comes to their frames."""
    at, own = np.arange(frames.start, frames.stop), np.arange(pick.first, pick.last + 1)
    change, share = (interpolate(at, own, each) for each in course(candidates, pick))
    shares: FloatArray = np.outer(share * _weights(pick.first, pick.last, frames), pick.joints)
    for other in earlier:
        if pick.fades and abs(other.frame - pick.frame) > _SAME_MOMENT:
            theirs = ease((at - pick.frame) / (other.frame - pick.frame))
            shares *= 1 - np.outer(theirs * _weights(other.first, other.last, frames), other.joints)
    wanted = centred(candidates.fitted[frames]) + change
    if pick.limb != WHOLE_BODY:
        wanted += (joints - wanted)[:, 3 * pick.limb, None]
    joints += shares[..., None] * (wanted - joints)


def _apply_bridge(joints: FloatArray, bridge: Bridge, frames: slice) -> None:
    """The limb's bones turn evenly, as the torso sees them."""
    at = np.arange(
        max(bridge.first - frames.start, 0), min(bridge.last + 1 - frames.start, len(joints))
    )
    ends = np.array(
        [end for end in (at[0] - 1, at[-1] + 1) if 0 <= end < len(joints)] if len(at) else []
    )
    if len(ends):
        axes, limb = torso_axes(joints), slice(3 * bridge.limb, 3 * bridge.limb + 3)
        bones = np.diff(joints[:, limb], axis=1) @ axes
        share = ease((at - ends[0]) / max(np.ptp(ends), 1))[:, None]
        start, end = bones[ends[[0, -1]]]
        turned = rot.rotate(
            rot.from_vector(rot.to_vector(rot.between(start, end)) * share[..., None]), unit(start)
        )
        bones = (turned * length(bones[at])[..., None]) @ rot.inverse(axes[at])
        joints[at, limb.start + 1 : limb.stop] = joints[at, limb.start, None] + bones.cumsum(1)
