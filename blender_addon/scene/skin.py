"""Samples a character's meshes at rest, and keeps the volume that they give."""

from collections import defaultdict

import bpy
import numpy as np
from mathutils import Matrix

from ...core.retarget.families import ACCESSORIES
from ...core.retarget.naming import words
from ...core.retarget.skeleton import Skin
from ...core.retarget.solid import Volume
from ...core.retarget.target import Target
from ...core.retarget.volume import measure

# Blender gives weights only one vertex at a time. So a skin is sampled, and its volume is kept for
# as long as the bones and a much smaller sample stay the same.
_SAMPLES, _PROBES = 20_000, 150
_kept: list[tuple[Skin, Volume]] = []


def sample_skin(rig: bpy.types.Object, metres: float) -> Skin:
    """The rig's skin in the armature's space, of which one unit is `metres` long.

    A mesh that is parented to a bone counts as wholly that bone's.
    """
    return _sample(rig, _meshes(rig), metres, _SAMPLES)


def volume_of(rig: bpy.types.Object, metres: float, target: Target) -> Volume:
    """The volume of the rig's meshes, without the weapons, capes and the like that it carries."""
    meshes = [
        each
        for each in _meshes(rig)
        if each.find_armature() == rig or ACCESSORIES.isdisjoint(words(each.name))
    ]
    bones = {f"{role} {bone}": target.head(role) for role, bone in target.bones.items()}
    bones[repr(target.skeleton.parents)] = target.skeleton.points(target.skeleton.heads)
    probe = {**_sample(rig, meshes, metres, _PROBES), **bones}
    if not (_kept and _alike(probe, _kept[0][0])):
        _kept[:] = [(probe, measure(target, _sample(rig, meshes, metres, _SAMPLES)))]
    return _kept[0][1]


def _meshes(rig: bpy.types.Object) -> list[bpy.types.Object]:
    return [
        each
        for each in bpy.data.objects
        if each.type == "MESH"
        and (each.find_armature() == rig or (each.parent == rig and each.parent_bone))
    ]


def _alike(one: Skin, other: Skin) -> bool:
    return one.keys() == other.keys() and all(
        points.shape == other[bone].shape and np.allclose(points, other[bone], atol=1e-5)
        for bone, points in one.items()
    )


def _sample(
    rig: bpy.types.Object, meshes: list[bpy.types.Object], metres: float, most: int
) -> Skin:
    stride = 1 + sum(len(mesh.data.vertices) for mesh in meshes) // most
    points = defaultdict(list)
    for mesh in meshes:
        matrix = Matrix.Scale(metres, 4)
        carrier = rig.pose.bones.get(mesh.parent_bone) if mesh.parent == rig else None
        if carrier:
            matrix = matrix @ carrier.bone.matrix_local @ carrier.matrix.inverted_safe()
        matrix = matrix @ rig.matrix_world.inverted_safe() @ mesh.matrix_world
        names = {g.index: g.name for g in mesh.vertex_groups if g.name in rig.data.bones}
        vertices = mesh.data.vertices
        for vertex in map(vertices.__getitem__, range(0, len(vertices), stride)):
            weights = [(g.weight, names[g.group]) for g in vertex.groups if g.group in names]
            weight, bone = max(weights, default=(1.0, carrier and carrier.name))
            if bone and weight:
                points[bone].append(matrix @ vertex.co)
    return {bone: np.array(each) for bone, each in points.items()}
