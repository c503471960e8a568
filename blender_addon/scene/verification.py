"""Verifies after keying that the evaluated bones of a rig follow the take."""

from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, dot, length, unit
from ...core.retarget.arrange import Clip
from ...core.retarget.bone_map import LIMB_ROLES
from ...core.retarget.curves import PosedClip
from ...core.retarget.hierarchy import is_bone
from ...core.retarget.skeleton import IDENTITY, OBJECT, RigidTransform
from ...core.retarget.target import Target
from ...core.settings import Keying
from .compat import all_curves
from .constraints import active
from .rigs import matrices, metres_per_unit, placement
from .temporary_scene import temporary_scene

_FRAMES = 12  # that are evaluated
# By which a bone may point away: on average over those frames, and on any one. IK is a few degrees
# loose on a nearly straight limb, and a joint limit may trim the extreme of a pose.
_MEAN_ANGLE, _WORST_ANGLE = np.radians([3, 12])
_DISTANCE = 0.12  # of the leg's length, by which a joint may be out of place
_TRANSFORMS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def verify_motion(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    target: Target,
    clip: Clip,
    keying: Keying,
    posed: PosedClip,
) -> None:
    """Raises, naming the bone, if a limb of the rig strays from the clip that was keyed on it.

    The action must be playing alone, from `keying.start_frame`. The rig's pose is not kept.
    """
    limbs = {"all": LIMB_ROLES, "lower": LIMB_ROLES[::2], "upper": LIMB_ROLES[1::2]}[keying.body]
    # Each bone is paired with the joint that it points at. Hips, hands and feet have only a place.
    pairs = [("Hips", "Hips")]
    pairs += [pair for limb in limbs for pair in pairwise([*limb, limb[2]])]
    pairs = [pair for pair in pairs if pair[0] in ("Hips", *target.roles)]
    names = [target.bones[role] for role, _ in pairs]
    ends = np.array([[target.head(role) for role in pair] for pair in pairs])

    if target.controls.hinges:
        posed = PosedClip.of(clip, _without_limits(target), keying)
    transforms = posed.body
    wanted = RigidTransform(
        np.stack([transforms[name].rotation[clip.keyed] for name in names], 1),
        np.stack([transforms[name].translation[clip.keyed] for name in names], 1),
    )
    frames = _distinct_frames(_joints(wanted, ends) / target.leg)
    wanted = RigidTransform(wanted.rotation[frames], wanted.translation[frames])

    if keying.body != "all":  # keys for half of the body assume that the other half is at rest
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
    with temporary_scene(context) as temporary:
        temporary.borrow(rig)
        found = _evaluated(context, rig, target, names, keying.start_frame + frames)
    if keying.body == "upper" or _rides_on_another_object(rig, target):
        # The keys alone do not place the hips, so the limbs are compared relative to them.
        hips = [RigidTransform(t.rotation[:, :1], t.translation[:, :1]) for t in (found, wanted)]
        wanted = hips[0].after(hips[1].inverse()).after(wanted)

    if deviation := _first_deviation(
        _joints(found, ends), _joints(wanted, ends), target, keying.tolerance
    ):
        index, frame, fault = deviation
        raise SolocapError(
            f"{rig.name} does not follow the take: {names[index] or rig.name!r} {fault} on frame "
            f"{keying.start_frame + frames[frame]}; {_cause(rig, target, names[index])}"
        )


def _without_limits(target: Target) -> Target:
    """The target as it would be with no IK limits, since a tight one also spoils the motion."""
    hinges = {i: replace(h, limits=(-np.pi, np.pi)) for i, h in target.controls.hinges.items()}
    return replace(target, controls=replace(target.controls, hinges=hinges))


def _first_deviation(
    found: FloatArray, wanted: FloatArray, target: Target, tolerance: float
) -> tuple[int, int, str] | None:
    """The first bone that is too far off, its worst frame, and its fault in words.

    `found` and `wanted` (frames, bones, 2, 3) hold each bone's two ends. Reduced keys may leave
    each of them `tolerance` metres off.
    """
    have, want = (np.diff(ends, axis=2)[:, :, 0] for ends in (found, wanted))
    angles = np.arctan2(length(np.cross(have, want)), dot(have, want))
    excess = angles - np.arctan2(2 * tolerance, length(want))
    distances = length(found - wanted)[..., 0]
    for bone in range(found.shape[1]):
        if not (excess[:, bone].mean() <= _MEAN_ANGLE and excess[:, bone].max() <= _WORST_ANGLE):
            frame = int(angles[:, bone].argmax())
            return bone, frame, f"points {np.degrees(angles[frame, bone]):.0f} degrees away"
        if distances[:, bone].max() > _DISTANCE * target.leg + tolerance:
            frame = int(distances[:, bone].argmax())
            return bone, frame, f"is {100 * distances[frame, bone]:.0f} cm out of place"
    return None


def _joints(transforms: RigidTransform, ends: FloatArray) -> FloatArray:
    """The positions (frames, bones, 2, 3) of each bone's transformed `ends` (bones, 2, 3)."""
    return rot.rotate(transforms.rotation[:, :, None], ends) + transforms.translation[:, :, None]


def _distinct_frames(joints: FloatArray) -> FloatArray:
    """Chooses the frames that differ most in pose and position, by farthest-point sampling."""
    ways = unit(np.diff(joints, axis=2)).reshape(len(joints), -1)
    features = np.hstack([ways, joints[:, 0, 0] / max(np.ptp(joints[:, 0, 0], axis=0).max(), 1)])
    chosen, distances = [0], np.full(len(joints), np.inf)
    for _ in range(_FRAMES - 1):
        distances = np.minimum(distances, length(features - features[chosen[-1]]))
        chosen.append(int(distances.argmax()))
    return np.unique(chosen)


def _evaluated(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    target: Target,
    names: list[str],
    frames: FloatArray,
) -> RigidTransform:
    """The bones' evaluated transforms (frames, bones) in upright space.

    They are measured inside the object's placement, so its own scale and motion do not count.
    """
    indices = [rig.pose.bones.find(name) if is_bone(name) else -1 for name in names]
    rest = np.array([rig.data.bones[n].matrix_local if n else np.eye(4) for n in names])
    travels = OBJECT in (target.root, target.bones["Hips"]) and _is_keyed(rig)
    found = []
    for frame in frames.tolist():
        context.scene.frame_set(frame)
        shown = rig.evaluated_get(context.view_layer.depsgraph)
        poses = np.vstack([matrices(shown.pose.bones, "matrix"), [np.eye(4)]])[indices]
        placed = np.array(placement(shown) if travels else shown.matrix_world)
        found.append(np.linalg.solve(placed, np.array(shown.matrix_world)) @ poses)
    moved = np.array(found) @ np.linalg.inv(rest)
    own = RigidTransform(moved[..., :3, :3], moved[..., :3, 3] * metres_per_unit(rig))
    standing = [target.standing.get(name, IDENTITY).inverse() for name in names]
    back = RigidTransform(
        np.array([m.rotation for m in standing]), np.array([m.translation for m in standing])
    )
    return target.upright.after(own).after(target.upright.inverse()).after(back)


def _is_keyed(rig: bpy.types.Object) -> bool:
    """Whether the take moves the armature object itself."""
    return any(c.data_path.startswith("delta_") for c in all_curves(rig.animation_data.action))


def _rides_on_another_object(rig: bpy.types.Object, target: Target) -> bool:
    """Whether a Child Of constraint carries the body, as a vehicle or a placement empty does.

    Such a constraint cancels the armature object's own travel, which is then a fault.
    """
    carriers = (rig.pose.bones[name] for name in target.skeleton.lineage(target.bones["Hips"]))
    parents = [each.target for bone in carriers for each in active(bone) if each.type == "CHILD_OF"]
    return any(parent != rig for parent in parents) and not _is_keyed(rig)


def _cause(rig: bpy.types.Object, target: Target, bone: str) -> str:
    """Advice for the user on what most likely overrides the keys of `bone`."""
    sizes = np.linalg.svd(np.array(rig.matrix_world)[:3, :3], compute_uv=False)
    if sizes[0] > 1.02 * sizes[-1] and _is_keyed(rig):
        return "the armature's scale differs between its axes, so apply it first"
    if rig.data.pose_position == "REST":
        return "its linked armature is held in its Rest Position"
    for limb, hinge in target.controls.hinges.items():
        limited = np.ptp(hinge.limits) < np.radians(170)
        if limited and bone in (target.bones[role] for role in LIMB_ROLES[limb]):
            return f"widen the IK limits of {hinge.bone!r}"
    body = replace(target.skeleton, parents=target.controls.body)
    near = [
        *body.lineage(bone)[::-1][:1],
        *body.children(bone),
        *target.skeleton.lineage(bone)[::-1],
    ]
    suspects = [c for each in near for c in (*target.controls.of(each), each) if is_bone(c)]
    driven = {each.data_path for each in rig.animation_data.drivers if not each.mute}
    for owner in (rig.pose.bones[name] for name in suspects):
        if any(owner.path_from_id(name) in driven for name in _TRANSFORMS):
            return f"remove the driver that overrides the keys on {owner.name!r}"
    for owner in (rig.pose.bones[name] for name in suspects):
        if constraints := active(owner):
            listed = " or ".join(repr(each.name) for each in constraints)
            return f"disable or loosen the constraint {listed} on {owner.name!r}"
    return "check the bone map, and what else moves that bone or its parents"
