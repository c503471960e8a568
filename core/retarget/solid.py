"""A character's volume. Each part of its body is a generalised cylinder with a signed distance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import grey_closing

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, IntArray, length, ramp, smooth
from .skeleton import RigidTransform

_LEVELS, _SIDES = 24, 16
_ANGLES = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
_NORMALS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype("f4")
_HOLLOW = 0.07  # metres along the axis; a shorter hollow may be a gap between vertices
_ROUNDING = 0.004  # metres over which edges are rounded
_CAPS = np.float32(2)  # times its depth, at which the way out through an end counts
_BLEND = 0.05  # metres on each side of a joint, over which the next bone takes over


@dataclass(frozen=True)
class Solid:
    """A stack of convex cross-sections along Z of its own space, which a chain of bones bends.

    Each cross-section is a polygon, given by how far the skin reaches in evenly spread directions.
    """

    own: RigidTransform  # into its own space, from the standing pose
    bones: dict[str, float]  # that carry it, from the bottom up, each with its head's height
    span: tuple[float, float]  # the lowest and the highest level
    reaches: FloatArray  # (levels, sides)
    size: float  # the character's, 1 for an average adult

    @classmethod
    def around(
        cls, points: FloatArray, own: RigidTransform, bones: dict[str, float], size: float
    ) -> "Solid":
        """The solid that wraps `points` (n, 3), which are in its own space."""
        low, high = points[:, 2].min(), points[:, 2].max() + 1e-3 * size
        levels = np.rint((points[:, 2] - low) / (high - low) * (_LEVELS - 1)).astype(int)
        order = np.argsort(levels)
        filled, first = np.unique(levels[order], return_index=True)
        found = np.maximum.reduceat(points[order, :2] @ _NORMALS.T, first)
        reaches = np.column_stack([np.interp(range(_LEVELS), filled, side) for side in found.T])
        window = 2 * int(np.ceil(_HOLLOW * size / (high - low) * _LEVELS / 2)) + 1
        reaches = grey_closing(reaches, (window, 1), mode="nearest")
        return cls(own, bones, (float(low), float(high)), smooth(reaches, 0.6), size)

    def box(self, heights: tuple[float, float] | None = None) -> FloatArray:
        """The lowest and highest corner (2, 3) of the solid, or of its part between two heights."""
        low, high = heights or self.span
        first, last = (round(float(ramp(z, *self.span)) * (_LEVELS - 1)) for z in (low, high))
        right, back, left, front = self.reaches[first : last + 1, :: _SIDES // 4].max(0)
        return np.array([(-left, -front, low), (right, back, high)])

    def distances(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The signed distances of points (n, 3) in its own space, and their gradients.

        A distance is that to the furthest face, as a smooth maximum. It is negative inside.
        There the face is the one away from the axis, which changes less as a point moves.
        """
        (low, high), (x, y, z) = self.span, points.T.astype("f4")
        place = ramp(z, low, high) * (_LEVELS - 1.001)
        level = place.astype(int)
        reaches, steps, slopes, scales = (table.take(level, 1) for table in self._tables)
        faces = np.vstack([_NORMALS @ [x, y] - reaches - place % 1 * steps, low - z, z - high])
        scaled = faces * np.where(faces < 0, np.vstack([scales, np.full((2, len(z)), _CAPS)]), 1)
        shares = np.exp(((scaled - scaled.max(0)) / float(_ROUNDING * self.size)).clip(-20))
        shares /= shares.sum(0)
        rise = shares[-1] - shares[-2] - (shares[:_SIDES] * slopes).sum(0)
        gradients = np.column_stack([shares[:_SIDES].T @ _NORMALS, rise])
        steepness = length(gradients).clip(1)
        return (shares * faces).sum(0) / steepness, gradients / steepness[:, None]

    @cached_property
    def _tables(self) -> FloatArray:
        """(4, sides, levels): reaches, steps to the next level, slopes, and scales of depths."""
        steps = np.diff(self.reaches, axis=0, append=self.reaches[-1:])
        slopes = np.gradient(smooth(self.reaches, 1), np.ptp(self.span) / (_LEVELS - 1), axis=0)
        widths = (self.reaches + np.roll(self.reaches, _SIDES // 2, 1)).clip(1e-3 * self.size)
        scales = widths.mean(1, keepdims=True) / widths
        return np.array([self.reaches.T, steps.T, slopes.T, scales.T], "f4")


class PosedSolid:
    """A solid on every frame of a pose."""

    def __init__(self, solid: Solid, pose: dict[str, RigidTransform]) -> None:
        self._solid, self._box = solid, solid.box()
        self._into = [solid.own.after(pose[bone].inverse()) for bone in solid.bones]

    def least_distances(self, points: FloatArray) -> FloatArray:
        """Quick lower bounds of the distances of points (frames, ..., 3)."""
        flat = points.reshape(len(points), -1, 3)
        local = self._unbent(
            flat @ rot.inverse(t.rotation) + t.translation[:, None] for t in self._into
        )
        return self._from_box(local[0]).reshape(points.shape[:-1])

    def distances(
        self, points: FloatArray, frames: IntArray, within: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The signed distances of points (n, 3) on these frames, and their gradients.

        A point that is not `within` its own distance may get a lower bound, and no gradient.
        """
        turns = np.array([each.rotation.take(frames, 0) for each in self._into])
        local, carriers = self._unbent(
            rot.rotate(turn, points) + each.translation.take(frames, 0)
            for turn, each in zip(turns, self._into)
        )
        distances, gradients = self._from_box(local), np.zeros_like(points)
        near = np.flatnonzero(distances < within)
        found, normals = self._solid.distances(local[near])
        distances[near] = np.maximum(found, distances[near])
        gradients[near] = rot.rotate(rot.inverse(turns[carriers[near], near]), normals)
        return distances, gradients

    def _from_box(self, local: FloatArray) -> FloatArray:
        distances = length(local - local.clip(*self._box))
        return np.where(distances > 0, distances, -np.inf)

    def _unbent(self, views: Iterator[FloatArray]) -> tuple[FloatArray, IntArray]:
        """Points in the solid's own space, given where each bone has them, and their main bones."""
        local, blend = next(views), _BLEND * self._solid.size
        carriers = np.zeros(local.shape[:-1], int)
        for view, height in zip(views, [*self._solid.bones.values()][1:]):
            share = ramp(local[..., 2], height - blend, height + blend)
            local += share[..., None] * (view - local)
            carriers += share > 0.5
        return local, carriers


@dataclass(frozen=True)
class ArmVolume:
    """A forearm and a hand. Points are from the wrist, in the T-pose."""

    radius: float  # of the forearm
    knuckles: FloatArray  # (3,), their middle
    palm: FloatArray  # (n, 3), the outermost points of the skin that no finger moves
    digits: dict[str, FloatArray]  # the centre (3,) of a sphere on some bones, in the standing pose
    finger: float  # their radius


@dataclass(frozen=True)
class Volume:
    """What a character's arms must stay out of, and the arms themselves."""

    solids: list[Solid]  # those of `PARTS`, and then the shins
    # For each of `PARTS`, the corners (2, 3) of a box that lies alike on every body. It is in the
    # T-pose, from the head of the bone that carries it.
    boxes: FloatArray
    arms: list[ArmVolume]
    size: float  # of its arms, 1 for an average adult
