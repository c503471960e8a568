"""Turns what the animator does to a rig into pins of its take."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.body import (
    ARMS,
    BONES,
    HAND_CONTACTS,
    JOINTS,
    LEGS,
    LIMBS,
    OPPOSITE,
    ORIENTED,
    SITES,
    SKELETON,
    limb_bones,
    reach_for,
    sites,
)
from ...core.editing.pins import misses, pins_at
from ...core.errors import NothingChanged, SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, length, unit
from ...core.retarget.bone_map import ROLES
from ...core.retarget.target import Target
from ...core.take.edits import Edit, Pin
from ...core.take.motion import Motion
from ..system.libraries import one_blas_thread
from . import stored
from .armature import object_mode, scene_unit
from .ghosts import rig_joints
from .key_edits import find_edits, hash_keys
from .pose_edits import (
    bone_changes,
    bone_matrices,
    changed_motion,
    edited_take,
    orthogonal,
    played_bones,
)
from .reviewing import Review
from .takes import retarget
from .tracks import split_path

PINNED_ROLES = {
    role: SITES.index(role.replace("Chest", "Spine2")) for role in ROLES if role != "Root"
}

_MET, _SHORT = 0.004, 0.01  # metres within which a pin is met, and from which the panel says not
_ROUNDS = 4
_DEFLECTED = 0.03  # metres by which collisions have moved an elbow, from which it is pinned too
_MOVED, _TURNED = 0.004, 0.03  # metres and radians, from which the animator has posed a bone
_CHECKED = [SITES[site] for site in (*LIMBS[:, 2], *LIMBS[LEGS, 0])]  # on the rig, after Pin Pose
_MIRROR = np.array([-1.0, 1.0, 1.0])


def shortfall_of(review: Review, edit: Edit) -> str:
    """How far the rig stays from a pin, in words. It is empty if the pin is met, or is none."""
    if not isinstance(edit, Pin) or (joints := rig_joints(review)) is None:
        return ""
    own = review.take.motion.body.rest[JOINTS]
    size = length(limb_bones(joints)).sum() / length(limb_bones(own)).sum() * scene_unit()
    return _in_words(misses(review.take, edit) * size)


def _in_words(metres: float) -> str:
    return f"{100 * metres:.0f} cm" if metres > _SHORT else ""


@dataclass(frozen=True)
class _Frame:
    """One frame of a take, beside the rig that plays it. Sites are those of the rig's sides."""

    review: Review
    at: int
    target: Target

    @classmethod
    def of(cls, review: Review, frame: float) -> "_Frame":
        at, _ = review.solver_range(frame, frame)
        return cls(review, at, review.target)

    @property
    def _mirrored(self) -> bool:
        return self.review.record.keying.mirror

    def keyed(self, motion: Motion | None = None) -> Motion:
        """This frame of a motion, mirrored if the rig plays it so."""
        motion = (motion or self.review.take.motion)[self.at : self.at + 1]
        return motion.mirrored() if self._mirrored else motion

    def heads(self, roles: Mapping[str, FloatArray]) -> FloatArray:
        bones = (self.target.roles[role] for role in roles)
        return bone_matrices(self.review.playing.rig, bones)[:, :3, 3]

    def to_take(self, site: int) -> FloatArray:
        """The matrix that turns a displacement of the rig's site into one of the performer's."""
        lower = self.review.record.keying.body == "lower" or "Chest" not in self.target.roles
        role = "Hips" if lower and "Hips" in self.target.roles else "Chest"
        bone, rig, motion = self.target.roles[role], self.review.playing.rig, self.keyed()
        shown = orthogonal(bone_matrices(rig, [bone])[0, :3, :3])
        turn = motion.rotations()[0, PINNED_ROLES[role]] @ self.target.skeleton.axes[bone] @ shown.T
        limb = int(SKELETON.lineage[site, LIMBS[:, 1]].argmax())  # a leg, for the trunk
        joints = rig_joints(self.review)
        assert joints is not None
        own, theirs = (
            length(limb_bones(j))[limb].sum() for j in (motion.body.rest[JOINTS], joints)
        )
        return turn * own / theirs

    def arms_as_shown(self) -> FloatArray:
        """The performer's sites (SITES, 3), with free arms pointing as the rig's do.

        They differ where collisions have moved the rig's arms, and a pin takes their place.
        """
        motion, joints = self.keyed(), rig_joints(self.review)
        places = motion.places()[0]
        if motion.touches is None or joints is None or self.review.record.keying.body == "lower":
            return places
        for arm in ARMS[motion.contacts[0, HAND_CONTACTS] == 0]:
            shoulder, *ends = LIMBS[arm]
            ways = unit(limb_bones(joints)[arm] @ self.to_take(ends[1]).T)
            bones = ways * length(motion.body.offsets[ends])[:, None]
            places[ends] = places[shoulder] + bones.cumsum(0)
        return places

    def pins(
        self,
        positions: Mapping[int, FloatArray],
        turned: Mapping[int, FloatArray],
        in_picture: bool,
    ) -> list[Pin]:
        if self._mirrored:
            positions = {int(OPPOSITE[site]): p * _MIRROR for site, p in positions.items()}
            turned = {int(OPPOSITE[b]): r * np.outer(_MIRROR, _MIRROR) for b, r in turned.items()}
        return pins_at(self.review.take, self.at, positions, turned, in_picture)


def _meet(
    frame: _Frame,
    wanted: Mapping[str, FloatArray],
    positions: dict[int, FloatArray],
    turned: Mapping[int, FloatArray],
    in_picture: bool = False,
) -> str:
    """Pins the take, and corrects the pins until the rig's bones are where they are `wanted`.

    A rig's proportions are not the performer's, so the first pins can be a little off.
    """
    review = frame.review
    note = review.add(*(pins := frame.pins(positions, turned, in_picture)))
    for remaining in reversed(range(_ROUNDS if wanted and not in_picture else 0)):
        errors = np.array(list(wanted.values())) - frame.heads(wanted)
        away = float(length(errors).max() * scene_unit())
        goals = (np.subtract(goal.wanted, goal.reachable) for pin in pins for goal in pin.goals)
        if away < _MET or not remaining or max(map(length, goals), default=0) > _SHORT:
            short = _in_words(away) and f"the body falls {_in_words(away)} short of this pin"
            return "; ".join(filter(None, [short, note]))
        for site, error in zip(map(PINNED_ROLES.__getitem__, wanted), errors):
            positions[site] = positions[site] + frame.to_take(site) @ error
        with suppress(NothingChanged):
            Review(review.playing).add(*(pins := frame.pins(positions, turned, False)))
    return note


@one_blas_thread
def pin_joint(review: Review, role: str, location: FloatArray, in_picture: bool) -> str:
    """Puts the head of a role's bone at a position in the world, on the current frame."""
    if not np.isfinite(location).all():
        raise SolocapError("the location must be three finite numbers")
    with object_mode(bpy.context, only_from_edit=True):
        frame = _Frame.of(review, bpy.context.scene.frame_current)
        if role not in frame.target.roles:
            raise SolocapError(f"{review.playing.rig.name} has no bone for {role}")
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)
        site, wanted = PINNED_ROLES[role], {role: location}
        shift = frame.to_take(site) @ (location - frame.heads(wanted)[0])
        solved, shown = frame.keyed().places()[0], frame.arms_as_shown()
        positions = {site: shown[site] + shift}
        for arm in (arm for arm in LIMBS[ARMS] if site == arm[2] and not in_picture):
            if length(shown - solved)[arm[1]] > _DEFLECTED:  # the elbow stays out of the body too
                sizes = length(np.diff(shown[arm], axis=0))
                shoulder, elbow, _ = shown[arm]
                positions[arm[1]] = reach_for(shoulder, elbow, positions[site], sizes)[0]
        return _meet(frame, wanted, positions, {}, in_picture)


@one_blas_thread
def pin_pose(review: Review) -> str:
    """Pins whatever the animator has moved on the current frame, whether or not it was keyed."""
    rig, scene = review.playing.rig, bpy.context.scene
    with object_mode(bpy.context, only_from_edit=True):
        frame = _Frame.of(review, scene.frame_current)
        bones = played_bones(frame.target)
        after = bone_matrices(rig, bones.values())
        posing = {bone: bone.matrix_basis.copy() for bone in rig.pose.bones}
        scene.frame_set(scene.frame_current)
        record, hashes = stored.load_keying(action := review.playing.action)
        try:
            before, shown = bone_matrices(rig, bones.values()), frame.keyed()
            change = bone_changes(shown, np.array([0]), frame.target, before[None], after[None])
            deflected, adopted = frame.arms_as_shown() - shown.places()[0], _adopt_keys(frame)
            keyed = frame.keyed(adopted)
            posed = changed_motion(keyed, change[:, :-1], change[:, -1], set(bones))
            positions, turned = _differences(shown, posed)
            if adopted is review.take.motion:
                positions = {site: place + deflected[site] for site, place in positions.items()}
            if not positions and not turned:
                raise NothingChanged("pose the rig on this frame first, and then pin the pose")
            heads = {name: place for name, place in zip(bones, after[:, :3, 3]) if name in _CHECKED}
            wanted = {role: heads[role] for role in heads if PINNED_ROLES[role] in positions}
            # Adopted keys are no edits any more, so they are read afresh.
            return _meet(replace(frame, review=Review(review.playing)), wanted, positions, turned)
        except SolocapError:
            stored.save_keying(action, record, hashes)
            for bone, matrix in posing.items():
                if bone.matrix_basis != matrix:
                    bone.matrix_basis = matrix
            raise


def _adopt_keys(frame: _Frame) -> Motion:
    """The take's motion with the keys that the animator changed on this frame.

    Those keys become Solocap's again, because the pin now stands for them. No pin holds a toe.
    """
    review, target = frame.review, frame.target
    record, hashes = stored.load_keying(action := review.playing.action)
    edits, keyed = find_edits(action, hashes), review.keyed_frame(bpy.context.scene.frame_current)
    now = np.arange(len(hashes.times)) == np.rint(keyed)
    toes = {b for r, bone in target.roles.items() if "Toe" in r for b in target.controls.of(bone)}
    own = {
        path: replace(keys, edited=keys.edited & now)
        for path, keys in edits.properties.items()
        if keys.keyed[1:].any() and (keys.edited & now).any() and split_path(path)[0] not in toes
    }
    if not own:
        return review.take.motion
    plain = retarget(review.playing.rig, target, review.take, record.keying, record.span)
    take = edited_take(review.playing, review.take, plain, replace(edits, properties=own), False)
    hashes.times = edits.timing.times
    for path, keys in own.items():
        hash_keys(hashes, path, keys.curves, now)
    stored.save_keying(action, record, hashes)
    return take.motion


def _differences(
    shown: Motion, posed: Motion
) -> tuple[dict[int, FloatArray], dict[int, FloatArray]]:
    """The positions of the sites that moved, and the rotations of the bones that turned."""
    (old, new), rotations = (each.places()[0] for each in (shown, posed)), posed.rotations()[0]
    local = rot.angle(
        rot.from_quaternion(posed.local[0]) @ rot.inverse(rot.from_quaternion(shown.local[0]))
    )
    spine = SKELETON.lineage[sites("Spine2")[0], : len(BONES)] > 0
    local[sites("Spine2")] = local[spine].max()
    local[sites("Head")] = local[sites("Neck", "Head")].max()
    moved = length(new - old) > _MOVED
    moved[LIMBS[:, 1:]] = moved[LIMBS[:, 1:]].any(1, keepdims=True)  # a limb is posed as a whole
    positions = {int(site): new[site] for site in (*sites("Hips"), *JOINTS) if moved[site]}
    return positions, {int(bone): rotations[bone] for bone in ORIENTED if local[bone] > _TURNED}
