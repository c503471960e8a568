"""Samples the meshes that a rig deforms, to show which bones carry the character."""

from collections import defaultdict

import bpy
import numpy as np

from ...core.retarget.skeleton import Skin

_SAMPLES = 20_000  # vertices in all; Blender gives weights only one vertex at a time


def read_skin(rig: bpy.types.Object, metres_per_unit: float) -> Skin:
    """In the armature's space. A mesh that is parented to a bone counts as wholly that bone's."""
    meshes = [
        each
        for each in bpy.data.objects
        if each.type == "MESH"
        and (each.find_armature() == rig or (each.parent == rig and each.parent_bone))
    ]
    stride = 1 + sum(len(mesh.data.vertices) for mesh in meshes) // _SAMPLES
    points = defaultdict(list)
    for mesh in meshes:
        matrix = rig.matrix_world.inverted_safe() @ mesh.matrix_world
        carrier = rig.pose.bones.get(mesh.parent_bone) if mesh.parent == rig else None
        if carrier:
            matrix = carrier.bone.matrix_local @ carrier.matrix.inverted_safe() @ matrix
        names = {g.index: g.name for g in mesh.vertex_groups if g.name in rig.data.bones}
        for vertex in mesh.data.vertices[:][::stride]:
            weights = [(g.weight, names[g.group]) for g in vertex.groups if g.group in names]
            weight, bone = max(weights, default=(1.0, carrier and carrier.name))
            if bone and weight:
                points[bone].append(matrix @ vertex.co)
    return {bone: np.array(each) * metres_per_unit for bone, each in points.items()}
