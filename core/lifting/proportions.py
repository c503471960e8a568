"""One skeleton for the whole clip."""

import numpy as np

from ..arrays import dot, length
from ..body import JOINTS, PROPORTIONS, Body
from .bases import EDGES
from .proposal import Proposal

# The proportion that each of `EDGES` measures.
_MEASURED = ("thigh", "shin", "arm", "forearm") * 2 + ("hips", "shoulders", "torso", "torso")
_MEASURES = np.array([[name == measured for name in PROPORTIONS] for measured in _MEASURED])
_SQUARE_ON = 6  # exponent on the share of a length that lies across the view
_SHRINKAGE = 0.5  # of a joint's expected error, by which a guess falls short of the true length


def fit_body(proposal: Proposal) -> Body:
    """Each length comes mostly from the frames that show it clearly and square on."""
    clear = proposal.joint_error.mean((1, 2)) ** -3
    body = Body(np.average(proposal.proportions, axis=0, weights=clear))
    edges, posed = (
        np.diff(joints[:, EDGES], axis=2)[:, :, 0]
        for joints in (proposal.joints, body.place(proposal.rotations)[:, JOINTS])
    )
    error = proposal.joint_error[:, EDGES[:, 1]]
    lengths = np.sqrt(dot(edges, edges) + _SHRINKAGE * dot(error, error))
    weights = (length(edges[..., :2]) / lengths) ** _SQUARE_ON / dot(error, error) + 1e-9
    logs = (weights * np.log(lengths / length(posed))).sum(0) @ _MEASURES
    change = logs / np.maximum(weights.sum(0) @ _MEASURES, 1e-9)
    return Body(body.proportions * np.exp(change.clip(-0.7, 0.4)))
