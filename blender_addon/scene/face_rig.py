"""Plays a face on a character: on its shape keys, its eye bones and its jaw.

The weights are keyed as custom properties of the armature, and a driver hands each to its shape
keys. So the face is in the same action as the body, and whatever is done to that action, in the
NLA or in a variant, is done to the face too.
"""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.face.curves import CURVES, named
from ...core.geometry.arrays import FloatArray, length
from ...core.retarget.arrange import Clip
from ...core.retarget.controls import Channel, KeyReduction
from ...core.retarget.face_bones import FaceBone, eye_channels, find_eyes, find_jaw, jaw_channel
from ...core.retarget.shape_keys import GAZES, SHAPES, find_shape_keys, shape_weights
from ...core.retarget.skeleton import OBJECT
from ...core.retarget.target import Target
from ...core.settings import Keying
from .compat import all_curves
from .id_properties import FACE, RECORD
from .nla import action_strips
from .tracks import Track, to_tracks

# What a key's reduction may change of a weight and of a bone's angle, for a metre of tolerance.
_WEIGHT_TOLERANCE, _ANGLE_TOLERANCE = 3.0, 1.5
_ROLLED = 0.25  # of a shape key's largest shift; an eyeball that it moves as far is rolled by it
_LID_FOLLOWS = 0.35  # of a downward look, that a lid closes by where no shape key does that


@dataclass(frozen=True)
class ShapeKey:
    """One mesh's shape key that plays a shape."""

    mesh: bpy.types.Object
    block: bpy.types.ShapeKey
    shape: str

    @property
    def path(self) -> str:
        return self.block.path_from_id("value")

    @property
    def driver(self) -> bpy.types.FCurve | None:
        animation = self.block.id_data.animation_data
        return animation and animation.drivers.find(self.path)

    def follows(self, rig: bpy.types.Object) -> bool:
        """Whether it has the driver that `FaceRig.connect` gives it."""
        variables = self.driver.driver.variables if self.driver else []
        targets = [(each.targets[0].id, each.targets[0].data_path) for each in variables]
        return targets == [(rig, _path(self.shape))]


def _path(shape: str) -> str:
    return f'["{FACE}{shape}"]'


def resting_weight(rig: bpy.types.Object, shape: str) -> float:
    """The value that the shape's keys had before they were given a driver."""
    return float(rig.id_properties_ui(FACE + shape).as_dict().get("default", 0.0))


def _meshes(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The character's meshes that have shape keys."""
    children = set(rig.children_recursive)
    return [
        each
        for each in bpy.data.objects
        if each.type == "MESH"
        and each.data.shape_keys
        and each.data.shape_keys.use_relative
        and (each.find_armature() or (rig if each in children else None)) == rig
    ]


def _named_keys(rig: bpy.types.Object) -> list[ShapeKey]:
    meshes = {each.name_full: each for each in _meshes(rig)}
    blocks = {name: mesh.data.shape_keys.key_blocks for name, mesh in meshes.items()}
    found = find_shape_keys({name: each.keys()[1:] for name, each in blocks.items()})
    return [
        ShapeKey(meshes[name], blocks[name][key], shape)
        for name, keys in found.items()
        for shape, key in keys.items()
    ]


def driven_keys(rig: bpy.types.Object) -> list[ShapeKey]:
    """The shape keys that follow the rig's face properties."""
    return [key for key in _named_keys(rig) if key.follows(rig) and FACE + key.shape in rig]


def _keyed_paths(owner: bpy.types.Key) -> set[str]:
    if not (animation := owner.animation_data):
        return set()
    strips = [each for track in animation.nla_tracks for each in action_strips(track.strips, True)]
    actions = {each.action for each in (animation, *strips) if each.action}
    return {curve.data_path for action in actions for curve in all_curves(action)}


def _rolls_an_eye(key: ShapeKey, eyes: list[FaceBone]) -> bool:
    """Whether it moves vertices that an eye's bone moves too, so that both would turn it twice."""
    names = {name for eye in eyes for name in (eye.bone, eye.bone.replace("ORG-", "DEF-"))}
    groups = {group.index for group in key.mesh.vertex_groups if group.name in names}
    places = np.empty((2, len(key.block.data), 3), "f4")
    for own, block in zip(places, (key.block, key.block.relative_key)):
        block.data.foreach_get("co", own.ravel())
    shifts, vertices = length(places[0] - places[1]), key.mesh.data.vertices
    return key.mesh.parent_bone in names or any(
        each.group in groups and each.weight > 0.5
        for index in np.flatnonzero(shifts > _ROLLED * shifts.max(initial=0)).tolist()
        for each in vertices[index].groups
    )


class FaceRig:
    """The parts of a character that can play a face."""

    def __init__(self, rig: bpy.types.Object, target: Target) -> None:
        self._rig, self._target, self.eyes = rig, target, find_eyes(target)
        keys = [
            key
            for key in _named_keys(rig)
            if not (self.eyes and key.shape in GAZES and _rolls_an_eye(key, self.eyes))
        ]
        keyed = {owner: _keyed_paths(owner) for owner in {key.block.id_data for key in keys}}
        # Those that the animator has keyed or driven, or that are in another file, stay theirs.
        self.theirs = [
            key
            for key in keys
            if not key.follows(rig)
            and (key.driver or key.path in keyed[key.block.id_data] or key.block.id_data.library)
        ]
        self.keys = [key for key in keys if key not in self.theirs]
        self.jaw = None if {"jawOpen", "aa"} & {key.shape for key in keys} else find_jaw(target)

    def tracks(self, clip: Clip, keying: Keying) -> list[Track]:
        """The face's tracks. Without a face, one key at rest wherever another take has moved it."""
        if keying.body == "lower":
            return []
        if plays_face(clip, keying) and clip.motion.face is not None:
            return self._playing(clip.motion.face[clip.keyed].clip(0, 1), keying.tolerance)
        resting = self._playing(np.zeros((1, len(CURVES))), 0.0)
        takes = [action for action in bpy.data.actions if resting and RECORD in action]
        moved = {curve.data_path for action in takes for curve in all_curves(action)}
        return [
            track
            for track in resting
            if track.path in moved and (track.bone != OBJECT or track.name[2:-2] in self._rig)
        ]

    def _playing(self, curves: FloatArray, tolerance: float) -> list[Track]:
        def sparse(factor: float) -> KeyReduction | None:
            frames = np.ones(len(curves))
            wanted = tolerance and len(curves) > 2
            return KeyReduction(frames == 0, frames * tolerance * factor) if wanted else None

        bones: list[Channel] = eye_channels(self._target, self.eyes, curves)
        bones += [jaw_channel(self._target, self.jaw, curves)] if self.jaw else []
        bones = [
            replace(each, rotation_keys=sparse(_ANGLE_TOLERANCE), location_keys=sparse(0.2))
            for each in bones
        ]
        rests = {key.shape: self._rest(key) for key in reversed(self.keys)}
        if "eyeLookDownLeft" not in rests:
            curves, lids = curves.copy(), named("eyeBlink")
            curves[:, lids] += (
                _LID_FOLLOWS * curves[:, named("eyeLookDown")] * (1 - curves[:, lids])
            )
        return to_tracks(self._rig, self._target, bones) + [
            Track(
                OBJECT,
                _path(shape),
                rests[shape] + (1 - rests[shape]) * weights[:, None],
                sparse(_WEIGHT_TOLERANCE),
            )
            for shape, weights in shape_weights(curves, rests).items()
        ]

    def _rest(self, key: ShapeKey) -> float:
        known = FACE + key.shape in self._rig
        return resting_weight(self._rig, key.shape) if known else key.block.value

    def connect(self) -> None:
        """Gives the rig its face properties, and the shape keys their drivers."""
        rig = self._rig
        for key in sorted(self.keys, key=lambda each: SHAPES.index(each.shape)):
            if (name := FACE + key.shape) not in rig:
                rig[name] = rest = key.block.value
                rig.id_properties_ui(name).update(
                    default=rest, soft_min=0.0, soft_max=1.0, description="Drives shape keys"
                )
                rig.property_overridable_library_set(_path(key.shape), True)
            if not key.driver:
                driver = key.block.driver_add("value").driver
                driver.type = "AVERAGE"  # which needs no permission to run scripts
                source = driver.variables.new().targets[0]
                source.id, source.data_path = rig, _path(key.shape)
        rig.update_tag()


def plays_face(clip: Clip, keying: Keying) -> bool:
    """Whether a face was captured, and is to be keyed."""
    return clip.motion.face is not None and keying.face == "auto" and keying.body != "lower"


def left_out(face: FaceRig, target: Target, clip: Clip, keying: Keying) -> str:
    """One line on the fingers and the face that were captured, and that the rig cannot play."""
    lacks, lost = [], []
    captured = clip.motion.fingers is not None and keying.hands == "capture"
    if captured and keying.body != "lower" and not target.hands:
        lacks, lost = ["finger bones"], ["fingers"]
    wanted = plays_face(clip, keying)
    if wanted and not (face.keys or face.theirs):
        lacks.append("facial shape keys")
        lost.append("expressions")
    notes = []
    if lacks:
        notes.append(f"the rig has no {' or '.join(lacks)}, so {' and '.join(lost)} were left out")
    if wanted and face.theirs:
        names = sorted({key.block.name for key in face.theirs})
        more = f" and {len(names) - 1} more" * (len(names) > 1)
        notes.append(
            f"shape keys that are linked, keyed or driven were left alone: {names[0]}{more}"
        )
    return "; ".join(notes)
