"""Someone who hangs with straight legs looks as if they stood, until their feet rise with them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import morphological_gradient

from .. import rotations as rot
from ..arrays import FloatArray, dot, ramp, runs, smooth
from ..body import CONTACTS_OF_LIMBS
from .proposal import Proposal
from .view import View

_TOUCHING = 0.2  # chance
_FRAMES = 45
_CARRIED = (0.2, 0.13)  # metres in that time; rising on the toes comes to less


def free_hanging_feet(proposal: Proposal, view: View) -> Proposal:
    """A foot that the hips carry up or down the picture is on nothing."""
    spots = proposal.joints + (proposal.radius / view.size)[:, None, None] * rot.Z
    steps = np.diff(spots @ view.axes, axis=0, prepend=spots[:1] @ view.axes[0])
    upward = (proposal.up * (1, 1, 0))[:, None] @ view.axes
    heights, contacts = smooth(dot(steps, upward).cumsum(0), 1.0), proposal.contacts.copy()
    for limb in (0, 2):
        hip, ankle, own = heights[:, 3 * limb], heights[:, 3 * limb + 2], CONTACTS_OF_LIMBS[limb]
        for run in runs(contacts[:, own].max(1) > _TOUCHING):
            carried = _span(ankle[run]) - _span(ankle[run] - hip[run])
            contacts[run, own] *= ramp(carried, *_CARRIED)[:, None]
    return replace(proposal, contacts=contacts)


def _span(values: FloatArray) -> FloatArray:
    return morphological_gradient(values, _FRAMES)
