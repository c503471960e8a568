"""Chooses the skeleton, axes and unit that a file holds for a rig."""

import re
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy_extras.io_utils import axis_conversion

from ...core.geometry.arrays import FloatArray, length, unit
from ...core.retarget.skeleton import OBJECT
from . import rigify
from .armature import scene_unit
from .formats import BLENDER, ENGINES, Y_UP, Space
from .id_properties import FBX_SOURCE, OURS
from .nodes import TOP, Hierarchy, Node, affine, scale_of, scaling
from .origin import Binding, match, stored_origin
from .rigs import metres_per_unit, parents_of

_CENTIMETRE = 0.01
_NEW_BONE_WIDTH = 0.1  # Blender's B-Bone width, which no importer sets


@dataclass(frozen=True)
class Layout:
    """How a rig goes into a file."""

    space: Space
    binding: Binding
    other_unit: bool = False  # the character's own file counts in another unit than this one
    doubt: str = ""  # why the clip may not fit the character's own file


def from_blender(space: Space) -> FloatArray:
    """(4, 4), from the scene's world to a file's space."""
    turn = np.array(axis_conversion(to_forward=space.forward, to_up=space.up))
    return affine(turn * scene_unit() / space.unit)


def _in_space(hierarchy: Hierarchy, space: Space) -> Hierarchy:
    """The tree in other axes and another unit, converted as Godot converts an FBX."""
    size = hierarchy.space.unit / space.unit
    turn = from_blender(space) @ np.linalg.inv(from_blender(hierarchy.space)) @ scaling(1 / size)

    def converted(node: Node, matrix: FloatArray) -> FloatArray:
        matrix = affine(matrix[:3, :3], size * matrix[:3, 3])
        return turn @ matrix if node.parent == TOP else matrix

    nodes = [
        replace(n, rest=converted(n, n.rest), bind=None if n.bind is None else converted(n, n.bind))
        for n in hierarchy.nodes
    ]
    return Hierarchy(space, nodes)


def _for_gltf(layout: Layout) -> Layout:
    """Puts the nodes under a new one, which converts their axes and unit to glTF's."""
    if layout.space == Y_UP:
        return layout
    old, matrix = layout.binding, from_blender(Y_UP) @ np.linalg.inv(from_blender(layout.space))
    nodes = [Node("RootNode", TOP, False, matrix)]
    nodes += [replace(node, parent=node.parent + 1) for node in old.nodes]
    bones = {index + 1: bone for index, bone in old.bones.items()}
    offsets = {index + 1: offset for index, offset in old.offsets.items()}
    return replace(layout, space=Y_UP, binding=Binding(nodes, bones, offsets, matrix @ old.home))


def _of_scene(
    rig: bpy.types.Object,
    home: FloatArray,
    offset: FloatArray,
    carriers: list[tuple[str, FloatArray]],
    offsets: dict[str, FloatArray] | None = None,
) -> Binding:
    """The rig's own bones as nodes, each with `offset` unless `offsets` names it.

    `carriers` are the objects that become nodes above them, from the top down to the armature,
    each with its matrix in the file.
    """
    nodes: list[Node] = []
    placed = {TOP: np.eye(4)}

    def add(name: str, parent: int, joint: bool, matrix: FloatArray) -> int:
        nodes.append(Node(name, parent, joint, np.linalg.solve(placed[parent], matrix)))
        placed[len(nodes) - 1] = matrix
        return len(nodes) - 1

    index = {OBJECT: TOP}
    for name, matrix in carriers:
        index[OBJECT] = add(name, index[OBJECT], False, matrix)
    found = {index[OBJECT]: np.linalg.solve(home, carriers[-1][1])} if carriers else {}
    for bone, parent in _exported_parents(rig).items():
        own = (offsets or {}).get(bone, offset)
        matrix = home @ np.array(rig.data.bones[bone].matrix_local) @ own
        index[bone] = add(bone, index[parent], True, matrix)
        found[index[bone]] = own
    return Binding(nodes, {i: bone for bone, i in index.items() if i != TOP}, found, home)


def _exported_parents(rig: bpy.types.Object) -> dict[str, str]:
    return rigify.deforming(rig) if rigify.is_generated(rig) else parents_of(rig)


def _with_objects(
    rig: bpy.types.Object, space: Space, placed: FloatArray, size: float, y_up: bool
) -> Binding:
    """The armature and the empties that it hangs from are nodes. glTF turns their axes Y up."""
    to_file = from_blender(space)
    offset = affine(size * (unit(from_blender(Y_UP)[:3, :3]).T if y_up else np.eye(3)))
    carriers, above = [(rig.name, placed)], rig.parent
    while above and above.type == "EMPTY":
        carriers.insert(0, (above.name, np.array(above.matrix_world)))
        above = above.parent
    # Blender numbers the objects of a second import, and of a duplicate.
    nodes = [(re.sub(r"\.\d{3}$", "", name), to_file @ m @ offset) for name, m in carriers]
    return _of_scene(rig, to_file @ placed, scaling(size), nodes)


def _bones_alone(rig: bpy.types.Object, home: FloatArray, level_root: bool = False) -> Binding:
    """With `level_root`, a top bone at the origin gets the file's own axes, as engines expect."""
    top, offsets = rig.data.bones[next(iter(_exported_parents(rig)))], {}
    heads = np.array([(*bone.head_local, 1) for bone in (top, *rig.data.bones)]) @ home[:3].T
    if level_root and length(heads[0]) < 0.05 * length(heads).max():
        offsets[top.name] = affine(np.linalg.inv((home @ np.array(top.matrix_local))[:3, :3]))
    return _of_scene(rig, home, scaling(1 / scale_of(home)), [], offsets)


def _for_bvh(rig: bpy.types.Object, home: FloatArray) -> Binding:
    """Joints have the file's axes at rest, there is one top joint, and each chain has an end."""
    rest = {bone: home @ np.array(rig.data.bones[bone].matrix_local) for bone in parents_of(rig)}
    offsets = {bone: affine(np.linalg.inv(matrix[:3, :3])) for bone, matrix in rest.items()}
    several = list(_exported_parents(rig).values()).count(OBJECT) > 1
    binding = _of_scene(rig, home, np.eye(4), [(rig.name, np.eye(4))] * several, offsets)
    nodes = [replace(node, joint=True) for node in binding.nodes]
    for index in sorted(set(binding.bones) - {node.parent for node in nodes}):
        bone = rig.data.bones[binding.bones[index]]
        nodes.append(
            Node("", index, False, affine(np.eye(3), rest[bone.name][:3, 1] * bone.length))
        )
    return replace(binding, nodes=nodes)


def _was_imported(rig: bpy.types.Object) -> bool:
    """Files give bones no lengths, and Blender's importers give a last bone its parent's."""
    last = [bone for bone in rig.data.bones if bone.parent and not bone.children]
    return bool(last) and all(np.isclose(b.length, b.parent.length, rtol=1e-3) for b in last)


def _applied_scale(rig: bpy.types.Object) -> float:
    """Applying a centimetre rig's scale also scales its bones' display widths."""
    applied = np.isclose(rig.data.bones[0].bbone_x, _CENTIMETRE * _NEW_BONE_WIDTH)
    return _CENTIMETRE if applied else 1.0


def _guess_fbx(rig: bpy.types.Object, placed: FloatArray) -> tuple[Space, bool] | None:
    """The space of the FBX that the rig seems to come from, and whether its object was a node."""
    if FBX_SOURCE in rig:
        given = rig[FBX_SOURCE].to_dict()
        return Space(given["up"], given["forward"], given["unit"]), bool(given["node"])
    if rig.rotation_mode == "QUATERNION":  # as the glTF importer leaves it
        return None
    scale, axes = metres_per_unit(rig) * _applied_scale(rig), unit(placed[:3, :3].T)
    made_up = re.fullmatch(r"Armature(\.\d+)?", rig.name)
    if axes[1, 2] > 0.999:
        return replace(Y_UP, unit=_CENTIMETRE if scale < 0.1 else 1.0), not made_up
    if np.isclose(scale, _CENTIMETRE):
        z_up = axes[0, 0] > 0.999 and _applied_scale(rig) == 1
        return replace(BLENDER if z_up else Y_UP, unit=_CENTIMETRE), not made_up
    # By default Blender's own exporter writes centimetres, and scales the armature by a hundred.
    return (replace(Y_UP, unit=_CENTIMETRE), True) if _was_imported(rig) else None


def _as_fbx(
    rig: bpy.types.Object, convert: bool, placed: FloatArray, own: Space, node: bool
) -> Layout:
    space = Y_UP if convert else own
    if node:
        binding = _with_objects(
            rig, space, placed, _applied_scale(rig) * space.unit / own.unit, False
        )
        # 3ds Max names a biped's bones after its top node, which is a joint of the type Root.
        holder = min(binding.bones)
        if rig.data.bones[0].name.startswith(binding.nodes[holder].name + " "):
            binding.nodes[holder] = replace(binding.nodes[holder], joint=True, fbx={"type": "Root"})
    elif _applied_scale(rig) == 1:
        binding = _bones_alone(rig, from_blender(space) @ np.linalg.inv(from_blender(own)))
    else:
        binding = _bones_alone(rig, from_blender(space))
    return Layout(space, binding, space.unit != own.unit)


def _as_own_file(
    rig: bpy.types.Object, convert: bool, placed: FloatArray, space: Space
) -> tuple[Layout | None, str]:
    """The layout of the recorded file or of the FBX that the rig seems to be, and any doubt.

    The nodes of a glTF file go into `space`. Those of an FBX do only with `convert`.
    """
    doubt = ""
    if origin := stored_origin(rig):
        path, own = origin
        stays = own.space == space or (path.suffix.lower() == ".fbx" and not convert)
        hierarchy = own if stays else _in_space(own, space)
        if binding := match(hierarchy, rig):
            return Layout(hierarchy.space, binding, hierarchy.space.unit != own.space.unit), ""
        doubt = f"{rig.name} does not rest as in {path.name}, so the clip has the scene's skeleton"
    elif FBX_SOURCE not in rig and _was_imported(rig):
        doubt = f"the file that {rig.name} came from is not known, so its nodes were inferred"
    guess = _guess_fbx(rig, placed)
    return _as_fbx(rig, convert, placed, *guess) if guess else None, doubt


def layout_for(
    rig: bpy.types.Object,
    kind: str,
    engine: str | None,
    placed: FloatArray,
    upright: FloatArray | None,
) -> Layout:
    """`placed` is where the object stands. With an engine, `upright` stands the rig up."""
    space = ENGINES[engine] if engine and kind == "fbx" else Y_UP
    to_file = from_blender(space)
    standing = None if upright is None else to_file @ scaling(1 / scene_unit()) @ upright
    if kind == "bvh":
        return Layout(space, _for_bvh(rig, to_file @ placed if standing is None else standing))
    if OURS in rig.data:  # it rests at the origin wherever it stands, so that its clips all agree
        home = to_file @ scaling(scale_of(placed))
        return Layout(space, _bones_alone(rig, home, bool(engine) and kind == "fbx"))

    # Engines convert an FBX character to metres, and three.js leaves it in its own unit.
    convert = kind == "glb" and bool(engine)
    layout, doubt = _as_own_file(rig, convert, placed, space)
    if layout:
        return replace(_for_gltf(layout) if kind == "glb" else layout, doubt=doubt)
    from_gltf = rig.rotation_mode == "QUATERNION" and _was_imported(rig)
    if standing is not None and kind == "fbx" and engine != "godot" and not from_gltf:
        return Layout(space, _bones_alone(rig, standing, level_root=True), doubt=doubt)
    size = (_applied_scale(rig) if from_gltf else 1) * space.unit / scene_unit()
    return Layout(
        space, _with_objects(rig, space, placed, size, from_gltf or kind == "glb"), doubt=doubt
    )
