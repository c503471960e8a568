"""Turns what a rig plays into curves on a file's nodes."""

import numpy as np

from ...core.geometry.arrays import FloatArray
from ...core.retarget.skeleton import OBJECT
from .layout import Layout
from .nodes import TOP, Animation, Curves, children_of, decompose, descendants, rest_of, scale_of
from .sampling import Played

# Changes below these are the noise of Blender's single precision.
_METRES, _RADIANS, _SCALE = 5e-6, 2e-6, 1e-5


def _settled(values: FloatArray, rest: FloatArray, noise: float) -> FloatArray:
    """`rest` itself if the values stay there, and one frame if they stay elsewhere."""
    if abs(values - rest).max() < noise:
        return rest
    return values[:1] if np.ptp(values, axis=0).max() < noise else values


def bake(played: Played, layout: Layout, to_file: FloatArray, name: str, scales: bool) -> Animation:
    """`to_file` (4, 4) leads from the world. Without `scales`, every node keeps its own.

    Each node is solved against its parent as the file will play it. So what the file cannot hold
    of one bone, such as shear, does not displace the next.
    """
    binding, placed = layout.binding, to_file @ played.placed
    row = {bone: index for index, bone in enumerate(played.bones)}
    found, omitted = {}, set()
    chain = [(TOP, np.eye(4)[None])]  # the node's ancestors, each with its matrices in the file
    for index in descendants(children_of(node.parent for node in binding.nodes)):
        node, bone = binding.nodes[index], binding.bones.get(index)
        while chain[-1][0] != node.parent:
            chain.pop()
        above, rest = chain[-1][1], rest_of(node)
        curves = rest
        if bone is not None:
            moved = placed if bone == OBJECT else placed @ played.poses[:, row[bone]]
            exact = decompose(np.linalg.solve(above, moved @ binding.offsets[index]), node.mirrored)
            metres = layout.space.unit * abs(scale_of(above[0]))  # in one unit of the parent's
            curves = Curves(
                _settled(exact.translation, rest.translation, _METRES / metres),
                _settled(exact.rotation, rest.rotation, _RADIANS),
                _settled(
                    exact.scale if scales else rest.scale,
                    rest.scale,
                    _SCALE * abs(rest.scale).max(),
                ),
            )
            resting = [part for part, values in vars(curves).items() if values is vars(rest)[part]]
            # A game places the armature's node itself, so that node has keys only if it moves.
            if bone != OBJECT or len(resting) < len(vars(curves)):
                found[index] = curves
            if layout.other_unit and "translation" in resting:
                omitted.add((index, "translation"))
        chain.append((index, above @ curves.matrices()))
    return Animation(name, played.rate, len(placed), found, frozenset(omitted))
