"""Estimates the up direction, from the body's posture and from vertical edges in the background."""

from dataclasses import dataclass

import numpy as np

from ..evidence.virtual_camera import VirtualCamera
from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, dot, length, unit
from ..lifting.network import Proposal

_BODY_FRAMES = 15.0  # over which the proposal's error in up stays the same
_BODY_DOUBT = (1.0, 1.6)  # of that error, for the clip's roll and its pitch
_PLUMB = 0.006  # radians by which a built edge is off vertical, as measured
_END_ERROR = 0.0005  # radians, of an edge's ends
_CHANCE = 0.25  # that an edge within `_REACH` of vertical is meant to be
_REACH = 0.4  # radians around the body's guess in which up is looked for
_FEWEST = 6.0  # log likelihood ratio that edges must win by
_SYSTEMATIC = (0.008, 0.015)  # radians that no number of edges removes: distortion, a wrong lens


@dataclass(frozen=True)
class Gravity:
    """An estimate of the up direction."""

    axes: FloatArray  # (3, 3), from the stabilised frame to the world
    error: FloatArray  # (2,), expected tilt towards X and towards Y, radians
    cost: float  # twice the negative log likelihood, to compare lenses by


def find_gravity(
    proposal: Proposal, camera: VirtualCamera, seen: BoolArray, edges: FloatArray
) -> Gravity:
    """Estimates up from the proposal, and from `edges` (n, 2, 3), as rays to their ends."""
    ups, weights = rot.rotate(rot.inverse(camera.axes), proposal.up), seen / proposal.up_error**2
    up = unit(weights @ ups)
    for _ in range(3):
        strays = dot(ups - up, ups - up) * weights
        up = unit(weights / (1 + strays) @ ups)
    error = np.array(_BODY_DOUBT) / np.sqrt(weights[seen].mean())
    return _plumbed(
        Gravity(level_axes(up), error, 2 * np.log1p(strays).sum() / _BODY_FRAMES), edges
    )


def level_axes(up: FloatArray) -> FloatArray:
    """The rotation from the stabilised frame to a world in which the camera looks along +Y."""
    # A camera that looks straight down faces towards the top of its picture.
    ahead = rot.Z + (up[2] - 1e-3) * rot.Y
    return rot.frame(up, ahead)[:, [2, 1, 0]].T * [[-1], [1], [1]]


def _plumbed(guess: Gravity, edges: FloatArray) -> Gravity:
    """Refines up by the vanishing point of the vertical edges, if enough of them agree."""
    normals = np.cross(edges[:, 0], edges[:, 1]) @ guess.axes.T
    spread = np.hypot(_PLUMB, _END_ERROR / np.maximum(length(normals), 1e-6))
    normals = unit(normals)
    near = abs(normals[:, 2]) < _REACH
    normals, spread = normals[near], spread[near]

    def agreement(tilts: FloatArray) -> FloatArray:
        """The likelihood ratio of each edge, with this up against chance."""
        residual = (tilts @ normals[:, :2].T + normals[:, 2]) / spread
        return _CHANCE * 0.8 * _REACH / spread * np.exp(-(residual**2) / 2)

    def surprise(tilts: FloatArray) -> FloatArray:
        return 2 * np.log1p(((tilts / guess.error) ** 2).sum(-1) / 3)

    def score(tilts: FloatArray) -> FloatArray:
        support = np.log(1 - _CHANCE + agreement(tilts)).sum(-1)
        return support - surprise(tilts)

    grid = np.stack(np.meshgrid(*(np.linspace(-_REACH, _REACH, n) for n in (101, 41))), -1).reshape(
        -1, 2
    )
    tilt = grid[score(grid).argmax()]
    for _ in range(5):
        odds = agreement(tilt)
        weighted = normals[:, :2].T * odds / (1 - _CHANCE + odds) / spread**2
        precision = weighted @ normals[:, :2] + np.diag((2 * guess.error) ** -2.0)
        tilt = np.linalg.solve(precision, -weighted @ normals[:, 2])
    if score(tilt) < _FEWEST:
        return guess
    error = np.hypot(np.sqrt(np.diag(np.linalg.inv(precision))), _SYSTEMATIC).clip(0, guess.error)
    return Gravity(
        level_axes(unit(np.append(tilt, 1)) @ guess.axes),
        error,
        guess.cost + 2 * float(surprise(tilt)),
    )
