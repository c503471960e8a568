"""The default armature's mannequin: a jointed figure at the body's proportions."""

from collections.abc import Iterator

import bpy
import numpy as np

from ...core.body import SIDES, SITES, Body
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray
from ...core.hands.skeleton import resting_digits
from .id_properties import OURS

MANNEQUIN = "Mannequin"
_AROUND = 12  # vertices in a ring
_COLOURS = {"Solocap shell": (0.72, 0.66, 0.56, 1.0), "Solocap joints": (0.06, 0.11, 0.16, 1.0)}

# A shell is a row of elliptic rings between two sites. A ring is its share of the way from one to
# the other, then in centimetres of the standard body its half width, its half depth, and how far
# it lies forward (or up, on a foot).
_Ring = tuple[float, float, float, float]
_Shell = tuple[str, str, str, list[_Ring]]  # the bone, the two sites, the rings
# fmt: off
_TRUNK: list[_Shell] = [
    ("Hips", "Hips", "Spine", [(-1.5, 2, 3, 0), (-1.15, 7, 7.5, -0.5), (-0.4, 14.5, 10.5, -1),
                               (0.3, 14.5, 10, -0.5), (0.85, 12.5, 8.5, 0), (1, 9, 6, 0)]),
    ("Spine1", "Spine1", "Spine2", [(-0.45, 9, 6, 0.5), (-0.3, 12, 8.6, 0.5), (0.3, 12.8, 9.2, 0.8),
                                    (0.95, 13.2, 9.6, 1), (1.2, 10, 7, 1)]),
    ("Spine2", "Spine2", "Neck", [(-0.2, 11, 8, 1), (-0.1, 14, 10.2, 1.2), (0.25, 15.5, 11, 1.5),
                                  (0.6, 15.5, 9.8, 0.8), (0.88, 12.5, 7, 0), (1.03, 5.5, 4.5, 0)]),
    ("Head", "Head", "Crown", [(-0.27, 2, 2, 5.5), (-0.18, 4.3, 5, 3.8), (0.05, 6.3, 8, 1.8),
                               (0.35, 7.4, 9.4, 0.8), (0.62, 7.5, 9.4, 0.3), (0.85, 5.8, 7.2, 0),
                               (0.97, 3, 3.8, 0), (1, 0.8, 1, 0)]),
    ("Head", "Head", "Crown", [(0.1, 0.6, 0.6, 9.6), (0.14, 1.5, 1.8, 9.8), (0.42, 0.6, 0.8, 9.6)]),
]
_LIMBS: list[_Shell] = [
    ("Arm", "Arm", "ForeArm", [(0.08, 3, 3, 0), (0.14, 4.9, 4.9, 0), (0.45, 4.7, 4.7, 0),
                               (0.88, 3.7, 3.7, 0), (0.93, 2.5, 2.5, 0)]),
    ("ForeArm", "ForeArm", "Hand", [(0.06, 2.5, 2.5, 0), (0.11, 3.6, 3.7, 0), (0.3, 3.9, 4, 0),
                                    (0.92, 2.3, 2.8, 0), (0.96, 1.6, 2, 0)]),
    ("Hand", "Hand", "Knuckles", [(0.1, 1.4, 2, 0), (0.3, 1.8, 3.4, 0), (0.75, 1.4, 4.2, 0),
                                  (0.86, 0.9, 3.8, 0)]),
    ("UpLeg", "UpLeg", "Leg", [(0, 5, 5, 0), (0.07, 7.4, 7.8, 0), (0.3, 7.8, 8.3, 0.3),
                               (0.65, 6.4, 6.8, 0.3), (0.92, 5, 5.2, 0), (0.95, 3.5, 3.5, 0)]),
    ("Leg", "Leg", "Foot", [(0.05, 3.5, 3.5, 0), (0.08, 4.8, 4.9, 0), (0.3, 5.4, 5.9, -0.8),
                            (0.65, 3.9, 4.2, -0.3), (0.94, 3, 3.2, 0), (0.97, 2, 2, 0)]),
    ("Foot", "Heel", "Ball", [(-0.06, 1.8, 1.8, 2.4), (0.04, 3.4, 3.2, 3.2), (0.35, 3.9, 3.7, 3.7),
                              (0.7, 4.4, 2.9, 2.9), (0.98, 4.6, 2.1, 2.1)]),
    ("ToeBase", "ToeBase", "ToeTip", [(0.05, 4.6, 2, -0.5), (0.65, 4.1, 1.6, -0.9),
                                      (1.1, 2.2, 0.8, -1.3)]),
]
# The balls between the shells: each bone's radii along X, Y and Z, in centimetres.
_TRUNK_JOINTS = {"Spine": (11, 7.6, 10), "Neck": (4.6, 4.6, 9), "Head": (4.2, 4.2, 4.2)}
_LIMB_JOINTS = {"Arm": 5.4, "ForeArm": 3.7, "Hand": 2.4, "UpLeg": 7, "Leg": 4.9, "Foot": 3.3}
# The bones of a digit: each ring's share of the way, and its radius in centimetres.
_PHALANX = np.array([(-0.2, 0.35), (-0.08, 0.8), (0.2, 0.92), (0.8, 0.82), (0.96, 0.62), (1, 0.3)])
_THUMB = 1.25  # times as thick
# fmt: on


def _rings(centres: FloatArray, radii: FloatArray, axes: FloatArray) -> FloatArray:
    """(rings, around, 3). `axes` are the columns: along, depth and width."""
    angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    return centres[:, None] + (radii[:, None] * circle) @ axes[:, [2, 1]].T


def _parts(body: Body) -> Iterator[tuple[str, int, FloatArray]]:
    """Each closed part's bone, material and rings, in metres."""
    place = dict(zip(SITES, body.rest))
    centimetre = 0.01 * body.height / Body.standard().height
    sided = [(s + bone, s + a, s + b, rings) for s in SIDES for bone, a, b, rings in _LIMBS]
    for bone, start, end, rings in _TRUNK + sided:
        table, along = np.array(rings), place[end] - place[start]
        axes = rot.frame(along, rot.Z if bone.endswith(("Foot", "ToeBase")) else -rot.Y)
        centres = place[start] + table[:, :1] * along + centimetre * table[:, 3:] * axes[:, 1]
        yield bone, 0, _rings(centres, centimetre * table[:, 1:3], axes)
    for _, bones, joints in resting_digits(body):
        for bone, head, along in zip(bones, joints, np.diff(joints, axis=0)):
            radii = centimetre * _PHALANX[:, [1, 1]] * (_THUMB if "Thumb" in bone else 1)
            yield bone, 0, _rings(head + _PHALANX[:, :1] * along, radii, rot.frame(along, rot.Z))
    balls = {side + bone: (size,) * 3 for side in SIDES for bone, size in _LIMB_JOINTS.items()}
    latitudes = np.linspace(-1.35, 1.35, 7)[:, None]
    for bone, radii in (_TRUNK_JOINTS | balls).items():
        size = centimetre * np.array(radii)
        centres = place[bone] + size[2] * np.sin(latitudes) * rot.Z
        yield bone, 1, _rings(centres, size[:2] * np.cos(latitudes), rot.frame(rot.Z, -rot.Y))


def _faces(first: int, rings: int) -> list[list[int]]:
    """Those of one part, facing out, with a cap on each end."""
    grid = first + np.arange(rings * _AROUND).reshape(rings, _AROUND)
    beside = np.roll(grid, -1, 1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], -1).reshape(-1, 4)
    return [grid[0, ::-1].tolist(), *quads.tolist(), grid[-1].tolist()]


def _material(name: str) -> bpy.types.Material:
    if not (material := bpy.data.materials.get(name)):
        from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

        material = bpy.data.materials.new(name)
        shader = PrincipledBSDFWrapper(material, is_readonly=False)
        shader.base_color, shader.roughness = _COLOURS[name][:3], 0.6
    return material


def add_mannequin(rig: bpy.types.Object, body: Body, unit: float) -> None:
    """Skins one to the default armature, as its child. `unit` is the scene's, in metres."""
    points: list[list[float]] = []
    faces, materials, weights = [], [], []
    for bone, material, rings in _parts(body):
        first, more = len(points), _faces(len(points), len(rings))
        points += (rings.reshape(-1, 3) / unit).tolist()
        faces += more
        materials += [material] * len(more)
        weights.append((bone, range(first, len(points))))
    mesh = bpy.data.meshes.new(MANNEQUIN)
    mesh.from_pydata(points, [], faces, shade_flat=False)
    for name in _COLOURS:
        mesh.materials.append(_material(name))
    mesh.polygons.foreach_set("material_index", materials)
    mesh[OURS] = True
    figure = bpy.data.objects.new(MANNEQUIN, mesh)
    groups = figure.vertex_groups
    for bone, vertices in weights:
        (groups.get(bone) or groups.new(name=bone)).add(vertices, 1, "REPLACE")
    figure.parent = figure.modifiers.new("Armature", "ARMATURE").object = rig
    rig.users_collection[0].objects.link(figure)
