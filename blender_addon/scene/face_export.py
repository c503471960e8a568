"""Gives an exported clip the weights of the shape keys that a rig's face drives.

FBX and glTF can key a shape only on a mesh. So a clip without meshes gets a stand-in for each mesh
of the face: one tiny triangle on a bone, with that mesh's name and its shape keys' names. An
engine finds the character's own mesh by those names.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ...core.geometry.arrays import FloatArray
from .face_rig import ShapeKey, resting_weight
from .id_properties import FACE
from .nodes import Morphs
from .sampling import Played

_TRIANGLE, _SHIFT = 0.001, 0.001  # metres; importers drop what is much smaller


def morphs_of(rig: bpy.types.Object, keys: list[ShapeKey], played: Played) -> dict[str, Morphs]:
    """By the mesh's name, for those of the driven `keys`. Empty if the face stays at rest."""
    rests = {key.shape: resting_weight(rig, key.shape) for key in keys}
    weights = {shape: played.properties[FACE + shape] for shape in rests}
    if all(np.allclose(weights[shape], rest) for shape, rest in rests.items()):
        return {}
    found: dict[str, Morphs] = {}
    for key in (each for each in keys if not each.block.mute):
        morphs, block = found.setdefault(key.mesh.name, Morphs({}, {})), key.block
        morphs.rests[block.name] = rests[key.shape]
        morphs.weights[block.name] = weights[key.shape].clip(block.slider_min, block.slider_max)
    return found


@contextmanager
def with_shapes(
    rig: bpy.types.Object,
    meshes: dict[bpy.types.Object, FloatArray],
    morphs: dict[str, Morphs],
    whole: bool,
) -> Iterator[tuple[dict[bpy.types.Object, FloatArray], dict[str, str]]]:
    """The meshes to export, `whole` or only the stand-ins, and the true name of each copy.

    Blender's FBX exporter drops the shape keys of a mesh with modifiers, so the face loses those.
    """
    chosen, names, made = {}, {}, []
    try:
        for mesh, matrix in meshes.items():
            if mesh.name in morphs:
                made.append(copy := mesh.copy())
                for modifier in list(copy.modifiers):
                    if modifier.type != "ARMATURE":
                        copy.modifiers.remove(modifier)
                if not whole:
                    made.append(data := bpy.data.meshes.new(mesh.data.name))
                    _make_stand_in(copy, data, rig, matrix)
                chosen[copy], names[copy.name] = matrix, mesh.name
            elif whole:
                chosen[mesh] = matrix
        yield chosen, names
    finally:
        if made:
            bpy.data.batch_remove(made)


def _make_stand_in(
    copy: bpy.types.Object, data: bpy.types.Mesh, rig: bpy.types.Object, matrix: FloatArray
) -> None:
    """Fills the empty `data` and gives it to the object, which `matrix` places on the rig."""
    blocks = copy.data.shape_keys.key_blocks
    bone = next((bone for bone in rig.data.bones if bone.name in copy.vertex_groups), None)
    place = np.linalg.solve(matrix, [*bone.head_local, 1])[:3] if bone else np.zeros(3)
    metre = 1 / max(copy.matrix_world.median_scale, 1e-9)
    points = place + _TRIANGLE * metre * np.eye(3)
    copy.data = data
    data.from_pydata(points.tolist(), [], [(0, 1, 2)])
    copy.vertex_groups.clear()
    if bone:
        copy.vertex_groups.new(name=bone.name).add([0, 1, 2], 1.0, "REPLACE")
    for index, block in enumerate(blocks):
        made = copy.shape_key_add(name=block.name, from_mix=False)
        made.data.foreach_set("co", (points + _SHIFT * metre * (index > 0)).ravel())
        made.value = block.value
