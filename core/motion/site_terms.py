"""A quadratic cost on the sites' places, and its normal equations in the joint angles."""

from itertools import product

import numpy as np

from ..arrays import FloatArray
from . import joints
from .banded import REACH


class SiteTerms:
    """Each part of it stays within two frames."""

    def __init__(self, places: FloatArray) -> None:
        self.places = places
        self.pull = np.zeros_like(places)
        self.own = np.zeros((*places.shape, 3))
        self.links = np.zeros((REACH, *places.shape[:2]))  # to the same site, this many frames on

    def differences(
        self, taps: tuple[int, ...], wanted: FloatArray | float, weights: FloatArray
    ) -> None:
        count = len(weights)
        miss = wanted - sum(tap * self.places[i : i + count] for i, tap in enumerate(taps))
        for i, tap in enumerate(taps):
            self.pull[i : i + count] += tap * weights[..., None] * miss
            for gap, other in enumerate(taps[i:]):
                self.links[gap, i : i + count] += tap * other * weights

    def heights(self, wanted: FloatArray, weights: FloatArray) -> None:
        self.pull[..., 2] += weights * (wanted - self.places[..., 2])
        self.own[..., 2, 2] += weights

    def add_to(self, blocks: FloatArray, axes: FloatArray) -> FloatArray:
        """Adds to a `Banded` matrix, and returns the right-hand side. `axes` are the freedoms'."""
        frames, right = len(blocks), np.zeros(blocks.shape[:2])
        own = self.own + self.links[0, ..., None, None] * np.eye(3)
        for chain in joints.CHAINS:
            moves = joints.moves(self.places, axes, chain)
            flat = moves.reshape(frames, -1, moves.shape[-1])
            across = flat.swapaxes(1, 2)
            products = [across @ (own[:, chain.sites] @ moves).reshape(flat.shape)]
            for gap in range(1, REACH):
                weights = self.links[gap][:-gap, chain.sites].repeat(3, axis=1)
                products.append(across[:-gap] @ (weights[..., None] * flat[gap:]))
            pull = (across @ self.pull[:, chain.sites].reshape(frames, -1, 1))[..., 0]

            ends = np.cumsum([0, *(each.stop - each.start for each in chain.columns)])
            parts = list(zip(chain.columns, map(slice, ends, ends[1:])))
            for rows, own_rows in parts:
                right[:, rows] += pull[:, own_rows]
                for (columns, own_columns), (gap, each) in product(parts, enumerate(products)):
                    blocks[: len(each), rows, gap, columns] += each[:, own_rows, own_columns]
        return right
